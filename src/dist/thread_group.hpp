// Ranks that are threads of one process.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "dist/host_group.hpp"

namespace eig::impl {

class ThreadGroup : public HostGroup {
 public:
  [[nodiscard]] int process() const override { return 0; }
  [[nodiscard]] int processes() const override { return 1; }
  void run_collectively(const std::function<void()>& work) override { work(); }
  void all_to_all(Messages out, Messages in) override { std::copy_n(out.data, out.bytes[0], in.data); }
  void require_reachable(const std::string& name, bool is_block_cyclic, bool is_output) const override;

  // Ranks on distinct GPUs use NCCL, and all others copy from one another's memory.
  Placement place(const PlacementRequest& request) override;
  Communicators connect(const Placement& placement, const Devices& devices) override;
  void run(const Placement& placement, const std::function<void()>& run_local_ranks) override;

  std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                const std::function<void()>& watch) override;
  void report_failure(std::exception_ptr failure) noexcept override;
  [[nodiscard]] std::exception_ptr failure() override { return failed_ ? failure_ : nullptr; }
  void report_return(Index collectives) override;
  [[nodiscard]] Index earliest_return() override { return earliest_return_; }

 private:
  // A rank can be one barrier ahead of a rank that is still reading, but not two, so two buffers suffice.
  struct alignas(64) Contribution {
    std::size_t barriers = 0;
    std::array<std::vector<std::byte>, 2> bytes;
  };

  [[nodiscard]] int host() const override { return 0; }
  void gather_processes(std::span<const std::byte> mine, std::span<std::byte> all) override {
    std::copy(mine.begin(), mine.end(), all.begin());
  }
  void broadcast(std::span<std::byte> /*data*/, int /*root*/) override {}
  void await_arrivals(std::size_t complete, const std::function<void()>& watch);

  std::vector<Contribution> contributions_;  // One for each rank.
  bool spins_ = false;
  std::atomic<std::size_t> arrivals_ = 0;  // It counts over all barriers of the run.
  std::atomic<Index> earliest_return_ = kNoneReturned;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;  // It does not change while failed_ is set.
  std::mutex mutex_;
  std::condition_variable changed_;
};

std::shared_ptr<HostGroup> make_thread_group();

}  // namespace eig::impl
