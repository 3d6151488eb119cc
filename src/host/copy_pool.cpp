#include "host/copy_pool.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace eig::impl {

namespace {

// A share of fewer bytes than this is copied before a thread can wake.
constexpr Index kLeastShare = Index{256} << 10;

// `bytes` counts down the columns, as if nothing lay between them.
void copy_range(Matrix<std::byte> from, Matrix<std::byte> to, Range bytes) {
  for (Index next = bytes.begin; next < bytes.end;) {
    const Index i = next % from.rows, j = next / from.rows, run = lesser(from.rows - i, bytes.end - next);
    std::memcpy(to.at(i, j), from.at(i, j), static_cast<std::size_t>(run));
    next += run;
  }
}

}  // namespace

void CopyPool::copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) {
  expect(from.rows == to.rows && from.columns == to.columns, "a copy's two sides have one shape");
  share_out(from.rows * from.columns, [&](Range share) { copy_range(from, to, share); });
}

void CopyPool::share_out(Index bytes, const std::function<void(Range)>& move) {
  const Index shares = std::clamp<Index>(bytes / kLeastShare, 1, pool_.threads());
  const auto task = [&](Index k) { move(Range{0, bytes}.share(k, shares)); };
  pool_.run(shares, std::cref(task));
}

}  // namespace eig::impl
