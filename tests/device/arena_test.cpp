// The two ends of a rank's device memory.
#include "support/backend.hpp"
#include "support/catch.hpp"

using namespace eig::test;

TEST_CASE("lasting data and scratch fill the memory from both ends, and scratch is used again") {
  const Bench bench;
  DeviceMemory memory(*bench.device, 4 * Arena::kAlignment, false);
  Arena lasting(memory, Lifetime::lasting);
  const std::byte* const bottom = lasting.vector<std::byte>(1).data;
  for (int pass = 0; pass < 2; ++pass) {
    Arena scratch(memory, Lifetime::scratch);
    CHECK(scratch.vector<std::byte>(2 * Arena::kAlignment).data == bottom + 2 * Arena::kAlignment);
  }
  CHECK(lasting.vector<std::byte>(1).data == bottom + Arena::kAlignment);
  CHECK(memory.peak_bytes() == 3 * Arena::kAlignment);
  Arena scratch(memory, Lifetime::scratch);
  CHECK_THROWS_WITH(scratch.vector<std::byte>(2 * Arena::kAlignment + 1),
                    "internal error: expected that a stage takes no more memory than was planned");
}

TEST_CASE("only the newest arena at an end may take buffers") {
  DeviceMemory counting;
  Arena outer(counting, Lifetime::scratch);
  {
    const Arena inner(counting, Lifetime::scratch);
    CHECK_THROWS_WITH(outer.vector<double>(1), "internal error: expected that arenas nest");
  }
  CHECK_NOTHROW(outer.vector<double>(1));
}

TEST_CASE("guarded scratch is used again, and holds NaN each time") {
  Bench bench;
  const double* first = nullptr;
  for (int pass = 0; pass < 2; ++pass) {
    Arena scratch(bench.arena.memory(), Lifetime::scratch);
    const Vector<double> x = scratch.vector<double>(3);
    if (pass == 0) first = x.data;
    CHECK(x.data == first);
    CHECK(std::isnan(bench.queue.download(x).back()));
    bench.queue.upload(std::vector{1.0, 2.0, 3.0}, x);
  }
}
