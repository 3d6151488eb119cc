#include "dist/fixture.hpp"
#include "dist/sum_parts.hpp"
#include "support/catch.hpp"

using namespace eig::test;

namespace {

template <class T>
using ByRank = std::vector<std::vector<T>>;

std::size_t place(const Rank& rank) { return static_cast<std::size_t>(rank.index); }

template <class T>
std::vector<T> message(eig::Index size, int rank) {
  return random_matrix<T>(size, 1, static_cast<std::uint64_t>(size + Index{1000} * rank)).entries;
}

// Summed in rank order, or in the stand-in's: the reverse.
template <class T>
std::vector<T> sum_of_messages(eig::Index size, int ranks, Transport transport) {
  std::vector<T> total(static_cast<std::size_t>(size), T{});
  for (int k = 0; k < ranks; ++k) {
    const std::vector<T> term = message<T>(size, transport == Transport::threads ? k : ranks - 1 - k);
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += term[i];
  }
  return total;
}

// Each rank overwrites its message as soon as it has saved the result, while others may still be reading.
template <class T>
ByRank<T> results(const Fixture& fixture, eig::Index size,
                  const std::function<void(Rank&, Vector<T>)>& collective) {
  ByRank<T> found(static_cast<std::size_t>(fixture.context->local_ranks()));
  fixture.run([&](Rank& rank, Arena& arena) {
    const Vector<T> x = arena.vector<T>(size), saved = arena.vector<T>(size);
    rank.queue.upload(message<T>(size, rank.index), x);
    collective(rank, x);
    rank.queue.transfer(x, saved);
    fill(rank.queue, x, T{-7});
    found[place(rank)] = rank.queue.download(saved);
  });
  return found;
}

template <class T>
void check_collectives(const Fixture& fixture, Transport transport, eig::Index size) {
  const int ranks = fixture.context->local_ranks(), root = static_cast<int>(size % ranks);
  CAPTURE(size, sizeof(T));
  const ByRank<T> sums =
      results<T>(fixture, size, [](Rank& rank, Vector<T> x) { rank.communicator.all_reduce(rank.queue, x); });
  CHECK((sums == ByRank<T>(sums.size(), sum_of_messages<T>(size, ranks, transport))));
  const ByRank<T> copies = results<T>(
      fixture, size, [&](Rank& rank, Vector<T> x) { rank.communicator.broadcast(rank.queue, x, root); });
  CHECK((copies == ByRank<T>(copies.size(), message<T>(size, root))));
}

}  // namespace

TEST_CASE("collectives give every rank the same bits") {
  const int ranks = GENERATE(1, 2, 3, 8);
  const Transport transport = GENERATE(Transport::threads, Transport::stand_in);
  const bool checked = GENERATE(range(on_gpu() ? 1 : 0, 2)) == 1;  // Only CPU queues differ.
  CAPTURE(ranks, transport, checked);
  const Fixture fixture(ranks_of(ranks, checked), transport);
  // The last takes the path for large messages.
  for (const eig::Index size : {0, 1, 7, on_gpu() ? 70'001 : 2'501}) {
    check_collectives<Complex64>(fixture, transport, size);
    check_collectives<double>(fixture, transport, size);
  }
  CHECK(fixture.nccl.misuses().empty());
}

TEST_CASE("an all-reduce can be several times the scratch buffer") {
  const Fixture fixture(checked_ranks(3));
  check_collectives<double>(fixture, Transport::threads, on_gpu() ? 6'500'003 : 150'001);
}

TEST_CASE("collectives follow one another with no wait on the host") {
  constexpr int kRanks = 4, kRounds = 12;
  const eig::Index size = GENERATE(5, 70'001);
  const Transport transport = GENERATE(Transport::threads, Transport::stand_in);
  const Fixture fixture(checked_ranks(kRanks, static_cast<std::uint64_t>(size)), transport);
  ByRank<double> found(kRanks);
  fixture.run([&](Rank& rank, Arena& arena) {
    const Vector<double> x = arena.vector<double>(size), mine = arena.vector<double>(size);
    fill(rank.queue, x, 0);
    fill(rank.queue, mine, rank.index);
    for (int round = 0; round < kRounds; ++round) {
      rank.queue.run<Add<double>>(mine.as_column(), x.as_column());
      rank.communicator.broadcast(rank.queue, x, round % kRanks);
      rank.queue.run<Add<double>>(mine.as_column(), x.as_column());
      rank.communicator.all_reduce(rank.queue, x);
    }
    found[place(rank)] = rank.queue.download(x);
  });
  double expected = 0;
  for (int round = 0; round < kRounds; ++round)
    expected = kRanks * (expected + round % kRanks) + (0 + 1 + 2 + 3);
  CHECK((found == ByRank<double>(kRanks, std::vector(static_cast<std::size_t>(size), expected))));
}

TEST_CASE("meetings gather host values in rank order") {
  const int ranks = GENERATE(1, 2, 8);
  std::atomic<int> wrong = 0;
  Fixture(ranks_of(ranks, false)).run([&](Rank& rank, Arena&) {
    for (int round = 0; round < 100; ++round) {
      std::vector<int> expected;
      for (int r = 0; r < ranks; ++r) expected.insert(expected.end(), {r, round});
      wrong += rank.communicator.all_gather(std::vector{rank.index, round}) != expected;
      if (round % 3 == 0) rank.communicator.barrier();
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("each run counts its own payload") {
  const int ranks = GENERATE(1, 2);
  const Fixture fixture(checked_ranks(ranks), GENERATE(Transport::threads, Transport::stand_in));
  for (int run = 0; run < 2; ++run) {
    eig::Index counted = -1;
    fixture.run([&](Rank& rank, Arena& arena) {
      const Vector<Complex128> x = arena.vector<Complex128>(10);
      rank.communicator.all_reduce(rank.queue, x);
      rank.communicator.broadcast(rank.queue, x.first(3), 0);
      if (rank.index == 0) counted = rank.communicator.communicated_bytes();
    });
    CHECK(counted == (ranks > 1 ? 13 * 16 : 0));
  }
}

TEMPLATE_TEST_CASE("the sum of parts agrees with its CPU twin", "[gpu]", float, double) {
  const int rank = GENERATE(0, 2, 3);
  const auto sum = [&](bool gpu) {
    Bench bench(gpu);
    const Matrix<TestType> own = bench.put(random_matrix<TestType>(1500, 1, 1));
    bench.queue.run<SumParts<TestType>>(bench.put(random_matrix<TestType>(1500, 3, 2)), own.column(0), rank);
    return bench.get(own);
  };
  CHECK(distance(sum(true), sum(false)) == 0);
}
