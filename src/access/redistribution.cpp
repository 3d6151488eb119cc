#include "access/redistribution.hpp"

#include <cstring>
#include <set>

#include "host/resources.hpp"

namespace eig::impl {

namespace {

// Up to this block size, no index of a block-cyclic layout overflows.
constexpr Index kLargestBlock = Index{1} << 31;

Range held_range(const Cyclic& cyclic, Range range) {
  return {cyclic.held(range.begin), cyclic.held(range.end)};
}

}  // namespace

Redistribution::Redistribution(const MatrixRef& matrix, HostGroup& group, Index side)
    : matrix_(matrix),
      group_(group),
      layouts_(group.all_gather(matrix.layout.value())),
      entry_bytes_(matrix.entry_bytes),
      side_(side),
      buffers_(allocate_host(host_bytes(entry_bytes_, side_))),
      piece_(buffers_.get()),
      sorted_(piece_ + side_ * side_ * entry_bytes_),
      held_(sorted_ + side_ * side_ * entry_bytes_) {}

void Redistribution::move(Rank& rank, Direction direction, Index row, Index column, Matrix<std::byte> block) {
  const auto me = static_cast<std::size_t>(rank.index);
  const Index top = row + layouts_[me].rows.offset, left = column + layouts_[me].columns.offset;
  const Area mine =
      block.empty() ? Area{} : Area{{top, top + block.rows / entry_bytes_}, {left, left + block.columns}};
  rank.queue.synchronize();
  const std::vector<Area> wanted = rank.communicator.all_gather(std::vector{mine});

  for (Index round = 0;; ++round) {
    std::vector<Area> pieces(wanted.size());
    std::transform(wanted.begin(), wanted.end(), pieces.begin(),
                   [&](const Area& whole) { return piece_of(whole, round); });
    if (std::all_of(pieces.begin(), pieces.end(), [](const Area& piece) { return piece.size() == 0; }))
      return;

    for (std::size_t first = 0, last = 0; first < pieces.size(); first = last) {
      last = end_of_batch(pieces, first);
      std::vector<Area> batch(pieces.size());
      std::copy(pieces.data() + first, pieces.data() + last, batch.data() + first);
      const Range rows = batch[me].rows.shifted(-top);
      move_batch(rank.queue, direction, batch,
                 batch[me].size() == 0 ? Matrix<std::byte>{}
                                       : block.block({rows.begin * entry_bytes_, rows.end * entry_bytes_},
                                                     batch[me].columns.shifted(-left)));
    }
  }
}

// A piece is as square as the block allows, so that it is spread over the whole grid.
Redistribution::Area Redistribution::piece_of(const Area& whole, Index k) const {
  if (whole.size() == 0) return {};
  const Index height = lesser(whole.rows.size(), side_ * side_ / lesser(whole.columns.size(), side_));
  const Index down = ceil_div(whole.rows.size(), height);
  return {whole.rows.piece(k % down, height), whole.columns.piece(k / down, side_ * side_ / height)};
}

Redistribution::Area Redistribution::held_by(std::size_t holder, const Area& area) const {
  return {held_range(layouts_[holder].rows, area.rows), held_range(layouts_[holder].columns, area.columns)};
}

std::size_t Redistribution::end_of_batch(const std::vector<Area>& pieces, std::size_t first) const {
  std::vector<Index> entries(pieces.size());
  for (std::size_t last = first; last < pieces.size(); ++last) {
    for (std::size_t holder = 0; holder < entries.size(); ++holder) {
      entries[holder] += held_by(holder, pieces[last]).size();
      if (entries[holder] > kHolderPieces * side_ * side_) return last;
    }
  }
  return pieces.size();
}

void Redistribution::move_batch(Queue& queue, Direction direction, const std::vector<Area>& pieces,
                                Matrix<std::byte> own_piece) {
  const auto me = static_cast<std::size_t>(group_.process());
  std::vector<Index> held_bytes(pieces.size()), sorted_bytes(pieces.size());
  for (std::size_t other = 0; other < pieces.size(); ++other) {
    held_bytes[other] = held_by(me, pieces[other]).size() * entry_bytes_;
    sorted_bytes[other] = held_by(other, pieces[me]).size() * entry_bytes_;
  }
  const Messages held{held_, held_bytes}, sorted{sorted_, sorted_bytes};
  const Matrix<std::byte> on_host{piece_, own_piece.rows, own_piece.columns, own_piece.rows};

  if (direction == Direction::read) {
    copy_local(queue, direction, pieces);
    queue.synchronize();
    group_.all_to_all(held, sorted);
    interleave(direction, pieces[me]);
    queue.transfer(on_host, own_piece);
  } else {
    queue.transfer(own_piece, on_host);
    queue.synchronize();
    interleave(direction, pieces[me]);
    group_.all_to_all(sorted, held);
    copy_local(queue, direction, pieces);
  }
  queue.synchronize();
}

void Redistribution::copy_local(Queue& queue, Direction direction, const std::vector<Area>& pieces) const {
  std::byte* next = held_;
  for (const Area& piece : pieces) {
    const Area part = held_by(static_cast<std::size_t>(group_.process()), piece);
    if (part.size() == 0) continue;
    const Index bytes = part.rows.size() * entry_bytes_;
    const Matrix<std::byte> message{next, bytes, part.columns.size(), bytes};
    if (matrix_.is_array()) {
      const Matrix<std::byte> stored = matrix_.block_like(part.rows.begin, part.columns.begin, message);
      direction == Direction::read ? queue.transfer(stored, message) : queue.transfer(message, stored);
    } else {
      (direction == Direction::read ? matrix_.fill : matrix_.take)(part.rows.begin, part.columns.begin,
                                                                   message, {});
    }
    next += part.size() * entry_bytes_;
  }
}

// Copies between the piece and the holders' messages, a run of rows at a time.
void Redistribution::interleave(Direction direction, const Area& piece) const {
  std::byte* next = sorted_;
  for (std::size_t holder = 0; holder < layouts_.size(); ++holder) {
    const auto& [rows, columns] = layouts_[holder];
    const Area part = held_by(holder, piece);
    for (Index j = part.columns.begin; j < part.columns.end; ++j) {
      const Index column_start = (columns.global(j) - piece.columns.begin) * piece.rows.size();
      for (Index i = part.rows.begin, run = 0; i < part.rows.end; i += run) {
        run = rows.processes == 1 ? part.rows.size() : lesser(rows.block - i % rows.block, part.rows.end - i);
        std::byte* const place = piece_ + (column_start + rows.global(i) - piece.rows.begin) * entry_bytes_;
        const auto bytes = static_cast<std::size_t>(run * entry_bytes_);
        direction == Direction::read ? std::memcpy(place, next, bytes) : std::memcpy(next, place, bytes);
        next += bytes;
      }
    }
  }
}

void check_layout(HostGroup& group, const BlockCyclic& layout, const std::string& name) {
  const auto require = [&name](bool holds, const auto&... parts) {
    if (!holds) fail(ErrorCode::invalid_argument, "in the layout of ", name, ", ", parts...);
  };
  for (const auto& [cyclic, what] : {std::pair(layout.rows, "row"), std::pair(layout.columns, "column")}) {
    require(cyclic.block >= 1 && cyclic.block <= kLargestBlock, "a block cannot have ", cyclic.block, ' ',
            what, 's');
    require(cyclic.offset >= 0 && cyclic.offset <= kLargestBlock, "the ", what, " offset cannot be ",
            cyclic.offset);
    require(cyclic.processes >= 1, "the grid cannot have ", cyclic.processes, ' ', what, 's');
    for (const int place : {cyclic.first, cyclic.own == -1 ? 0 : cyclic.own}) {
      require(place >= 0 && place < cyclic.processes, "the grid has no ", what, ' ', place);
    }
  }
  std::set<std::pair<int, int>> places;
  for (const auto& [row, column] : group.all_gather(std::array{layout.rows.own, layout.columns.own})) {
    if (row < 0 || column < 0) continue;
    require(places.emplace(row, column).second, "two processes are at row ", row, ", column ", column,
            " of the grid");
  }
  require(std::ssize(places) == Index{layout.rows.processes} * layout.columns.processes, "the grid is ",
          layout.rows.processes, " x ", layout.columns.processes, ", but ", places.size(),
          " processes are in it");
}

}  // namespace eig::impl
