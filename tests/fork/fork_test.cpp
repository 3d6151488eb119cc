// Children that are forked while the parent solves.
#include <cblas.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <numbers>
#include <optional>
#include <thread>

#include "eig/eig.hpp"
#include "support/catch.hpp"

namespace eig::test {
namespace {

// At this order both OpenBLAS and the library's own loops use their threads.
constexpr Index kOrder = 300;
constexpr unsigned kSecondsAllowed = 60;

Options on_cpu(int ranks) { return Options().backend(Backend::cpu).ranks(ranks).check(true); }

// Solves the second difference, whose eigenvalues are known.
bool solves_rightly(Solver& solver) {
  std::vector<double> a(kOrder * kOrder);
  for (std::size_t k = 0; k < a.size(); k += kOrder + 1) {
    a[k] = 2;
    if (k + 1 < a.size()) a[k + 1] = -1;
  }
  const Result result = solver.solve(Input<double>::host(a.data(), kOrder, kOrder),
                                     Output<double>::host(a.data(), kOrder, kOrder));
  double k = 0, error = 0;
  for (const double value : result.values())
    error += std::abs(value - 2 + 2 * std::cos(++k * std::numbers::pi / (kOrder + 1)));
  return k == kOrder && error < 1e-11;
}

// Whether `body` returns true in a child process. A child that hangs is ended by its alarm.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsAllowed / 2);
    try {
      _exit(body() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool child_solves(int ranks) {
  return holds_in_child([&] {
    Solver own(on_cpu(ranks));
    return solves_rightly(own);
  });
}

// Sets the BLAS's threads for a case, and ends the program if the parent hangs.
class Conditions {
 public:
  explicit Conditions(int blas_threads) {
    openblas_set_num_threads(blas_threads);
    alarm(kSecondsAllowed);
  }
  Conditions(const Conditions&) = delete;
  Conditions& operator=(const Conditions&) = delete;
  ~Conditions() {
    alarm(0);
    openblas_set_num_threads(before_);
  }

 private:
  int before_ = openblas_get_num_threads();
};

TEST_CASE("a child that is forked while another thread solves can solve, and the parent goes on") {
  const int blas_threads = GENERATE(1, 2), ranks = GENERATE(1, 3);
  CAPTURE(blas_threads, ranks);
  const Conditions conditions(blas_threads);
  std::atomic<int> right = 0, wrong = 0;
  {
    const std::jthread solving([&](const std::stop_token& stop) {
      Solver solver(on_cpu(ranks));
      do ++(solves_rightly(solver) ? right : wrong);
      while (!stop.stop_requested());
    });
    for (int k = 0; k < 8; ++k) REQUIRE(child_solves(1 + k % 2));
  }
  CHECK(right > 0);
  CHECK(wrong == 0);
}

TEST_CASE("a child can use a solver that was idle at the fork") {
  const Conditions conditions(2);
  Solver solver(on_cpu(2));
  REQUIRE(solves_rightly(solver));
  CHECK(holds_in_child([&] { return solves_rightly(solver); }));
  CHECK(solves_rightly(solver));
}

TEST_CASE("a child that is forked in a callback can solve, and can destroy the solver that was at work") {
  const Conditions conditions(2);
  std::optional<Solver> solver;
  int forks = 0;
  solver.emplace(on_cpu(3).progress([&](const Progress&) {
    ++forks;
    CHECK(child_solves(2));
    CHECK(holds_in_child([&] {
      solver.reset();
      return true;
    }));
    return true;
  }));
  CHECK(solves_rightly(*solver));
  CHECK(forks > 0);
}

}  // namespace
}  // namespace eig::test
