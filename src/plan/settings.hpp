// What the options say. api/option_table.cpp gives each its name and its text.
#pragma once

#include "dist/placement.hpp"
#include "plan/selection.hpp"

namespace eig::impl {

// When `--reduction auto` gives a problem to cuSOLVER.
enum class HandOffRule { automatic, always, never };

// The way to the eigenvectors of the band.
enum class VectorRoute { automatic, reflectors, inverse_iteration };

// The plan chooses these sizes unless they are given.
struct GivenSizes {
  std::optional<Index> block_width, bandwidth, deferred_columns, group_width, leaf_size, slab_width, tile;
  bool portable_reflectors = false;
  std::optional<bool> split_single, emulate_fp64;

  bool operator==(const GivenSizes&) const = default;
};

struct Settings {
  PlacementRequest placement;
  std::optional<Index> device_memory, host_memory;
  std::string scratch;  // It is empty for the default.
  std::function<bool(const Progress&)> progress;
  std::string checkpoint;  // It is empty if nothing is saved.
  std::optional<double> checkpoint_interval;
  bool keeps_checkpoint = false;
  Selection selection;
  double metric_threshold = 0;
  bool check = false;
  double tolerance = 30;
  // The drop-ins take any B whose Cholesky factor exists, as LAPACK does.
  bool accepts_singular_metric = false;
  std::string routine;  // The drop-in's routine that was called, for the log.
  Reduction reduction = Reduction::automatic;
  VectorRoute route = VectorRoute::automatic;
  HandOffRule hand_off = HandOffRule::automatic;
  GivenSizes sizes;
  Index link_speed =
      50'000'000'000;  // The cost model assumes so many bytes a second from one GPU to the next.

  // A checkpoint that is kept must have all eigenvectors in the end, so it takes them as they are made.
  [[nodiscard]] bool keeps_vectors() const { return keeps_checkpoint && !checkpoint.empty(); }
};

}  // namespace eig::impl

struct eig::Options::Details : impl::Settings {};
