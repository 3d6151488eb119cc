#include "storage/block_cache.hpp"

#include "device/entrywise.hpp"

namespace eig::impl {

BlockCache::BlockCache(Arena& arena, BackingStore& store, int slots, Index slot_bytes) : store_(store) {
  for (int k = 0; k < slots; ++k) slots_.push_back({.memory = arena.vector<std::byte>(slot_bytes)});
}

Index BlockCache::add(Index bytes) {
  entries_.push_back({.location = store_.take(bytes)});
  return std::ssize(entries_) - 1;
}

Hold BlockCache::hold(Index block, Access access) {
  record_releases();
  if (!has(block)) {
    Slot* const free = least_recently_used();
    expect(free != nullptr, "no more blocks are held at once than there are slots");
    load(block, *free);
  }
  Slot& slot = *entry(block).slot;
  store_.device().queue().wait(std::exchange(slot.loaded, {}));
  slot.changed = slot.changed || access == Access::write;
  slot.last_use = ++uses_;
  ++slot.holds;
  return Hold(&slot);
}

Vector<std::byte> BlockCache::memory(Index block) const {
  expect(has(block) && entry(block).slot->holds > 0, "a block that is not resident is held while it is used");
  return entry(block).slot->memory;
}

void BlockCache::prefetch(Index block) {
  record_releases();
  if (!has(block)) {
    Slot* const free = least_recently_used();
    if (free == nullptr || entry(block).is_zero || entry(block).location.on_disk) return;
    if (free->changed && entry(free->block).location.on_disk) return;
    load(block, *free);
  }
  entry(block).slot->last_use = ++uses_;
}

void BlockCache::record_releases() {
  for (Slot& slot : slots_) {
    if (std::exchange(slot.just_released, false)) slot.used = store_.device().queue().record();
  }
}

void BlockCache::clear(Index block) {
  if (Slot* const slot = std::exchange(entry(block).slot, nullptr)) {
    expect(slot->holds == 0, "a block is not cleared while it is held");
    slot->block = -1;
    slot->changed = false;
  }
  entry(block).is_zero = true;
}

void BlockCache::replace(Index block, Vector<std::byte> from) {
  expect(!has(block), "a block is not replaced while it has a slot");
  if (!store_.is_open()) return;  // The plan is only counting.
  Queue& queue = store_.device().queue();
  queue.wait(save(from, queue.record(), entry(block)));
}

BlockCache::Slot* BlockCache::least_recently_used() {
  Slot* oldest = nullptr;
  for (Slot& slot : slots_) {
    if (slot.holds == 0 && (oldest == nullptr || slot.last_use < oldest->last_use)) oldest = &slot;
  }
  return oldest;
}

void BlockCache::load(Index block, Slot& slot) {
  const Event vacated = slot.changed ? save(slot.memory, slot.used, entry(slot.block)) : slot.used;
  if (slot.block >= 0) entry(slot.block).slot = nullptr;
  Entry& next = entry(block);
  next.slot = &slot;
  slot.block = block;
  slot.changed = next.is_zero;

  Queue &queue = store_.device().queue(), &copies = store_.device().queue(Lane::copy_in);
  if (next.is_zero) {
    queue.wait(vacated);
    queue.wait(std::exchange(slot.loaded, {}));  // An unused prefetch may still be writing to the slot.
    fill(queue, slot.memory.first(next.location.bytes).as<int>(), 0);
    return;
  }
  copies.wait(vacated);
  copies.wait(next.saved);
  store_.load(next.location, slot.memory);
  slot.loaded = copies.record();
}

Event BlockCache::save(Vector<std::byte> from, const Event& written, Entry& to) {
  Queue& copies = store_.device().queue(Lane::copy_out);
  copies.wait(written);
  store_.save(from, to.location);
  to.is_zero = false;
  return to.saved = copies.record();
}

}  // namespace eig::impl
