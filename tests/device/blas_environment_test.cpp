#include "device/blas_environment.hpp"

#include "support/backend.hpp"
#include "support/catch.hpp"
#include "support/environment.hpp"

using namespace eig::test;

TEST_CASE("a variable that takes digits from cuBLAS is refused by name") {
  const auto refusal = [](const char* name, const char* value, bool is_single) -> std::string {
    const Variable set(name, value);
    try {
      require_full_precision(is_single);
    } catch (const eig::Error& error) {
      return error.what();
    }
    return "";
  };
  CHECK(refusal("NVIDIA_TF32_OVERRIDE", "1", true).starts_with("NVIDIA_TF32_OVERRIDE=1"));
  CHECK(refusal("NVIDIA_TF32_OVERRIDE", "1", false).empty());
  CHECK(refusal("NVIDIA_TF32_OVERRIDE", "0", true).empty());
  CHECK(refusal("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT", "39", false)
            .starts_with("CUBLAS_FIXEDPOINT"));
}
