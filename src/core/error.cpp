#include "core/error.hpp"

#include <array>
#include <iomanip>

namespace eig {

Error::Error(ErrorCode code, const std::string& message) : Error(Details{.code = code}, message) {}
Error::Error(const Details& details, const std::string& message)
    : std::runtime_error(message), details_(std::make_shared<const Details>(details)) {}

ErrorCode Error::code() const noexcept { return details_->code; }
bool Error::input_overwritten() const noexcept { return details_->input_overwritten; }
Index Error::bytes_needed() const noexcept { return details_->bytes_needed; }
Index Error::bytes_available() const noexcept { return details_->bytes_available; }
Index Error::leading_minor() const noexcept { return details_->leading_minor; }
double Error::metric_condition() const noexcept { return details_->metric_condition; }
const Result* Error::refused() const noexcept { return details_->refused.get(); }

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

}  // namespace impl
}  // namespace eig
