// The library as a guest in another program.
#include <cblas.h>

#include <cfenv>
#include <csignal>
#include <future>
#include <latch>

#include "device/cuda/cuda_device.hpp"
#include "host/memory_limits.hpp"
#include "support/runner.hpp"
#include "support/scratch.hpp"
#include "trust/trials.hpp"

namespace eig::solve_test {

namespace {

// The eigenvectors, then the eigenvalues. It asserts nothing, so any thread may call it.
std::vector<double> eigenpairs(Solver& solver, const Dense& a) {
  std::vector<double> u;
  u.reserve(a.entries.size());
  for (const Entry x : a.entries) u.push_back(x.real());
  const Index n = a.rows;
  const std::vector<double> values =
      solver.solve(Input<double>::host(u.data(), n, n), Output<double>::host(u.data(), n, n)).values();
  u.insert(u.end(), values.begin(), values.end());
  return u;
}

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

bool restarted = true;

}  // namespace

TEST_CASE("two solvers in two threads work at once", "[embedding]") {
  // The larger matrix makes the CPU's operations use threads of their own.
  const bool threaded = !on_card() && GENERATE(false, true);
  const Dense a = random_hermitian(threaded ? 400 : 150);
  const int before = openblas_get_num_threads();
  if (threaded) openblas_set_num_threads(2);
  std::latch both_inside(2);
  const auto run = [&](const Options& options) {
    Solver solver(options);
    const std::vector<double> first = eigenpairs(solver, a);
    solver.configure(Options(options).progress([&, met = false](const Progress&) mutable {
      if (!std::exchange(met, true)) both_inside.arrive_and_wait();
      return true;
    }));
    return std::vector{first, eigenpairs(solver, a)};
  };
  const Options mine = Setup{Reduction::one_stage, 1}.plain().check(true);
  const Options theirs = Setup{Reduction::two_stage, 2}.plain().check(true);
  auto other = std::async(std::launch::async, run, theirs);
  for (const auto& [options, found] : {std::pair{mine, run(mine)}, {theirs, other.get()}}) {
    Solver alone(options);
    CHECK((found == std::vector(2, eigenpairs(alone, a))));
  }
  openblas_set_num_threads(before);
}

TEST_CASE("the caller's BLAS threads and signal handlers stay as they were", "[embedding]") {
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(2);
  const int threads = openblas_get_num_threads();
  const auto handlers = signal_handlers();
  const auto as_they_were = [&] {
    return openblas_get_num_threads() == threads && signal_handlers() == handlers;
  };
  {
    // A change that lasted only for the solve would cancel it.
    Solver solver(
        Setup{Reduction::two_stage, 2}.plain().progress([&](const Progress&) { return as_they_were(); }));
    CHECK_NOTHROW(eigenpairs(solver, random_hermitian(kSmall)));
  }
  CHECK(as_they_were());
  openblas_set_num_threads(before);
}

// Fortran programs are often built to trap.
TEST_CASE("the caller's rounding mode and traps neither reach the solver nor change", "[embedding]") {
  int rounding_in_callback = 0;
  const Setup setup{Reduction::two_stage, GENERATE(1, 2)};
  Solver solver(
      (setup.ranks == 1 ? setup.plain() : setup.tuned()).check(true).progress([&](const Progress& now) {
        if (now.stage() == "load") rounding_in_callback = std::fegetround();
        return true;
      }));
  for (const Dense& a : {random_hermitian(20), Dense(20, 20)}) {
    const std::vector<double> usual = eigenpairs(solver, a);
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    const int traps = fegetexcept();
    std::vector<double> found;
    const auto failure = code_of([&] { found = eigenpairs(solver, a); });
    const bool kept = std::fegetround() == FE_UPWARD && fegetexcept() == traps;
    std::fesetenv(FE_DFL_ENV);
    CHECK(!failure);
    CHECK(kept);
    CHECK(rounding_in_callback == FE_UPWARD);
    CHECK((found == usual));
  }
}

TEST_CASE("many solves, and failures among them, leave memory where it was", "[growth]") {
  const test::Scratch folder;
  const Dense a = random_hermitian(12);
  Dense bad = a;
  bad(7, 2) = NAN;
  Index surprises = 0;
  const auto solve_many = [&](int solves) {
    for (const int ranks : {1, 2}) {
      const Options options = Setup{Reduction::two_stage, ranks}.plain().scratch(folder / "");
      const Options cancelled =
          Options(options).progress([](const Progress& now) { return now.stage() != "deliver"; });
      Solver solver(options);
      const std::vector<double> first = eigenpairs(solver, a);
      for (int k = 0; k < solves / 10 * (ranks == 1 ? 9 : 1); ++k) {
        solver.configure(k % 10 == 3 ? cancelled : k % 10 == 5 ? Options(options).device_memory(1) : options);
        const auto failure =
            code_of([&] { surprises += eigenpairs(solver, k % 10 == 1 ? bad : a) != first; });
        surprises += failure.has_value() != (k % 10 == 1 || k % 10 == 3 || k % 10 == 5);
      }
    }
  };
  const std::unique_ptr<impl::Device> card = on_card() ? impl::make_cuda_device(0, 0) : nullptr;
  const auto free_on_card = [&] { return card ? card->free_bytes() : 0; };

  solve_many(100);  // Loads the kernels, and fills the allocator's caches.
  const Index heap = heap_bytes(), free = free_on_card(), files = open_files("");
  solve_many(on_card() ? 1000 : 2000);
  // The smallest leak, of 32 bytes a solve, would exceed this on the CPU. CUDA has pools of its own.
  CHECK(heap_bytes() - heap < (on_card() ? 1 << 20 : 48 << 10));
  CHECK(free_on_card() >= free);
  CHECK(open_files("") == files);
  CHECK(surprises == 0);
}

TEST_CASE("free host memory stays within a container's limits", "[cpu]") {
  const test::Scratch root;
  const auto put = [&](const std::string& name, const std::string& content) {
    root.write(name, content + '\n');
  };
  const auto free_bytes = [&] { return impl::free_host_bytes_under(root / ""); };
  put("proc/meminfo", "MemTotal:  900 kB\nMemFree:  10 kB\nMemAvailable:     100 kB");
  CHECK(free_bytes() == 102400);

  SECTION("version 2") {
    const std::string job = "sys/fs/cgroup/job/", step = job + "step:0/";
    put("proc/self/cgroup", "0::/job/step:0");
    put(step + "memory.max", "max");
    CHECK(free_bytes() == 102400);
    put(step + "memory.max", "50000");
    put(step + "memory.current", "30000");
    CHECK(free_bytes() == 20000);
    put(step + "memory.stat", "anon 1000\nfile 29000\nshmem 9000\ninactive_file 15000\nactive_file 5000");
    CHECK(free_bytes() == 40000);
    put(step + "memory.high", "45000");
    CHECK(free_bytes() == 35000);
    put(job + "memory.max", "60000");
    put(job + "memory.current", "55000");
    CHECK(free_bytes() == 5000);
    put(job + "memory.current", "61000");
    CHECK(free_bytes() == 0);
  }
  SECTION("version 1, in a container that sees its own group as the root") {
    put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory,hugetlb:/docker/abc\n0::/");
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "30000");
    CHECK(free_bytes() == 102400);
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "50000");
    put("sys/fs/cgroup/memory/memory.stat",
        "inactive_file 1\ntotal_inactive_file 4000\ntotal_active_file 300");
    CHECK(free_bytes() == 24300);
  }
}

// ctest runs these two in this order, and looks for the second's line.
TEST_CASE("a case can spoil its process", "[.restart]") {
  restarted = false;
  test::restart_after_this_case();
}

TEST_CASE("the case after it, with \"odd\" signs in its name, gets a new one", "[.restart]") {
  CHECK(restarted);
  WARN("the second case ran");
}

}  // namespace eig::solve_test
