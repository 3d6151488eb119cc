#include "backtransform/phase.hpp"

#include "host/workers.hpp"

namespace eig::impl {

template <class T>
void FixPhases<T>::cpu() const {
  constexpr Index kWorkOfEntry = 8;
  parallel_for(x.columns, kWorkOfEntry * x.rows * x.columns, [&](Index j) {
    const Vector<T> u = x.column(j);
    double largest = 0;
    for (Index i = 0; i < u.size; ++i) largest = std::max(largest, modulus(u[i]));
    Index pivot = 0;
    while (modulus(u[pivot]) < kTie * largest) ++pivot;
    const Wide<T> factor = factor_for(u[pivot]);
    for (Index i = 0; i < u.size; ++i) u[i] = turned(u[i], factor, i == pivot);
  });
}

EIG_INSTANTIATE_CPU(FixPhases)

}  // namespace eig::impl
