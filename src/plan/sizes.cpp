#include "plan/sizes.hpp"

#include "blas/emulation.hpp"
#include "iteration/apply_inverse.hpp"
#include "plan/tuning.hpp"
#include "symv_kernels/hemm.hpp"
#include "symv_kernels/strip_products.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig::impl {

using namespace tuning;

namespace {

Index order_for(const Problem& problem, Orders orders) {
  return problem.type.choose(orders.s, orders.d, orders.c, orders.z);
}

Sizes preferred_sizes(Index n, const Machine& machine, bool roomy) {
  Sizes sizes = kGpuSizes;
  if (n < kWideGroupOrder) sizes.group_width /= 2;
  if (!machine.is_gpu) {
    sizes = roomy && n >= kLargeCpuOrder ? kLargeCpuSizes : kCpuSizes;
    sizes.slab_width = greater(sizes.slab_width / machine.ranks, kLeastCpuSlab);
    if (machine.ranks > 2) sizes.tile /= 2;
  }
  return sizes;
}

// Returns the block width that keeps the ranks equally busy.
Index shared_width(Index n, const Machine& machine, Index width) {
  const auto has_fewer = [&](Index blocks) {
    return machine.ranks > 1 && n < blocks * width * machine.ranks;
  };
  while (width > kLeastWideBlock && has_fewer(kWideBlocksPerRank)) width /= 2;
  while (width > kLeastSharedBlock && has_fewer(kBlocksPerRank)) width /= 2;
  return width;
}

Index choose_emulation(const Problem& problem, const GivenSizes& given, const Machine& machine) {
  if (problem.type.is_single || given.emulate_fp64 == false) return 0;
  const Index least =
      emulation_bytes(kEmulationTile, kEmulationTile, kEmulationTile, problem.type.is_complex);
  const Index share = lesser(machine.device_budget / kEmulationsInBudget, kMostEmulationBytes);
  if (!given.emulate_fp64 && (machine.fast_fp64 || !machine.can_emulate_fp64 || share < least)) return 0;
  if (!machine.can_emulate_fp64) {
    fail(ErrorCode::invalid_argument,
         "emulate-fp64 needs a GPU from Ampere on, and a build with CUDA 13.0 Update 2 or later");
  }
  return std::clamp(emulation_bytes(problem.n, problem.n, problem.n, problem.type.is_complex), least,
                    greater(share, least));
}

SplitShape choose_split(const Plan& plan, const GivenSizes& given, const Machine& machine) {
  const bool pays =
      machine.tensor_cores && plan.block_width >= kLeastSplitBlock && plan.problem.n >= kLeastSplitOrder;
  if (!plan.problem.type.is_single || !given.split_single.value_or(pays)) return {};
  return {lesser(kBlocksInSplitTile * plan.block_width, plan.problem.n),
          given.split_single ? 0 : kLeastSplitWork};
}

HemmKernel choose_hemm(const Plan& plan, const GivenSizes& given, Index unshared_width) {
  if (plan.sweep_kernel != SweepKernel::tensor || plan.problem.type.is_complex) return HemmKernel::gemm;
  if (plan.bandwidth == PanelProducts::kColumns && plan.split.edge > 0) return HemmKernel::split;
  if (plan.bandwidth != StripProducts<double>::kColumns) return HemmKernel::gemm;
  // The kernel's partial sums take memory that a tight plan, with its narrow blocks, does not have.
  return unshared_width >= kLeastStripBlock || given.block_width ? HemmKernel::strips : HemmKernel::gemm;
}

// A smaller tile, which a tight budget brings, also means fewer vectors at once.
void size_iteration(Plan& plan, const Settings& settings, const Machine& machine) {
  plan.iterates = true;
  plan.route_is_forced = settings.route == VectorRoute::inverse_iteration;
  plan.segment = segment_choices(plan.problem.n).front();
  const Index per_multiprocessor = plan.problem.type.is_complex ? ApplyInverse<Complex128>::kPerMultiprocessor
                                                                : ApplyInverse<double>::kPerMultiprocessor;
  plan.in_flight =
      lesser(machine.is_gpu ? machine.multiprocessors * per_multiprocessor : machine.cores, plan.tile);
  plan.batch = lesser(plan.tile / plan.in_flight * plan.in_flight, plan.problem.most_vectors);
}

}  // namespace

VendorSolver::Problem Plan::vendor_problem() const {
  const Index ld = problem.type.visit([&]<class T>(T) { return padded<T>(problem.n); });
  return {problem.n, ld, problem.type.is_single, problem.type.is_complex, slab_width > 0};
}

DivideShape Plan::tree_shape() const {
  return {problem.n, leaf_size, problem.type.is_single && !iterates ? kEpsilon<float> : kEpsilon<double>,
          problem.vectors, tile};
}

Index Plan::piece_width(Index width) const {
  return round_up(ceil_div(width, kSlabPieces), iterates ? in_flight : tile);
}

Index even_slab_width(Index columns, Index rounds) {
  const Index even = ceil_div(columns, rounds);
  return even > kSlabUnit ? round_up(even, kSlabUnit) : even;
}

Reduction faster_reduction(const Problem& problem, const Machine& machine) {
  const bool few_vectors = kFewVectorsRatio * problem.most_vectors <= problem.n;
  // On a GPU a column of the one-stage reduction has several times the latency, so only its fewer flops can
  // pay.
  const bool flops_are_dear = !machine.fast_fp64 && !problem.type.is_single;
  const bool two_stage =
      machine.is_gpu ? few_vectors || !flops_are_dear
                     : problem.n >= order_for(problem, few_vectors ? kCpuTwoStageForFew : kCpuTwoStage);
  return two_stage ? Reduction::two_stage : Reduction::one_stage;
}

bool should_hand_off(const Plan& own, const Settings& settings) {
  if (settings.route != VectorRoute::automatic || own.iterates || own.problem.only_factors()) return false;
  if (settings.reduction != Reduction::automatic || own.ranks > 1 || own.slots > 0) return false;
  if (!settings.checkpoint.empty()) return false;  // The vendor's state cannot be saved.
  if (settings.hand_off != HandOffRule::automatic) return settings.hand_off == HandOffRule::always;
  // Whoever tunes our stages wants them to run.
  if (settings.sizes != GivenSizes{}) return false;
  const Orders largest = own.problem.most_vectors > 0 ? kHandOff : kHandOffForValues;
  return own.problem.n <= (own.two_stage() ? order_for(own.problem, largest) : kOneStageHandOff);
}

Plan choose_sizes(const Problem& problem, const Settings& settings, const Machine& machine, Method method,
                  std::optional<Halvings> tight) {
  const GivenSizes& given = settings.sizes;
  const Sizes preferred = preferred_sizes(problem.n, machine, !tight);
  const Halvings halvings = tight.value_or(Halvings{});
  const auto size = [&](std::optional<Index> fixed, Index wanted) {
    return lesser(fixed.value_or(greater(wanted, kLeastSize)), greater(problem.n, 1));
  };
  Plan plan{.problem = problem, .ranks = machine.ranks, .reduction = method.reduction};
  const Index band = preferred.bandwidth << kMostBandDoublings >> (kMostBandDoublings + halvings.band);
  const Index deferred = plan.two_stage() ? preferred.band_deferred : preferred.column_deferred;
  plan.bandwidth = plan.two_stage() ? given.bandwidth.value_or(method.iterates ? kIterationBand
                                                                               : lesser(band, kWidestBand))
                                    : 1;
  plan.block_width = round_up(
      size(given.block_width, shared_width(problem.n, machine, preferred.block_width) >> halvings.block),
      plan.bandwidth);
  // What the ranks' balance takes from the block width, it need not take from the other sizes.
  const Index unshared_width =
      greater(size(given.block_width, preferred.block_width >> halvings.block), plan.block_width);
  plan.deferred_columns =
      round_up(size(given.deferred_columns, deferred >> halvings.deferred), plan.bandwidth);
  plan.split = choose_split(plan, given, machine);
  const Index groups = plan.split.edge > 0 && problem.n >= kWideSplitGroupOrder ? 2 : 1;
  plan.group_width = size(given.group_width, groups * preferred.group_width);
  if (plan.ranks == 1 || !given.group_width) plan.group_width = lesser(plan.group_width, unshared_width);
  if (plan.group_width > plan.block_width) plan.group_width -= plan.group_width % plan.block_width;
  const bool has_own_device = machine.sharers == 1 || machine.is_checked;
  plan.chunk_rows = machine.is_checked ? 1 : has_own_device ? kLeastChunkRows : greater(problem.n, 1);
  plan.chases_in_full = has_own_device && machine.arithmetic != 0;
  plan.emulation_bytes = choose_emulation(problem, given, machine);
  plan.forces_emulation = given.emulate_fp64.value_or(false);
  plan.leaf_size = given.leaf_size.value_or(preferred.leaf_size);
  plan.tile = given.tile.value_or(preferred.tile >> halvings.tile);
  plan.slab_width =
      lesser(given.slab_width.value_or(preferred.slab_width), ceil_div(problem.most_vectors, plan.ranks));
  if (!given.portable_reflectors) {
    if (!machine.is_gpu) plan.sweep_kernel = SweepKernel::cpu;
    if (machine.tensor_cores && TensorShape::serves(plan.bandwidth)) plan.sweep_kernel = SweepKernel::tensor;
  }
  plan.hemm_kernel = choose_hemm(plan, given, unshared_width);
  if (method.iterates) size_iteration(plan, settings, machine);
  return plan;
}

std::vector<Index> segment_choices(Index n) {
  const Index blocks = ceil_div(n, kIterationBand);
  // A segment this long takes as much memory as the saved states.
  const Index least = lesser(static_cast<Index>(std::ceil(std::sqrt(blocks))), blocks);
  std::vector<Index> choices;
  for (Index count = 1; count <= kMostLongSegments && ceil_div(blocks, count) > least; ++count)
    choices.push_back(ceil_div(blocks, count));
  choices.push_back(least);
  return choices;
}

}  // namespace eig::impl
