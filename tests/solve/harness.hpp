// Runs one solve in any precision and placement, so that the tests themselves need not be templates.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "solve/checker.hpp"
#include "support/catch.hpp"

namespace eig::solve_test {

// With these, a matrix of kSmall rows has several blocks, panels, updates, tree levels, tiles and slabs.
struct Tuning {
  Index block_width = 8, bandwidth = 4, deferred_columns = 8, leaf_size = 4, slab_width = 7, tile = 8;
  Index group_width = 5;
};
constexpr Index kSmall = 41;

Backend backend_under_test();

// A reduction and a rank count on the backend under test. GPU ranks share the first card.
struct Setup {
  Reduction reduction;
  int ranks;
  bool iterates = false;  // Inverse iteration is forced.

  // With the library's own tuning.
  [[nodiscard]] Options plain() const;
  // In checked mode. An iterating setup takes a band of at most 32.
  [[nodiscard]] Options tuned(const Tuning& tuning = {}) const;
};
std::ostream& operator<<(std::ostream& out, const Setup& setup);

inline Options one_rank() { return Setup{Reduction::automatic, 1}.plain(); }

// Both reductions, and then inverse iteration, for each count.
std::vector<Setup> setups(const std::vector<int>& rank_counts);

// Repeats the test case for each of setups({...}), under the name `setup`.
#define EIG_FOR_EACH_SETUP(...)                                    \
  const Setup setup = GENERATE(from_range(setups({__VA_ARGS__}))); \
  CAPTURE(setup)

// How to reach device memory.
struct Card {
  DeviceStream where;
  std::function<std::shared_ptr<void>(std::size_t bytes)> allocate;
  std::function<void(void* to, const void* from, std::size_t bytes)> copy;
};

enum class Place : char { host = 'h', device = 'd', callback = 'c', in_place = 'i', nowhere = 'n' };
inline std::ostream& operator<<(std::ostream& out, Place place) { return out << static_cast<char>(place); }

// The B of a generalized problem.
struct Metric {
  const Dense* b = nullptr;
  Form form = Form::ax_lambda_bx;
  Triangle triangle = Triangle::lower;
  Place source = Place::host, factor = Place::nowhere;
};

struct Call {
  Precision precision = Precision::d;
  Triangle triangle = Triangle::lower;
  Place source = Place::host, sink = Place::host;
  Index padding = 3;                         // Leading dimensions less n.
  std::optional<Index> room = std::nullopt;  // Columns of the output array, if not n.
  const Dense* original = nullptr;           // For Input::with_original.
  const Card* card = nullptr;                // For Place::device.
  Metric metric = {};
};

// Everything that the solver must ignore holds NaN. Asserts that nothing but the eigenvectors was written,
// and that callbacks came on this thread, one at a time, and delivered each pair once.
Solution solve(Solver& solver, const Dense& a, const Call& call = {});

// The same for a solve that may fail. Asserts too that nothing was written then, unless the error says so.
std::variant<Solution, Error> outcome_of(Solver& solver, const Dense& a, const Call& call = {});

// The same for one that must.
Error failure_of(Solver& solver, const Dense& a, const Call& call = {});

// Solver::check on host arrays.
Accuracy check(Solver& solver, const Dense& a, const std::vector<double>& values, const Dense& u,
               Precision precision, const Metric& metric = {});

inline auto contains(const std::string& part) {
#if CATCH_VERSION_MAJOR >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

inline bool has_stage(const Result& result, const std::string& name) {
  return std::ranges::count(result.stages(), name, &StageTime::name) > 0;
}

// The code of the Error that `action` throws, if it does.
std::optional<ErrorCode> code_of(const std::function<void()>& action);

// Whether the system grants that much address space.
bool can_map(Index bytes);

void report_skip(const std::string& what, const std::string& why);

}  // namespace eig::solve_test
