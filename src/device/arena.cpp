#include "device/arena.hpp"

#include "device/entrywise.hpp"

namespace eig::impl {

DeviceMemory::DeviceMemory(Device& device, Index capacity, bool guarded)
    : device_(&device), guarded_(guarded), capacity_(capacity / Arena::kAlignment * Arena::kAlignment) {
  if (!guarded) allocations_.push_back(device.allocate(capacity));
}

Arena::Arena(DeviceMemory& memory, Lifetime lifetime)
    : memory_(memory), end_(static_cast<std::size_t>(lifetime)), depth_(++memory.arenas_[end_]) {}

Arena::~Arena() {
  memory_.used_[end_] -= taken_;
  --memory_.arenas_[end_];
  memory_.idle_.merge(guarded_);
}

void Arena::expect_newest() const { expect(memory_.arenas_[end_] == depth_, "arenas nest"); }

std::byte* Arena::take(Index bytes) {
  expect_newest();
  const Index size = round_up(bytes, kAlignment), before = memory_.used_[end_];
  taken_ += size;
  memory_.used_[end_] += size;
  const Index used = memory_.used_[0] + memory_.used_[1];
  memory_.peak_ = greater(memory_.peak_, used);
  memory_.phase_peak_ = greater(memory_.phase_peak_, used);
  if (memory_.device_ == nullptr) return nullptr;
  expect(used <= memory_.capacity_, "a stage takes no more memory than was planned");
  if (memory_.guarded_) return take_guarded(bytes);
  return memory_.allocations_.front().get() + (end_ == 0 ? before : memory_.capacity_ - before - size);
}

std::byte* Arena::take_guarded(Index bytes) {
  Device& device = *memory_.device_;
  auto idle = memory_.idle_.extract(bytes);
  std::byte* const data =
      idle ? idle.mapped() : memory_.allocations_.emplace_back(device.allocate(bytes)).get();
  guarded_.emplace(bytes, data);
  fill(device.queue(), Vector<std::byte>{data, bytes}.as<int>(),
       -1);  // All bits set is a NaN in either precision.
  device.queue(Lane::copy_in).wait(device.queue().record());
  return data;
}

}  // namespace eig::impl
