// Keeps the library's floating-point mode apart from its caller's.
#pragma once

#include <cfenv>

namespace eig::impl {

// Rounds to nearest, keeps subnormal numbers and traps nothing, whatever the caller's thread had chosen.
class DefaultArithmetic {
 public:
  DefaultArithmetic() : DefaultArithmetic(FE_DFL_ENV) {}
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&before_); }

  // Runs a function of the caller's in the caller's own mode.
  template <class Function>
  void suspend(const Function& function) const {
    const DefaultArithmetic callers(&before_);
    function();
  }

 private:
  explicit DefaultArithmetic(const std::fenv_t* mode) {
    std::fegetenv(&before_);
    std::fesetenv(mode);
  }

  std::fenv_t before_{};
};

}  // namespace eig::impl
