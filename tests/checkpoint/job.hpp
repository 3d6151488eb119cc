// A solve that a test runs again and again with one checkpoint.
#pragma once

#include "checkpoint/disk.hpp"
#include "solve/arrays.hpp"
#include "solve/harness.hpp"

namespace eig::solve_test {

struct Job {
  Dense a;
  Call call = {};
  Index first = 0, last = a.rows;  // These pairs are selected.
  test::Scratch scratch = {};

  [[nodiscard]] std::filesystem::path folder() const { return scratch / "checkpoint"; }
  [[nodiscard]] Options saving(Options options) const {
    return options.checkpoint(folder()).checkpoint_every(0);
  }

  [[nodiscard]] Solution run(const Options& options) const {
    Solver solver(options);
    return solve(solver, a, call);
  }
  [[nodiscard]] Error failure(const Options& options) const {
    Solver solver(options);
    return failure_of(solver, a, call);
  }
  // Returns the states that a solve passes through.
  [[nodiscard]] std::vector<Snapshot> saves(const Options& options) const {
    return record_saves(folder(), [&] { std::ignore = run(saving(options)); });
  }
  // Goes on from a state, and asserts that the result is right.
  [[nodiscard]] Solution resume(const Snapshot& state, const Options& options) const {
    write_snapshot(state, folder());
    Solution solution = run(saving(options));
    verify(solution, first, last);
    CHECK(snapshot_of(folder()).empty());
    return solution;
  }
};

inline bool has_record(const Snapshot& state, const std::string& name) {
  return state.at("checkpoint-state.eigmg").find(name + ' ') != std::string::npos;
}

inline bool has_same_bits(const Solution& one, const Solution& other) {
  return one.result.values() == other.result.values() && one.u.entries == other.u.entries;
}

inline Dense definite(Index n) {
  return hermitian(
      n, [n](Index i, Index j) { return i == j ? Entry(static_cast<double>(n)) : random_entry(i, j, 5); });
}

// Returns the least device memory with which `options` solve the job, which puts the triangle out of core.
inline Index least_memory(const Job& job, Options options) {
  return job.failure(options.device_memory(1)).bytes_needed();
}

}  // namespace eig::solve_test
