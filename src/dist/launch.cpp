#include "dist/launch.hpp"

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "dist/caller_thread.hpp"
#include "dist/nccl_lock.hpp"
#include "host/address_space.hpp"
#include "host/arithmetic_mode.hpp"
#include "host/workers.hpp"
#ifdef EIGMG_WITH_CUDA
#include "device/cuda/gpu.hpp"
#endif

namespace eig::impl {

namespace {

using Task = std::function<void()>;
using OnCaller = std::function<void(const Task&)>;

// Runs `work`, which may change the current GPU. The runner that it is given brings back the caller's for a
// while.
void borrow_calling_thread([[maybe_unused]] const Device& device,
                           const std::function<void(const OnCaller&)>& work) {
#ifdef EIGMG_WITH_CUDA
  if (device.traits().is_gpu) {
    const KeptContext callers;
    cudaGetLastError();  // An error that the caller has left there is no failure of ours.
    return work([&callers](const Task& task) {
      const KeptContext ours;
      callers.restore();
      task();
    });
  }
#endif
  work([](const Task& task) { task(); });
}

// A failure is reported at once, so that no callback runs after one that has thrown.
void call_unless_failed(HostGroup& group, const Task& callback) {
  if (group.failure()) fail_with_the_others();
  try {
    callback();
  } catch (...) {
    group.report_failure(std::current_exception());
    throw;
  }
}

void run_rank(HostGroup& group, Communicator& communicator, std::size_t local, const OnCaller& reach_caller,
              const std::function<void(Rank&)>& body) noexcept {
  Device& device = communicator.device();
  try {
    device.bind();
    device.watch = [&communicator] { communicator.watch(); };
    communicator.begin_run();
    const DefaultArithmetic arithmetic;
    const auto on_caller = [&](const Task& callback) {
      reach_caller([&] { arithmetic.suspend([&] { call_unless_failed(group, callback); }); });
    };
    Rank rank{device.rank(), communicator.size(), local, device, device.queue(), communicator, on_caller};
    const Workers workers;
    body(rank);
    communicator.end_run();
  } catch (...) {
    // The cause is reported first, since an abort causes errors on other ranks. A queue drains only after the
    // abort.
    group.report_failure(current_failure());
    communicator.abort();
    for (const LaneTraits& each : kLaneTable) device.queue(each.lane).abandon();
  }
  device.watch = nullptr;
}

void run_threads(HostGroup& group, const Communicators& communicators,
                 const std::function<void(Rank&)>& body) {
  CallerThread caller;
  const OnCaller reach_caller = [&](const Task& task) { caller.call(task); };
  std::vector<std::jthread> threads;
  threads.reserve(communicators.size());
  try {
    for (std::size_t local = 0; local < communicators.size(); ++local) {
      threads.emplace_back([&, local] {
        run_rank(group, *communicators[local], local, reach_caller, body);
        caller.sign_off();
      });
    }
  } catch (const std::exception& error) {
    group.report_failure(std::make_exception_ptr(
        Error(ErrorCode::host_memory, concatenate("no thread could be started for a rank: ", error.what()))));
  }
  caller.serve(threads.size());
  note_threads(static_cast<int>(threads.size()));
}

}  // namespace

Devices open_devices(const Placement& placement, int process) {
  Devices on_cpu = make_cpu_devices(placement.on_gpu() ? 0 : placement.size(), placement.checked_seed), own;
  for (int rank = 0; rank < placement.size(); ++rank) {
    const RankLocation& where = host_view(placement.ranks)[rank];
    if (where.process != process) continue;
    own.push_back(placement.on_gpu() ? make_cuda_device(rank, where.ordinal)
                                     : std::move(host_view(on_cpu)[rank]));
  }
  return own;
}

void run_ranks(HostGroup& group, const Placement& placement, const Communicators& communicators,
               const std::function<void(Rank&)>& body) {
  std::optional<NcclLock> lock;
  if (placement.uses_nccl) {
    std::vector<int> ordinals;
    for (const auto& communicator : communicators)
      ordinals.push_back(communicator->device().traits().ordinal);
    lock.emplace(ordinals);
  }
  group.run(placement, [&] {
    if (communicators.size() > 1) return run_threads(group, communicators, body);
    // MPI may allow calls from no other thread.
    borrow_calling_thread(communicators.front()->device(), [&](const OnCaller& on_caller) {
      run_rank(group, *communicators.front(), 0, on_caller, body);
    });
  });
}

// A rank's abort may wait for those of the others, so each has a thread.
void disconnect(const Communicators& communicators) noexcept {
  std::vector<std::jthread> threads;
  for (const auto& communicator : communicators) {
    try {
      threads.emplace_back([&communicator] { communicator->abort(); });
    } catch (const std::exception&) {
      communicator->abort();
    }
  }
}

}  // namespace eig::impl
