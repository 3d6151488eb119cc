// Every size of a solve, chosen before anything is allocated. All ranks hold the same plan.
#pragma once

#include "dist/rank.hpp"
#include "driver/details.hpp"
#include "storage/residence.hpp"

namespace eig::impl {

struct Problem {
  Index n = 0;
  Index entry_bytes = 0;
  bool is_complex = false;
  bool upper = false;
  bool vectors = false;
  Index most_vectors = 0;
};

// What all ranks have.
struct Machine {
  int ranks = 1;
  int sharers = 1;  // Ranks on one device.
  int cores = 1;
  bool is_gpu = false, fast_fp64 = true, tensor_cores = false;
  Index device_budget = 0;
  // Whether the budget is the host's free memory, as by default on the CPU backend.
  bool budget_is_host = false;

  [[noreturn]] void refuse(Index needed) const;
};

// Collective. `sharers` ranks, this one included, draw on its device's memory, after `host_bytes` are set
// aside.
Machine survey(Rank& rank, const Options::Details& options, int sharers, Index host_bytes);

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
  bool tensor_cores = false;  // For the bulge reflectors.

  Residence triangle = {}, sweeps = {};
  int slots = 0;             // For block columns that are not resident; 0 if all are.
  Index host_allowance = 0;  // The most of those that a rank keeps in host memory. The rest go to disk.

  Index device_bytes = 0;  // Of the rank that takes most.

  [[nodiscard]] bool two_stage() const { return reduction == Reduction::two_stage; }
};

// The fastest plan that fits. If none does, the error gives the need of the smallest.
template <class T>
Plan make_plan(const Problem& problem, const Options::Details& options, const Machine& machine);

}  // namespace eig::impl
