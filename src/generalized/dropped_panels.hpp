// The directions that a metric threshold drops, a panel at a time, on every rank.
//
// They are eigenvectors V of B at a unit diagonal. With E^2 the diagonal of B in the solve's units, they are
// the columns of N = E^-1 V there, and the basis that is kept is the null space of Z^H, where Z = E V. So
// P = I - N Z^H projects onto that basis.
#pragma once

#include "access/matrix_access.hpp"
#include "device/arena.hpp"
#include "device/entrywise.hpp"

namespace eig::impl {

template <class T>
class DroppedPanels {
 public:
  DroppedPanels(Arena& arena, Index n, Index width)
      : z_(arena.matrix<T>(n, width)),
        n_(arena.matrix<T>(n, width)),
        roots_(arena.vector<double>(n)),
        inverse_roots_(arena.vector<double>(n)) {}

  // `vectors` holds V, and `diagonal` is E^2.
  void open(Queue& queue, MatrixAccess& vectors, std::vector<double> diagonal) {
    vectors_ = &vectors;
    for (double& entry : diagonal) entry = std::sqrt(entry);
    queue.upload(diagonal, roots_);
    for (double& entry : diagonal) entry = 1 / entry;
    queue.upload(diagonal, inverse_roots_);
  }

  // Calls visit(z, n) with each panel of Z and N, which it may overwrite. All ranks call this.
  void for_each(Rank& rank, const std::function<void(Matrix<T> z, Matrix<T> n)>& visit) const {
    const Range all{0, vectors_->matrix.columns};
    for (Index k = 0; k < ceil_div(all.end, z_.columns); ++k) {
      const Range columns = all.piece(k, z_.columns);
      const Matrix<T> z = z_.column_range({0, columns.size()}), n = n_.column_range({0, columns.size()});
      vectors_->read(rank, 0, columns.begin, z);
      rank.queue.run<Weigh<T>>(z, n, inverse_roots_, Vector<double>{});
      rank.queue.run<Weigh<T>>(z, z, roots_, Vector<double>{});
      visit(z, n);
      rank.progress(0);
    }
  }

 private:
  Matrix<T> z_, n_;
  Vector<double> roots_, inverse_roots_;
  MatrixAccess* vectors_ = nullptr;
};

}  // namespace eig::impl
