// The full check on a crew: after a solve, or as a call of its own.
#pragma once

#include "driver/crew.hpp"
#include "driver/endpoint.hpp"
#include "verify/full_check.hpp"

namespace eig::impl {

// The fastest shape within `budget`, or else the smallest, if the machine has room for that.
template <class T>
CheckShape plan_check(Index n, Index m, std::optional<Form> form, const Machine& machine, Index budget) {
  const CheckShape shape =
      fit_check<T>({.n = n, .m = m, .ranks = machine.ranks, .wide = machine.fast_fp64, .form = form}, budget);
  if (check_bytes<T>(shape) > machine.device_budget) machine.refuse(check_bytes<T>(shape));
  return shape;
}

template <class T>
Accuracy run_check(Crew::Member& member, const CheckShape& shape, const Endpoint<T>& a, const Endpoint<T>& b,
                   const Endpoint<T>& u, std::span<const double> values, std::optional<double> norm,
                   double tolerance) {
  FullCheck<T> check(member.allocate(check_bytes<T>(shape), false), shape);
  member.rank.queue.synchronize();
  member.rank.communicator.meet();
  const auto a_source = a.open_source(member.staging), u_source = u.open_source(member.staging);
  const OpenMetric<T> metric(b, shape.n, member.staging);
  return check.run(member.rank, {*a_source, shape.n, a.upper}, *u_source, values, norm, tolerance,
                   metric.get());
}

template <Scalar P>
Accuracy check_pairs(Crew& crew, const Options& options, const Input<P>& a, std::span<const double> values,
                     const Input<P>& u);

}  // namespace eig::impl
