// Host matrices to block columns and back.
#pragma once

#include "storage/lower_triangle.hpp"
#include "support/backend.hpp"

namespace eig::test {

template <class T>
void scatter(Queue& queue, const HostMatrix<T>& from, const LowerTriangle<T>& to) {
  to.clear(queue);
  to.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
    queue.transfer(from.view().block({columns.begin, from.rows}, columns), block);
  });
  queue.synchronize();
}

// Writes this rank's block columns alone, so all ranks may gather into one matrix.
template <class T>
void gather(Queue& queue, const LowerTriangle<T>& from, HostMatrix<T>& to) {
  from.for_each_from(0, Access::read, [&](Range columns, Matrix<T> block) {
    queue.transfer(block, to.view().block({columns.begin, to.rows}, columns));
  });
  queue.synchronize();
}

}  // namespace eig::test
