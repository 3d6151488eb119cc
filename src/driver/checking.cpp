#include "driver/checking.hpp"

#include "driver/host_budget.hpp"
#include "driver/meter.hpp"

namespace eig::impl {

template <Scalar P>
Accuracy check_pairs(Crew& crew, const Options& options, const Input<P>& a, std::span<const double> values,
                     const Input<P>& u) {
  using T = Own<P>;
  const Index n = a.size(), m = std::ssize(values);
  if (u.size() != n) fail(ErrorCode::invalid_argument, "A has order ", n, ", but U has ", u.size(), " rows");
  if (m > n) fail(ErrorCode::invalid_argument, "there are ", m, " eigenvalues, but A has order ", n);
  Accuracy accuracy{.ok = true};
  if (m == 0) return accuracy;

  const Endpoints<T> ends = endpoints_of(options.details(), a, Output<P>());
  const Endpoint<T>&a_end = ends.a.end, &b_end = ends.b.end, u_end = endpoint_of(options.details(), u, m);
  for (const Endpoint<T>* end : {&a_end, &b_end, &u_end}) end->make_ready(crew.on_gpu());
  share_host_for_check(crew, options.details(), n, a_end, b_end, u_end);
  std::vector<Meter> meters(crew.size());
  crew.run(options.details(), std::nullopt, [&](Crew::Member& member) {
    const CheckShape shape = plan_check<T>(n, m, ends.form, member.machine, member.machine.device_budget);
    meters[member.local] = Meter(options.details(), member, {{"check", 1}});
    meters[member.local].enter(member.rank, "check");
    const Accuracy found =
        run_check(member, shape, a_end, b_end, u_end, values, std::nullopt, options.details().tolerance);
    if (member.local == 0) accuracy = found;
  });
  meters.front().finish();
  return accuracy;
}

#define EIG_CHECK_FOR(P)                                                                         \
  template Accuracy check_pairs(Crew&, const Options&, const Input<P>&, std::span<const double>, \
                                const Input<P>&);
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_CHECK_FOR)

}  // namespace eig::impl
