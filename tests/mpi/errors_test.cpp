// What goes wrong on one rank must stop them all, with one error, and leave the solver usable.
#include <csignal>

#include "eig/mpi.hpp"
#include "mpi/job.hpp"

using namespace eig;
using namespace eig::solve_test;

namespace {

struct Fixture {
  static constexpr Index kN = 9;

  bool odd_one = job().is_last();
  Dense a = rounded(random_hermitian(kN), Precision::d);
  Part<double> in{whole_grid(1, 1), a, Triangle::lower}, out{whole_grid(1, 1), kN, kN};
  Options options = tiny_sizes().set("block-width", "2").reduction(Reduction::two_stage);
  Solver solver = mpi_solver(MPI_COMM_WORLD, options);

  Result solve() { return solver.solve(in.input(), out.output()); }

  Error expect(ErrorCode code, const std::string& cause, const std::function<void()>& work) {
    Error caught(ErrorCode::internal, "nothing was thrown");
    try {
      work();
    } catch (const Error& error) {
      caught = error;
    }
    const std::string message = caught.what();
    CAPTURE(job().rank, cause, message);
    CHECK(caught.code() == code);
    CHECK(message.find(cause) != std::string::npos);
    CHECK(same_on_all_ranks(message + std::to_string(caught.bytes_needed())));
    return caught;
  }

  void check_usable() {
    solver.configure(options);
    in = {whole_grid(1, 1), a, Triangle::lower};
    const Result result = solve();
    verify({Precision::d, a, result, true, out.collect(kN)});
  }

  // Calls `event` on one rank, in the middle of a solve.
  void solve_with(const std::function<bool()>& event) {
    Options changed = options;
    if (odd_one)
      changed.progress([&](const Progress& now) { return now.stage() != "bulge_chase" || event(); });
    solver.configure(changed);
    solve();
  }
};

}  // namespace

TEST_CASE_METHOD(Fixture, "bad input on one rank") {
  in.for_each([](double& entry, Index i, Index j) { entry = i == 7 && j == 5 ? NAN : entry; });
  expect(ErrorCode::not_finite, "row 7, column 5", [&] { solve(); });

  const auto refuses = [&](const std::string& cause, const std::function<void(Part<double>&)>& spoil) {
    Part<double> spoiled = out;
    if (odd_one) spoil(spoiled);
    expect(ErrorCode::invalid_argument, cause, [&] { solver.solve(in.input(), spoiled.output()); });
  };
  refuses("leading dimension of U is 1", [](Part<double>& part) { part.ld = 1; });
  refuses("array of U is null", [](Part<double>& part) { part.entries = std::vector<double>(); });
  refuses("the grid has no column 9", [](Part<double>& part) { part.layout.columns.own = 9; });
  refuses("processes are in it", [](Part<double>& part) { part.layout.rows.own = -1; });
  out.layout.rows.block = 0;
  expect(ErrorCode::invalid_argument, "a block cannot have 0 rows", [&] { solve(); });
  out.layout.rows.block = 1;
  check_usable();
}

TEST_CASE_METHOD(Fixture, "arguments that differ among the ranks") {
  if (job().size == 1) return;
  const auto refuses = [&](const std::string& cause, const std::function<void()>& odd_call) {
    expect(ErrorCode::invalid_argument, cause, [&] { odd_one ? odd_call() : static_cast<void>(solve()); });
  };
  refuses("n = 8", [&] {
    solver.solve(Input<double>::block_cyclic(in.entries.data(), 8, in.ld, in.layout), out.output());
  });
  refuses("upper", [&] { solver.solve(in.input(Triangle::upper), out.output()); });
  refuses("U = none", [&] { solver.solve(in.input()); });
  refuses("precision = s", [&] { solver.solve(Part<float>(in.layout, a, Triangle::lower).input()); });
  refuses("call = plan", [&] { solver.plan(in.input(), out.output()); });
  refuses("blocks of 2", [&] { solver.solve(in.input(), Part<double>(whole_grid(2, 2), kN, kN).output()); });
  for (const auto& [name, value] :
       {std::pair{"irange", "1,2"}, {"reduction", "one-stage"}, {"tile", "7"}, {"check", "on"}}) {
    const Options own = odd_one ? Options(options).set(name, value) : options;
    expect(ErrorCode::invalid_argument, "all ranks must give the same", [&] { solver.configure(own); });
  }

  refuses("all ranks must give the same", [&] { solver.configure(options); });
  Part<double> twice = in;
  twice.layout.rows.own = twice.layout.columns.own = 0;
  expect(ErrorCode::invalid_argument, "two processes are at row 0, column 0",
         [&] { solver.solve(twice.input()); });
  std::vector<double> whole(kN * kN);
  expect(ErrorCode::invalid_argument, "block-cyclic",
         [&] { solver.solve(in.input(), Output<double>::host(whole.data(), kN, kN)); });
  check_usable();
}

TEST_CASE_METHOD(Fixture, "too little memory on one rank") {
  solver.configure(odd_one ? Options(options).device_memory(100) : options);
  CHECK(expect(ErrorCode::device_memory, "not enough memory", [&] { solve(); }).bytes_available() == 100);
  // The processes of a machine divide its budget.
  solver.configure(odd_one ? Options(options).host_memory(600) : options);
  CHECK(expect(ErrorCode::host_memory, "not enough memory", [&] { solve(); }).bytes_available() == 600);
  check_usable();
}

TEST_CASE_METHOD(Fixture, "a fault on one rank", "[quick]") {
  const std::string culprit = job().size > 1 ? "rank " + std::to_string(job().size - 1) + ": " : "";
  expect(ErrorCode::device_fault, culprit + "it broke",
         [&] { solve_with([]() -> bool { throw Error(ErrorCode::device_fault, "it broke"); }); });
  check_usable();
}

TEST_CASE_METHOD(Fixture, "callbacks that stop a solve on one rank") {
  expect(ErrorCode::cancelled, "bulge_chase", [&] { solve_with([] { return false; }); });

  const auto throwing = [&] { solve_with([]() -> bool { throw std::domain_error("the caller's own"); }); };
  if (odd_one) {
    CHECK_THROWS_AS(throwing(), std::domain_error);
  } else {
    CHECK_THROWS_WITH(throwing(), "rank " + std::to_string(job().size - 1) + ": the caller's own");
  }
  check_usable();
}

TEST_CASE_METHOD(Fixture, "a refused solve in place says so on every rank") {
  solver.configure(Options(options).check(true).set("tol", "1e-9"));
  const Error error =
      expect(ErrorCode::check_failed, "overwritten", [&] { solver.solve(in.input(), in.output()); });
  CHECK(error.input_overwritten());
  CHECK(error.refused() != nullptr);
}

TEST_CASE_METHOD(Fixture, "calls that cannot be right") {
  expect(ErrorCode::invalid_argument, "MPI_COMM_NULL", [] { mpi_solver(MPI_COMM_NULL); });
  expect(ErrorCode::invalid_argument, "ranks is 7", [] { mpi_solver(MPI_COMM_WORLD, Options().ranks(7)); });
  expect(ErrorCode::no_device, "GPU 99",
         [&] { mpi_solver(MPI_COMM_WORLD, odd_one ? Options().devices({99}) : Options()); });
  expect(ErrorCode::invalid_argument, "mpi_solver",
         [&] { Solver(Options().backend(Backend::cpu)).solve(in.input()); });
}

// For programs.sh, which sees that the job ends.
TEST_CASE_METHOD(Fixture, "a rank is killed", "[.]") {
  solve_with([] { return std::raise(SIGKILL) == 0; });
}
