// A few slots on the device, through which one rank's blocks pass that are not resident.
//
// A block is loaded in the copy-in lane, used in the main lane, and, if it was changed, saved in the copy-out
// lane once its slot is wanted for another. Events alone order the three, so that the host runs ahead and all
// overlap. Only the disk makes the host wait, and the arithmetic that it has enqueued runs meanwhile.
#pragma once

#include <vector>

#include "device/arena.hpp"
#include "storage/backing_store.hpp"

namespace eig::impl {

// A block that is held for `write` may be read too.
enum class Access { read, write };

class BlockCache {
  struct Slot {
    Vector<std::byte> memory;
    Index block = -1;
    Index last_use = 0;
    int holds = 0;
    bool changed = false;
    bool just_released = false;  // `used` has yet to be recorded.
    Event loaded = {}, used = {};
  };
  struct Release {
    void operator()(Slot* slot) const noexcept { slot->just_released = --slot->holds == 0; }
  };

 public:
  // Work that is enqueued in the main queue while a Hold lives may use the block.
  using Hold = std::unique_ptr<Slot, Release>;

  // With s slots, s - 1 blocks can be held at once while another arrives.
  BlockCache(Arena& arena, BackingStore& store, int slots, Index slot_bytes);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;

  // Gives a new block a location, and returns its number. Blocks that are added first get the host memory.
  Index add(Index bytes);

  [[nodiscard]] Hold hold(Index block, Access access);
  // Returns the slot of a block that is held.
  [[nodiscard]] Vector<std::byte> memory(Index block) const;
  [[nodiscard]] bool has(Index block) const { return entry(block).slot != nullptr; }
  // Starts to load a block, if that can be done without waiting.
  void prefetch(Index block);
  // Records the last use of each released slot, so that its reuse need not wait for work enqueued later.
  void record_releases();

  // The block becomes zeros, at no cost in traffic.
  void clear(Index block);
  // The block becomes what the main queue leaves in `from`. The main queue may then reuse that.
  void replace(Index block, Vector<std::byte> from);

 private:
  struct Entry {
    BackingStore::Location location;
    Slot* slot = nullptr;
    bool is_zero = false;  // If it is set, the block is zero whatever its location holds.
    Event saved = {};
  };

  [[nodiscard]] const Entry& entry(Index block) const { return entries_[static_cast<std::size_t>(block)]; }
  Entry& entry(Index block) { return entries_[static_cast<std::size_t>(block)]; }
  Slot* least_recently_used();
  void load(Index block, Slot& slot);
  Event save(Vector<std::byte> from, const Event& written, Entry& to);

  BackingStore& store_;
  std::vector<Slot> slots_;
  std::vector<Entry> entries_;
  Index uses_ = 0;
};

using Hold = BlockCache::Hold;

}  // namespace eig::impl
