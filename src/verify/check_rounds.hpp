// The rounds of the full check, between which a checkpoint can be saved.
#pragma once

#include "checkpoint/archive.hpp"

namespace eig::impl::verify {

// A pass over some columns, `step` in each round. What it has summed over the first columns does not depend
// on the step.
struct CheckPass {
  std::string name;
  Index columns, step;
  double share;  // Its part of the check's time.
  bool is_last;
  Checkpoint::Part sums;
};

// Calls run_round(k) for the rounds that `checkpoint`, which may be null, does not have.
inline void run_rounds(Rank& rank, Checkpoint* checkpoint, const CheckPass& pass,
                       const std::function<void(Index)>& run_round) {
  Index done = 0;
  const Checkpoint::Part keep = [&](Archive& archive) {
    archive.value("columns", done);
    pass.sums(archive);
  };
  if (checkpoint != nullptr && checkpoint->folder.has(pass.name + ".columns")) {
    const auto saved = checkpoint->folder.value<Index>(pass.name + ".columns");
    if (saved == pass.columns || saved % pass.step == 0) checkpoint->restore(rank, pass.name, keep);
    checkpoint->monitor.skip(Stage::check, pass.share * share_of(done, pass.columns));
  }
  while (done < pass.columns) {
    run_round(done / pass.step);
    done = lesser(done + pass.step, pass.columns);
    if (checkpoint == nullptr || (pass.is_last && done == pass.columns)) continue;
    // The sums change in the next round, and the caller may stop within that.
    checkpoint->note(rank, pass.name, keep);
    checkpoint->offer(pass.name, [](Archive&) {});
    checkpoint->pass_point(rank);
  }
}

}  // namespace eig::impl::verify
