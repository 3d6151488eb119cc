#include "storage/staging.hpp"

#include <array>

namespace eig::impl {

namespace {

// The first copy and the last transfer overlap nothing, so even a matrix that fits a slot is cut into
// kPipelineDepth pieces; but into none under kLeastPiece bytes, where latency would count.
constexpr Index kPipelineDepth = 16, kLeastPiece = Index{4} << 20;

// A matrix that is not empty, cut into whole columns if a slot holds one, and else into parts of a column.
class Pieces {
 public:
  template <class T>
  Pieces(Matrix<T> matrix, Index slot_bytes) : rows_{0, matrix.rows}, columns_{0, matrix.columns} {
    const Index wanted = greater(matrix.rows * matrix.columns / kPipelineDepth, kLeastPiece / kBytes<T>);
    const Index entries = lesser(greater(wanted, matrix.rows), slot_bytes / kBytes<T>);
    height_ = lesser(entries, matrix.rows);
    width_ = entries / height_;
    per_column_ = ceil_div(matrix.rows, height_);
  }

  [[nodiscard]] Index count() const { return per_column_ * ceil_div(columns_.size(), width_); }
  [[nodiscard]] Range rows(Index k) const { return rows_.piece(k % per_column_, height_); }
  [[nodiscard]] Range columns(Index k) const { return columns_.piece(k / per_column_, width_); }
  template <class T>
  [[nodiscard]] Matrix<T> of(Matrix<T> matrix, Index k) const {
    return matrix.block(rows(k), columns(k));
  }

 private:
  Range rows_, columns_;
  Index height_, width_, per_column_;
};

}  // namespace

Staging::Staging(Device& device, Index bytes, int threads)
    : device_(device),
      slot_bytes_(greater(bytes / (kSlots * kSlotAlignment), 1) * kSlotAlignment),
      ring_(device.allocate_pinned(kSlots * slot_bytes_)),
      pool_(threads) {}

template <class T>
Matrix<T> Staging::slot(Index piece, Matrix<T> like) const {
  const Vector<std::byte> ring{ring_.get(), bytes()};
  const Vector<T> entries = ring.slice(Range{0, ring.size}.piece(piece % kSlots, slot_bytes_)).as<T>();
  return entries.as_matrix(like.rows, like.columns, like.rows);
}

template <class T>
void Staging::upload(Queue& queue, Matrix<T> to, const Visit<T>& fill_slot) {
  if (to.empty()) return;
  Queue& link = device_.transfer_queue();
  link.wait(queue.record());
  const Pieces pieces(to, slot_bytes_);
  std::array<Event, kSlots> sent;
  for (Index k = 0; k < pieces.count(); ++k) {
    Event& slot_is_free = sent[static_cast<std::size_t>(k % kSlots)];
    link.synchronize(slot_is_free);
    const Matrix<T> piece = pieces.of(to, k);
    fill_slot(pieces.rows(k), pieces.columns(k), slot(k, piece));
    link.transfer(slot(k, piece), piece);
    slot_is_free = link.record();
  }
  link.synchronize();
}

template <class T>
void Staging::download(Queue& queue, Matrix<T> from, const Visit<T>& empty_slot) {
  if (from.empty()) return;
  Queue& link = device_.transfer_queue();
  link.wait(queue.record());
  const Pieces pieces(from, slot_bytes_);
  std::array<Event, kSlots> arrived;
  for (Index k = 0, requested = 0; k < pieces.count(); ++k) {
    for (; requested < lesser(k + kSlots, pieces.count()); ++requested) {
      const Matrix<T> piece = pieces.of(from, requested);
      link.transfer(piece, slot(requested, piece));
      arrived[static_cast<std::size_t>(requested % kSlots)] = link.record();
    }
    link.synchronize(arrived[static_cast<std::size_t>(k % kSlots)]);
    empty_slot(pieces.rows(k), pieces.columns(k), slot(k, pieces.of(from, k)));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be parenthesized.
#define EIG_STAGING_FOR(T)                                              \
  template void Staging::upload<T>(Queue&, Matrix<T>, const Visit<T>&); \
  template void Staging::download<T>(Queue&, Matrix<T>, const Visit<T>&);
// NOLINTEND(bugprone-macro-parentheses)
EIG_FOR_EACH_SCALAR(EIG_STAGING_FOR)
EIG_STAGING_FOR(std::byte)

}  // namespace eig::impl
