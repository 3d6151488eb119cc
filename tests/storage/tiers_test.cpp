// Block columns that are not resident, under queues that run as awkwardly as their waits allow.
#include <numeric>
#include <random>

#include "storage/lower_triangle.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

using namespace eig::test;

namespace {

constexpr Distribution kDist{.n = 40, .width = 4};
constexpr Index kLargestBlock = padded<double>(kDist.n) * kDist.width * kBytes<double>;

// Of ten blocks, two are kept and two borrowed.
// Adds to blocks, clears them and reads them at random. Returns how many reads gave the wrong entries.
int wrong_reads(std::uint64_t seed, Index host_allowance) {
  constexpr Index kSteps = 60;
  const std::unique_ptr<Context> context = make_context(checked_ranks(1, seed));
  OwnArena arena(context->device(0));
  PinnedRing ring(context->device(0), 512, 1);
  BackingStore store(host_allowance);
  std::vector<double> expected, found;
  context->run([&](Rank& rank) {
    BlockCache cache(arena, store, 3, kLargestBlock);
    LowerTriangle<double> a(arena, kDist, &cache, {.kept = 1024, .at_first = 2048});
    store.open(rank.device, &ring, ScratchDirectory(""));
    const Matrix<double> ones = arena.matrix<double>(kDist.n, kDist.width);
    const Vector<double> seen = arena.vector<double>(kSteps * (kDist.blocks() + 1));
    fill(rank.queue, ones, 1);

    std::mt19937_64 random(seed);
    const auto below = [&](Index end) {
      return static_cast<Index>(random() % static_cast<std::uint64_t>(end));
    };
    std::vector<double> counts(static_cast<std::size_t>(kDist.blocks()));
    const auto use = [&](Access access, Range columns, Matrix<double> block) {
      double& count = counts[static_cast<std::size_t>(kDist.block_of(columns.begin))];
      copy(rank.queue, block.block({block.rows - 1, block.rows}, {3, 4}),
           seen.from(std::ssize(expected)).first(1).as_column());
      expected.push_back(count);
      if (access == Access::read) return;
      rank.queue.run<Add<double>>(ones.top_left(block.rows, block.columns), block);
      ++count;
    };
    for (Index step = 0; step < kSteps; ++step) {
      if (step == 0 || below(8) == 0) {
        a.clear(rank.queue);
        counts.assign(counts.size(), 0);
      }
      if (step == kSteps / 2) {
        const Matrix<double> borrowed = a.block(7);
        a.evict();
        fill(rank.queue, borrowed, -1);
      }
      const Index k = below(kDist.blocks());
      const auto outer = static_cast<Access>(below(2)), inner = static_cast<Access>(below(2));
      const Hold held = a.hold(k, outer, static_cast<Order>(below(3)));
      if (below(2) == 0) {
        a.for_each({below(kDist.blocks()), kDist.blocks()}, static_cast<Order>(below(3)), inner,
                   [&](Range columns, Matrix<double> block) { use(inner, columns, block); });
      }
      use(outer, kDist.columns(k), a.block(k));
    }
    found = rank.queue.download(seen.first(std::ssize(expected)));
  });
  int wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) wrong += found[i] != expected[i];
  return wrong;
}

}  // namespace

TEST_CASE("blocks keep their entries wherever they go") {
  const Index host_allowance = GENERATE(Index{0}, 3 * kLargestBlock, kUnlimited);
  for (std::uint64_t seed = 0; seed < (on_gpu() ? 2U : 40U); ++seed) {
    CAPTURE(host_allowance, seed);
    CHECK(wrong_reads(seed, host_allowance) == 0);
  }
}

TEST_CASE("a block keeps its entries across two separately pinned segments") {
  constexpr Index kSegment = Index{512} << 20, kEntries = 100;
  const std::unique_ptr<Context> context = make_context(checked_ranks(1));
  OwnArena arena(context->device(0));
  BackingStore store(kUnlimited);
  store.take(kSegment - 30 * kBytes<double>);
  const BackingStore::Location across = store.take(kEntries * kBytes<double>);
  std::vector<double> given(kEntries), found;
  std::iota(given.begin(), given.end(), 1);
  context->run([&](Rank& rank) {
    store.open(rank.device, nullptr, ScratchDirectory(""));
    const Vector<double> from = arena.vector<double>(kEntries), to = arena.vector<double>(kEntries);
    rank.queue.upload(given, from);
    rank.queue.synchronize();
    store.save(from.as<std::byte>(), across);
    rank.device.queue(Lane::copy_out).synchronize();
    store.load(across, to.as<std::byte>());
    found = rank.device.queue(Lane::copy_in).download(to);
  });
  CHECK(found == given);
}
