// Where a matrix is read from, and where eigenvectors go.
//
// All ranks call a source or a sink together, once per round; a rank with nothing to move passes an empty
// view.
#pragma once

#include <span>

#include "dist/rank.hpp"

namespace eig::impl {

template <class T>
class Source {
 public:
  virtual ~Source() = default;
  // Fills the device matrix `to` with the block whose first entry is (row, column), as it is stored.
  // It follows the work already in the main queue, and work enqueued there afterwards sees the block.
  virtual void read(Rank& rank, Index row, Index column, Matrix<T> to) = 0;
};

template <class T>
class Sink {
 public:
  virtual ~Sink() = default;
  // Delivers the device matrix `from` as columns `column`... of U, whose eigenvalues are `values`.
  // It follows the work already in the main queue, and the columns have arrived on return.
  virtual void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> values) = 0;
};

// A Hermitian matrix of order n, of which `source` holds one triangle.
template <class T>
struct HermitianSource {
  Source<T>& source;
  Index n;
  bool upper;
  const char* name = "the matrix";  // For messages.
};

}  // namespace eig::impl
