// Collectives on a known pattern, which show whether the links among ranks carry data unchanged.
#pragma once

#include "dist/communicator.hpp"

namespace eig::impl {

struct LinkTrial {
  Index wrong = 0;     // The numbers that differ on this rank from what they should be.
  double seconds = 0;  // The time from a barrier until this rank had the data.
};

// All ranks call these together. They overwrite the buffer, and wait for the main queue.
LinkTrial try_broadcast(Communicator& communicator, Vector<double> buffer, int root);
template <class R>
LinkTrial try_all_reduce(Communicator& communicator, Vector<R> buffer);

// Messages of these sizes take far longer than a link's latency.
constexpr Index kGpuLinkTestBytes = Index{64} << 20, kCpuLinkTestBytes = Index{4} << 20;

// Tries a broadcast from `root`, or else an all-reduce, twice over. Returns each rank's errors and better
// time.
std::vector<LinkTrial> try_links(Communicator& communicator, Vector<double> buffer, std::optional<int> root);

}  // namespace eig::impl
