// A team with the host resources that go with it, and what each of its ranks owns during one run.
#pragma once

#include "backend/arena.hpp"
#include "dist/team.hpp"
#include "driver/plan.hpp"
#include "storage/staging.hpp"

namespace eig::impl {

class Crew {
 public:
  struct Member {
    Rank& rank;
    std::size_t local;  // Among the ranks of this process.
    Machine machine;
    Staging* staging;
    // Allocates the rank's arena, which lasts until the run has ended on all ranks.
    std::function<Arena&(Index bytes)> allocate;
  };

  explicit Crew(Team& team) : team_(team) {}

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(team_.local_ranks()); }
  [[nodiscard]] bool on_gpu() const { return team_.device(0).traits().is_gpu; }

  // Fails unless the host has `other_bytes` and, if `matrix_bytes` are to pass through it, room for rings
  // that move `column_bytes` at once. Then makes the rings, and returns the sum.
  Index reserve_host(const Options::Details& options, Index other_bytes, Index matrix_bytes,
                     Index column_bytes);

  void run(const Options::Details& options, const std::function<void(Member&)>& body);

 private:
  Team& team_;
  Index set_aside_ = 0;
  std::vector<std::unique_ptr<Staging>> rings_;
};

}  // namespace eig::impl
