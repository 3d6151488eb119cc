// What bench_syevd was asked to do, and what one solve of it gave.
#pragma once

#include "card.hpp"
#include "common/report.hpp"
#include "generator.hpp"

namespace eig::bench {

constexpr const char* kProgram = "bench_syevd";

struct Job {
  program::Settings settings;
  std::vector<Index> sizes;
  std::string matrix = "rands";
  Recipe recipe;
  // These describe a generalized problem and its B.
  std::optional<Form> form;
  std::string metric = "poev_arith";
  Recipe metric_recipe = {.condition = 100};
  Index lda = 0;  // 0 leaves it to the program.
  int iterations = 1;
  std::optional<int> simulated_ranks;
  bool vectors = true, lapack = false, resident = false, compare = false, warm_up = true;
  bool streamed = false, density_matrix = false;

  [[nodiscard]] io::Precision precision() const { return settings.precision.value_or(io::Precision::d); }
  [[nodiscard]] Triangle triangle() const { return settings.triangle.value_or(Triangle::lower); }
};

struct Peer {
  std::optional<std::string> version;
  std::optional<double> seconds;
  std::optional<Accuracy> accuracy;
  // Why there is no time.
  std::optional<std::string> error;
};

struct Row {
  program::Report report;
  std::optional<double> lapack_seconds;
  // max |S - S_ref| / (N max |S_ref|).
  std::optional<double> value_error;
  Peer peer;
};

// Fills `job`. Returns the exit status if the program is to stop here.
std::optional<program::Status> read_flags(int argc, const char* const* argv, Job& job);

// Keeps the solver and the card from one size to the next.
class Runner {
 public:
  explicit Runner(const Job& job) : job_(job) {}

  // A failure is printed on standard error and kept in the row.
  Row run(Index n);

 private:
  void start();
  void simulate(Index n, Row& row);
  template <Scalar T>
  void warm_up(Index n);
  template <Scalar T>
  void measure(Index n, Row& row);

  const Job& job_;
  std::optional<Solver> solver_;
  std::unique_ptr<Card> card_;
  int ordinal_ = 0;
  Index warm_size_ = 0;
};

}  // namespace eig::bench
