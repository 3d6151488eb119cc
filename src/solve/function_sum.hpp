// The consumer that sums a function of the matrix, U diag(f(values)) U^H, and certifies it.
#pragma once

#include "function/outer_sum.hpp"
#include "solve/slabs.hpp"
#include "verify/function_certificate.hpp"

namespace eig::impl {

template <class T>
class FunctionSum final : public SlabConsumer<T> {
 public:
  // `function` is null while the runner counts.
  FunctionSum(StageRunner& runner, const MatrixFunction* function, std::size_t number)
      : runner_(runner), function_(function), name_("function" + std::to_string(number)) {}

  // The sum takes its memory only now, when the reduction needs no more.
  void start(std::span<const double> /*scaled_values*/) override {
    if (!sum_) {
      sum_.emplace(runner_.triangle<T>(runner_.plan.function));
      certificate_.emplace(runner_.lasting, runner_.dist, runner_.plan.slab_width);
      weights_ = runner_.lasting.vector<double>(runner_.dist.n);
    }
    const auto clear = [&](Rank& rank) {
      sum_->clear(rank.queue);
      certificate_->start(rank.queue);
    };
    runner_.run(Stage::function, clear, 0);
  }

  // Returns the eigenvectors from the first that has a weight to the last.
  Range needed() override {
    Range weighted = runner_.result.selected;
    runner_.run(
        Stage::function, [&](Rank& rank) { weigh(rank); }, 0);
    while (!weighted.empty() && host_view(on_host_)[weighted.begin] == 0) ++weighted.begin;
    while (!weighted.empty() && host_view(on_host_)[weighted.end - 1] == 0) --weighted.end;
    return weighted;
  }

  void take(const Round& round, Matrix<T> x) override {
    Arena scratch = runner_.scratch();
    const OuterSum<T> outer(scratch, runner_.dist, runner_.plan.slab_width);
    runner_.run(
        Stage::function, [&](Rank& rank) { outer.add(rank, x, weights_.slice(round.columns), *sum_); },
        round.share / runner_.plan.problem.functions);
    runner_.run(Stage::certificate, [&](Rank& rank) {
      certificate_->add_slab(rank.queue, x, weights_.slice(round.columns), weights_of(round.columns));
    });
  }

  void finish() override {
    runner_.run(Stage::certificate, [&](Rank& rank) { certificate_->finish(rank, *sum_); });
  }

  void keep(Archive& archive) override {
    std::vector<double> weights = on_host_;
    archive.list(name_ + ".weights", weights);
    if (weights != on_host_) archive.checkpoint.folder.refuse_other("the function gives other weights");
    certificate_->keep(archive, name_);
    archive.triangle({.name = name_, .columns = {0, runner_.dist.n}, .is_hermitian = true}, *sum_);
  }

  void deliver(std::optional<MatrixAccess>& to) {
    Arena scratch = runner_.scratch();
    const OuterSum<T> outer(scratch, runner_.dist, 0);
    const auto work = [&](Rank& rank) {
      runner_.result.wrote_functions = true;
      outer.write(rank, *sum_, to.value());
    };
    runner_.run(Stage::deliver, work, 0);
  }

 private:
  std::span<double> weights_of(Range columns) {
    return {on_host_.data() + columns.begin, on_host_.data() + columns.end};
  }

  // Each process calls the function, and all ranks then take the first one's weights.
  void weigh(Rank& rank) {
    const std::vector<double>& values = runner_.result.values;
    const Range selected = runner_.result.selected;
    on_host_.assign(static_cast<std::size_t>(weights_.size), 0);
    rank.between_collectives([&] {
      if (rank.local != 0) return;
      rank.on_caller([&] {
        function_->f({values.data() + selected.begin, values.data() + selected.end}, weights_of(selected));
      });
    });
    rank.queue.upload(on_host_, weights_);
    rank.communicator.broadcast(rank.queue, weights_, 0);
    on_host_ = rank.queue.download(weights_);
    for (Index k = selected.begin; k < selected.end; ++k) {
      if (std::isfinite(host_view(on_host_)[k])) continue;
      fail(ErrorCode::invalid_argument, "the function gives ", host_view(on_host_)[k], " for the eigenvalue ",
           host_view(values)[k]);
    }
  }

  StageRunner& runner_;
  const MatrixFunction* function_;
  std::string name_;  // A checkpoint knows the sum by this.
  std::optional<LowerTriangle<T>> sum_;
  std::optional<FunctionCertificate<T>> certificate_;
  Vector<double> weights_;  // There is one for each eigenvalue, and 0 for those that are not selected.
  std::vector<double> on_host_;
};

}  // namespace eig::impl
