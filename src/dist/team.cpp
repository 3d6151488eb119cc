#include <set>

#include "backend/address_space.hpp"
#include "backend/cpu/cpu_device.hpp"
#include "backend/cpu/workers.hpp"
#include "backend/cuda/cuda_device.hpp"
#include "dist/in_process.hpp"
#include "dist/link_communicator.hpp"
#include "dist/mailbox.hpp"
#include "dist/nccl_communicator.hpp"
#include "dist/rank_guards.hpp"
#include "dist/team_setup.hpp"
#ifdef EIGMG_WITH_CUDA
#include "backend/cuda/gpu.hpp"
#endif

namespace eig::impl {

namespace {

using Body = std::function<void(Rank&)>;

using Task = std::function<void()>;
using OnCaller = std::function<void(const Task&)>;

// Runs `work` with a rank's GPU current. The runner that it is given makes the caller's current for a while.
void borrow_calling_thread([[maybe_unused]] const Device& device,
                           const std::function<void(const OnCaller&)>& work) {
#ifdef EIGMG_WITH_CUDA
  if (int callers = 0; device.traits().is_gpu && cudaGetDevice(&callers) == cudaSuccess) {
    const CurrentDevice ours(device.traits().ordinal);
    cudaGetLastError();  // What the caller has left there is no failure of ours.
    return work([callers](const Task& task) {
      const CurrentDevice theirs(callers);
      task();
    });
  }
#endif
  work([](const Task& task) { task(); });
}

std::vector<std::unique_ptr<Device>> make_devices(const TeamSpec& spec, const TeamSetup& setup) {
  std::vector<std::unique_ptr<Device>> devices;
  if (setup.processes) {
    expect(spec.gpus.size() <= 1, "a rank that is a process has one device");
    expect(setup.process_rank >= 0 && setup.process_rank < setup.processes->ranks(), "a process is a rank");
  }
  if (setup.processes && spec.gpus.empty()) {
    auto all = make_cpu_devices(setup.process_rank + 1, spec.checked_seed);
    devices.push_back(std::move(all.back()));
    return devices;
  }
  if (spec.gpus.empty()) {
    if (spec.cpu_ranks < 1)
      fail(ErrorCode::invalid_argument, "ranks must be at least 1, not ", spec.cpu_ranks);
    return make_cpu_devices(spec.cpu_ranks, spec.checked_seed);
  }
  const GpuCensus gpus = count_gpus();
  for (const int ordinal : spec.gpus) {
    if (ordinal >= 0 && ordinal < gpus.count) continue;
    fail(ErrorCode::no_device, "GPU ", ordinal, " was asked for, but ",
         gpus.count == 0 ? gpus.why_none : concatenate("CUDA sees only ", gpus.count));
  }
  int rank = setup.processes ? setup.process_rank : 0;
  for (const int ordinal : spec.gpus) devices.push_back(make_cuda_device(rank++, ordinal));
  return devices;
}

class LocalTeam final : public Team {
 public:
  LocalTeam(const TeamSpec& spec, const TeamSetup& setup)
      : spec_(spec),
        devices_(make_devices(spec, setup)),
        venue_(setup.processes ? setup.processes : make_thread_venue(static_cast<int>(devices_.size()))) {
    const TimeLimit limit = spec.checked_seed ? TimeLimit(setup.time_limit) : std::nullopt;
    const bool distinct_gpus = std::set(spec.gpus.begin(), spec.gpus.end()).size() == devices_.size();
    if (spec.processes && !spec.processes_use_nccl) {
      communicators_.push_back(make_link_communicator(*devices_.front(), *spec.processes, limit));
      return;
    }
    if (venue_->ranks() == 1 || (spec.nccl == nullptr && !distinct_gpus)) {
      communicators_ = make_in_process_communicators(devices_, *venue_, limit);
      return;
    }
    const NcclTable table = spec.nccl != nullptr ? *spec.nccl : load_nccl();
    require_nccl_version(table);
    for (const auto& device : devices_) {
      communicators_.push_back(make_nccl_communicator(table, *device, *venue_, limit));
      nccl_ordinals_.push_back(device->traits().ordinal);
    }
  }

  // A rank's abort may wait for those of the others, and needs its device current: so each has a thread.
  ~LocalTeam() override {
    if (!uses_nccl()) return;
    std::vector<std::jthread> threads;
    for (std::size_t local = 0; local < devices_.size(); ++local) {
      try {
        threads.emplace_back([this, local] { disconnect(local); });
      } catch (const std::exception&) {
        communicators_[local]->abort();
      }
    }
  }

  [[nodiscard]] bool uses_nccl() const { return !nccl_ordinals_.empty(); }
  [[nodiscard]] int local_ranks() const override { return static_cast<int>(devices_.size()); }
  [[nodiscard]] Device& device(int local_rank) const override {
    return *devices_.at(static_cast<std::size_t>(local_rank));
  }

  [[nodiscard]] Neighbours neighbours() const override {
    if (!spec_.processes) return {};
    const Seat& mine = spec_.seats.at(static_cast<std::size_t>(spec_.processes->rank()));
    Neighbours found{0, 0};
    for (const Seat& seat : spec_.seats) {
      if (seat.node == mine.node) ++found.on_host;
      if (seat.node == mine.node && seat.card == mine.card) ++found.on_device;
    }
    return found;
  }

  [[nodiscard]] Index sum_on_host(Index own) const override {
    if (!spec_.processes) return own;
    const std::vector<Index> all = spec_.processes->all_gather(own);
    Index sum = 0;
    for (std::size_t r = 0; r < all.size(); ++r)
      sum += spec_.seats[r].node == spec_.processes->node() ? all[r] : 0;
    return sum;
  }

  void run(const Body& body) override {
    if (running_.exchange(true)) {
      fail(ErrorCode::invalid_argument,
           "a solver was used while it was solving, by a callback or another thread");
    }
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> reset(
        &running_, [](std::atomic<bool>* flag) { *flag = false; });
    std::optional<NcclTurn> turn;
    if (uses_nccl()) turn.emplace(nccl_ordinals_);
    if (spec_.processes) {  // MPI may allow no other thread.
      spec_.processes->use_nccl(uses_nccl());
      return spec_.processes->together([&] { run_here(body); });
    }
    venue_->open();
    devices_.size() == 1 ? run_here(body) : run_threads(body);
    if (const std::exception_ptr failure = venue_->failure()) std::rethrow_exception(failure);
  }

 private:
  void run_here(const Body& body) {
    borrow_calling_thread(*devices_.front(), [&](const OnCaller& on_caller) {
      run_rank(*devices_.front(), *communicators_.front(), on_caller, body);
    });
  }

  void run_threads(const Body& body) {
    Mailbox mailbox;
    const OnCaller by_mail = [&](const Task& task) { mailbox.call(task); };
    std::vector<std::jthread> threads;
    threads.reserve(devices_.size());
    try {
      for (std::size_t local = 0; local < devices_.size(); ++local) {
        threads.emplace_back([&, local] {
          run_rank(*devices_[local], *communicators_[local], by_mail, body);
          mailbox.sign_off();
        });
      }
    } catch (const std::exception& error) {
      venue_->report_failure(std::make_exception_ptr(Error(
          ErrorCode::host_memory, concatenate("no thread could be started for a rank: ", error.what()))));
    }
    mailbox.serve(threads.size());
    note_threads(static_cast<int>(threads.size()));
  }

  void run_rank(Device& device, TeamCommunicator& communicator, const OnCaller& reach_caller,
                const Body& body) noexcept {
    try {
      device.bind();
      device.watch = [&communicator] { communicator.watch(); };
      communicator.begin_run();
      const DefaultArithmetic arithmetic;
      const auto on_caller = [&](const std::function<void()>& function) {
        reach_caller([&] { arithmetic.suspend([&] { call_unless_failed(function); }); });
      };
      Rank rank{device.rank(), communicator.size(), device, device.queue(), communicator, on_caller};
      const Workers workers;
      body(rank);
      communicator.end_run();
    } catch (...) {
      // The cause goes first, since an abort makes errors on other ranks. A queue drains only after the
      // abort.
      venue_->report_failure(current_failure());
      communicator.abort();
      device.queue().abandon();
      device.transfer_queue().abandon();
      device.return_queue().abandon();
    }
    device.watch = nullptr;
  }

  // The failure is reported at once, so that no callback runs after one that has thrown.
  void call_unless_failed(const std::function<void()>& function) {
    if (venue_->failure()) fail_with_the_others();
    try {
      function();
    } catch (...) {
      venue_->report_failure(std::current_exception());
      throw;
    }
  }

  void disconnect(std::size_t local) noexcept {
    try {
      devices_[local]->bind();
    } catch (const Error&) {
      // After a device fault there is still NCCL's host side to free.
    }
    communicators_[local]->abort();
  }

  TeamSpec spec_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::shared_ptr<Venue> venue_;
  std::vector<std::unique_ptr<TeamCommunicator>> communicators_;
  std::vector<int> nccl_ordinals_;
  std::atomic<bool> running_ = false;
};

}  // namespace

std::unique_ptr<Team> make_team(const TeamSpec& spec, const TeamSetup& setup) {
  auto team = std::make_unique<LocalTeam>(spec, setup);
  if (team->uses_nccl()) team->run([](Rank&) {});  // NCCL takes its memory before a plan counts what is free.
  return team;
}

std::unique_ptr<Team> make_team(const TeamSpec& spec) {
  return make_team(
      spec, {.processes = spec.processes, .process_rank = spec.processes ? spec.processes->rank() : 0});
}

}  // namespace eig::impl
