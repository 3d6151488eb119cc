// Every size of a solve, chosen before anything is allocated. All ranks hold the same plan.
#pragma once

#include "backtransform/sweep_kernel.hpp"
#include "blas/gemm_engine.hpp"
#include "blas/vendor_solver.hpp"
#include "core/by_type.hpp"
#include "divide/shape.hpp"
#include "eig/matrix.hpp"
#include "plan/machine.hpp"
#include "plan/settings.hpp"
#include "storage/residence.hpp"
#include "symv_kernels/hemm_kernel.hpp"

namespace eig::impl {

// What a call does with its matrix. All but the first are given B in the place of A.
enum class Task {
  solve,
  test_threshold,  // It finds out whether B, at a unit diagonal, has no eigenvalue below the threshold.
  find_dependent,  // It solves for the eigenpairs of B at a unit diagonal.
  factor,
};

struct Problem {
  Index n = 0;
  ScalarType type = {};
  Task task = Task::solve;
  bool upper = false;  // Whether A or B comes in its upper triangle.
  Selection selection = {};
  bool vectors = false;
  Index most_vectors = 0;
  std::optional<Form> form = std::nullopt;  // Only a generalized problem has one.
  bool accepts_singular_metric = false;
  double metric_threshold = 0;
  Index dropped = 0;           // So many directions are dropped from the basis.
  bool is_factored = false;    // Whether B comes as its Cholesky factor.
  int functions = 0;           // So many functions of the matrix are summed.
  bool factor = false;         // Whether the caller takes B's Cholesky factor.
  Index other_disk_bytes = 0;  // What the call keeps in the scratch directory, whatever the plan.

  [[nodiscard]] bool only_factors() const { return task == Task::test_threshold || task == Task::factor; }
};

struct Plan {
  Problem problem;
  int ranks = 1;
  Reduction reduction = Reduction::one_stage;
  Index block_width = 1;       // The columns in a block column.
  Index bandwidth = 1;         // It is 1 in the one-stage reduction.
  Index deferred_columns = 1;  // The columns between updates of the trailing matrix.
  Index group_width = 1;       // The reflectors of the dense reduction that are applied at once.
  Index leaf_size = 1, tile = 1;
  Index slab_width = 0;  // It is 0 if no eigenvectors are made.
  HemmKernel hemm_kernel = HemmKernel::gemm;
  SweepKernel sweep_kernel = SweepKernel::products;
  SplitShape split = {};      // This serves the dense reduction and its reflectors.
  Index emulation_bytes = 0;  // The workspace in which cuBLAS emulates FP64 products; 0 if it does not.
  bool forces_emulation = false;
  Index chunk_rows = 1;         // The least rows of A U that the ranks sum while they multiply on.
  bool chases_in_full = false;  // Whether each rank runs the whole bulge chase.
  // The workspace of the vendor's solver, if that is tried first. The other sizes serve if it fails.
  std::optional<Index> vendor_bytes = std::nullopt;

  // Whether the bulge reflectors are stored. Otherwise they are made again from saved bands for each slab.
  bool keeps_sweeps = true;

  bool iterates = false;         // Whether the band's eigenvectors come from inverse iteration.
  bool route_is_forced = false;  // Without this, a spectrum that is mostly crowded takes the tree throughout.
  Index in_flight = 1;           // The vectors that are iterated at once.
  Index segment = 1;             // The blocks of 32 rows of a vector's factor that are kept at once.
  Index batch = 0;               // The vectors from before a slab that are made again at once.

  Residence triangle = {}, sweeps = {}, metric = {}, function = {};
  int slots = 0;             // The device's slots for block columns that are not resident; 0 if all are.
  Index host_allowance = 0;  // The most of those that a rank keeps in host memory. The rest go to disk.

  Index device_bytes = 0;  // What the rank that takes most takes.
  // What all ranks' backing stores take. The second includes the problem's other_disk_bytes.
  Index host_bytes = 0, disk_bytes = 0;

  [[nodiscard]] bool two_stage() const { return reduction == Reduction::two_stage; }
  // Returns the most eigenvectors that are made at once.
  [[nodiscard]] Index widest_buffer() const { return greater(slab_width, batch); }
  [[nodiscard]] bool hands_off() const { return vendor_bytes.has_value(); }
  [[nodiscard]] VendorSolver::Problem vendor_problem() const;
  [[nodiscard]] DivideShape tree_shape() const;
  // Returns the width of the pieces in which a slab of `width` columns is delivered and replaced.
  [[nodiscard]] Index piece_width(Index width) const;
};

// Returns the width of a rank's slabs, if it makes `columns` in so many rounds.
Index even_slab_width(Index columns, Index rounds);

// What one rank takes under a plan, in bytes.
struct MemoryUse {
  Index device, host, disk;
  Index reducing,
      afterwards;  // These are the device's peaks until the dense reduction ends, and from then on.
};
// The solve itself does the counting; see solve/solve.hpp.
using MemoryCounter = MemoryUse (*)(const Plan& plan, int rank);

// Returns the fastest plan that fits. If none does, the error gives the need of the smallest.
Plan make_plan(const Problem& problem, const Settings& settings, const Machine& machine, MemoryCounter count);

// Whether the vendor's solver, if there is one, should be tried before this plan.
bool should_hand_off(const Plan& own, const Settings& settings);

// Returns `own` itself if the vendor refuses, or if its copy and its workspace do not fit.
Plan with_hand_off(const Plan& own, VendorSolver& vendor, const Machine& machine, MemoryCounter count);

}  // namespace eig::impl
