#include "core/error.hpp"

#include <array>
#include <iomanip>
#include <new>
#include <system_error>

namespace eig {

Error::Error(ErrorCode code, const std::string& message) : Error(Details{.code = code}, message) {}
Error::Error(const Details& details, const std::string& message, std::shared_ptr<const Result> refused)
    : std::runtime_error(message),
      details_(std::make_shared<const Details>(details)),
      refused_(std::move(refused)) {}

ErrorCode Error::code() const noexcept { return details_->code; }
bool Error::input_overwritten() const noexcept { return details_->input_overwritten; }
Index Error::bytes_needed() const noexcept { return details_->bytes_needed; }
Index Error::bytes_available() const noexcept { return details_->bytes_available; }
Index Error::leading_minor() const noexcept { return details_->leading_minor; }
double Error::metric_condition() const noexcept { return details_->metric_condition; }
std::optional<Error::Entry> Error::entry() const noexcept { return details_->entry; }
const Result* Error::refused() const noexcept { return refused_.get(); }

namespace impl {

std::string format_bytes(Index bytes) {
  if (bytes < 1024) return concatenate(bytes, " bytes");
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return concatenate(std::fixed, std::setprecision(2), amount, ' ', kUnits.at(unit), " (", bytes, " bytes)");
}

void fail_for_memory(ErrorCode code, const std::string& where, Index needed, Index available,
                     const std::string& remedy) {
  throw Error({.code = code, .bytes_needed = needed, .bytes_available = available},
              concatenate("not enough ", code == ErrorCode::disk_space ? "space " : "memory ", where, ": ",
                          format_bytes(needed), " needed, ", format_bytes(available), " available",
                          remedy.empty() ? "" : "; ", remedy));
}

void fail_not_finite(const char* name, Index row, Index column) {
  throw Error({.code = ErrorCode::not_finite, .entry = Error::Entry{row, column}},
              concatenate(name, " holds a NaN or an infinity at row ", row, ", column ", column,
                          " (counting from 0)"));
}

std::exception_ptr current_failure() noexcept {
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

}  // namespace impl
}  // namespace eig
