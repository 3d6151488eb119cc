// The stages of a call. They key its times, its traffic and its progress.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace eig::impl {

enum class Stage {
  metric_threshold,
  load,
  certificate,
  cholesky,
  standard_form,
  cusolver,
  tridiagonalization,
  band_reduction,
  bulge_chase,
  divide_and_conquer,
  inverse_iteration,
  orthogonalization,
  tridiagonal_vectors,
  bulge_reflectors,
  panel_reflectors,
  metric_vectors,
  function,
  deliver,
  checkpoint,
  check,
};

// These make and use the eigenvectors, a round at a time.
inline constexpr std::array kStagesOfRounds{
    Stage::inverse_iteration, Stage::orthogonalization, Stage::tridiagonal_vectors,
    Stage::bulge_reflectors,  Stage::panel_reflectors,  Stage::metric_vectors,
    Stage::function};

// Returns the name that users see.
constexpr const char* name_of(Stage stage) {
  constexpr std::array kNames{"metric_threshold",
                              "load",
                              "certificate",
                              "cholesky",
                              "standard_form",
                              "cusolver",
                              "tridiagonalization",
                              "band_reduction",
                              "bulge_chase",
                              "divide_and_conquer",
                              "inverse_iteration",
                              "orthogonalization",
                              "tridiagonal_vectors",
                              "bulge_reflectors",
                              "panel_reflectors",
                              "metric_vectors",
                              "function",
                              "deliver",
                              "checkpoint",
                              "check"};
  static_assert(kNames.size() == static_cast<std::size_t>(Stage::check) + 1);
  return kNames[static_cast<std::size_t>(stage)];
}

// Seconds by stage, in the order in which the stages were first named.
class StageTimes {
 public:
  double& operator[](Stage stage) {
    for (auto& [known, seconds] : times_) {
      if (known == stage) return seconds;
    }
    return times_.emplace_back(stage, 0).second;
  }

  [[nodiscard]] double total() const {
    double sum = 0;
    for (const auto& [stage, seconds] : times_) sum += seconds;
    return sum;
  }

  [[nodiscard]] auto begin() const { return times_.begin(); }
  [[nodiscard]] auto end() const { return times_.end(); }

 private:
  std::vector<std::pair<Stage, double>> times_;
};

}  // namespace eig::impl
