// Every size of a solve, chosen before anything is allocated. All ranks hold the same plan.
#pragma once

#include "backend/split_product.hpp"
#include "backend/vendor_solver.hpp"
#include "backtransform/sweep_kernel.hpp"
#include "driver/machine.hpp"
#include "storage/residence.hpp"

namespace eig::impl {

struct Problem {
  Index n = 0;
  Index entry_bytes = 0;
  bool is_complex = false;
  bool upper = false;  // Whether A or B comes in its upper triangle.
  bool vectors = false;
  Index most_vectors = 0;
  Index other_disk_bytes = 0;  // What the call keeps in the scratch directory, whatever the plan.
  std::optional<Form> form = std::nullopt;  // Of a generalized problem.
  bool factor = false;                      // Whether the caller takes B's Cholesky factor.

  [[nodiscard]] bool is_single() const { return entry_bytes == (is_complex ? 8 : 4); }
};

struct Plan {
  Problem problem;
  int ranks = 1;
  Reduction reduction = Reduction::one_stage;
  Index block_width = 1;       // Of a block column.
  Index bandwidth = 1;         // 1 in the one-stage reduction.
  Index deferred_columns = 1;  // Between updates of the trailing matrix.
  Index group_width = 1;       // Reflectors of the dense reduction that are applied at once.
  Index leaf_size = 1, tile = 1;
  Index slab_width = 0;
  SweepKernel sweep_kernel = SweepKernel::products;
  SplitShape split = {};  // For the dense reduction and its reflectors.
  // The workspace of the vendor's solver, if that is tried first. The other sizes serve if it fails.
  std::optional<Index> vendor_bytes = std::nullopt;

  Residence triangle = {}, sweeps = {}, metric = {};
  int slots = 0;             // For block columns that are not resident; 0 if all are.
  Index host_allowance = 0;  // The most of those that a rank keeps in host memory. The rest go to disk.

  Index device_bytes = 0;                // Of the rank that takes most.
  Index host_bytes = 0, disk_bytes = 0;  // Of all ranks' spills; the second with the problem's own.

  [[nodiscard]] bool two_stage() const { return reduction == Reduction::two_stage; }
  // Whether A V has its own kernel.
  [[nodiscard]] bool splits_a_v() const { return split.edge > 0 && sweep_kernel == SweepKernel::tensor; }
  [[nodiscard]] bool hands_off() const { return vendor_bytes.has_value(); }
};

// The width of a rank's slabs, if it makes `columns` in so many rounds. Products run best on multiples of
// 128.
inline Index even_slab_width(Index columns, Index rounds) {
  const Index even = ceil_div(columns, rounds);
  return even > 128 ? round_up(even, 128) : even;
}

// A slab is delivered in pieces of this width, while the next is built.
inline Index slab_piece_width(Index slab_width, Index tile) {
  return round_up(ceil_div(slab_width, 12), tile);
}

// The fastest plan that fits. If none does, the error gives the need of the smallest.
template <class T>
Plan make_plan(const Problem& problem, const Options::Details& options, const Machine& machine);

// Whether the vendor's solver, if there is one, should be tried before this plan.
template <class T>
bool should_hand_off(const Plan& own, const Options::Details& options);

// `own` itself if the vendor refuses, or if its copy and its workspace do not fit.
template <class T>
Plan with_hand_off(const Plan& own, VendorSolver& vendor, const Machine& machine);

}  // namespace eig::impl
