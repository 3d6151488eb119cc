#include "tridiag/one_stage.hpp"

#include "device/cpu/vectors.hpp"
#include "tridiag/reflector.hpp"

namespace eig::impl {

template <class T>
OneStageReduction<T>::OneStageReduction(Arena& arena, const Distribution& dist, Index deferred_columns)
    : pending_(arena, dist, 1, deferred_columns),
      product_(arena, dist),
      message_(arena.vector<T>(dist.n + 2)),
      y_(arena.vector<T>(dist.n)) {}

template <class T>
void OneStageReduction<T>::reduce(Rank& rank, const LowerTriangle<T>& a, Vector<T> taus,
                                  const ReductionPoints<T>& points) {
  Queue& queue = rank.queue;
  const Distribution& dist = a.distribution();
  product_.attach(queue, a.held());
  for (Index c = points.first; c < dist.n; ++c) {
    const Index block = dist.block_of(c), next = c + 1;
    const Vector<T> message = message_.from(next), y = y_.from(next);
    Vector<T> x, tau;
    if (dist.holds(block)) {
      pending_.apply(queue, {c, next}, a.part(c, {c, next}));
      x = a.part(next, {c, next}).column(0);
      tau = taus.slice({c, next});
    }
    if (next == dist.n) break;

    if (dist.holds(block)) queue.run<FormReflector<T>>(x, message);
    rank.communicator.broadcast(queue, message, dist.holder(block));

    // y = (A - L R^H) v
    product_.multiply(queue, next, message_, y_);
    pending_.correct(rank, next, message.first(y.size).as_column(), y.as_column());
    rank.communicator.all_reduce(queue, y);

    queue.run<FinishColumn<T>>(message, y, pending_.add(next), x, tau);
    if (pending_.full()) {
      pending_.flush(queue, a, next);
      rank.progress(1 - std::pow(share_of(dist.n - c, dist.n - points.first), 3));
      if (points.pass) points.pass(next, {});
    }
  }
}

template <class T>
void FormReflector<T>::cpu() const {
  const Reflector<T> h = make_reflector(x[0], real(dot(x.from(1), x.from(1))));
  for (Index i = 0; i < x.size; ++i) message[i] = i == 0 ? T(1) : h.scale * x[i];
  message[x.size] = h.tau;
  message[x.size + 1] = h.beta;
}

template <class T>
void FinishColumn<T>::cpu() const {
  const Real<T> v_dot_y = real(dot(y, message));
  for (Index i = 0; i < y.size; ++i) finish_row(i, v_dot_y);
}

EIG_INSTANTIATE_CPU(FormReflector)
EIG_INSTANTIATE_CPU(FinishColumn)
EIG_INSTANTIATE_CLASS(OneStageReduction)

}  // namespace eig::impl
