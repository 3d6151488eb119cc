// Raising errors.
#pragma once

#include <limits>
#include <memory>
#include <sstream>
#include <string>

#include "core/scalar.hpp"
#include "eig/error.hpp"

struct eig::Error::Details {
  ErrorCode code = ErrorCode::internal;
  bool input_overwritten = false;
  Index bytes_needed = 0, bytes_available = 0;
  std::shared_ptr<const Result> refused = nullptr;
  Index leading_minor = 0;
  double metric_condition = 0;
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

// "1.50 GiB (1610612736 bytes)".
std::string format_bytes(Index bytes);

// `code` is device_memory, host_memory or disk_space; `where` completes "not enough memory ...".
[[noreturn]] void fail_for_memory(ErrorCode code, const std::string& where, Index needed, Index available,
                                  const std::string& remedy = "");

// A precondition inside the library. It is checked in every build.
inline void expect(bool holds, const char* what) {
  if (!holds) fail(ErrorCode::internal, "internal error: expected that ", what);
}

// The one place where a size is narrowed for a vendor's call.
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
