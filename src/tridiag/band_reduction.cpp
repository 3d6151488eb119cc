#include "tridiag/band_reduction.hpp"

namespace eig::impl {

namespace {

// Each chunk costs a launch and its partial sums, so it has at least so many block columns of every rank.
constexpr Index kBlocksInChunk = 2, kMostChunks = 4;

// Cuts the rows from `first` at the edges of block columns, so that all ranks have equally many in a chunk.
std::vector<Range> chunks_of(const Distribution& dist, Index first, Index least_rows) {
  const Index block = dist.block_of(first), turns = (dist.blocks() - block) / dist.ranks;
  const Index count =
      std::clamp(lesser(turns / kBlocksInChunk, (dist.n - first) / least_rows), Index{1}, kMostChunks);
  std::vector<Range> chunks;
  for (Index k = 1; k <= count; ++k) {
    const Index end =
        k < count ? dist.columns(block + ceil_div(turns * k, count) * dist.ranks).begin : dist.n;
    chunks.push_back({chunks.empty() ? first : chunks.back().end, end});
  }
  return chunks;
}

}  // namespace

template <class T>
BandReduction<T>::BandReduction(Arena& arena, const Distribution& dist, Index bandwidth,
                                Index deferred_columns, HemmKernel kernel, SplitShape split, Index chunk_rows)
    : bandwidth_(bandwidth),
      chunk_rows_(chunk_rows),
      pending_(arena, dist, bandwidth, deferred_columns, split),
      product_(arena, dist.n, kernel),
      qr_(arena, bandwidth),
      message_(arena.vector<T>(padded<T>(dist.n) * bandwidth)),
      u_(arena.vector<T>(message_.size)),
      w_(arena.vector<T>(message_.size)),
      chunks_(arena.vector<T>(dist.ranks > 1 ? message_.size : 0)),
      inner_(arena.matrix<T>(bandwidth, bandwidth)) {}

template <class T>
void BandReduction<T>::reduce(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus,
                              const ReductionPoints<T>& points) {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  const Index n = dist.n, b = bandwidth_;
  expect(dist.width % b == 0, "no panel straddles two block columns");
  fill(queue, message_, T{});  // Its padding is broadcast too.
  if (points.read_update) points.read_update(pending_.add(points.first).both);
  const bool flushes_at_once = !a.is_out_of_core() && rank.count == 1;
  for (Index left = points.first; left < n; left += b) {
    const Range columns{left, lesser(left + b, n)};
    const Index block = dist.block_of(left);
    const Hold held = a.hold(block, Access::write);
    if (dist.holds(block)) pending_.apply(queue, columns, a.part(left, columns));
    if (columns.end == n) break;

    const Matrix<T> message = message_.as_matrix(n - left, b, padded<T>(n - left));
    const Matrix<T> t = message.top_left(b, b), v = message.rows_from(b);
    if (dist.holds(block)) qr_.factor(queue, a.part(columns.end, columns), v, t, taus.slice(columns));
    const Event factored = points.finished ? queue.record() : Event{};
    const auto broadcast = [&](Queue& lane) {
      rank.communicator.broadcast(lane, message.storage(), dist.holder(block));
    };
    if (pending_.full() && !a.is_out_of_core()) {
      // The update has waited for this panel, which is factored and sent meanwhile.
      const Event arrived = rank.aside(broadcast);
      pending_.flush(queue, a, columns.end);
      queue.wait(arrived);
    } else {
      broadcast(queue);
    }

    add_update(rank, a, columns.end, v, t);
    if (pending_.full() && flushes_at_once) pending_.flush(queue, a, columns.end);
    if (points.finished) points.finished(columns, factored);
    rank.progress(1 - std::pow(share_of(n - left, n - points.first), 3));
    if (points.pass && pending_.count() == (flushes_at_once ? 0 : 1))
      points.pass(columns.end, pending_.left(columns.end));
  }
}

// With Q = I - V T V^H and U = V T:  Q^H A Q = A - V W^H - W V^H,  W = A U - V (U^H A U) / 2.
template <class T>
void BandReduction<T>::add_update(Rank& rank, const LowerTriangle<T>& a, Index first, Matrix<T> v,
                                  Matrix<T> t) {
  Queue& queue = rank.queue;
  const Matrix<T> u = u_.as_matrix(v.rows, v.columns, padded<T>(v.rows));
  const Matrix<T> w = w_.as_matrix(v.rows, v.columns, padded<T>(v.rows));
  small_gemm(queue, 1, v, t, 0, u);

  fill(queue, w.storage(), T{});
  if (!pending_.full()) pending_.correct(rank, first, u, w);
  if (rank.count > 1 && !a.is_out_of_core()) {
    multiply_and_sum(rank, a, first, u, w);
  } else {
    // Out of core, a full update has waited for this pass over the triangle.
    pending_.full()
        ? pending_.flush(queue, a, first, [&](Matrix<T> part) { product_.add(queue, {part}, u, w); })
        : product_.add(queue, a, first, u, w);
    rank.communicator.all_reduce(queue, w.storage());
  }

  small_gemm(queue, 1, adjoint(u), w, 0, inner_);
  small_gemm(queue, -0.5, v, inner_, 1, w);
  queue.run<StoreUpdate<T>>(v, w, pending_.add(first));
}

// A block column adds nothing to the rows above it. So the columns are taken from left to right, and the
// ranks sum each chunk of rows while they multiply the next. The last sum hides most of the next panel's
// update.
template <class T>
void BandReduction<T>::multiply_and_sum(Rank& rank, const LowerTriangle<T>& a, Index first, Matrix<T> u,
                                        Matrix<T> w) {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  const std::vector<Range> chunks = chunks_of(dist, first, chunk_rows_);
  const auto packed = [&](Range rows) {
    return chunks.size() == 1 ? w
                              : chunks_.from((rows.begin - first) * w.columns)
                                    .as_matrix(rows.size(), w.columns, rows.size());
  };
  Event summed;
  for (const Range rows : chunks) {
    std::vector<Matrix<T>> parts;
    a.for_each_from(rows.begin, Access::read, [&](Range columns, Matrix<T> part) {
      if (columns.begin < rows.end) parts.push_back(part);
    });
    product_.add(queue, parts, u, w, rows.begin > first ? kCollectiveBlocks : 0);
    if (chunks.size() > 1) copy(queue, w.row_range(rows.shifted(-first)), packed(rows));
    summed = rank.aside([&](Queue& side) { rank.communicator.all_reduce(side, packed(rows).storage()); });
  }
  const Range next{first, lesser(first + bandwidth_, dist.n)};
  if (dist.holds(dist.block_of(first))) pending_.apply(queue, next, a.part(first, next));
  queue.wait(summed);
  for (const Range rows : chunks) {
    if (chunks.size() > 1) copy(queue, packed(rows), w.row_range(rows.shifted(-first)));
  }
}

EIG_INSTANTIATE_CLASS(BandReduction)

}  // namespace eig::impl
