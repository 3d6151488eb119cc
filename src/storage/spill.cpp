#include "storage/spill.hpp"

#include "backend/host.hpp"

namespace eig::impl {

namespace {

// From here on it pays to make the pages on many threads, and to pin them afterwards.
constexpr Index kLargePinning = Index{64} << 20;

Memory pinned(Device& device, Index bytes) {
  if (!device.traits().is_gpu || bytes < kLargePinning) return device.allocate_pinned(bytes);
  Memory memory = allocate_host(bytes);
  touch_pages({memory.get(), bytes});
  return device.pin(std::move(memory), bytes);
}

}  // namespace

Spill::Home Spill::take(Index bytes) {
  const bool on_disk = bytes > host_allowance_ - host_bytes_;
  Index& taken = on_disk ? disk_bytes_ : host_bytes_;
  return {on_disk, std::exchange(taken, taken + bytes), bytes};
}

void Spill::open(Device& device, Staging* staging, const ScratchDirectory& directory) {
  expect(disk_bytes_ == 0 || staging != nullptr, "a scratch file has a ring to pass through");
  device_ = &device;
  staging_ = staging;
  if (disk_bytes_ > 0) file_.emplace(directory, disk_bytes_);
  if (host_bytes_ > 0) host_ = pinned(device, host_bytes_);
}

void Spill::load(const Home& from, Vector<std::byte> to) const {
  Queue& link = device_->transfer_queue();
  if (!from.on_disk) return link.transfer(in_host(from), to.first(from.bytes));
  staging_->upload<std::byte>(
      link, to.first(from.bytes).as_column(), [&](Range rows, Range, Matrix<std::byte> slot) {
        staging_->pool().share_out(rows.size(), [&](Range share) {
          file_->read(from.offset + rows.begin + share.begin, slot.storage().slice(share));
        });
      });
}

void Spill::save(Vector<std::byte> from, const Home& to) const {
  Queue& link = device_->return_queue();
  if (!to.on_disk) return link.transfer(from.first(to.bytes), in_host(to));
  staging_->download<std::byte>(
      link, from.first(to.bytes).as_column(), [&](Range rows, Range, Matrix<std::byte> slot) {
        staging_->pool().share_out(rows.size(), [&](Range share) {
          file_->write(to.offset + rows.begin + share.begin, slot.storage().slice(share));
        });
      });
}

}  // namespace eig::impl
