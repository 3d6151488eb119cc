// One rank's room beyond its device: pinned host memory, and then a scratch file.
//
// Room is first handed out, which only counts, and then opened. Like device memory, it must outlive the
// transfers of a run that fails.
#pragma once

#include <optional>

#include "storage/scratch_file.hpp"
#include "storage/staging.hpp"

namespace eig::impl {

class Spill {
 public:
  struct Home {
    bool on_disk = false;
    Index offset = 0, bytes = 0;
  };

  explicit Spill(Index host_allowance) : host_allowance_(host_allowance) {}

  // In host memory, if the allowance still has room.
  Home take(Index bytes);
  [[nodiscard]] Index host_bytes() const { return host_bytes_; }
  [[nodiscard]] Index disk_bytes() const { return disk_bytes_; }

  // Allocates what was taken. `staging` may be null if nothing is on disk.
  void open(Device& device, Staging* staging, const ScratchDirectory& directory);
  [[nodiscard]] Device& device() const { return *device_; }

  // In the transfer queue and in the return queue. For a home on disk, the host waits until all has arrived.
  void load(const Home& from, Vector<std::byte> to) const;
  void save(Vector<std::byte> from, const Home& to) const;

 private:
  [[nodiscard]] Vector<std::byte> in_host(const Home& home) const {
    return {host_.get() + home.offset, home.bytes};
  }

  Index host_allowance_, host_bytes_ = 0, disk_bytes_ = 0;
  Device* device_ = nullptr;
  Staging* staging_ = nullptr;
  Memory host_;
  std::optional<ScratchFile> file_;
};

}  // namespace eig::impl
