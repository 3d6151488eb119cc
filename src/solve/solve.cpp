#include "solve/solve.hpp"

#include "solve/band_source.hpp"
#include "solve/certification.hpp"
#include "solve/delivery.hpp"
#include "solve/function_sum.hpp"
#include "solve/metric.hpp"
#include "solve/rounds.hpp"
#include "solve/saved_pairs.hpp"
#include "solve/tree_source.hpp"
#include "solve/tridiagonalize.hpp"
#include "solve/unit_diagonal.hpp"
#include "solve/vendor_source.hpp"

namespace eig::impl {

namespace {

// U = Q Z. Neither Q nor Z is formed: each slab of U is built on its own.
template <class T>
void make_eigenpairs(StageRunner& runner, OpenOperands& operands, SlabSource<T>& z, int exponent,
                     const Transforms<T>& q, const Consumers<T>& users) {
  SavedPairs<T> saved(runner, operands, z, users);
  const Consumers<T> consumers = users.before(saved);
  consumers.start(saved.values());
  select_eigenpairs(runner, saved.values(), exponent);
  const Range built = runner.result.built = consumers.needed();
  for (const Round& round : deal_rounds(runner, built, saved.resume())) {
    const Matrix<T> x = z.build(round, consumers);
    for (const auto& factor : q) factor->apply(round, x);
    consumers.take(round, x);
  }
  consumers.finish();
}

// The vendor's result is a Z that needs no Q. If the vendor fails or a test refuses its result, this returns
// false; A is then as it was, and nothing has been delivered.
template <class T>
bool hand_off(StageRunner& runner, OpenOperands& operands, const ScaledMatrix<T>& a,
              Certification<T>& certification, const Consumers<T>& consumers) {
  // The vendor's errors are relative to the largest eigenvalue, which a graded matrix cannot afford.
  if (!runner.plan.hands_off() || a.grading.is_graded) return false;
  VendorSource<T> z(runner);
  bool passed = z.solve(operands.vendor, a.triangle);
  try {
    certification.strict = true;
    if (passed) make_eigenpairs(runner, operands, z, a.exponent, {}, consumers);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::check_failed) throw;
    runner.result.selected = {};
    passed = false;
  }
  certification.strict = false;
  if (!passed || runner.is_counting()) return false;
  runner.result.handed_off = true;
  consumers.release();
  return true;
}

// A = Q B Q^H for a band B. Z holds the eigenvectors of B, or those of its tridiagonal form, for which Q
// gains one more factor.
template <class T>
void solve_standard(StageRunner& runner, OpenOperands& operands, ScaledMatrix<T> a,
                    const Consumers<T>& outputs) {
  runner.remember("scaling", [&](Archive& archive) { a.keep(archive); });
  Certification<T> certification(runner, a.triangle);
  const Consumers<T> consumers = outputs.after(certification);
  if (hand_off(runner, operands, a, certification, consumers)) return;

  const int exponent = a.exponent;
  const bool is_graded = runner.result.is_graded = a.grading.is_graded;
  auto [band, q] = reduce_to_band(runner, std::move(a));
  const auto z = runner.plan.iterates ? iterate_on_band(runner, band, is_graded)
                                      : divide_and_conquer<T>(runner, tridiagonalize(runner, band, q));
  make_eigenpairs(runner, operands, *z, exponent, q, consumers);
  consumers.release();
}

template <class T>
void solve_generalized(StageRunner& runner, OpenOperands& operands, const Consumers<T>& outputs) {
  ScaledMatrix<T> a{runner.triangle<T>(runner.plan.triangle)};
  Metric<T> metric(runner, operands);
  metric.load(a);
  // A finished solve has not kept L, so that is made again if the caller takes it.
  runner.skips_work = runner.resumes() && !(runner.plan.problem.factor && runner.has_saved(kSolvedRecord));
  metric.b.factor();
  runner.skips_work = runner.resumes();
  solve_standard(runner, operands, metric.to_standard_form(std::move(a)), outputs.after(metric));
  if (runner.plan.problem.factor) metric.b.deliver();
}

template <class T>
void solve_as(StageRunner& runner, OpenOperands& operands) {
  const Problem& problem = runner.plan.problem;
  std::optional<Delivery<T>> to_copy, to_caller;
  std::deque<FunctionSum<T>> sums;
  Consumers<T> outputs;
  operands.functions.resize(static_cast<std::size_t>(problem.functions));
  for (std::size_t k = 0; k < operands.functions.size(); ++k)
    outputs.list.push_back(
        &sums.emplace_back(runner, operands.given ? &operands.given->functions[k] : nullptr, k));
  if (operands.copy_of_u) outputs.list.push_back(&to_copy.emplace(runner, *operands.copy_of_u, 0));
  if (operands.u) outputs.list.push_back(&to_caller.emplace(runner, *operands.u, 1));

  if (problem.form) {
    solve_generalized(runner, operands, outputs);
  } else {
    const auto load_a = problem.task == Task::find_dependent ? load_at_unit_diagonal<T> : load<T>;
    solve_standard(runner, operands, load_a(runner, operands.a), outputs);
  }
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k].deliver(operands.functions[k]);
}

// The tasks that only factor B have no stage after that, so all their memory counts as the reduction's.
template <class T>
void factor_as(StageRunner& runner, OpenOperands& operands) {
  if (runner.plan.problem.task == Task::test_threshold) {
    test_threshold<T>(runner, operands.a);
  } else {
    MetricFactor<T> b(runner, operands, runner.plan.triangle);
    b.load(operands.a);
    b.factor();
    b.deliver();
  }
  runner.reducing_bytes = runner.lasting.memory().end_phase();
}

}  // namespace

void solve(StageRunner& runner, OpenOperands& operands) {
  const Problem& problem = runner.plan.problem;
  problem.type.visit([&]<class T>(T) {
    problem.only_factors() ? factor_as<T>(runner, operands) : solve_as<T>(runner, operands);
  });
}

MemoryUse dry_run(const Plan& plan, int rank, DeviceMemory& memory, BackingStore& store) {
  RankResult unused;
  OpenOperands none;
  StageRunner runner(plan, rank, memory, store, unused, nullptr);
  solve(runner, none);
  return {memory.peak_bytes(), store.host_bytes(), store.disk_bytes(), runner.reducing_bytes,
          memory.end_phase()};
}

MemoryUse count_memory(const Plan& plan, int rank) {
  DeviceMemory memory;
  BackingStore store(plan.host_allowance);
  return dry_run(plan, rank, memory, store);
}

}  // namespace eig::impl
