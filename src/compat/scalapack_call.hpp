// One call of a ScaLAPACK driver, apart from its type, and the rules for its arguments.
#pragma once

#include <mpi.h>

#include "compat/call.hpp"

namespace eig::compat {

// Entries of a descriptor, from 1 as `info` counts them.
enum Entry { kContext = 2, kRows, kColumns, kRowBlock, kColumnBlock, kFirstRow, kFirstColumn, kLd };

// A BLACS context.
struct Grid {
  explicit Grid(int blacs_context);

  [[nodiscard]] bool has_this_process() const { return rows != -1; }
  // Returns a communicator of the grid's processes alone.
  [[nodiscard]] MPI_Comm communicator() const;

  int context, rows = -1, columns = -1, row = -1, column = -1;
};

// The part of a distributed array from (i, j) on, counting from 1.
struct Submatrix {
  int i, j;
  const int* descriptor;

  int operator[](Entry entry) const { return descriptor[entry - 1]; }
  [[nodiscard]] BlockCyclic layout(const Grid& grid) const {
    return {{(*this)[kRowBlock], grid.rows, grid.row, (*this)[kFirstRow], i - 1},
            {(*this)[kColumnBlock], grid.columns, grid.column, (*this)[kFirstColumn], j - 1}};
  }
};

struct GridCall {
  const char* routine;
  char jobz, uplo;
  int n;
  Submatrix a, z;
  WorkArray work = {}, rwork = {}, iwork = {};

  [[nodiscard]] bool complex() const { return rwork.exists(); }
  [[nodiscard]] bool upper() const { return uplo == 'U' || uplo == 'u'; }
  [[nodiscard]] bool is_query() const {
    return work.is_query() || (complex() && (rwork.is_query() || iwork.is_query()));
  }
  [[nodiscard]] Grid grid() const { return Grid((complex() ? a : z)[kContext]); }

  // Puts the sizes in the work arrays, reports an illegal argument to PXERBLA, and returns `info`. All of the
  // grid's processes call this.
  [[nodiscard]] int check_and_report_sizes(const Grid& grid) const;
};

}  // namespace eig::compat
