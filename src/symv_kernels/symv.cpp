#include "symv_kernels/symv.hpp"

#include <algorithm>

#include "device/cpu/dispatch.hpp"
#include "device/cpu/vectors.hpp"

namespace eig::impl {

template <class T>
void Symv<T>::cpu() const {
  std::fill(&y[first], &y[dist.n], T{});
  vectorized([&](auto) {
    for (Index k = 0; k < blocks.size; ++k) {
      const Range columns = dist.columns(dist.nth_held(k));
      for (Index j = greater(columns.begin, first); j < columns.end; ++j) {
        const Vector<T> column = blocks[k].column(j - columns.begin).from(j - columns.begin);
        const Range below{j + 1, dist.n};
        y[j] += real(column[0]) * x[j] + dot(column.from(1), x.slice(below));
        add_multiple(x[j], column.from(1), y.slice(below));
      }
    }
  });
}

EIG_INSTANTIATE_CPU(Symv)

}  // namespace eig::impl
