// One step for each block column, in which the holder makes panels and all ranks update their blocks with
// them.
#pragma once

#include "storage/shared_panel.hpp"

namespace eig::impl {

struct PanelSteps {
  std::function<void(Index k)> prepare;             // The holder of block column k makes its panels.
  std::function<void(Index k, Queue& queue)> send;  // All ranks broadcast them.
  std::function<void(Index k, Range blocks)>
      update;                           // It applies them to some blocks, and must not communicate.
  std::function<bool(Index k)> finish;  // It may communicate, and returns whether to go on.
};

// With several ranks, block column k + 1 is updated and prepared first, and is sent during the rest of step
// k.
inline void run_with_look_ahead(Rank& rank, const Distribution& dist, const PanelSteps& steps) {
  for (Index k = 0; k < dist.blocks(); ++k) {
    if (k == 0 || rank.count == 1) {
      steps.prepare(k);
      steps.send(k, rank.queue);
    }
    Range rest{k + 1, dist.blocks()};
    Event arrived;
    if (rank.count > 1 && !rest.empty()) {
      const Index next = rest.begin++;
      steps.update(k, {next, next + 1});
      steps.prepare(next);
      arrived = rank.aside([&](Queue& side) { steps.send(next, side); });
    }
    steps.update(k, rest);
    steps.update(k, {0, k});
    rank.queue.wait(arrived);
    if (!steps.finish(k)) return;
    rank.progress(cubic_progress(dist, k));
  }
}

}  // namespace eig::impl
