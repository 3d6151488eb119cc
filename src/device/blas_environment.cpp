#include "device/blas_environment.hpp"

#include <cstdlib>

#include "core/error.hpp"

namespace eig::impl {

namespace {

constexpr const char* kTf32 = "NVIDIA_TF32_OVERRIDE";
constexpr const char* kEmulateDouble = "CUBLAS_EMULATE_DOUBLE_PRECISION";
constexpr const char* kMantissaBits = "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT";

std::string value_of(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool is_on(const char* variable) { return !value_of(variable).empty() && value_of(variable) != "0"; }

}  // namespace

bool environment_emulates_fp64() { return is_on(kEmulateDouble); }

void require_full_precision(bool is_single) {
  if (is_single && is_on(kTf32)) {
    fail(ErrorCode::invalid_argument, kTf32, '=', value_of(kTf32),
         " makes cuBLAS round single-precision products to three digits; unset it, or solve in double "
         "precision");
  }
  if (is_on(kMantissaBits)) {
    fail(ErrorCode::invalid_argument, kMantissaBits, '=', value_of(kMantissaBits),
         " makes cuBLAS drop the small entries of emulated products; unset it");
  }
}

std::vector<std::string> describe_blas_environment() {
  std::vector<std::string> lines;
  for (const char* variable : {kTf32, kEmulateDouble, kMantissaBits, "CUBLAS_EMULATE_SINGLE_PRECISION",
                               "CUBLAS_EMULATION_STRATEGY"}) {
    if (!value_of(variable).empty()) lines.push_back(concatenate(variable, '=', value_of(variable)));
  }
  return lines;
}

}  // namespace eig::impl
