#include "io/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace eig::io {

namespace {

// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 == 0 ? size : -size;
  }
};

template <class Stored>
double load(const char* from, bool swapped) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), from, bytes.size());
  if (swapped) std::reverse(bytes.begin(), bytes.end());
  return static_cast<double>(std::bit_cast<Stored>(bytes));
}

template <class Stored, bool kComplex = false>
void decode(const char* from, bool swapped, std::span<std::complex<double>> to) {
  for (std::complex<double>& value : to) {
    value = {load<Stored>(from, swapped), kComplex ? load<Stored>(from + sizeof(Stored), swapped) : 0};
    from += (kComplex ? 2 : 1) * sizeof(Stored);
  }
}

// The first dtype of each precision is the one in which that precision lies in memory.
constexpr std::array<Dtype, 14> kDtypes{{
    {"f4", "float32", 4, Precision::s, decode<float>},
    {"f8", "float64", 8, Precision::d, decode<double>},
    {"c8", "complex64", 8, Precision::c, decode<float, true>},
    {"c16", "complex128", 16, Precision::z, decode<double, true>},
    {"f2", "float16", 2, Precision::s, decode<Half>},
    {"b1", "bool", 1, Precision::d, decode<std::uint8_t>},
    {"i1", "int8", 1, Precision::d, decode<std::int8_t>},
    {"i2", "int16", 2, Precision::d, decode<std::int16_t>},
    {"i4", "int32", 4, Precision::d, decode<std::int32_t>},
    {"i8", "int64", 8, Precision::d, decode<std::int64_t>},
    {"u1", "uint8", 1, Precision::d, decode<std::uint8_t>},
    {"u2", "uint16", 2, Precision::d, decode<std::uint16_t>},
    {"u4", "uint32", 4, Precision::d, decode<std::uint32_t>},
    {"u8", "uint64", 8, Precision::d, decode<std::uint64_t>},
}};

}  // namespace

std::span<const Dtype> all_dtypes() { return kDtypes; }

std::optional<Dtype> find_encoding(std::string_view code) {
  for (const Dtype& dtype : kDtypes) {
    if (dtype.code == code) return dtype;
  }
  return std::nullopt;
}

Dtype dtype_of(Precision precision) {
  return *std::find_if(kDtypes.begin(), kDtypes.end(),
                       [&](const Dtype& dtype) { return dtype.precision == precision; });
}

}  // namespace eig::io
