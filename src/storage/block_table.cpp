#include "storage/block_table.hpp"

#include <algorithm>

namespace eig::impl {

namespace {

// Returns a block column's shape, as a view with no data.
Matrix<std::byte> shape_of(const Distribution& dist, Index entry_bytes, Index block) {
  const Range columns = dist.columns(block);
  const Index rows = (dist.n - columns.begin) * entry_bytes;
  return {nullptr, rows, columns.size(), padded<std::byte>(rows)};
}

Index size_of(const Distribution& dist, Index entry_bytes, Index block) {
  const Matrix<std::byte> shape = shape_of(dist, entry_bytes, block);
  return shape.ld * shape.columns;
}

Index in_arena(Index bytes) { return round_up(bytes, Arena::kAlignment); }

}  // namespace

BlockTable::BlockTable(Arena& arena, const Distribution& dist, Index entry_bytes, BlockCache* cache,
                       Residence residence)
    : dist_(dist), entry_bytes_(entry_bytes), cache_(cache), entries_(static_cast<std::size_t>(dist.held())) {
  Index own = dist.held(), so_far = 0;
  for (auto block = entries_.rbegin(); block != entries_.rend(); ++block) {
    block->memory.size = size_of(dist, entry_bytes, dist.nth_held(--own));
    so_far += in_arena(block->memory.size);
    block->resident = so_far <= residence.kept;
    block->temporary = !block->resident && so_far <= residence.at_first;
    expect(block->resident || cache != nullptr, "a block that is not resident has a cache");
    if (block->resident) block->memory = arena.vector<std::byte>(block->memory.size);
  }
  // Blocks that are never resident are read most often, and so get their locations first.
  for (const bool temporary : {false, true}) {
    for (auto block = entries_.rbegin(); block != entries_.rend(); ++block) {
      if (!block->resident && block->temporary == temporary) block->number = cache->add(block->memory.size);
    }
  }
  for (Entry& block : entries_) {
    if (!block.temporary) continue;
    if (!loan_) loan_ = std::make_unique<Arena>(arena.memory(), Lifetime::scratch);
    block.memory = loan_->vector<std::byte>(block.memory.size);
    block.resident = true;
  }
}

Index BlockTable::total_bytes(const Distribution& dist, Index entry_bytes) {
  Index bytes = 0;
  for (Index own = 0; own < dist.held(); ++own)
    bytes += in_arena(size_of(dist, entry_bytes, dist.nth_held(own)));
  return bytes;
}

Index BlockTable::largest_bytes(const Distribution& dist, Index entry_bytes) {
  return in_arena(size_of(dist, entry_bytes, 0));
}

void BlockTable::evict() {
  if (loan_) loan_->expect_newest();
  for (Entry& block : entries_) {
    if (!std::exchange(block.temporary, false)) continue;
    cache_->replace(block.number, block.memory);
    block.resident = false;
  }
  loan_.reset();
}

Hold BlockTable::hold(Index block, Access access, Order then) const {
  if (!is_out_of_core()) return nullptr;
  cache_->record_releases();
  const Index own = dist_.held_before(block);
  Hold held = dist_.holds(block) && !entry(own).resident ? cache_->hold(entry(own).number, access) : nullptr;
  if (then == Order::any) return held;

  // The resident blocks are the right-most, so only a descending pass goes past them to others.
  Index next = then == Order::ascending ? dist_.held_before(block + 1) : own - 1;
  while (then == Order::descending && next >= 0 && entry(next).resident) --next;
  if (next >= 0 && next < dist_.held() && !entry(next).resident) cache_->prefetch(entry(next).number);
  return held;
}

Matrix<std::byte> BlockTable::bytes_of(Index block) const {
  expect(dist_.holds(block), "a rank reads only its own block columns");
  const Entry& found = entry(dist_.held_before(block));
  const Matrix<std::byte> shape = shape_of(dist_, entry_bytes_, block);
  return (found.resident ? found.memory : cache_->memory(found.number))
      .as_matrix(shape.rows, shape.columns, shape.ld);
}

void BlockTable::visit_blocks(Range blocks, Order order, Access access,
                              const std::function<void(Index)>& visit) const {
  const Range own{dist_.held_before(blocks.begin), dist_.held_before(lesser(blocks.end, dist_.blocks()))};
  const std::vector<Index> sequence = in_order(own, order);
  auto ahead = sequence.begin();
  for (auto next = sequence.begin(); next != sequence.end(); ++next) {
    const Hold held = hold(dist_.nth_held(*next), access);
    ahead =
        std::find_if(std::max(ahead, next + 1), sequence.end(), [&](Index k) { return !entry(k).resident; });
    if (ahead != sequence.end()) cache_->prefetch(entry(*ahead).number);
    visit(dist_.nth_held(*next));
  }
}

// With Order::any, a pass starts with the blocks that the last one left in the slots. Spreading the resident
// blocks keeps PCIe busy throughout.
std::vector<Index> BlockTable::in_order(Range own, Order order) const {
  Range evicted{own.begin, own.begin};
  const bool spreads = order != Order::ascending && order != Order::descending;
  while (spreads && evicted.end < own.end && !entry(evicted.end).resident) ++evicted.end;
  const bool backwards = order == Order::any ? !evicted.empty() && cache_->has(entry(evicted.end - 1).number)
                                             : order == Order::back;
  const Range rest{evicted.end, own.end};

  std::vector<Index> sequence;
  const Index turns = greater(evicted.size(), 1);
  for (Index turn = 0; turn < turns; ++turn) {
    if (!evicted.empty()) sequence.push_back(backwards ? evicted.end - 1 - turn : evicted.begin + turn);
    const Range share = rest.share(turn, turns);
    for (Index k = share.begin; k < share.end; ++k) sequence.push_back(k);
  }
  if (order == Order::descending) std::reverse(sequence.begin(), sequence.end());
  return sequence;
}

std::vector<Vector<std::byte>> BlockTable::clear_evicted() const {
  std::vector<Vector<std::byte>> residents;
  for (const Entry& block : entries_) {
    if (block.resident) {
      residents.push_back(block.memory);
    } else {
      cache_->clear(block.number);
    }
  }
  return residents;
}

}  // namespace eig::impl
