#include "storage/pinned_ring.hpp"

#include <array>

namespace eig::impl {

namespace {

// The first copy and the last transfer overlap nothing, so even a matrix that fits a slot is cut into
// kPipelineDepth pieces; but into none under kLeastPiece bytes, where latency would count.
constexpr Index kPipelineDepth = 16, kLeastPiece = Index{4} << 20;

// A matrix that is not empty, cut into whole columns if a slot holds one, and else into parts of a column.
class Pieces {
 public:
  Pieces(Matrix<std::byte> matrix, Index slot_bytes) : rows_{0, matrix.rows}, columns_{0, matrix.columns} {
    const Index wanted = greater(matrix.rows * matrix.columns / kPipelineDepth, kLeastPiece);
    const Index bytes = lesser(greater(wanted, matrix.rows), slot_bytes);
    height_ = lesser(bytes, matrix.rows);
    width_ = bytes / height_;
    per_column_ = ceil_div(matrix.rows, height_);
  }

  [[nodiscard]] Index count() const { return per_column_ * ceil_div(columns_.size(), width_); }
  [[nodiscard]] Range rows(Index k) const { return rows_.piece(k % per_column_, height_); }
  [[nodiscard]] Range columns(Index k) const { return columns_.piece(k / per_column_, width_); }
  [[nodiscard]] Matrix<std::byte> of(Matrix<std::byte> matrix, Index k) const {
    return matrix.block(rows(k), columns(k));
  }

 private:
  Range rows_, columns_;
  Index height_, width_, per_column_;
};

}  // namespace

PinnedRing::PinnedRing(Device& device, Index bytes, int threads)
    : device_(device),
      slot_bytes_(greater(bytes / (kSlots * kSlotAlignment), 1) * kSlotAlignment),
      ring_(device.allocate_pinned(kSlots * slot_bytes_)),
      pool_(threads) {}

Matrix<std::byte> PinnedRing::slot(Index piece, Matrix<std::byte> like) const {
  const Vector<std::byte> ring{ring_.get(), bytes()};
  return ring.from(piece % kSlots * slot_bytes_).as_matrix(like.rows, like.columns, like.rows);
}

void PinnedRing::upload(Queue& queue, Matrix<std::byte> to, const Visit& fill_slot) {
  if (to.empty()) return;
  Queue& copies = device_.queue(Lane::copy_in);
  copies.wait(queue.record());
  const Pieces pieces(to, slot_bytes_);
  std::array<Event, kSlots> sent;
  for (Index k = 0; k < pieces.count(); ++k) {
    Event& slot_is_free = sent[static_cast<std::size_t>(k % kSlots)];
    copies.synchronize(slot_is_free);
    const Matrix<std::byte> piece = pieces.of(to, k);
    fill_slot(pieces.rows(k), pieces.columns(k), slot(k, piece));
    copies.transfer(slot(k, piece), piece);
    slot_is_free = copies.record();
  }
  copies.synchronize();
}

void PinnedRing::download(Queue& queue, Matrix<std::byte> from, const Visit& empty_slot) {
  if (from.empty()) return;
  Queue& copies = device_.queue(Lane::copy_out);
  copies.wait(queue.record());
  const Pieces pieces(from, slot_bytes_);
  std::array<Event, kSlots> arrived;
  for (Index k = 0, requested = 0; k < pieces.count(); ++k) {
    for (; requested < lesser(k + kSlots, pieces.count()); ++requested) {
      const Matrix<std::byte> piece = pieces.of(from, requested);
      copies.transfer(piece, slot(requested, piece));
      arrived[static_cast<std::size_t>(requested % kSlots)] = copies.record();
    }
    copies.synchronize(arrived[static_cast<std::size_t>(k % kSlots)]);
    empty_slot(pieces.rows(k), pieces.columns(k), slot(k, pieces.of(from, k)));
  }
}

}  // namespace eig::impl
