// Raising errors.
#pragma once

#include <exception>
#include <limits>
#include <sstream>
#include <string>

#include "core/scalar.hpp"
#include "eig/error.hpp"

// These are plain bytes, so that processes can exchange them.
struct eig::Error::Details {
  ErrorCode code = ErrorCode::internal;
  bool input_overwritten = false;
  Index bytes_needed = 0, bytes_available = 0;
  Index leading_minor = 0;
  double metric_condition = 0;
  std::optional<Entry> entry = std::nullopt;
};

namespace eig::impl {

template <class... Parts>
std::string concatenate(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concatenate(parts...));
}

// Returns text such as "1.50 GiB (1610612736 bytes)".
std::string format_bytes(Index bytes);

// `code` is device_memory, host_memory or disk_space; `where` completes "not enough memory ...".
[[noreturn]] void fail_for_memory(ErrorCode code, const std::string& where, Index needed, Index available,
                                  const std::string& remedy = "");

// Throws not_finite for an entry of the matrix that is called `name`.
[[noreturn]] void fail_not_finite(const char* name, Index row, Index column);

// Returns the exception that is being handled. A lack of heap or of threads becomes an Error, if one can
// still be made.
std::exception_ptr current_failure() noexcept;

// Checks a precondition inside the library, in every build.
inline void expect(bool holds, const char* what) {
  if (!holds) fail(ErrorCode::internal, "internal error: expected that ", what);
}

// Narrows a size for a vendor's call, and fails if it does not fit.
template <class To = int>
To narrow(Index value, const char* name) {
  if (value < 0 ||
      static_cast<std::uint64_t>(value) > static_cast<std::uint64_t>(std::numeric_limits<To>::max())) {
    fail(ErrorCode::internal, "internal error: ", name, " = ", value, " does not fit a ", 8 * sizeof(To),
         "-bit argument");
  }
  return static_cast<To>(value);
}

}  // namespace eig::impl
