// The solver behind libeigmg_elpa.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "compat/solver/mpi/answers.hpp"
#include "compat/solver/mpi/grid_solve.hpp"
#include "compat/solver/policy.hpp"

namespace eig::compat {

namespace {

constexpr int kElpaOk = 0, kElpaError = -1;

// What the program has told ELPA's handle.
class Handle {
 public:
  explicit Handle(const Arguments& call)
      : call_(call),
        communicator(MPI_Comm_f2c(get("mpi_comm_parent"))),
        n(get("na")),
        layout{cyclic("mpi_comm_rows"), cyclic("mpi_comm_cols")} {}

  [[nodiscard]] int get(const char* name) const {
    int value = 0, status = kElpaError;
    call_.function<void(void*, const char*, int*, int*)>("elpa_get_integer")(call_.array("handle"), name,
                                                                             &value, &status);
    if (status != kElpaOk)
      throw Error(ErrorCode::invalid_argument, std::string("ELPA's handle has no ") + name);
    return value;
  }

  [[nodiscard]] Distributed array(const char* name) const {
    return {call_.array(name), std::max(get("local_nrows"), 1), layout};
  }

  // Returns whether the communicator has just the processes of the grid. A program may give only its rows and
  // columns.
  [[nodiscard]] bool is_whole() const {
    int size = 0;
    MPI_Comm_size(communicator, &size);
    return size == layout.rows.processes * layout.columns.processes;
  }

  // Replaces the first `columns` columns of x with their product with the upper triangle of b, by the
  // program's PBLAS.
  template <Scalar T>
  void multiply(char side, char transpose, const char* x, int columns) const {
    const int block = get("nblk");
    std::array descriptor{1, get("blacs_context"), n, n, block, block, 0, 0, static_cast<int>(array(x).ld)};
    char upper = 'U', non_unit = 'N';
    int rows = n, first = 1;
    T one = 1;
    void* const arguments[EIGMG_MOST_ARGUMENTS] = {&side,
                                                   &upper,
                                                   &transpose,
                                                   &non_unit,
                                                   &rows,
                                                   &columns,
                                                   &one,
                                                   call_.array("b"),
                                                   &first,
                                                   &first,
                                                   descriptor.data(),
                                                   call_.array(x),
                                                   &first,
                                                   &first,
                                                   descriptor.data()};
    eigmg_call_fortran(call_.function<void>(std::string("p") + call_.call().routine->type + "trmm_"),
                       arguments);
  }

  // ELPA leaves in b the inverse of B's upper Cholesky factor, with zeros below, and takes that back as a B
  // that is already decomposed.
  template <Scalar T>
  void invert_factor() const {
    const Distributed b = array("b");
    for (Index j = 0; j < layout.columns.held(n); ++j) {
      T* const column = static_cast<T*>(b.data) + j * b.ld;
      std::fill(column + layout.rows.held(layout.columns.global(j) + 1), column + layout.rows.held(n), T{});
    }
    const std::string name = std::string("elpa_invert_trm_a_h_a_") + (call_.is_single() ? "f" : "d") +
                             (call_.is_complex() ? "c" : "");
    int status = kElpaError;
    call_.function<void(void*, void*, int*)>(name)(call_.array("handle"), b.data, &status);
    if (status != kElpaOk) throw Error(ErrorCode::internal, "ELPA could not invert B's factor");
  }

 private:
  [[nodiscard]] Cyclic cyclic(const char* processes) const {
    Cyclic found{get("nblk")};
    MPI_Comm_size(MPI_Comm_f2c(get(processes)), &found.processes);
    MPI_Comm_rank(MPI_Comm_f2c(get(processes)), &found.own);
    return found;
  }

  const Arguments& call_;

 public:
  MPI_Comm communicator;
  int n;
  BlockCyclic layout;
};

// With B = R^H R and the inverse of R at hand, the problem is a standard one for R^-H A R^-1.
template <Scalar T>
void solve(const Arguments& call, const Handle& handle) {
  const int wanted = call.has("z") ? handle.get("nev") : 0;
  const bool has_inverse = call.integer("decomposed") != 0;
  GridProblem problem{.n = handle.n,
                      .triangle = Triangle::upper,
                      .a = handle.array("a"),
                      .room = wanted,
                      .gives_all_values = true};
  if (wanted > 0) problem.z = handle.array("z");
  if (call.has("b") && !has_inverse) problem.b = handle.array("b");
  if (has_inverse) {
    handle.multiply<T>('L', 'C', "a", handle.n);
    handle.multiply<T>('R', 'N', "a", handle.n);
  }
  const std::vector<double> values = solve_on_grid(handle.communicator, call, problem, [&](Options& options) {
    if (wanted > 0) options.select_indices(0, wanted);
  });
  std::copy(values.begin(), values.end(), call.array<Real<T>>("w"));
  if (has_inverse && wanted > 0) handle.multiply<T>('L', 'N', "z", wanted);
  if (problem.b) handle.invert_factor<T>();
}

}  // namespace

eigmg_answer answer_elpa(const Arguments& call) noexcept {
  std::optional<Handle> handle;
  try {
    handle.emplace(call);
    if (!handle->is_whole() ||
        !holds_on_all(handle->communicator, handle->n > 0 && is_worth_taking(call, handle->n)))
      return EIGMG_FORWARD;
    call.with_type([&]<class T>(T) { solve<T>(call, *handle); });
    call.set_integer("info", kElpaOk);
  } catch (...) {
    const Error error = current_error();
    const bool speaks = !handle || (handle->layout.rows.own == 0 && handle->layout.columns.own == 0);
    // A B that is already decomposed has been applied to A.
    if (call.call().replaced != nullptr &&
        (!handle || (can_be_retried(error) && call.integer("decomposed") == 0))) {
      if (speaks) say_forwarded(call, error);
      return EIGMG_FORWARD;
    }
    if (speaks) say_failed(call, error);
    call.set_integer("info", kElpaError);
    call.fill_reals("w", handle ? handle->n : 0, NAN);
  }
  return EIGMG_SOLVED;
}

}  // namespace eig::compat
