#include "storage/backing_store.hpp"

#include <cstring>
#include <future>

#include "host/resources.hpp"

namespace eig::impl {

namespace {

// From this size on it pays to fault the pages in on many threads, and to pin them afterwards.
constexpr Index kLargePinning = Index{64} << 20;
// Touching and pinning are about equally fast, so one segment is pinned while the next is touched.
constexpr Index kSegment = Index{512} << 20;

Memory pinned(Device& device, Index bytes) {
  if (!device.traits().is_gpu || bytes < kLargePinning) return device.allocate_pinned(bytes);
  struct Pinned {
    Memory memory;
    std::vector<Memory> pins;  // They come last, so that they end before the memory is freed.
  };
  const auto all = std::make_shared<Pinned>(Pinned{allocate_host(bytes), {}});
  const auto segment = [&](Index k) {
    return Vector<std::byte>{all->memory.get(), bytes}.slice(Range{0, bytes}.piece(k, kSegment));
  };
  touch_pages(segment(0));
  for (Index k = 0; segment(k).size > 0; ++k) {
    std::future<void> next;
    if (segment(k + 1).size > 0) next = std::async(touch_pages, segment(k + 1));
    all->pins.push_back(device.pin({segment(k).data, [](std::byte*) {}}, segment(k).size));
    if (next.valid()) next.get();
  }
  return {all->memory.get(), [owner = all](std::byte*) mutable { owner.reset(); }};
}

// A transfer must lie within one segment. This calls move() on such parts of a location, counted from its
// start.
void by_segments(const BackingStore::Location& location, const std::function<void(Range)>& move) {
  for (Range part; part.end < location.bytes;) {
    part = {part.end,
            lesser(round_up(location.offset + part.end + 1, kSegment) - location.offset, location.bytes)};
    move(part);
  }
}

// A checksum follows each block on disk. The certificate cannot see damage to A that comes before it samples
// A, and cannot tell that a disk is to blame for any other.
using Checksum = std::uint64_t;
constexpr Index kWord = kBytes<Checksum>;

// Each word adds a one-to-one function of its bits, which depends on its place in the file. So parts can be
// summed in any order.
Checksum checksum(Index offset, Vector<std::byte> data) {
  const auto term = [&](Index at, Index bytes) {
    Checksum word = 0;
    std::memcpy(&word, data.data + at, static_cast<std::size_t>(bytes));
    word = (word + static_cast<Checksum>(offset + at + 1)) * 0x9E3779B97F4A7C15ULL;
    return word ^ (word >> 32);
  };
  Checksum sum = 0;
  Index at = 0;
  for (; at + kWord <= data.size; at += kWord) sum += term(at, kWord);
  return at < data.size ? sum + term(at, data.size - at) : sum;
}

// Reads or writes `data` at an offset of the file, on all copy threads, and returns its checksum.
Checksum move_and_sum(CopyPool& pool, Index offset, Vector<std::byte> data,
                      const std::function<void(Index, Vector<std::byte>)>& move) {
  std::atomic<Checksum> sum = 0;
  const auto whole_words = [&](Index bytes) { return lesser(round_up(bytes, kWord), data.size); };
  pool.share_out(data.size, [&](Range share) {
    const Range own{whole_words(share.begin), whole_words(share.end)};
    move(offset + own.begin, data.slice(own));
    sum += checksum(offset + own.begin, data.slice(own));
  });
  return sum;
}

}  // namespace

BackingStore::Location BackingStore::take(Index bytes) {
  const bool on_disk = bytes > host_allowance_ - host_bytes_;
  Index& taken = on_disk ? disk_bytes_ : host_bytes_;
  return {on_disk, std::exchange(taken, taken + bytes + (on_disk ? kWord : 0)), bytes};
}

void BackingStore::open(Device& device, PinnedRing* ring, const ScratchDirectory& directory) {
  expect(disk_bytes_ == 0 || ring != nullptr, "a scratch file has a ring to pass through");
  device_ = &device;
  ring_ = ring;
  if (disk_bytes_ > 0) file_.emplace(directory, disk_bytes_);
  if (host_bytes_ > 0) host_ = pinned(device, host_bytes_);
  host_bytes_ = disk_bytes_ = 0;
}

void BackingStore::load(const Location& from, Vector<std::byte> to) const {
  Queue& copies = device_->queue(Lane::copy_in);
  if (!from.on_disk)
    return by_segments(from, [&](Range part) { copies.transfer(in_host(from).slice(part), to.slice(part)); });
  Checksum found = 0, written = 0;
  ring_->upload(copies, to.first(from.bytes).as_column(), [&](Range rows, Range, Matrix<std::byte> slot) {
    found += move_and_sum(ring_->pool(), from.offset + rows.begin, slot.storage(),
                          [&](Index offset, Vector<std::byte> share) { file_->read(offset, share); });
  });
  file_->read(from.offset + from.bytes, Vector<Checksum>{&written, 1}.as<std::byte>());
  if (found != written) {
    fail(ErrorCode::io, "a scratch file is corrupt: ", format_bytes(from.bytes),
         " came back from the scratch directory's disk other than they were written");
  }
}

void BackingStore::save(Vector<std::byte> from, const Location& to) const {
  Queue& copies = device_->queue(Lane::copy_out);
  if (!to.on_disk)
    return by_segments(to, [&](Range part) { copies.transfer(from.slice(part), in_host(to).slice(part)); });
  Checksum sum = 0;
  ring_->download(copies, from.first(to.bytes).as_column(), [&](Range rows, Range, Matrix<std::byte> slot) {
    sum += move_and_sum(ring_->pool(), to.offset + rows.begin, slot.storage(),
                        [&](Index offset, Vector<std::byte> share) { file_->write(offset, share); });
  });
  file_->write(to.offset + to.bytes, Vector<Checksum>{&sum, 1}.as<std::byte>());
}

}  // namespace eig::impl
