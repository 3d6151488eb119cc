// Ranks that are the processes of an MPI communicator, and how they fail together.
//
// A collective call of MPI cannot be taken back, so none starts before an exchange of statuses has shown that
// all ranks are there. A rank that has failed says so in the next exchange, whatever the others are doing.
// They all then stop, and agree on one error.
#pragma once

#include "dist/mpi_transport.hpp"

namespace eig::impl {

class MpiGroup final : public HostGroup {
 public:
  explicit MpiGroup(std::unique_ptr<MpiTransport> transport)
      : transport_(std::move(transport)), statuses_(static_cast<std::size_t>(transport_->size())) {}

  [[nodiscard]] int process() const override { return transport_->rank(); }
  [[nodiscard]] int processes() const override { return transport_->size(); }
  void run_collectively(const std::function<void()>& work) override;
  void all_to_all(Messages out, Messages in) override { synchronize().all_to_all(out, in); }
  void require_reachable(const std::string& name, bool is_block_cyclic, bool is_output) const override;

  // The processes of a machine take its GPUs in turn. By default NCCL carries the data if every process has a
  // GPU of its own, and otherwise MPI does.
  Placement place(const PlacementRequest& request) override;
  Communicators connect(const Placement& placement, const Devices& devices) override;
  void run(const Placement& placement, const std::function<void()>& run_local_ranks) override;

  std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                const std::function<void()>& watch) override;
  void report_failure(std::exception_ptr failure) noexcept override;
  [[nodiscard]] std::exception_ptr failure() override;

  // Exchanges statuses. The transport may then be used for one call, before which nothing may fail.
  MpiTransport& synchronize();
  // The transport may also be used for one call right after a barrier of a run without NCCL.
  [[nodiscard]] MpiTransport& transport() const { return *transport_; }

 private:
  struct Status {
    bool failed = false;
    Index bytes = 0;                      // It is negative at the end of run_collectively().
    std::array<std::byte, 48> payload{};  // A small all-gather travels here.
  };

  struct FailureState {
    std::exception_ptr first;
    bool from_elsewhere = false;
    bool alerted_others = false;
    bool known_to_all = false;
    std::exception_ptr agreed;
    int depth = 0;  // The agreed error stands until the run_collectively() at this depth ends.
  };

  [[nodiscard]] int host() const override { return transport_->host(); }
  void gather_processes(std::span<const std::byte> mine, std::span<std::byte> all) override {
    gather_into(mine, all, nullptr);
  }
  void broadcast(std::span<std::byte> data, int root) override { synchronize().broadcast(data, root); }

  void gather_into(std::span<const std::byte> mine, std::span<std::byte> all,
                   const std::function<void()>& watch);
  void exchange_status(const Status& status, const std::function<void()>& watch);
  void start_exchange(const Status& status);
  void finish_exchange(const std::function<void()>& watch);
  void await_gather(const std::function<void()>& watch);
  void note_failure_elsewhere();
  void exchange_final_status(const std::exception_ptr& thrown);
  void agree_on_error(const std::exception_ptr& thrown);

  std::unique_ptr<MpiTransport> transport_;
  Status mine_;
  std::vector<Status> statuses_;
  // Under NCCL a rank may be waiting for a GPU that waits for a failed rank. The failed rank must alert it.
  bool uses_nccl_ = false;
  bool is_exchanging_ = false;
  int depth_ = 0;  // How deeply the calls of run_collectively() are nested.
  FailureState state_;
};

}  // namespace eig::impl
