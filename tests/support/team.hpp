// Teams on the backend under test.
#pragma once

#include <deque>

#include "dist/team.hpp"
#include "support/backend.hpp"

namespace eig::test {

// Checked mode; GPU ranks share the first card.
inline TeamSpec checked_team(int ranks, std::uint64_t seed = 1) {
  return {.gpus = std::vector<int>(on_gpu() ? static_cast<std::size_t>(ranks) : 0, 0),
          .cpu_ranks = ranks,
          .checked_seed = seed};
}

// Runs body(rank, arena) on every rank. Catch2's macros are not thread-safe: assert afterwards.
template <class Body>
void run_ranks(const TeamSpec& spec, Body body) {
  const std::unique_ptr<Team> team = make_team(spec);
  std::deque<Arena> arenas;
  for (int r = 0; r < team->local_ranks(); ++r) arenas.emplace_back(team->device(r), kUnlimited, true);
  team->run([&](Rank& rank) { body(rank, arenas[static_cast<std::size_t>(rank.index)]); });
}

}  // namespace eig::test
