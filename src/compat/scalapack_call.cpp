#include "compat/scalapack_call.hpp"

#include <array>
#include <cstring>
#include <vector>

// The program's ScaLAPACK defines these. They are weak, so that a launcher or shell can preload this library.
extern "C" {
[[gnu::weak]] EIGMG_EXPORT void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
[[gnu::weak]] EIGMG_EXPORT void Cblacs_get(int context, int what, int* value);
[[gnu::weak]] EIGMG_EXPORT MPI_Comm Cblacs2sys_handle(int handle);
[[gnu::weak]] EIGMG_EXPORT void chk1mat_(const int* m, const int* m_at, const int* n, const int* n_at,
                                         const int* i, const int* j, const int* descriptor,
                                         const int* descriptor_at, int* info);
[[gnu::weak]] EIGMG_EXPORT void pchk1mat_(const int* m, const int* m_at, const int* n, const int* n_at,
                                          const int* i, const int* j, const int* descriptor,
                                          const int* descriptor_at, const int* others, const int* values,
                                          const int* values_at, int* info);
[[gnu::weak]] EIGMG_EXPORT void pxerbla_(const int* context, const char* routine, const int* argument,
                                         std::size_t length);
}

namespace eig::compat {

namespace {

// Argument numbers. After LWORK comes LIWORK in the real drivers, and LRWORK in the complex ones.
constexpr int kJobz = 1, kUplo = 2, kN = 3, kA = 4, kJa = 6, kDescA = 7, kIz = 10, kDescZ = 12, kLwork = 14,
              kNextLength = 16;
// This asks Cblacs_get for the grid's communicator.
constexpr int kGridCommunicator = 10;

int holder_of_start(const Cyclic& cyclic) {
  return static_cast<int>((cyclic.first + cyclic.offset / cyclic.block) % cyclic.processes);
}

// Returns how many of n this process would hold, if the matrix began with its first block.
Index share_of(Cyclic cyclic, Index n) {
  cyclic.first = holder_of_start(cyclic);
  return cyclic.held(n);
}

// Returns the smallest workspace that ScaLAPACK accepts.
WorkSizes least_work(const GridCall& call, const Grid& grid) {
  auto [rows, columns] = call.a.layout(grid);
  rows.block = columns.block;
  const Index n = call.n, block = std::min<Index>(columns.block, 1 << 30), np = share_of(rows, n);
  const Index own = std::min(np * share_of(columns, n), Index{1} << 60),
              integers = 7 * n + Index{8} * grid.columns + 2;
  if (!call.complex()) {
    return {2 * n + std::max(1 + 6 * n + 2 * own, 3 * n + block * std::max<Index>(np + 1, 3)), 0, integers};
  }
  const Index widest = Cyclic{block, grid.columns}.held(std::max({n, block, Index{2}}));
  return {n + (np + widest + block) * block, 1 + 9 * n + 3 * own, integers};
}

struct Rule {
  bool broken;
  int argument;
};

// The real and the complex drivers refuse different things, and in a different order.
std::vector<Rule> rules_for(const GridCall& call, const Grid& grid, const WorkSizes& least) {
  const Submatrix &a = call.a, &z = call.z;
  const BlockCyclic in = a.layout(grid), out = z.layout(grid);
  const auto skewed = [](const Cyclic& cyclic) { return cyclic.offset % cyclic.block != 0; };
  const auto same = [&](Entry entry) { return Rule{a[entry] != z[entry], 100 * kDescZ + entry}; };
  const auto long_enough = [](const WorkArray& array, Index size, int argument) {
    return Rule{!array.is_query() && array.is_shorter_than(size), argument};
  };
  const Rule job{call.jobz != 'V' && call.jobz != 'v', kJobz};
  const Rule triangle{!call.upper() && call.uplo != 'L' && call.uplo != 'l', kUplo};
  const Rule square{a[kRowBlock] != a[kColumnBlock], 100 * kDescA + kColumnBlock};
  if (call.complex()) {
    return {
        job,
        triangle,
        long_enough(call.work, least.work, kLwork),
        long_enough(call.rwork, least.rwork, kNextLength),
        {skewed(in.rows), kA},
        square,
        {out.rows.offset % in.rows.block != 0 || holder_of_start(in.rows) != holder_of_start(out.rows), kIz},
        same(kRows),
        same(kColumns),
        same(kRowBlock),
        same(kColumnBlock),
        same(kFirstRow),
        same(kContext)};
  }
  return {job,
          triangle,
          {skewed(in.rows) || skewed(in.columns), kJa},
          {skewed(out.rows) || skewed(out.columns), kIz},
          same(kRows),
          square,
          {z[kRowBlock] != z[kColumnBlock], 100 * kDescZ + kColumnBlock},
          same(kRowBlock),
          same(kContext),
          same(kFirstRow),
          same(kFirstColumn),
          long_enough(call.work, least.work, kLwork),
          {!call.is_query() && call.iwork.is_shorter_than(least.iwork), kNextLength}};
}

int check_on_grid(const GridCall& call, const Grid& grid) {
  const int* const n = &call.n;
  int info = 0;
  chk1mat_(n, &kN, n, &kN, &call.a.i, &call.a.j, call.a.descriptor, &kDescA, &info);
  chk1mat_(n, &kN, n, &kN, &call.z.i, &call.z.j, call.z.descriptor, &kDescZ, &info);
  if (info == 0) {
    const WorkSizes least = least_work(call, grid);
    call.work.report(least.work, call.is_query());
    call.rwork.report(least.rwork, call.is_query());
    call.iwork.report(least.iwork, call.is_query());
    for (const Rule& rule : rules_for(call, grid, least)) {
      if (info == 0 && rule.broken) info = -rule.argument;
    }
  }

  // The processes of the descriptor's grid compare their arguments, and agree on `info`.
  std::array<int, kLd> descriptor{};
  std::copy_n(call.a.descriptor, kLd, descriptor.begin());
  descriptor[kContext - 1] = grid.context;
  constexpr int kOthers = 2;
  const std::array<int, kOthers> values{call.upper(), call.is_query()}, places{kUplo, kLwork};
  pchk1mat_(n, &kN, n, &kN, &call.a.i, &call.a.j, descriptor.data(), &kDescA, &kOthers, values.data(),
            places.data(), &info);
  return info;
}

}  // namespace

Grid::Grid(int blacs_context) : context(blacs_context) {
  Cblacs_gridinfo(context, &rows, &columns, &row, &column);
}

MPI_Comm Grid::communicator() const {
  int handle = 0;
  Cblacs_get(context, kGridCommunicator, &handle);
  return Cblacs2sys_handle(handle);
}

int GridCall::check_and_report_sizes(const Grid& grid) const {
  const int illegal =
      grid.has_this_process() ? -check_on_grid(*this, grid) : 100 * (complex() ? kDescA : kJa) + kContext;
  if (illegal != 0) pxerbla_(&grid.context, routine, &illegal, std::strlen(routine));
  return -illegal;
}

}  // namespace eig::compat
