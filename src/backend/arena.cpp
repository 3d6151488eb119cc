#include "backend/arena.hpp"

#include "backend/entrywise.hpp"

namespace eig::impl {

Arena::Arena(Device& device, Index capacity, bool guarded)
    : device_(&device), rank_(device.rank()), guarded_(guarded), capacity_(capacity) {
  if (!guarded) allocations_.push_back(device.allocate(capacity));
}

std::byte* Arena::take(Index bytes) {
  const Index offset = used_;
  used_ += round_up(bytes, kAlignment);
  peak_ = greater(peak_, used_);
  phase_peak_ = greater(phase_peak_, used_);
  if (device_ == nullptr) return nullptr;
  expect(used_ <= capacity_, "a stage takes no more memory than was planned");
  if (!guarded_) return allocations_.front().get() + offset;

  const Vector<std::byte> buffer{allocations_.emplace_back(device_->allocate(bytes)).get(), bytes, rank_};
  fill(device_->queue(), buffer.as<int>(), -1);  // All bits set is a NaN in either precision.
  device_->transfer_queue().wait(device_->queue().record());
  return buffer.data;
}

}  // namespace eig::impl
