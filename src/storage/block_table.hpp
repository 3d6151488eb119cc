// Where each of one rank's block columns lies, whatever the type of its entries.
#pragma once

#include "dist/layout.hpp"
#include "storage/block_cache.hpp"
#include "storage/residence.hpp"

namespace eig::impl {

// With `any`, blocks that are not resident come in the order that costs least traffic.
enum class Order { ascending, descending, any };

class BlockTable {
 public:
  // Takes the blocks that are kept. Without a cache, that must be all of them.
  BlockTable(Arena& arena, const Layout& layout, Index entry_bytes, BlockCache* cache, Residence residence);

  // The device memory of all this rank's blocks, and of the largest of any rank.
  static Index total_bytes(const Layout& layout, Index entry_bytes);
  static Index largest_bytes(const Layout& layout, Index entry_bytes);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Whether any block of any rank may be away from its device.
  [[nodiscard]] bool is_tiered() const { return cache_ != nullptr; }
  // Of one of this rank's blocks.
  [[nodiscard]] bool is_resident(Index block) const { return entry(layout_.held_before(block)).resident; }

  // Takes the blocks that are resident only at first. Their memory is in use until give_back().
  void borrow(Arena& arena);
  void give_back();

  // Brings a block to the device for the life of the result, and sends for this rank's next in the order
  // `then`. Another rank's block is left alone, so that all may make the same call. Holds nest.
  [[nodiscard]] Hold hold(Index block, Access access, Order then = Order::any) const;

 protected:
  // Of a block that is resident or held.
  [[nodiscard]] Matrix<std::byte> bytes_of(Index block) const;
  // Holds each of this rank's blocks in the range in turn.
  void visit_blocks(Range blocks, Order order, Access access,
                    const std::function<void(Index block)>& visit) const;
  // Clears the blocks that are not resident, and returns the others with their padding.
  [[nodiscard]] std::vector<Vector<std::byte>> clear_those_away() const;

 private:
  struct Entry {
    Vector<std::byte> memory;  // Only its size, unless it is resident.
    bool resident = false, borrowed = false;
    Index number = -1;  // In the cache, unless it is kept.
  };

  // `own` counts among this rank's blocks.
  [[nodiscard]] const Entry& entry(Index own) const { return entries_[static_cast<std::size_t>(own)]; }
  [[nodiscard]] std::vector<Index> in_order(Range own, Order order) const;

  Layout layout_;
  Index entry_bytes_;
  BlockCache* cache_;
  std::vector<Entry> entries_;
};

}  // namespace eig::impl
