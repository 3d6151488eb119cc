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

// What the program has told the handle.
class Handle {
 public:
  explicit Handle(const Arguments& call)
      : call_(call),
        communicator(MPI_Comm_f2c(get("mpi_comm_parent"))),
        n(get("na")),
        layout{cyclic("mpi_comm_rows", "process_row"), cyclic("mpi_comm_cols", "process_col")} {}

  [[nodiscard]] int get(const char* name) const {
    if (const std::optional<int> value = find(name)) return *value;
    throw Error(ErrorCode::invalid_argument, std::string("ELPA's handle has no ") + name);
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
    auto shape = descriptor();
    char upper = 'U', non_unit = 'N';
    int rows = n, first = 1;
    T one = 1;
    void* const arguments[EIGMG_MOST_ARGUMENTS] = {
        &side,  &upper, &transpose,   &non_unit,      &rows,  &columns, &one,        call_.array("b"),
        &first, &first, shape.data(), call_.array(x), &first, &first,   shape.data()};
    eigmg_call_fortran(scalapack("trmm_"), arguments);
  }

  // ELPA leaves zeros under a factor.
  template <Scalar T>
  void clear_under_factor() const {
    const Distributed b = array("b");
    for (Index j = 0; j < layout.columns.held(n); ++j) {
      T* const column = static_cast<T*>(b.data) + j * b.ld;
      std::fill(column + layout.rows.held(layout.columns.global(j) + 1), column + layout.rows.held(n), T{});
    }
  }

  // A generalized solve leaves in b the inverse of B's upper factor, and takes that back as a B that is
  // already decomposed. This returns the inversion, or throws if the program has no means for it.
  [[nodiscard]] std::function<int()> inversion() const {
    if (call_.call().replaced != nullptr) {
      const std::string name = std::string("elpa_invert_trm_a_h_a_") + (call_.is_single() ? "f" : "d") +
                               (call_.is_complex() ? "c" : "");
      return [this, invert = call_.function<void(void*, void*, int*)>(name)] {
        int status = kElpaError;
        invert(call_.array("handle"), call_.array("b"), &status);
        return status;
      };
    }
    return [this, invert = scalapack("trtri_"), shape = descriptor()]() mutable {
      char upper = 'U', non_unit = 'N';
      int rows = n, first = 1, status = kElpaError;
      void* const arguments[EIGMG_MOST_ARGUMENTS] = {&upper, &non_unit, &rows,        call_.array("b"),
                                                     &first, &first,    shape.data(), &status};
      eigmg_call_fortran(invert, arguments);
      return status;
    };
  }

 private:
  [[nodiscard]] std::optional<int> find(const char* name) const {
    int value = 0, status = kElpaError;
    call_.function<void(void*, const char*, int*, int*)>("elpa_get_integer")(call_.array("handle"), name,
                                                                             &value, &status);
    return status == kElpaOk ? std::optional(value) : std::nullopt;
  }

  // ELPA's own set-up makes the communicator `along`. Ours does not, and then the process's `place` serves.
  [[nodiscard]] Cyclic cyclic(const char* along, const char* place) const {
    Cyclic found{get("nblk")};
    if (const std::optional<int> processes = find(along)) {
      MPI_Comm_size(MPI_Comm_f2c(*processes), &found.processes);
      MPI_Comm_rank(MPI_Comm_f2c(*processes), &found.own);
    } else {
      found.own = get(place);
      MPI_Allreduce(&found.own, &found.processes, 1, MPI_INT, MPI_MAX, communicator);
      ++found.processes;
    }
    return found;
  }

  [[nodiscard]] std::array<int, 9> descriptor() const {
    return {1, get("blacs_context"), n, n, get("nblk"), get("nblk"), 0, 0, static_cast<int>(array("b").ld)};
  }
  [[nodiscard]] void* scalapack(const char* routine) const {
    return call_.function<void>(std::string("p") + call_.call().routine->type + routine);
  }

  const Arguments& call_;

 public:
  MPI_Comm communicator;
  int n;
  BlockCyclic layout;
};

template <Scalar T>
void factor(const Arguments& call, const Handle& handle) {
  solve_on_grid(handle.communicator, call, {handle.n, Triangle::upper, std::nullopt, handle.array("b")},
                [](Options&) {});
  handle.clear_under_factor<T>();
}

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
  const std::function<int()> invert = problem.b ? handle.inversion() : nullptr;
  if (has_inverse) {
    handle.multiply<T>('L', 'C', "a", handle.n);
    handle.multiply<T>('R', 'N', "a", handle.n);
  }
  const std::vector<double> values = solve_on_grid(handle.communicator, call, problem, [&](Options& options) {
    if (wanted > 0) options.select_indices(0, wanted);
  });
  std::copy(values.begin(), values.end(), call.array<Real<T>>("w"));
  if (has_inverse && wanted > 0) handle.multiply<T>('L', 'N', "z", wanted);
  if (!invert) return;
  handle.clear_under_factor<T>();
  if (invert() != kElpaOk) throw Error(ErrorCode::internal, "B's factor could not be inverted");
}

// Our Cholesky factorization has not been timed against ELPA's, so it waits for EIGMG_MIN_N.
bool is_ours(const Arguments& call, const Handle& handle) {
  if (call.call().replaced == nullptr) {
    if (handle.is_whole()) return true;
    throw Error(ErrorCode::invalid_argument, "mpi_comm_parent must have just the processes of the grid");
  }
  const bool may_pay = call.has("a") || std::getenv("EIGMG_MIN_N") != nullptr;
  return handle.is_whole() &&
         holds_on_all(handle.communicator, handle.n > 0 && may_pay && is_worth_taking(call, handle.n));
}

}  // namespace

eigmg_answer answer_elpa(const Arguments& call) noexcept {
  std::optional<Handle> handle;
  try {
    handle.emplace(call);
    if (!is_ours(call, *handle)) return EIGMG_FORWARD;
    call.with_type([&]<class T>(T) { call.has("a") ? solve<T>(call, *handle) : factor<T>(call, *handle); });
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
