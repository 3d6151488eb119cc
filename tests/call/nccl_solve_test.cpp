// Whole solves through the NCCL communicator.
#include <algorithm>
#include <complex>

#include "eig/eig.hpp"
#include "support/nccl_installed.hpp"
#include "support/nccl_processes.hpp"
#include "support/nccl_stand_in.hpp"
#include "support/ranks.hpp"

using namespace eig::test;
using eig::Reduction;

namespace {

constexpr eig::Index kN = 70;  // Five block columns, the last ragged.
constexpr std::array kReductions{Reduction::one_stage, Reduction::two_stage};

template <class T>
using Public = std::conditional_t<kIsComplex<T>, std::complex<Real<T>>, T>;

// The processes of a context write their own columns of one u.
template <class T>
struct Outcome {
  struct OfProcess {
    std::array<double, kN> values;
    bool as_asked, passed_check;
  };
  std::array<T, kN * kN> u;
  std::array<OfProcess, kProcesses> processes;
};

// `ranks` are those of this process.
eig::Options checked_options(int ranks) {
  eig::Options options;
  on_gpu() ? options.devices(std::vector(static_cast<std::size_t>(ranks), 0)) : options.ranks(ranks);
  return options.set("checked", "1");
}

template <class T>
void solve_into(Outcome<T>& outcome, int process, eig::Solver& solver, int ranks, Reduction reduction) {
  const HostMatrix<T> a = random_hermitian<T>(kN, 7);
  eig::Options options = checked_options(ranks == kProcesses ? 1 : ranks);
  options.reduction(reduction).check(true).set("block-width", "16");
  solver.configure(options);
  const eig::Result result =
      solver.solve(eig::Input<Public<T>>::host(reinterpret_cast<const Public<T>*>(a.entries.data()), kN, kN),
                   eig::Output<Public<T>>::host(reinterpret_cast<Public<T>*>(outcome.u.data()), kN, kN));

  auto& mine = outcome.processes.at(static_cast<std::size_t>(process));
  const std::vector<double> values = result.values();
  expect(std::ssize(values) == kN, "all eigenvalues are returned");
  std::copy(values.begin(), values.end(), mine.values.begin());
  mine.as_asked =
      result.ranks() == ranks && result.reduction() == reduction && result.communicated_bytes() > 0;
  mine.passed_check = result.accuracy() && result.accuracy()->ok;
}

// The library's own check uses the communicator under test, so A = U diag(values) U^H and U U^H = I are
// verified here as well.
template <class T>
void verify(const Outcome<T>& outcome, std::size_t processes) {
  const std::array<double, kN>& values = outcome.processes.front().values;
  for (std::size_t p = 0; p < processes; ++p) {
    CHECK(outcome.processes[p].as_asked);
    CHECK(outcome.processes[p].passed_check);
    CHECK((outcome.processes[p].values == values));
  }
  CHECK(std::is_sorted(values.begin(), values.end()));

  const auto u = [&](eig::Index i, eig::Index j) {
    return convert<Complex128>(outcome.u[static_cast<std::size_t>(i + j * kN)]);
  };
  HostMatrix<T> rebuilt(kN, kN), gram(kN, kN), identity(kN, kN);
  for (eig::Index j = 0; j < kN; ++j) {
    identity(j, j) = 1;
    for (eig::Index i = 0; i < kN; ++i) {
      Complex128 weighted = 0, plain = 0;
      for (eig::Index k = 0; k < kN; ++k) {
        plain += u(i, k) * conj(u(j, k));
        weighted += values[static_cast<std::size_t>(k)] * u(i, k) * conj(u(j, k));
      }
      rebuilt(i, j) = convert<T>(weighted);
      gram(i, j) = convert<T>(plain);
    }
  }
  const double limit = 30 * std::sqrt(double{kN}) * kEpsilon<T>;
  CHECK(distance(rebuilt, random_hermitian<T>(kN, 7)) <= limit * std::max(-values.front(), values.back()));
  CHECK(distance(gram, identity) <= limit);
}

}  // namespace

TEMPLATE_TEST_CASE("a solve runs on four threads over the NCCL stand-in", "", double, Complex64) {
  const NcclStandIn stand_in;
  eig::Solver solver(checked_options(4), eig::Processes({std::make_shared<NcclThreads>(stand_in.table())}));
  for (const Reduction reduction : kReductions) {
    CAPTURE(reduction);
    const int before = stand_in.collectives();
    const auto outcome = std::make_unique<Outcome<TestType>>();
    solve_into(*outcome, 0, solver, 4, reduction);
    verify(*outcome, 1);
    CHECK(stand_in.collectives() > before);
  }
  CHECK(stand_in.communicators_made() == 4);
  CHECK(stand_in.misuses().empty());
}

TEST_CASE("a solve runs on two processes over real NCCL", "[gpu]") {
  EIG_NEEDS_NCCL()
  struct Shared {
    std::array<Outcome<double>, kReductions.size()> in_double;
    std::array<Outcome<Complex64>, kReductions.size()> in_complex;
  };
  const auto found =
      run_processes<Shared>(current_test_name(), [](const std::shared_ptr<HostGroup>& group, Shared& shared) {
        eig::Solver solver(checked_options(1), eig::Processes({group}));
        for (std::size_t k = 0; k < kReductions.size(); ++k) {
          solve_into(shared.in_double[k], group->process(), solver, kProcesses, kReductions[k]);
          solve_into(shared.in_complex[k], group->process(), solver, kProcesses, kReductions[k]);
        }
      });
  for (std::size_t k = 0; k < kReductions.size(); ++k) {
    CAPTURE(kReductions[k]);
    verify(found->in_double[k], kProcesses);
    verify(found->in_complex[k], kProcesses);
  }
}
