#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace eig::io {

using namespace impl;

namespace {

constexpr Index kLongestHeader = Index{1} << 20;
constexpr std::size_t kHeaderAlignment = 64;
// Rows of a file in C order go to a column-major array this many at a time, so that they fill cache lines.
constexpr Index kLinesAtOnce = 16;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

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

struct Type {
  std::string_view code;
  Index bytes;
  Precision precision;
  void (*decode)(const char*, bool, std::span<std::complex<double>>);
};

// The first type of each precision is the one that is written.
constexpr std::array<Type, 14> kTypes{{
    {"f4", 4, Precision::s, decode<float>},
    {"f8", 8, Precision::d, decode<double>},
    {"c8", 8, Precision::c, decode<float, true>},
    {"c16", 16, Precision::z, decode<double, true>},
    {"f2", 2, Precision::s, decode<Half>},
    {"b1", 1, Precision::d, decode<std::uint8_t>},
    {"i1", 1, Precision::d, decode<std::int8_t>},
    {"i2", 2, Precision::d, decode<std::int16_t>},
    {"i4", 4, Precision::d, decode<std::int32_t>},
    {"i8", 8, Precision::d, decode<std::int64_t>},
    {"u1", 1, Precision::d, decode<std::uint8_t>},
    {"u2", 2, Precision::d, decode<std::uint16_t>},
    {"u4", 4, Precision::d, decode<std::uint32_t>},
    {"u8", 8, Precision::d, decode<std::uint64_t>},
}};

std::string_view without_leading(std::string_view text, const char* characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

class Npy final : public MatrixFile {
 public:
  explicit Npy(InputFile file) : file_(std::move(file)), header_(take_header()) {
    name = file_.name();
    read_type(after_key("descr"));
    const std::string_view order = after_key("fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) refuse_header();
    by_rows_ = order.starts_with("False");
    read_shape(after_key("shape"));

    Index bytes = 0;
    if (__builtin_mul_overflow(rows, columns, &bytes) || __builtin_mul_overflow(bytes, type_.bytes, &bytes) ||
        bytes > file_.most_bytes_left()) {
      file_.refuse("the file is truncated: the header gives ", rows, " x ", columns, " entries of ",
                   type_.bytes, " bytes, and at most ", file_.most_bytes_left(), " bytes follow it");
    }
  }

  void read(Entries& entries) override {
    const Index length = by_rows_ ? columns : rows, lines = by_rows_ ? rows : columns;
    const Index step = by_rows_ ? kLinesAtOnce : 1;
    std::vector<std::complex<double>> values;
    for (Index first = 0; first < lines && length > 0; first += step) {
      const Index count = lesser(step, lines - first) * length;
      const std::string_view bytes = file_.take(count * type_.bytes);
      if (const Index found = std::ssize(bytes) / type_.bytes; found < count) {
        file_.refuse("the file is truncated: it ends after ", first * length + found, " of ", rows * columns,
                     " entries");
      }
      values.resize(static_cast<std::size_t>(count));
      type_.decode(bytes.data(), swapped_, values);
      entries.set_lines(by_rows_, first, values);
    }
    file_.finish();
  }

 private:
  std::string_view take_exactly(Index count) {
    const std::string_view bytes = file_.take(count);
    if (std::ssize(bytes) < count) file_.refuse("the file is truncated within its .npy header");
    return bytes;
  }

  // The magic string, two bytes of version, a little-endian length, and a Python dictionary of that length.
  std::string take_header() {
    const int version = static_cast<unsigned char>(take_exactly(std::ssize(kNpyMagic) + 2)[kNpyMagic.size()]);
    if (version < 1 || version > 3) file_.refuse("this is version ", version, " of .npy; 1 to 3 are read");
    Index length = 0;
    int shift = 0;
    for (const char byte : take_exactly(version == 1 ? 2 : 4)) {
      length |= Index{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    if (length > kLongestHeader) file_.refuse("the .npy header claims to be ", length, " bytes long");
    std::string header(take_exactly(length));
    std::replace(header.begin(), header.end(), '"', '\'');
    return header;
  }

  [[noreturn]] void refuse_header() const { file_.refuse("the .npy header is malformed: ", quote(header_)); }

  [[nodiscard]] std::string_view after_key(const std::string& key) const {
    const std::size_t at = header_.find("'" + key + "'");
    if (at == std::string::npos) file_.refuse("the .npy header has no '", key, "': ", quote(header_));
    return without_leading(std::string_view(header_).substr(at + key.size() + 2), " :");
  }

  void read_type(std::string_view text) {
    if (text.starts_with('[')) file_.refuse("this is a structured array; a plain array of numbers is needed");
    if (!text.starts_with('\'')) refuse_header();
    const std::string_view dtype = text.substr(1, text.find('\'', 1) - 1);
    const std::string_view code = without_leading(dtype, "<>|=");
    const auto* found =
        std::find_if(kTypes.begin(), kTypes.end(), [&](const Type& t) { return t.code == code; });
    if (found == kTypes.end()) {
      file_.refuse("the dtype ", quote(dtype), " is not read; convert the array to float64 or complex128");
    }
    type_ = *found;
    precision = type_.precision;
    swapped_ = dtype.starts_with(kNativeOrder == '<' ? '>' : '<');
  }

  void read_shape(std::string_view text) {
    if (!text.starts_with('(')) refuse_header();
    std::vector<Index> sizes;
    // Python 2 ended a long integer with L.
    for (text.remove_prefix(1); !(text = without_leading(text, " ,L")).starts_with(')');) {
      const auto parsed = std::from_chars(text.begin(), text.end(), sizes.emplace_back());
      if (parsed.ec != std::errc() || sizes.back() < 0) refuse_header();
      text.remove_prefix(static_cast<std::size_t>(parsed.ptr - text.begin()));
    }
    if (sizes.empty() || sizes.size() > 2) {
      file_.refuse("the array has ", sizes.size(), " dimensions, so it is neither a matrix nor a vector");
    }
    rows = sizes[0];
    columns = sizes.size() == 2 ? sizes[1] : 1;
  }

  InputFile file_;
  std::string header_;
  Type type_{};
  bool swapped_ = false, by_rows_ = false;
};

}  // namespace

std::unique_ptr<MatrixFile> open_npy(InputFile file) { return std::make_unique<Npy>(std::move(file)); }

void write_npy(OutputFile& file, const void* entries, Precision precision, Index rows,
               std::optional<Index> columns) {
  const Type& type =
      *std::find_if(kTypes.begin(), kTypes.end(), [&](const Type& t) { return t.precision == precision; });
  std::string header =
      concatenate("{'descr': '", kNativeOrder, type.code, "', 'fortran_order': ", columns ? "True" : "False",
                  ", 'shape': (", rows, ",", columns ? concatenate(" ", *columns) : "", "), }");
  const std::size_t prefix = kNpyMagic.size() + 4;
  header.append(kHeaderAlignment - 1 - (prefix + header.size()) % kHeaderAlignment, ' ').push_back('\n');
  const std::string start = concatenate(kNpyMagic, '\1', '\0', static_cast<char>(header.size() & 255),
                                        static_cast<char>(header.size() >> 8), header);
  file.write(start.data(), std::ssize(start));
  file.write(entries, rows * columns.value_or(1) * type.bytes);
}

}  // namespace eig::io
