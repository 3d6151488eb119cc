// The ways in which a number is laid out in bytes.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "eig/error.hpp"
#include "io/precision.hpp"

namespace eig::io {

struct Dtype {
  // NumPy's names, without the byte order: "f8" and "float64".
  std::string_view code, name;
  Index bytes = 0;
  // The type that it is solved in.
  Precision precision = Precision::d;
  void (*decode)(const char* from, bool swapped, std::span<std::complex<double>> to) = nullptr;
  bool swapped = false;
};

std::span<const Dtype> all_dtypes();
std::optional<Dtype> find_encoding(std::string_view code);
// Returns the dtype in which a precision lies in memory.
Dtype dtype_of(Precision precision);

}  // namespace eig::io
