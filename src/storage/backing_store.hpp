// One rank's storage beyond its device: pinned host memory, and then a scratch file.
//
// Space is first handed out, which only counts it, and then the store is opened. Like device memory, the
// store must outlive the transfers of a run that fails.
#pragma once

#include <optional>

#include "host/scratch_file.hpp"
#include "storage/pinned_ring.hpp"

namespace eig::impl {

class BackingStore {
 public:
  struct Location {
    bool on_disk = false;
    Index offset = 0, bytes = 0;
  };

  explicit BackingStore(Index host_allowance) : host_allowance_(host_allowance) {}

  // Returns a location in host memory if the allowance covers it, and otherwise on disk.
  Location take(Index bytes);
  [[nodiscard]] Index host_bytes() const { return host_bytes_; }
  [[nodiscard]] Index disk_bytes() const { return disk_bytes_; }

  // Allocates what was taken, and starts to hand out the same locations again. `ring` may be null if nothing
  // is on disk.
  void open(Device& device, PinnedRing* ring, const ScratchDirectory& directory);
  [[nodiscard]] bool is_open() const { return device_ != nullptr; }
  [[nodiscard]] Device& device() const { return *device_; }

  // These copy in the copy-in and the copy-out lane. For a location on disk, the host waits for the copy.
  void load(const Location& from, Vector<std::byte> to) const;
  void save(Vector<std::byte> from, const Location& to) const;

 private:
  [[nodiscard]] Vector<std::byte> in_host(const Location& location) const {
    return {host_.get() + location.offset, location.bytes};
  }

  Index host_allowance_, host_bytes_ = 0, disk_bytes_ = 0;
  Device* device_ = nullptr;
  PinnedRing* ring_ = nullptr;
  Memory host_;
  std::optional<ScratchFile> file_;
};

}  // namespace eig::impl
