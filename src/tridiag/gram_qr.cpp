#include "device/cpu/dispatch.hpp"
#include "device/cpu/single_thread.hpp"
#include "host/workers.hpp"
#include "tridiag/gram_steps.hpp"

namespace eig::impl {

namespace {
constexpr Index kRowsInTask = 128;
}  // namespace

template <class T>
void FactorGram<T>::cpu() const {
  std::vector<T> work(static_cast<std::size_t>(pass.work_size(pass.width())));
  GramFactors<T, SingleThread>().run(pass, work.data());
}

template <class T>
void SolveRows<T>::cpu() const {
  const auto run = [](const RowSolve<T>& rows) {
    const Index count = rows.to.rows;
    parallel_for(ceil_div(count, kRowsInTask), count * rows.to.columns * rows.to.columns, [&](Index task) {
      const Range own = Range{0, count}.piece(task, kRowsInTask);
      vectorized([&](auto) {
        for (Index i = own.begin; i < own.end; ++i) rows.solve(i);
      });
    });
  };
  const RowSolve<T> of_leaf = RowSolve<T>::of_leaf(pass);
  run(of_leaf);
  for (int which = 0; which < 2 && !of_leaf.also.empty(); ++which) run(RowSolve<T>::of_t(pass, which));
}

EIG_INSTANTIATE_CPU(FactorGram)
EIG_INSTANTIATE_CPU(SolveRows)

}  // namespace eig::impl
