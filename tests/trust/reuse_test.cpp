// The memory that a solver keeps from one call to the next.
#include "runtime/cached_memory.hpp"
#include "support/backend.hpp"
#include "trust/injector.hpp"
#include "trust/trials.hpp"

namespace eig::solve_test {

TEST_CASE("a reused solver allocates only for a call that needs more, or may have less", "[growth]") {
  const Setup setup{Reduction::two_stage, GENERATE(1, 2)};
  Injector injector;
  {
    Solver solver(setup.plain());
    const Dense a = random_hermitian(60);
    const auto allocations_of = [&](const Dense& matrix) {
      injector.arm(Seam::allocation, 0, Injector::kNever);
      verify(solve(solver, matrix));
      return injector.disarm();
    };
    const Index at_first = injector.live_allocations();
    const Solution first = solve(solver, a);
    const Index live = injector.live_allocations();
    CHECK(live - at_first == 2 * Index{setup.ranks});  // An arena and a ring.
    CHECK(allocations_of(a) == 0);
    CHECK(allocations_of(random_hermitian(20)) == 0);
    CHECK(same_bits(solve(solver, a), first));
    CHECK(allocations_of(random_hermitian(90)) > 0);
    CHECK(allocations_of(a) == 0);

    solver.configure(setup.plain().device_memory(first.result.peak_device_bytes()));
    CHECK(allocations_of(a) == 1);
    CHECK(allocations_of(a) == 0);
    CHECK(injector.live_allocations() == live);
    solver.configure(setup.plain().scratch("/no/such/place"));
    CHECK(failure_of(solver, a).code() == ErrorCode::invalid_argument);

    solver.configure(setup.plain());
    Dense bad = a;
    bad(5, 2) = NAN;
    CHECK(failure_of(solver, bad).code() == ErrorCode::not_finite);
    CHECK(injector.live_allocations() == live - setup.ranks);
    injector.arm(Seam::allocation, 0, 0);
    CHECK(failure_of(solver, a).code() == ErrorCode::device_memory);
    injector.disarm();
    CHECK(same_bits(solve(solver, a), first));
  }
  CHECK(injector.live_allocations() == 0);
}

TEST_CASE("a large amount of device memory is not kept", "[growth]") {
  constexpr Index kMost = 4096;
  const Injector injector;
  const test::Bench bench;
  impl::CachedMemory memory;
  for (const Index bytes : {kMost, kMost + 1}) {
    memory.open(*bench.device, bytes, test::kUnlimited, kMost, false);
    memory.close();
    CHECK(injector.live_allocations() == (bytes == kMost ? 1 : 0));
  }
}

}  // namespace eig::solve_test
