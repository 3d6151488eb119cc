// A team with its arenas, over either communicator.
#pragma once

#include "backend/entrywise.hpp"
#include "dist/team_setup.hpp"
#include "support/nccl_stand_in.hpp"
#include "support/team.hpp"

namespace eig::test {

enum class Link { in_process, stand_in };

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

inline TeamSpec team_of(int ranks, bool checked) {
  TeamSpec spec = checked_team(ranks);
  if (!checked) spec.checked_seed.reset();
  return spec;
}

struct Crew {
  using Body = std::function<void(Rank&, Arena&)>;

  NcclStandIn nccl;
  std::unique_ptr<Team> team;

  explicit Crew(TeamSpec spec, Link link = Link::in_process, const TeamSetup& setup = {}) {
    if (link == Link::stand_in) spec.nccl = &nccl.table();
    team = make_team(spec, setup);
  }

  void run(const Body& body) const {
    std::deque<Arena> arenas;
    for (int r = 0; r < team->local_ranks(); ++r) arenas.emplace_back(team->device(r), kUnlimited, true);
    const int first = team->device(0).rank();
    team->run([&](Rank& rank) { body(rank, arenas[static_cast<std::size_t>(rank.index - first)]); });
  }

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
