// libeigmg_scalapack beside the ScaLAPACK that it stands in front of. EIGMG_MIN_N chooses which one answers.
#include "mpi/job.hpp"
#include "support/environment.hpp"

using namespace eig;
using namespace eig::solve_test;

namespace {
int reported_argument = 0;
}

extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_gridexit(int context);

using Text = const char*;
using Int = const int*;
void pdsyevd_(Text, Text, Int, double*, Int, Int, Int, double*, double*, Int, Int, Int, double*, Int, int*,
              Int, int*, std::size_t, std::size_t);
void pzheevd_(Text, Text, Int, Entry*, Int, Int, Int, double*, Entry*, Int, Int, Int, Entry*, Int, double*,
              Int, int*, Int, int*, std::size_t, std::size_t);
using Number = const double*;
void pzhegvx_(Int, Text, Text, Text, Int, Entry*, Int, Int, Int, Entry*, Int, Int, Int, Number, Number, Int,
              Int, Number, int*, int*, double*, Number, Entry*, Int, Int, Int, Entry*, Int, double*, Int,
              int*, Int, int*, int*, double*, int*, std::size_t, std::size_t, std::size_t);

EIGMG_EXPORT void pxerbla_(Int /*context*/, Text /*routine*/, Int argument, std::size_t) {
  reported_argument = *argument;
}
}

namespace {

constexpr int kWhole = 20, kBlock = 3, kRoom = 5000;
enum { kContext = 1, kRows, kColumns, kRowBlock, kColumnBlock, kFirstRow, kFirstColumn, kLd };

struct Grid {
  Grid(int grid_rows, int grid_columns) {
    job();
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "C", grid_rows, grid_columns);
    if (context >= 0) Cblacs_gridinfo(context, &rows, &columns, &row, &column);
  }
  ~Grid() {
    if (context >= 0) Cblacs_gridexit(context);
  }
  int context = -1, rows = 1, columns = 1, row = -1, column = -1;
};

struct Call {
  explicit Call(const Grid& grid)
      : desca{1, grid.context, kWhole, kWhole, kBlock, kBlock, 0, 0, kWhole}, descz(desca) {}

  char jobz = 'V', uplo = 'L';
  int n = 11, ia = 1, ja = 1, iz = 1, jz = 1;
  std::array<int, 9> desca, descz;
  int lwork = kRoom, lrwork = kRoom, liwork = kRoom;
  std::vector<double> w = std::vector<double>(kWhole);

  // `info`, what PXERBLA was told, and the three sizes.
  template <class T>
  std::array<double, 5> run(bool ours, T* a, T* z) {
    setenv("EIGMG_MIN_N", ours ? "0" : "1000", 1);
    std::vector<T> work(kRoom);
    std::vector<double> rwork(kRoom);
    std::vector<int> iwork(kRoom);
    int info = reported_argument = 0;
    if constexpr (std::is_same_v<T, double>) {
      pdsyevd_(&jobz, &uplo, &n, a, &ia, &ja, desca.data(), w.data(), z, &iz, &jz, descz.data(), work.data(),
               &lwork, iwork.data(), &liwork, &info, 1, 1);
    } else {
      pzheevd_(&jobz, &uplo, &n, a, &ia, &ja, desca.data(), w.data(), z, &iz, &jz, descz.data(), work.data(),
               &lwork, rwork.data(), &lrwork, iwork.data(), &liwork, &info, 1, 1);
    }
    return {1.0 * info, 1.0 * reported_argument, std::real(work[0]), rwork[0], 1.0 * iwork[0]};
  }
};

}  // namespace

TEMPLATE_TEST_CASE("queries and illegal arguments get ScaLAPACK's answers", "", double, Entry) {
  const Grid grid(2, job().size / 2), other(2, job().size / 2);
  const bool last = job().is_last();
  const std::vector<std::function<void(Call&)>> changes = {
      [](Call&) {},
      [](Call& c) { c.n = 1; },
      [](Call& c) { c.n = kWhole; },
      [](Call& c) { c.ia = c.ja = c.iz = c.jz = 4; },
      [](Call& c) { c.desca[kFirstRow] = c.descz[kFirstRow] = 1; },
      [](Call& c) { c.jobz = 'N'; },
      [](Call& c) { c.uplo = 'X'; },
      [](Call& c) { c.n = -1; },
      [](Call& c) { c.n = kWhole + 1; },
      [](Call& c) { c.ia = 0; },
      [](Call& c) { c.ia = 2; },
      [](Call& c) { c.ja = 2; },
      [](Call& c) { c.iz = 2; },
      [](Call& c) { c.iz = 4; },
      [](Call& c) { c.jz = 2; },
      [](Call& c) { c.desca[0] = 2; },
      [](Call& c) { c.desca[kColumnBlock] = 4; },
      [](Call& c) { c.descz[kColumnBlock] = 4; },
      [](Call& c) { c.descz[kRowBlock] = c.descz[kColumnBlock] = 4; },
      [](Call& c) { c.descz[kRows] = kWhole - 1; },
      [](Call& c) { c.descz[kColumns] = kWhole - 1; },
      [](Call& c) { c.descz[kFirstRow] = 1; },
      [](Call& c) { c.descz[kFirstColumn] = 1; },
      [](Call& c) { c.desca[kFirstRow] = 2; },
      [](Call& c) { c.descz[kLd] = 1; },
      [](Call& c) { c.desca[kContext] = c.descz[kContext] = -1; },
      [&](Call& c) { c.descz[kContext] = other.context; },
      [=](Call& c) { c.n += last ? 1 : 0; },
      [=](Call& c) { c.uplo = last ? 'U' : 'L'; }};
  for (const auto& change : changes) {
    Call call(grid);
    call.lwork = -1;
    change(call);
    CAPTURE(job().rank, &change - changes.data());
    CHECK(call.run<TestType>(true, nullptr, nullptr) == call.run<TestType>(false, nullptr, nullptr));
  }
}

TEMPLATE_TEST_CASE("a submatrix is solved by the processes of its grid alone", "", double, Entry) {
  const Grid grid(job().size - 1, 1);
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, grid.context >= 0 ? 0 : MPI_UNDEFINED, 0, &ranks);
  if (grid.context < 0) return;

  constexpr Precision kPrecision = std::is_same_v<TestType, double> ? Precision::d : Precision::z;
  Call call(grid);
  call.uplo = 'U';
  call.ia = call.ja = call.iz = call.jz = 1 + kBlock;
  call.desca[kRows] = call.desca[kColumns] = call.descz[kRows] = call.descz[kColumns] = kBlock + call.n;
  const BlockCyclic layout{{kBlock, grid.rows, grid.row, 0, kBlock}, {kBlock, 1, 0, 0, kBlock}};
  const Dense a = rounded(random_hermitian(call.n), kPrecision);
  Part<TestType> in(layout, a, Triangle::upper), out(layout, call.n, call.n);
  call.desca[kLd] = call.descz[kLd] = static_cast<int>(in.ld);

  CHECK(call.run(true, in.entries.data(), out.entries.data())[0] == 0);
  const std::vector<double> values(call.w.begin(), call.w.begin() + call.n);
  CHECK(measure(a, std::max(-values.front(), values.back()), values, out.collect(call.n, ranks), kPrecision)
            .ok);

  // A failure is no result, on any process.
  if (grid.row == 0) setenv("EIGMG_REDUCTION", "sideways", 1);
  CHECK(call.run(true, in.entries.data(), out.entries.data())[0] == 1);
  CHECK(std::isnan(call.w.front()));
  unsetenv("EIGMG_REDUCTION");
  MPI_Comm_free(&ranks);
}

TEST_CASE("if one process lacks the memory, all go to ScaLAPACK") {
  const Grid grid(2, job().size / 2);
  const test::Variable budget("EIGMG_DEVICE_MEMORY", job().is_last() ? "100" : "");
  const BlockCyclic layout{{kBlock, grid.rows, grid.row}, {kBlock, grid.columns, grid.column}};
  const Dense a = rounded(random_hermitian(kWhole), Precision::d);
  Part<double> in(layout, a, Triangle::lower), out(layout, kWhole, kWhole);
  Call call(grid);
  call.n = kWhole;
  call.desca[kLd] = call.descz[kLd] = static_cast<int>(in.ld);
  CHECK(call.run(true, in.entries.data(), out.entries.data())[0] == 0);
  CHECK(std::abs(call.w.front() - reference_values(a).front()) < 1e-13);
}

TEST_CASE("fewer processes than the grid has can solve for all of it") {
  const Grid grid(2, job().size / 2);
  const test::Variable least("EIGMG_MIN_N", "0"), ranks("EIGMG_RANKS", GENERATE("1", "3", "4"));
  const Triangle triangle = GENERATE(Triangle::lower, Triangle::upper);
  const int n = 29, start = 1 + 2 * kBlock, itype = 1, il = 2, iu = 12, one = 1;
  const BlockCyclic layout{{kBlock, grid.rows, grid.row, 1, start - 1},
                           {kBlock, grid.columns, grid.column, 0, start - 1}};
  const Dense a = random_hermitian(n);
  Dense b = a;
  for (Index i = 0; i < n; ++i) b(i, i) += 2 * n;

  for (const bool is_definite : {true, false}) {
    if (!is_definite) b(7, 7) = -1;
    Part<Entry> of_a(layout, a, triangle), of_b(layout, b, triangle), of_z(layout, n, n);
    const std::array descriptor{
        1, grid.context, start - 1 + n, start - 1 + n, kBlock, kBlock, 1, 0, static_cast<int>(of_a.ld)};
    const double zero = 0;
    std::vector<double> w(n), gap(4);
    std::vector<int> ifail(n, 9), iclustr(8, 9);
    Entry work;
    double rwork = 0;
    int m = 0, nz = 0, iwork = 0, info = 9;
    pzhegvx_(&itype, "V", "I", triangle == Triangle::lower ? "L" : "U", &n, of_a.entries.data(), &start,
             &start, descriptor.data(), of_b.entries.data(), &start, &start, descriptor.data(), &zero, &zero,
             &il, &iu, &zero, &m, &nz, w.data(), &zero, of_z.entries.data(), &start, &start,
             descriptor.data(), &work, &one, &rwork, &one, &iwork, &one, ifail.data(), iclustr.data(),
             gap.data(), &info, 1, 1, 1);
    if (!is_definite) {
      CHECK(std::pair(info, ifail.front()) == std::pair(16, 8));
      continue;
    }
    CHECK(std::array{info, m, nz, ifail.back(), iclustr.front()} == std::array{0, 11, 11, 0, 0});
    w.resize(11);
    CHECK(measure(Pencil{a, b, Form::ax_lambda_bx}, 1, w, of_z.collect(11), Precision::z).ok);
    // The factor's first entry is the root of B's, and the other triangle is as it was.
    const Dense factor = of_b.collect(n);
    CHECK(std::abs(factor(0, 0) - std::sqrt(b(0, 0))) < 1e-13);
    CHECK(std::isnan((triangle == Triangle::lower ? factor(n - 2, n - 1) : factor(n - 1, n - 2)).real()));
  }
}
