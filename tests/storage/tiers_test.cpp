// Block columns that are not resident, under queues that run as awkwardly as their waits allow.
#include <random>

#include "storage/block_columns.hpp"
#include "support/catch.hpp"
#include "support/team.hpp"

using namespace eig::test;

namespace {

constexpr Layout kLayout{.n = 40, .width = 4};
constexpr Index kLargestBlock = padded<double>(kLayout.n) * kLayout.width * kBytes<double>;

// Of ten blocks, two are kept and two borrowed.
// Adds to blocks, clears them and reads them at random. Returns how many reads gave the wrong entries.
int wrong_reads(std::uint64_t seed, Index host_allowance) {
  constexpr Index kSteps = 60;
  const std::unique_ptr<Team> team = make_team(checked_team(1, seed));
  Arena arena(team->device(0), kUnlimited, true);
  Staging ring(team->device(0), 512, 1);
  Spill spill(host_allowance);
  std::vector<double> expected, found;
  team->run([&](Rank& rank) {
    BlockCache cache(arena, spill, 3, kLargestBlock);
    BlockColumns<double> a(arena, kLayout, &cache, {.kept = 1024, .at_first = 2048});
    a.borrow(arena);
    spill.open(rank.device, &ring, ScratchDirectory(""));
    const Matrix<double> ones = arena.matrix<double>(kLayout.n, kLayout.width);
    const Vector<double> seen = arena.vector<double>(kSteps * (kLayout.blocks() + 1));
    fill(rank.queue, ones, 1);

    std::mt19937_64 random(seed);
    const auto below = [&](Index end) {
      return static_cast<Index>(random() % static_cast<std::uint64_t>(end));
    };
    std::vector<double> counts(static_cast<std::size_t>(kLayout.blocks()));
    const auto use = [&](Access access, Range columns, Matrix<double> block) {
      double& count = counts[static_cast<std::size_t>(kLayout.block_of(columns.begin))];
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
        a.give_back();
        fill(rank.queue, borrowed, -1);
      }
      const Index k = below(kLayout.blocks());
      const auto outer = static_cast<Access>(below(2)), inner = static_cast<Access>(below(2));
      const Hold held = a.hold(k, outer, static_cast<Order>(below(3)));
      if (below(2) == 0) {
        a.for_each({below(kLayout.blocks()), kLayout.blocks()}, static_cast<Order>(below(3)), inner,
                   [&](Range columns, Matrix<double> block) { use(inner, columns, block); });
      }
      use(outer, kLayout.columns(k), a.block(k));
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
