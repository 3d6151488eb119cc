#include "compat/solver/mpi/grid_solve.hpp"

#include <algorithm>
#include <cstring>

#include "call/result.hpp"
#include "compat/solver/policy.hpp"
#include "dist/host_group.hpp"
#include "eig/mpi.hpp"
#include "plan/settings.hpp"

namespace eig::compat {

namespace {

// The workers hold whole columns, in blocks so narrow that all take part in each exchange.
constexpr Index kWorkerBlock = 8;

// A communicator's solver is an attribute of it, and ends with it.
struct Kept {
  Processes all;
  std::vector<bool> works = {};  // By rank.
  std::optional<Processes> workers = std::nullopt;
  std::optional<Solver> solver = std::nullopt;
};

Kept& kept_for(MPI_Comm communicator) {
  static const int key = [] {
    const auto release = [](MPI_Comm, int, void* kept, void*) {
      delete static_cast<Kept*>(kept);
      return MPI_SUCCESS;
    };
    int made = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &made, nullptr);
    return made;
  }();
  Kept* kept = nullptr;
  int found = 0;
  MPI_Comm_get_attr(communicator, key, static_cast<void*>(&kept), &found);
  if (found == 0) {
    kept = new Kept{mpi_processes(communicator)};
    MPI_Comm_set_attr(communicator, key, kept);
  }
  return *kept;
}

// Returns which processes solve, and changes the options to name them. It makes no CUDA context.
std::vector<bool> choose_workers(const Processes& all, Options& options) {
  Options::Details details = options.details();
  impl::PlacementRequest& request = details.placement;
  const int wanted = std::min(request.ranks.value_or(all.size()), all.size());
  if (request.ranks) request.ranks = all.size();
  const impl::Placement placement = all.details().group->place(request);
  std::vector<bool> works;
  for (auto rank = placement.ranks.begin(); rank != placement.ranks.end(); ++rank) {
    const auto shares_card = [&](const impl::RankLocation& other) {
      return other.host == rank->host && other.card == rank->card;
    };
    works.push_back(placement.on_gpu() ? std::none_of(placement.ranks.begin(), rank, shares_card)
                                       : std::ssize(works) < wanted);
  }
  if (request.ranks) request.ranks = wanted;
  if (placement.on_gpu()) request.devices = {placement.ranks[static_cast<std::size_t>(all.rank())].ordinal};
  options = Options(details);
  return works;
}

// Makes or configures the workers' solver.
void prepare(MPI_Comm communicator, Kept& kept, const Options& options, const std::vector<bool>& works) {
  if (std::exchange(kept.works, works) != works) {
    kept.solver.reset();
    kept.workers.reset();
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(communicator, works[static_cast<std::size_t>(kept.all.rank())] ? 0 : MPI_UNDEFINED, 0,
                   &part);
    if (part != MPI_COMM_NULL) {
      kept.workers = mpi_processes(part);
      MPI_Comm_free(&part);
    }
  }
  kept.all.run_collectively([&] {
    if (kept.solver) return kept.solver->configure(options);
    if (kept.workers) kept.solver.emplace(options, *kept.workers);
  });
}

template <Scalar T>
std::vector<double> solve_here(Solver& solver, const GridProblem& problem) {
  const auto input = [&](const Distributed& x) {
    return Input<T>::block_cyclic(static_cast<const T*>(x.data), problem.n, x.ld, x.layout, problem.triangle);
  };
  const auto output = [](const Distributed& x, Index columns) {
    return Output<T>::block_cyclic(static_cast<T*>(x.data), columns, x.ld, x.layout);
  };
  if (!problem.a)
    return solver.cholesky(input(problem.b.value()), output(problem.b.value(), problem.n)).values();
  const Output<T> u = problem.z ? output(*problem.z, problem.room) : Output<T>();
  const Result result = problem.b
                            ? solver.solve(input(*problem.a).with_metric(input(*problem.b), problem.form),
                                           u.with_factor(output(*problem.b, problem.n)))
                            : solver.solve(input(*problem.a), u);
  return problem.gives_all_values ? result.details().spectrum : result.values();
}

template <Scalar T>
std::vector<double> solve_on_workers(MPI_Comm communicator, Kept& kept, const GridProblem& problem) {
  const Index n = problem.n;
  const int own = kept.workers ? kept.workers->rank() : -1;
  const BlockCyclic layout{{n, 1, std::min(own, 0)},
                           {kWorkerBlock, static_cast<int>(std::ranges::count(kept.works, true)), own}};
  const auto size = static_cast<std::size_t>(n * layout.columns.held(n));
  std::vector<T> a, b;
  kept.all.run_collectively([&] {
    a.resize(problem.a ? size : 0);
    b.resize(problem.b ? size : 0);
  });
  GridProblem copy = problem;
  if (problem.a) copy.a = {a.data(), n, layout};
  if (problem.b) copy.b = {b.data(), n, layout};
  if (problem.z) copy.z = copy.a;
  const Shape triangle{n, n, sizeof(T), problem.triangle};
  if (problem.a) redistribute(communicator, kept.all, *problem.a, copy.a.value(), triangle);
  if (problem.b) redistribute(communicator, kept.all, *problem.b, copy.b.value(), triangle);

  std::vector<double> values;
  // The other processes sleep meanwhile, which they would not in a call of MPI.
  kept.all.run_collectively([&] {
    if (kept.solver) values = solve_here<T>(*kept.solver, copy);
    const std::string bytes =
        kept.all.share({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
    values.resize(bytes.size() / sizeof(double));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  });
  try {
    if (problem.z)
      redistribute(communicator, kept.all, copy.z.value(), *problem.z,
                   {n, std::min(problem.room, std::ssize(values)), sizeof(T)});
    if (problem.b) redistribute(communicator, kept.all, copy.b.value(), *problem.b, triangle);
  } catch (const Error& error) {
    throw Error({.code = error.code(), .input_overwritten = true}, error.what());
  }
  return values;
}

}  // namespace

bool holds_on_all(MPI_Comm communicator, bool holds) {
  int all = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, communicator);
  return all != 0;
}

std::vector<double> solve_on_grid(MPI_Comm communicator, const Arguments& call, const GridProblem& problem,
                                  const std::function<void(Options&)>& select) {
  Kept& kept = kept_for(communicator);
  Options options;
  std::vector<bool> works;
  kept.all.run_collectively([&] {
    options = environment_options(call);
    select(options);
    kept.all.require_same("ranks = " + options.get("ranks") + '\n');
    works = choose_workers(kept.all, options);
  });
  prepare(communicator, kept, options, works);
  const bool all_work = std::ranges::count(works, false) == 0;
  return call.with_type([&]<class T>(T) {
    return all_work ? solve_here<T>(kept.solver.value(), problem)
                    : solve_on_workers<T>(communicator, kept, problem);
  });
}

}  // namespace eig::compat
