// Removing from each vector its parts along the earlier vectors of its window.
//
// The overlaps are tiny, so one classical Gram-Schmidt step is enough, in any order, and it does not matter
// whether an earlier vector has had its own projection yet.
#pragma once

#include <algorithm>

#include "blas/gemm.hpp"
#include "device/entrywise.hpp"
#include "iteration/operations.hpp"

namespace eig::impl {

template <class W>
class Projection {
 public:
  // The products take blocks of so many vectors, against `batch` earlier ones.
  static constexpr Index kBlock = 512;

  Projection(Arena& arena, Index n, Index batch)
      : batch_(batch),
        overlaps_(arena.matrix<W>(batch, lesser(batch, kBlock))),
        copy_(arena.matrix<W>(n, overlaps_.columns)) {}

  // `x` holds the vectors `own`, whose windows begin at `starts`. `basis` holds the vectors `earlier`, which
  // are some that come before `own`, or else `own` itself. Returns the vector from which on nothing has
  // changed.
  Index apply(Queue& queue, Range own, const std::vector<Index>& starts, Matrix<W> x, Range earlier,
              Matrix<W> basis) const {
    Index changed_end = own.begin;
    for (Index k = 0; k < ceil_div(own.size(), copy_.columns); ++k) {
      const Range block = own.piece(k, copy_.columns);
      Index start = block.end;
      for (Index j = block.begin; j < block.end; ++j) {
        if (const Index own_start = host_view(starts)[j - own.begin]; own_start < j)
          start = lesser(start, own_start);
      }
      const Matrix<W> y = x.column_range(block.shifted(-own.begin));
      const Range before{greater(start, earlier.begin), lesser(block.begin, earlier.end)};
      for (Index p = 0; p * batch_ < before.size(); ++p)
        subtract(queue, basis.column_range(before.piece(p, batch_).shifted(-earlier.begin)), y, false);
      const bool meets_itself = start < block.end && earlier.end > block.begin;
      if (meets_itself) {
        const Matrix<W> unchanged = copy_.column_range({0, y.columns});
        copy(queue, y, unchanged);
        subtract(queue, unchanged, y, true);
      }
      if (!before.empty() || meets_itself) changed_end = block.end;
    }
    return changed_end;
  }

 private:
  // y -= basis (basis^H y). If the basis is y itself, each vector loses only its parts along those before it.
  void subtract(Queue& queue, Matrix<W> basis, Matrix<W> y, bool is_own) const {
    const Matrix<W> overlaps = overlaps_.top_left(basis.columns, y.columns);
    gemm(queue, 1, adjoint(basis), y, 0, overlaps);
    if (is_own) queue.run<KeepStrictUpper<W>>(overlaps);
    gemm(queue, -1, basis, overlaps, 1, y);
  }

  Index batch_;
  Matrix<W> overlaps_, copy_;
};

}  // namespace eig::impl
