#include "divide/leaves.hpp"

#include <lapacke.h>

#include <array>

namespace eig::impl {

void SolveLeaves::cpu() const {
  std::array<double, kLargestLeaf> off_diagonal{};
  std::array<double, 2 * kLargestLeaf> work{};
  for (Index leaf = turn.index; leaf < leaves.level.nodes(); leaf += turn.count) {
    const Range rows = leaves.level.rows(leaf);
    if (rows.empty()) continue;
    const Index size = rows.size();
    const Matrix<double> pairs = leaves.pairs.row_range(rows);
    const Matrix<double> z = leaves.vectors.rows_from(leaf * leaves.level.stride());
    for (Index i = 0; i < size; ++i) {
      pairs(i, 0) = leaves.tridiagonal(rows.begin + i, 0);
      host_view(off_diagonal)[i] = leaves.tridiagonal(rows.begin + i, 1);
    }
    const auto info = LAPACKE_dsteqr_work(LAPACK_COL_MAJOR, 'I', narrow(size, "n"), pairs.data,
                                          off_diagonal.data(), z.data, narrow(z.ld, "ldz"), work.data());
    if (info != 0) pairs(0, 0) = NAN;
    for (Index j = 0; j < size; ++j) {
      pairs(j, 1) = z(0, j);
      pairs(j, 2) = z(size - 1, j);
    }
  }
}

}  // namespace eig::impl
