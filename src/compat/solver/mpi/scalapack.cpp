// The solver behind libeigmg_scalapack.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "compat/solver/mpi/answers.hpp"
#include "compat/solver/mpi/grid_solve.hpp"
#include "compat/solver/policy.hpp"
#include "core/error.hpp"

namespace eig::compat {

namespace {

// The entries of a descriptor.
enum { kContext = 1, kRows, kColumns, kRowBlock, kColumnBlock, kFirstRow, kFirstColumn, kLd };
// This asks Cblacs_get for the grid's communicator.
constexpr int kGridCommunicator = 10;
// The bit of `info` for a B that is not positive definite.
constexpr int kNotDefinite = 16;

// The BLACS context of A.
struct Grid {
  explicit Grid(const Arguments& call) {
    const int context = call.array<int>("desca")[kContext];
    call.function<void(int, int*, int*, int*, int*)>("Cblacs_gridinfo")(context, &rows, &columns, &row,
                                                                        &column);
    if (rows < 1) impl::fail(ErrorCode::invalid_argument, "this process is not in the grid of A");
    int handle = 0;
    call.function<void(int, int, int*)>("Cblacs_get")(context, kGridCommunicator, &handle);
    communicator = call.function<MPI_Comm(int)>("Cblacs2sys_handle")(handle);
  }

  // Returns the array "a", "b" or "z", from its first row and column on.
  [[nodiscard]] Distributed array(const Arguments& call, const std::string& name) const {
    const int* const of = call.array<int>(("desc" + name).c_str());
    return {call.array(name.c_str()),
            of[kLd],
            {{of[kRowBlock], rows, row, of[kFirstRow], call.integer(("i" + name).c_str()) - 1},
             {of[kColumnBlock], columns, column, of[kFirstColumn], call.integer(("j" + name).c_str()) - 1}}};
  }

  int rows = -1, columns = -1, row = -1, column = -1;
  MPI_Comm communicator = MPI_COMM_NULL;
};

// ScaLAPACK asks for up to three times a process's part of A, and counts that in 32 bits.
bool work_is_countable(const Arguments& call, const Grid& grid) {
  const int* const of_a = call.array<int>("desca");
  const auto n = static_cast<double>(call.n());
  return 3 * (n / grid.rows + of_a[kRowBlock]) * (n / grid.columns + of_a[kColumnBlock]) <
         std::numeric_limits<int>::max();
}

// Has the replaced routine judge the arguments, by a query. That reports an illegal one to PXERBLA, and sets
// `info`. The solver needs no workspace, so any lengths will do, but the caller gets the sizes that it
// expects.
void check_arguments(const Arguments& call, bool is_countable) {
  constexpr std::array<std::pair<const char*, const char*>, 3> kWork{
      {{"work", "lwork"}, {"rwork", "lrwork"}, {"iwork", "liwork"}}};
  std::array<void*, EIGMG_MOST_ARGUMENTS> query{};
  std::copy_n(call.call().arguments, query.size(), query.begin());
  // A query also passes a few numbers among the processes through these.
  std::array<std::array<double, 16>, kWork.size()> sizes{};
  int unknown = -1;
  for (std::size_t k = 0; k < kWork.size(); ++k) {
    if (!call.has(kWork[k].first)) continue;
    query.at(static_cast<std::size_t>(call.place(kWork[k].first))) = sizes[k].data();
    query.at(static_cast<std::size_t>(call.place(kWork[k].second))) = &unknown;
  }
  call.set_integer("info", 0);
  if (call.call().replaced != nullptr) eigmg_call_fortran(call.call().replaced, query.data());

  const std::size_t real_bytes = call.is_single() ? sizeof(float) : sizeof(double);
  const std::array bytes{real_bytes * (call.is_complex() ? 2 : 1), real_bytes, sizeof(int)};
  for (std::size_t k = 0; k < kWork.size(); ++k) {
    const auto [name, length] = kWork[k];
    if (call.array(name) == nullptr || (!call.is_query() && call.integer(length) < 1)) continue;
    is_countable ? void(std::memcpy(call.array(name), sizes[k].data(), bytes[k])) : call.report_size(name, 1);
  }
}

void solve(const Arguments& call, const Grid& grid) {
  GridProblem problem{call.n(), call.triangle(), grid.array(call, "a")};
  if (call.has("b")) problem.b = grid.array(call, "b");
  problem.form = static_cast<Form>(call.integer("itype", 1));
  if (call.vectors()) problem.z = grid.array(call, "z");
  problem.room = call.room();
  const std::vector<double> values = call.n() > 0
                                         ? solve_on_grid(grid.communicator, call, problem,
                                                         [&](Options& options) { call.select_in(options); })
                                         : std::vector<double>();
  call.with_type([&]<class T>(T) { std::copy(values.begin(), values.end(), call.array<Real<T>>("w")); });
  call.set_integer("m", std::ssize(values));
  if (!call.vectors()) return;
  // Every eigenvector has converged, and every cluster is orthogonal.
  const Index processes = Index{grid.rows} * grid.columns;
  call.set_integer("nz", std::ssize(values));
  call.fill_integers("ifail", call.n(), 0);
  call.fill_integers("iclustr", 2 * processes, 0);
  call.fill_reals("gap", processes, 0);
}

// The eigenvalues become NaN, for callers that do not look at `info`.
void report_failure(const Arguments& call, const Error& error, bool speaks) {
  const bool is_indefinite = error.code() == ErrorCode::not_positive_definite;
  call.set_integer("info", is_indefinite ? kNotDefinite : 1);
  call.set_integer("m", 0);
  if (call.vectors()) call.set_integer("nz", 0);
  if (is_indefinite) return call.set_integer("ifail", error.leading_minor());
  if (speaks) say_failed(call, error);
  call.fill_reals("w", call.range() == 'A' ? call.n() : 1, NAN);
}

}  // namespace

eigmg_answer answer_scalapack(const Arguments& call) noexcept {
  bool can_forward = false, speaks = true;
  try {
    const Grid grid(call);
    speaks = grid.row == 0 && grid.column == 0;
    can_forward =
        holds_on_all(grid.communicator, call.call().replaced != nullptr && work_is_countable(call, grid));
    if (can_forward && !holds_on_all(grid.communicator, is_worth_taking(call, std::max<Index>(call.n(), 0))))
      return EIGMG_FORWARD;
    check_arguments(call, can_forward);
    if (call.integer("info") != 0 || call.is_query()) return EIGMG_NO_SOLVE;
    solve(call, grid);
  } catch (...) {
    const Error error = current_error();
    if (can_forward && can_be_retried(error)) {
      if (speaks) say_forwarded(call, error);
      return EIGMG_FORWARD;
    }
    report_failure(call, error, speaks);
  }
  return call.n() > 0 ? EIGMG_SOLVED : EIGMG_NO_SOLVE;
}

}  // namespace eig::compat
