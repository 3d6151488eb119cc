#include "dist/link_test.hpp"

#include "core/stopwatch.hpp"

namespace eig::impl {

namespace {

// The pattern passes through the host in pieces of this many numbers.
constexpr Index kPiece = Index{1} << 17;
// A prime period shows data that land in the wrong place. Sums over 2000 ranks stay exact in single
// precision.
constexpr Index kPeriod = 4093;

Index pattern(Index i) { return 1 + i % kPeriod; }

// Each rank starts from pattern(i) + rank, and must end with factor * pattern(i) + offset.
template <class R, class Collect>
LinkTrial try_collective(Communicator& communicator, Vector<R> buffer, Index factor, Index offset,
                         Collect collect) {
  Queue& queue = communicator.device().queue();
  const Range all{0, buffer.size};
  for (Index k = 0; k < ceil_div(all.end, kPiece); ++k) {
    const Range piece = all.piece(k, kPiece);
    std::vector<R> mine(static_cast<std::size_t>(piece.size()));
    for (Index i = piece.begin; R & entry : mine) entry = static_cast<R>(pattern(i++) + communicator.rank());
    queue.upload(mine, buffer.slice(piece));
  }
  queue.synchronize();
  communicator.barrier();
  const Stopwatch watch;
  collect(queue);
  queue.synchronize();
  LinkTrial trial{.seconds = watch.seconds()};
  for (Index k = 0; k < ceil_div(all.end, kPiece); ++k) {
    const Range piece = all.piece(k, kPiece);
    for (Index i = piece.begin; const R entry : queue.download(buffer.slice(piece)))
      trial.wrong += entry != static_cast<R>(factor * pattern(i++) + offset);
  }
  return trial;
}

}  // namespace

LinkTrial try_broadcast(Communicator& communicator, Vector<double> buffer, int root) {
  return try_collective(communicator, buffer, 1, root,
                        [&](Queue& queue) { communicator.broadcast(queue, buffer, root); });
}

template <class R>
LinkTrial try_all_reduce(Communicator& communicator, Vector<R> buffer) {
  const Index ranks = communicator.size();
  return try_collective(communicator, buffer, ranks, ranks * (ranks - 1) / 2,
                        [&](Queue& queue) { communicator.all_reduce(queue, buffer); });
}

std::vector<LinkTrial> try_links(Communicator& communicator, Vector<double> buffer, std::optional<int> root) {
  const auto once = [&] {
    return root ? try_broadcast(communicator, buffer, *root) : try_all_reduce(communicator, buffer);
  };
  const LinkTrial first = once(), second = once();
  return communicator.all_gather(
      std::vector{LinkTrial{greater(first.wrong, second.wrong), std::min(first.seconds, second.seconds)}});
}

template LinkTrial try_all_reduce(Communicator&, Vector<float>);
template LinkTrial try_all_reduce(Communicator&, Vector<double>);

}  // namespace eig::impl
