// Where each of one rank's block columns lies, whatever the type of its entries.
#pragma once

#include "storage/block_cache.hpp"
#include "storage/distribution.hpp"
#include "storage/residence.hpp"

namespace eig::impl {

// With the last three, the resident blocks are spread among the others. Those ascend with `forth` and descend
// with `back`, and with `any` they come in the order that costs least traffic.
enum class Order { ascending, descending, any, forth, back };

// Passes in a row cost as little with this as with `any`. It suits sums, whose rounding must not depend on
// what lies in the cache.
inline Order order_of_pass(Index number) { return number % 2 == 0 ? Order::forth : Order::back; }

class BlockTable {
 public:
  // The blocks that are kept come from `arena`; without a cache, that must be all of them. Those that are
  // resident only at first take scratch memory until evict().
  BlockTable(Arena& arena, const Distribution& dist, Index entry_bytes, BlockCache* cache,
             Residence residence);

  // These return the device memory of all this rank's blocks, and of the largest block of any rank.
  static Index total_bytes(const Distribution& dist, Index entry_bytes);
  static Index largest_bytes(const Distribution& dist, Index entry_bytes);

  [[nodiscard]] const Distribution& distribution() const { return dist_; }
  // Returns whether any block of any rank may be evicted from its device.
  [[nodiscard]] bool is_out_of_core() const { return cache_ != nullptr; }
  // The block must be one of this rank's.
  [[nodiscard]] bool is_resident(Index block) const { return entry(dist_.held_before(block)).resident; }

  // Saves the blocks that were resident only at first, and frees their memory.
  void evict();

  // Brings a block to the device for the life of the result, and prefetches this rank's next in the order
  // `then`. Another rank's block is left alone, so that all may make the same call. Holds nest.
  [[nodiscard]] Hold hold(Index block, Access access, Order then = Order::any) const;

 protected:
  // The block must be resident or held.
  [[nodiscard]] Matrix<std::byte> bytes_of(Index block) const;
  // Holds each of this rank's blocks in the range in turn.
  void visit_blocks(Range blocks, Order order, Access access,
                    const std::function<void(Index block)>& visit) const;
  // Clears the blocks that are not resident, and returns the others with their padding.
  [[nodiscard]] std::vector<Vector<std::byte>> clear_evicted() const;

 private:
  struct Entry {
    Vector<std::byte> memory;  // Unless the block is resident, only the size is set.
    bool resident = false, temporary = false;
    Index number = -1;  // The block's number in the cache, unless it is resident throughout.
  };

  // `own` counts among this rank's blocks.
  [[nodiscard]] const Entry& entry(Index own) const { return entries_[static_cast<std::size_t>(own)]; }
  [[nodiscard]] std::vector<Index> in_order(Range own, Order order) const;

  Distribution dist_;
  Index entry_bytes_;
  BlockCache* cache_;
  std::vector<Entry> entries_;
  std::unique_ptr<Arena> loan_;
};

}  // namespace eig::impl
