// What keeps a rank's work and the program around it apart.
#pragma once

#include <cfenv>
#include <exception>
#include <new>
#include <system_error>

#include "core/error.hpp"

namespace eig::impl {

// Rounds to nearest, keeps subnormal numbers and traps nothing, whatever the caller's thread had chosen.
class DefaultArithmetic {
 public:
  DefaultArithmetic() : DefaultArithmetic(FE_DFL_ENV) {}
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&before_); }

  // Runs a function of the caller's in the mode from before.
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

// The exception that is being handled. A lack of heap or of threads becomes an Error, if one can still be
// made.
inline std::exception_ptr current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      fail(ErrorCode::host_memory, "not enough memory on the host: an allocation failed during the solve");
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::resource_unavailable_try_again) throw;
      fail(ErrorCode::host_memory, "no thread could be started: ", error.what());
    }
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace eig::impl
