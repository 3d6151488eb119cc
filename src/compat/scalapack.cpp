// libeigmg_scalapack: ScaLAPACK's divide-and-conquer drivers, on the processes of the caller's grid.
#include <cstdio>
#include <optional>

#include "compat/replaced.hpp"
#include "compat/scalapack_call.hpp"
#include "compat/solve.hpp"
#include "eig/mpi.hpp"

namespace eig::compat {

namespace {

// A grid's solver is an attribute of the grid's communicator, and ends with it.
struct Kept {
  Processes processes;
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

Solver& solver_for(const Grid& grid) {
  Kept& kept = kept_for(grid.communicator());
  Options options;
  kept.processes.run_collectively([&] { options = environment_options(); });
  if (!kept.solver) return kept.solver.emplace(options, kept.processes);
  kept.solver->configure(options);
  return *kept.solver;
}

// `info` cannot name the cause of a failure, so that goes to standard error, and the eigenvalues become NaN.
template <Scalar T>
int solve_on(const Grid& grid, const GridCall& call, const T* a, Real<T>* w, T* z) {
  try {
    const Triangle triangle = call.upper() ? Triangle::upper : Triangle::lower;
    const std::vector<double> values =
        solver_for(grid)
            .solve(Input<T>::block_cyclic(a, call.n, call.a[kLd], call.a.layout(grid), triangle),
                   Output<T>::block_cyclic(z, call.n, call.z[kLd], call.z.layout(grid)))
            .values();
    std::copy(values.begin(), values.end(), w);
    return 0;
  } catch (const std::exception& error) {
    if (grid.row == 0 && grid.column == 0)
      std::fprintf(stderr, "eigmg: %s failed: %s\n", call.routine, error.what());
    std::fill_n(w, call.n, std::numeric_limits<Real<T>>::quiet_NaN());
    return 1;
  }
}

// The processes may differ in their environment, but must all go the same way.
bool on_all(const Grid& grid, bool holds) {
  int all = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, grid.communicator());
  return all != 0;
}

// Returns `info`, or nothing if the call is for the library that is replaced.
template <Scalar T>
std::optional<int> answer(const GridCall& call, bool can_forward, const T* a, Real<T>* w, T* z) {
  if (call.n == 0) return 0;
  const Grid grid = call.grid();
  if (grid.has_this_process() && on_all(grid, can_forward && is_small(call.n))) return std::nullopt;
  const int info = call.check_and_report_sizes(grid);
  return info != 0 || call.is_query() ? info : solve_on(grid, call, a, w, z);
}

}  // namespace

// Fortran passes the length of each letter after the other arguments.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot be parenthesized here.
#define EIG_REAL(...)
#define EIG_COMPLEX(...) __VA_ARGS__,
#define EIG_DRIVER(name, NAME, T, COMPLEX)                                                                  \
  extern "C" EIGMG_EXPORT void name(const char* jobz, const char* uplo, const int* n, T* a, const int* ia,  \
                                    const int* ja, const int* desca, Real<T>* w, T* z, const int* iz,       \
                                    const int* jz, const int* descz, T* work, const int* lwork,             \
                                    COMPLEX(Real<T>* rwork, const int* lrwork) int* iwork,                  \
                                    const int* liwork, int* info, std::size_t, std::size_t) {               \
    static constinit Replaced next(#name);                                                                  \
    const auto replaced = reinterpret_cast<decltype(&name)>(next.find());                                   \
    const GridCall call{.routine = #NAME, .jobz = *jobz, .uplo = *uplo, .n = *n, .a = {*ia, *ja, desca},    \
                        .z = {*iz, *jz, descz}, .work = {work, *lwork},                                     \
                        COMPLEX(.rwork = {rwork, *lrwork}) .iwork = {iwork, *liwork}};                      \
    if (const std::optional<int> ours = answer<T>(call, replaced != nullptr, a, w, z)) {                    \
      *info = *ours;                                                                                        \
    } else {                                                                                                \
      replaced(jobz, uplo, n, a, ia, ja, desca, w, z, iz, jz, descz, work, lwork, COMPLEX(rwork, lrwork)    \
               iwork, liwork, info, 1, 1);                                                                  \
    }                                                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

EIG_DRIVER(pssyevd_, PSSYEVD, float, EIG_REAL)
EIG_DRIVER(pdsyevd_, PDSYEVD, double, EIG_REAL)
EIG_DRIVER(pcheevd_, PCHEEVD, std::complex<float>, EIG_COMPLEX)
EIG_DRIVER(pzheevd_, PZHEEVD, std::complex<double>, EIG_COMPLEX)
// clang-format on

}  // namespace eig::compat
