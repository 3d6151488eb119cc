#include "plan/cost_model.hpp"

#include <algorithm>

#include "backtransform/bulge_kernels.hpp"
#include "divide/shape.hpp"
#include "iteration/apply_inverse.hpp"
#include "plan/traffic.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig::impl {

namespace {

// The rates of one device, in real double precision. Arithmetic is in flop/s, traffic in bytes/s, and the
// rest in seconds.
struct Rates {
  double gemm;          // The limit for a large inner size k.
  double half_speed_k;  // The k that reaches half of it.
  double tensor;        // Useful flops of the device's own kernel for the bulge reflectors.
  double split;         // The time of a split product, against a plain one.
  double split_a_v;     // The rate of the kernel for A V in single precision.
  double memory, pcie, disk;
  double host_array;            // Copies to or from the caller's pageable memory.
  double pinning;               // Touching, locking and freeing host memory.
  double launch;                // The launch of a product, with the small kernel that goes with it.
  double column, panel_column;  // The latency of a column, in the one-stage reduction and in the other.
  double chase_step;            // One reflector of the chase, at a bandwidth of 64.
  double least_chase_step;      // The latency that bounds that step on a narrower band.
  double multiprocessors;
  double entrywise;             // One step of a kernel that makes a matrix entry by entry.
  double divide, tree_vectors;  // The time for each entry of Z, beside the products.
  double strips;                // The rate of the kernel for A V at a band of 32.
  double factor,
      substitute;  // The time for each entry of an iterated vector: for each factorization, and once.
};

// clang-format off
constexpr Rates kH100{.gemm = 60e12, .half_speed_k = 150, .tensor = 37.3e12, .split = 0.35, .split_a_v = 55e12,
                      .memory = 2.95e12, .pcie = 50e9, .disk = 1.4e9, .host_array = 33e9, .pinning = 11e9,
                      .launch = 14e-6, .column = 40e-6, .panel_column = 2.5e-6,
                      .chase_step = 8e-6, .least_chase_step = 10e-6, .multiprocessors = 132,
                      .entrywise = 5e-12, .divide = 3e-11, .tree_vectors = 1.5e-10,
                      .strips = 32e12, .factor = 6.3e-10, .substitute = 2.2e-10};
constexpr Rates kOneCore{.gemm = 40e9, .half_speed_k = 24, .tensor = 36e9, .split = 1, .split_a_v = 1e9,
                         .memory = 10e9, .pcie = 5e9, .disk = 1.4e9, .host_array = 4e9, .pinning = 2e9,
                         .launch = 1e-6, .column = 2e-6, .panel_column = 2e-6,
                         .chase_step = 6e-6, .least_chase_step = 1.5e-6, .multiprocessors = 1,
                         .entrywise = 1.5e-9, .divide = 1.3e-8, .tree_vectors = 2e-8,
                         .strips = 1e9, .factor = 6e-7, .substitute = 1.5e-7};
// clang-format on

// The speed of a card with slow FP64, relative to the H100.
constexpr double kSlowDouble = 1.0 / 80, kSlowSingle = 1.0 / 3;
// What NVIDIA has published for emulated FP64 on such a card. It has not been measured here.
constexpr double kEmulationGain = 10;

// A sweep of the chase at stations takes this latency, and each step this much of a multiprocessor for its
// start and for each entry of a block.
constexpr double kStationLatency = 1.8e-6, kStationStep = 2.5e-7, kStationEntry = 3.6e-10;

// The speed of the tensor-core kernel on half the bytes.
constexpr double kSingleSweeps = 1.17;

constexpr double kLaunchesInColumn = 5, kLaunchesInPanel = 16;

// When two activities overlap, this share of the shorter one still shows.
constexpr double kUnhiddenShare = 1.0 / 16;
// The rank with the left-most block column has so many block columns more than the others, over the
// reduction.
constexpr double kExtraBlocks = 1.5;
// cusolverDnXsyevd takes these seconds for each row, each entry, and each byte of a pass over the matrix.
// They were fitted on the H100, in double from N=256 to 8192.
constexpr double kVendorRow = 8e-6, kVendorEntry = 2.2e-9, kVendorByte = 9e-14;
// The CPU's kernel for the bulge reflectors wastes so many rows of a merge, and so many columns of a block
// and of a slab.
constexpr double kCpuMergeRows = 3, kCpuBlockColumns = 16, kCpuSlabColumns = 12;
// A step of the iteration takes this many times as long for a complex type.
constexpr double kComplexIteration = 3.6;
// A window takes in about this share of a random matrix's eigenvectors, and its products have this inner
// size.
constexpr double kWindowShare = 0.012, kWindowBlock = 512;
// A solve that iterates is taken to need the bulge reflectors for this share of its slabs.
constexpr double kCrowdedShare = 0.05;
// The full check's products gain nothing from an inner size beyond this. Its TF32 products are so many times
// as fast as those in double, with their transfers.
constexpr double kCheckBlock = 1024, kRoughGain = 3;

double to_double(Index count) { return static_cast<double>(count); }

// Seconds for some work that all ranks share.
class Costs {
 public:
  Costs(const Problem& problem, const Machine& machine)
      : rates(machine.is_gpu ? kH100 : kOneCore),
        devices(share_of(machine.ranks, machine.sharers)),
        entry_flops(problem.type.is_complex ? 4 : 1),
        is_single(problem.type.is_single),
        is_gpu(machine.is_gpu) {
    rates.host_array *= machine.hosts;
    rates.pinning *= machine.hosts;
    if (!machine.is_gpu) {
      for (double* rate : {&rates.gemm, &rates.tensor}) *rate *= machine.cores * (is_single ? 2 : 1);
      for (double* time :
           {&rates.entrywise, &rates.divide, &rates.tree_vectors, &rates.factor, &rates.substitute})
        *time /= machine.cores;
      rates.multiprocessors = std::sqrt(machine.cores);  // The chase passes its band from core to core.
    }
    if (machine.is_gpu) rates.launch *= machine.sharers;  // Ranks on one card take turns.
    if (!machine.fast_fp64) {
      rates.gemm *= is_single ? kSlowSingle : kSlowDouble;
      rates.factor /= 2 * kSlowDouble;  // On the H100 it runs at half the rate of the tensor cores.
    }
  }

  // Returns the time of products whose least size is k.
  [[nodiscard]] double gemm(double flops, double k) const {
    return entry_flops * flops / devices / rates.gemm * (1 + rates.half_speed_k / k);
  }
  // Returns the time of such products where they may be split.
  [[nodiscard]] double large_gemm(double flops, double k, SplitShape split) const {
    return gemm(flops, k) * (split.edge > 0 ? rates.split : 1);
  }
  // Returns the time to move `bytes` over PCIe, of which `on_disk` go on from the host to a file.
  [[nodiscard]] double traffic(double bytes, double on_disk) const {
    return bytes / devices / rates.pcie + on_disk / rates.disk;
  }

  Rates rates;
  double devices, entry_flops;
  bool is_single, is_gpu;
};

class Model : Costs {
 public:
  Model(const Plan& plan, const Machine& machine)
      : Costs(plan.problem, machine),
        plan_(plan),
        n_(to_double(plan.problem.n)),
        m_(to_double(plan.problem.most_vectors)),
        b_(to_double(plan.bandwidth)),
        width_(to_double(plan.block_width)),
        entry_(to_double(plan.problem.type.bytes())),
        triangle_(n_ * (n_ + width_) / 2 * entry_),
        host_(std::max(of_all_ranks(plan.host_allowance) - 2 * plan.ranks * n_ * width_ * entry_, 0.0)) {
    if (plan.emulation_bytes > 0 && !machine.fast_fp64) rates.gemm *= kEmulationGain;
  }

  [[nodiscard]] StageTimes stages() const {
    const double a_evicted = evicted(plan_.triangle.kept), a_on_disk = std::max(a_evicted - host_, 0.0);
    const double sweeps_evicted = plan_.two_stage() && m_ > 0 ? chase_bytes_evicted() : 0;
    const double b_evicted = plan_.problem.form ? evicted(plan_.metric.kept) : 0;
    const double b_on_disk = std::max(a_evicted + b_evicted - host_, 0.0) - a_on_disk;
    const double sweeps_on_disk =
        std::max(a_evicted + b_evicted + sweeps_evicted - host_, 0.0) - a_on_disk - b_on_disk;
    const double functions = plan_.problem.functions, sum_evicted = evicted(plan_.function.kept);
    const double all_evicted = a_evicted + b_evicted + sweeps_evicted + functions * sum_evicted;
    const double pinning = std::min(all_evicted, host_) / rates.pinning;

    const double loaded = plan_.problem.form ? 2 * triangle_ : triangle_;
    StageTimes all;
    all[Stage::load] =
        pinning + loaded / rates.host_array + traffic(a_evicted + b_evicted, a_on_disk + b_on_disk);
    const double cube = n_ * n_ * n_;
    if (plan_.problem.only_factors()) {
      all[Stage::cholesky] = by_block_columns(cube / 3, 1.0 / 3, plan_.triangle, a_on_disk);
      return all;
    }
    if (plan_.problem.form) {
      if (!plan_.problem.is_factored)
        all[Stage::cholesky] = by_block_columns(cube / 3, 1.0 / 3, plan_.metric, b_on_disk);
      all[Stage::standard_form] = by_block_columns(cube, 1, plan_.triangle, a_on_disk);
    }
    if (plan_.hands_off()) {
      all[Stage::cusolver] = cusolver();
      if (m_ > 0 && plan_.problem.form) all[Stage::metric_vectors] = gemm(n_ * n_ * m_, m_);
      if (functions > 0) all[Stage::function] = functions * gemm(n_ * n_ * m_, std::max(m_, 1.0));
      if (m_ > 0) all[Stage::deliver] = n_ * (m_ + functions * n_) * entry_ / rates.host_array;
      return all;
    }
    if (plan_.two_stage()) {
      all[Stage::band_reduction] = band_reduction();
      all[Stage::bulge_chase] = chase() + traffic(0, sweeps_on_disk);
    } else {
      all[Stage::tridiagonalization] = one_stage();
    }
    all[Stage::divide_and_conquer] = n_ * n_ * rates.divide;
    if (m_ == 0) return all;

    const double rounds = to_double(ceil_div(plan_.problem.most_vectors, plan_.slab_width * plan_.ranks));
    const double slab = m_ / rounds / plan_.ranks;
    const double building = plan_.iterates ? iteration(rounds, slab) : tree_vectors(rounds, slab);
    const double delivering = n_ * m_ * entry_ / rates.host_array;
    const double pieces = std::ceil(slab / to_double(plan_.piece_width(plan_.slab_width)));
    const double hidden = std::min(building, delivering) * (1 - 1 / rounds) * (1 - 1 / pieces);
    const double rechasing =
        plan_.keeps_sweeps ? 0 : rounds * (chase() / devices + traffic(sweeps_evicted, sweeps_on_disk));
    if (plan_.iterates) {
      all[Stage::inverse_iteration] = building - hidden + kCrowdedShare * rechasing;
      all[Stage::orthogonalization] = gemm(4 * n_ * m_ * window(), std::min(kWindowBlock, slab));
    } else {
      all[Stage::tridiagonal_vectors] = building - hidden;
      const double applying = plan_.two_stage() ? bulge_reflectors(rounds, slab) : 0;
      if (plan_.two_stage())
        all[Stage::bulge_reflectors] = plan_.keeps_sweeps
                                           ? streamed(applying, rounds, sweeps_evicted, sweeps_on_disk)
                                           : applying + rechasing;
    }
    all[Stage::panel_reflectors] = streamed(panel_reflectors(rounds, slab), rounds, a_evicted, a_on_disk);
    if (plan_.problem.form) {
      const double products = gemm(n_ * n_ * m_, 1 / (1 / width_ + 1 / slab));
      all[Stage::metric_vectors] = streamed(products, rounds, b_evicted, b_on_disk);
    }
    if (functions > 0) {
      const double on_disk = std::clamp((all_evicted - host_) / functions, 0.0, sum_evicted);
      const double products = gemm(n_ * n_ * m_, 1 / (1 / width_ + 1 / slab));
      all[Stage::function] = functions * streamed(products, 2 * rounds, sum_evicted, on_disk);
    }
    all[Stage::deliver] = delivering + functions * n_ * n_ * entry_ / rates.host_array;
    return all;
  }

  static double overlapped(double a, double b) { return std::max(a, b) + std::min(a, b) * kUnhiddenShare; }

 private:
  // Work that is bound by memory traffic grows only with the number of real parts in an entry.
  [[nodiscard]] double parts() const { return plan_.problem.type.is_complex ? 2 : 1; }

  [[nodiscard]] double imbalance() const {
    return std::min(1 + kExtraBlocks * (devices - 1) * width_ / n_, devices);
  }

  // Times passes over a triangle, in which a block's arithmetic hides the copy of the next from host memory.
  [[nodiscard]] double streamed(double compute, double passes, double bytes_evicted, double on_disk) const {
    const double hiding = compute * (bytes_evicted - on_disk) / triangle_;
    return compute - hiding + overlapped(hiding, passes * traffic(bytes_evicted, 0)) +
           passes * traffic(0, on_disk);
  }

  [[nodiscard]] double of_all_ranks(Index bytes) const { return to_double(bytes) * plan_.ranks; }
  [[nodiscard]] double evicted(Index resident) const {
    return std::max(triangle_ - of_all_ranks(resident), 0.0);
  }

  // Returns the share of the order at which the trailing triangle comes to fit in `bytes`.
  [[nodiscard]] double fits_from(double bytes) const { return std::sqrt(std::min(bytes / triangle_, 1.0)); }
  // Returns the bytes of the trailing triangle that do not fit in `bytes`, summed over the panels.
  [[nodiscard]] double read_beyond(double bytes) const {
    const double q = fits_from(bytes);
    return n_ / b_ * triangle_ * ((1 - q * q * q) / 3 - q * q * (1 - q));
  }

  // Returns the bytes of the bulge reflectors, or of the saved bands, that are not on the device.
  [[nodiscard]] double chase_bytes_evicted() const {
    if (plan_.keeps_sweeps) return evicted(plan_.sweeps.kept);
    return plan_.slots > 0 ? triangle_ * 2 * b_ / width_ * (plan_.iterates && is_single ? 2 : 1) : 0;
  }

  // Returns how many vectors each is projected against. In single precision hardly any need it.
  [[nodiscard]] double window() const {
    return is_single ? 0 : std::min(kWindowShare * n_ + kWindowBlock, m_);
  }

  // The vectors go in waves, which take equally long however thin they are. Each slab but the first makes a
  // window of vectors again, and all segments of a factor but one are made twice.
  [[nodiscard]] double iteration(double rounds, double slab) const {
    const bool is_complex = plan_.problem.type.is_complex;
    const double in_flight = to_double(plan_.in_flight),
                 kept = std::min(to_double(plan_.segment) * kIterationBand / n_, 1.0);
    const double full =
        is_gpu ? rates.multiprocessors * ApplyInverse<double>::kPerMultiprocessor / parts() : in_flight;
    const double again = plan_.ranks > 1 ? rounds : rounds - 1;
    const double waves = rounds * std::ceil(slab / in_flight) +
                         again * std::ceil(std::max(window() - kWindowBlock, 0.0) / in_flight);
    const double entry =
        (2 - kept) * rates.factor * (is_complex ? kComplexIteration : 1) + rates.substitute * parts();
    return waves * std::max(full, in_flight) * n_ * entry * plan_.ranks / devices;
  }

  [[nodiscard]] double band_reduction() const {
    const double deferred = to_double(plan_.deferred_columns), flops = 2 * n_ * n_ * n_ / 3;
    const double a_v =
        plan_.hemm_kernel == HemmKernel::gemm
            ? gemm(flops, 3 * b_ * parts()) * (1 + rates.half_speed_k / width_)
            : flops / devices / (plan_.hemm_kernel == HemmKernel::split ? rates.split_a_v : rates.strips);
    const double products = a_v + large_gemm(flops, 2 * deferred, plan_.split);
    const double launches = n_ / b_ * (kLaunchesInPanel + n_ / width_ / plan_.ranks);
    // A panel's holder brings it up to date alone, and every rank forms the small products.
    const double undivided = (devices - 1) * gemm(n_ * n_ * (deferred + 3 * b_), b_);
    const double compute =
        overlapped(products * imbalance() + undivided + n_ * rates.panel_column, launches * rates.launch);

    // The slots keep their blocks from one panel to the next. An update's writes overlap the next reads.
    const double resident =
        of_all_ranks(plan_.triangle.at_first) + of_all_ranks(plan_.slots) * n_ * width_ * entry_ / 2;
    const double written = b_ / deferred, in_core = std::pow(fits_from(resident), 3);
    return compute * in_core +
           overlapped(compute * (1 - in_core), traffic(read_beyond(resident) * (1 + written / 3),
                                                       read_beyond(resident + host_) * (1 + written)));
  }

  // Times a step for each block column, which on average reads and writes back this share of a triangle.
  [[nodiscard]] double by_block_columns(double flops, double share, Residence residence,
                                        double on_disk) const {
    const double bytes_evicted = evicted(residence.at_first);
    return streamed(gemm(flops, width_), 2 * share * n_ / width_, bytes_evicted,
                    std::min(on_disk, bytes_evicted));
  }

  [[nodiscard]] double cusolver() const {
    return n_ * (kVendorRow + n_ * (kVendorEntry + n_ * entry_ * kVendorByte));
  }

  [[nodiscard]] double one_stage() const {
    const double products = n_ * triangle_ / 3 / devices / rates.memory +
                            gemm(2 * n_ * n_ * n_ / 3, 2 * to_double(plan_.deferred_columns));
    return std::max(products * imbalance() + n_ * rates.column, n_ * kLaunchesInColumn * rates.launch);
  }

  // A sweep follows the one before by two steps, and each block of sweeps must end before the next starts.
  [[nodiscard]] double chase() const {
    if (is_gpu && plan_.bandwidth <= widest_at_stations(plan_.problem.type.bytes()))
      return chase_at_stations();
    const double step = std::max(rates.chase_step * (is_gpu ? parts() : entry_flops) * b_ * b_ / (64 * 64),
                                 rates.least_chase_step),
                 steps = n_ / b_ / 2;
    const double launches = n_ / width_ * (plan_.chases_in_full ? std::min(3.0 / plan_.ranks, 1.0) : 1);
    return step * (n_ * std::max(2.0, steps / rates.multiprocessors) + launches * steps);
  }

  [[nodiscard]] double chase_at_stations() const {
    const double step = kStationStep + kStationEntry * parts() * b_ * b_, stations = n_ / b_ / 2;
    return n_ * (std::max(kStationLatency + step, step * stations / rates.multiprocessors) +
                 stations / width_ * kStationLatency / 2);
  }

  // Each chunk of a slab generates every level's matrix anew, tile by tile. A small tile forbids the far
  // field.
  [[nodiscard]] double tree_vectors(double rounds, double slab) const {
    const TreeGeometry tree(plan_.tree_shape());
    const double tile = to_double(plan_.tile), points = to_double(tree.points);
    const double largest = to_double(tree.generated_edge());
    double entries = n_ * to_double(tree.level(tree.base_depth).largest()), launches = 4;
    for (int depth = 1; depth < tree.base_depth; ++depth) {
      const double nodes = to_double(tree.level(depth).nodes()), block = to_double(tree.block_rows(depth));
      const double edge = n_ / nodes * (block > 0 ? points / block : 1);
      entries += nodes * edge * edge + (block > 0 ? n_ * (3 * block + 2 * points) : 0);
      launches += 4 + nodes * std::pow(std::ceil(edge / largest), 2);
    }
    const double chunks = rounds * std::ceil(slab / tile);
    const double compute = n_ * m_ / devices * rates.tree_vectors +
                           gemm(2 * entries * m_, std::min(tile, slab)) / entry_flops +
                           chunks * on_every_rank(entries);
    return overlapped(compute, chunks * launches * rates.launch);
  }

  [[nodiscard]] double on_every_rank(double steps) const {
    return steps * rates.entrywise * plan_.ranks / devices;
  }

  // Each round merges the reflectors anew.
  [[nodiscard]] double bulge_reflectors(double rounds, double slab) const {
    const double flops = 2 * n_ * n_ * m_;
    if (plan_.sweep_kernel == SweepKernel::tensor) {
      // Its thread blocks run in waves of one on each multiprocessor, and the last wave may be thin.
      const double columns = TensorShape::columns(plan_.problem.type.is_complex, plan_.bandwidth);
      const double groups = std::ceil(width_ / TensorShape::kGroup),
                   padding = groups * TensorShape::kGroup / width_ * (1 + TensorShape::kMerged / b_) /
                             (1 + 1.0 * TensorShape::kMerged / TensorShape::kBandwidth);
      const double waves = std::ceil(slab / columns) * groups * plan_.ranks / devices / rates.multiprocessors;
      return entry_flops * flops * padding / devices / rates.tensor / (is_single ? kSingleSweeps : 1) *
                 std::ceil(waves) / waves +
             rounds * on_every_rank(entry_flops * n_ * n_);
    }
    if (plan_.sweep_kernel == SweepKernel::cpu) {
      // A merge is longer than its reflectors, each pass transposes the slab, and tiles are whole.
      const double padding =
          (1 + kCpuMergeRows / b_) * (1 + kCpuBlockColumns / width_) * (1 + kCpuSlabColumns / slab);
      return entry_flops * flops * padding / devices / rates.tensor +
             rounds * on_every_rank(4 * entry_flops * n_ * n_);
    }
    const double group = std::min({b_, std::max(b_ / 4, 32.0), width_});
    return gemm(flops * (1 + group / b_), std::min(group, slab)) +
           rounds * n_ * n_ * (rates.launch / (b_ * group) + on_every_rank(entry_flops * group / 2));
  }

  [[nodiscard]] double panel_reflectors(double rounds, double slab) const {
    const double group = to_double(plan_.group_width);
    return overlapped(
        large_gemm(2 * n_ * n_ * m_ * (1 + group / n_), 1 / (1 / group + 1 / slab), plan_.split),
        rounds * n_ / group * 3 * rates.launch);
  }

  const Plan& plan_;
  double n_, m_, b_, width_, entry_;
  double triangle_, host_;  // Bytes over all ranks. Whole blocks leave some memory unused.
};

}  // namespace

StageTimes forecast(const Plan& plan, const Machine& machine) {
  StageTimes stages = Model(plan, machine).stages();
  if (!machine.is_gpu || machine.sharers > 1) return stages;
  for (const Traffic& sent : traffic_of(plan)) {
    const double seconds = sent.seconds(plan.ranks, machine.link_speed);
    if (seconds == 0) continue;  // A solve without eigenvectors lacks some stages.
    double& own = stages[sent.stage];
    own = sent.overlap ? Model::overlapped(own, seconds) : own + seconds;
  }
  return stages;
}

Index forecast_communicated_bytes(const Plan& plan) {
  double bytes = 0;
  for (const Traffic& sent : traffic_of(plan)) bytes += sent.broadcast_bytes + sent.summed_bytes;
  return static_cast<Index>(std::min(bytes * plan.ranks, 0x1p62));
}

double forecast_check(const Problem& problem, const Machine& machine, const CheckWork& work) {
  const double n = to_double(problem.n), m = to_double(problem.most_vectors);
  double flops = (m < n ? 2 : work.derives_pairs ? 1 + 3 / kRoughGain : 3) * n * n * m + n * m * m;
  if (problem.form) flops = (problem.form == Form::abx_lambda_x ? 6 : 4) * n * n * m + 2 * n * m * m;
  const Costs costs(problem, machine);
  // Nothing hides the reading of A. In each round, every rank reads about as much as U holds, once or twice.
  const double column = n * to_double(problem.type.bytes()) / costs.rates.host_array;
  const double passes = to_double(work.rounds) * machine.ranks * (work.derives_pairs ? 1 : 2);
  return n * column + Model::overlapped(costs.gemm(flops, std::min(to_double(work.block_width), kCheckBlock)),
                                        passes * (problem.form ? (n + m) / 2 : m) * column);
}

}  // namespace eig::impl
