// A context with its arenas, over either communicator.
#pragma once

#include "device/entrywise.hpp"
#include "support/nccl_stand_in.hpp"
#include "support/ranks.hpp"

namespace eig::test {

enum class Transport { threads, stand_in };

struct Failure {
  ErrorCode code;
  std::string message;

  [[nodiscard]] bool says(const char* words) const { return message.find(words) != std::string::npos; }
};

inline Failure failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return {error.code(), error.what()};
  }
  throw std::logic_error("an error was expected, but none came");
}

inline PlacementRequest ranks_of(int ranks, bool checked) {
  PlacementRequest spec = checked_ranks(ranks);
  if (!checked) spec.checked_seed.reset();
  return spec;
}

struct Fixture {
  using Body = std::function<void(Rank&, Arena&)>;

  NcclStandIn nccl;
  std::unique_ptr<Context> context;

  explicit Fixture(const PlacementRequest& request, Transport transport = Transport::threads)
      : context(transport == Transport::stand_in
                    ? make_context(request, std::make_shared<NcclThreads>(nccl.table()))
                    : make_context(request)) {}
  explicit Fixture(std::unique_ptr<Context> made) : context(std::move(made)) {}

  void run(const Body& body) const { run_ranks(*context, body); }

  [[nodiscard]] Failure failure(const Body& body) const {
    return failure_of([&] { run(body); });
  }

  // Whether an all-reduce gives every rank the right sum.
  [[nodiscard]] bool works() const {
    std::atomic<bool> right = true;
    run([&](Rank& rank, Arena& arena) {
      const Vector<double> x = arena.vector<double>(3);
      fill(rank.queue, x, 1.0 + rank.index);
      rank.communicator.all_reduce(rank.queue, x);
      if (rank.queue.download(x) != std::vector(3, rank.count * (rank.count + 1) / 2.0)) right = false;
    });
    return right;
  }
};

}  // namespace eig::test
