#include "dist/nccl_communicator.hpp"

#include <algorithm>
#include <future>

#include "core/backoff.hpp"
#include "dist/link_test.hpp"
#ifdef EIGMG_WITH_CUDA
#include "device/cuda/gpu.hpp"
#endif

namespace eig::impl {

namespace {

// NCCL picks an algorithm by the size of a message, and connects and allocates for each on its first use.
// The warm-up sends messages from the largest size here down to a few bytes.
constexpr Index kGpuWarmUpBytes = Index{128} << 20, kCpuWarmUpBytes = 256, kWarmUpRatio = 16;
constexpr std::chrono::milliseconds kNcclSpinTime{2};
// Connecting and each message of the warm-up fail after this long, if the options allow more.
constexpr std::chrono::minutes kConnectionLimit{2};
constexpr std::chrono::milliseconds kAbortLimit{5000};

constexpr const char* kRemedies =
    "Try NCCL_P2P_DISABLE=1 or the transport copies; NCCL_DEBUG=INFO and eigmg selftest show more";

// ncclCommAbort stops the kernels at once, but in NCCL 2.25 it may then never return. So it runs on a thread
// that is left behind if it is late.
void run_or_leave(const std::function<void()>& work, std::chrono::milliseconds limit) noexcept {
  try {
    std::packaged_task<void()> task(work);
    const std::future<void> done = task.get_future();
    std::thread thread(std::move(task));
    done.wait_for(limit) == std::future_status::ready ? thread.join() : thread.detach();
  } catch (const std::exception&) {
    work();  // No thread could be started.
  }
}

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(NcclTable table, Device& device, HostGroup& group, const Placement& placement,
                   bool shares_process)
      : Communicator(device, group, placement), table_(std::move(table)), shares_process_(shares_process) {}

  [[nodiscard]] bool waits_on_device() const override { return true; }

  // A failure at the very end of a run can leave some ranks connected, so they ask one another.
  void begin_run() override {
    Communicator::begin_run();
    const std::vector<char> connected = all_gather(std::vector<char>{handle_ != nullptr});
    if (std::count(connected.begin(), connected.end(), 0) == 0) return;
    abort();
    const Index bytes = device().traits().is_gpu ? kGpuWarmUpBytes : kCpuWarmUpBytes;
    if (!warm_up_buffer_) warm_up_buffer_ = device().allocate(bytes);
    is_connecting_ = true;
    connect();
    warm_up({warm_up_buffer_.get(), bytes, rank()});
    is_connecting_ = false;
    warm_up_buffer_.reset();
    barrier();  // No rank frees memory while another has a collective in flight.
    forget_traffic();
  }

  // NCCL 2.23 to 2.25 keep a pointer into the storage of the thread that made the latest call, and follow it
  // in the next one. Asking for the count is such a call, and so lets this thread end.
  void end_run() override {
    Communicator::end_run();
    int ranks = 0;
    check(table_.comm_count(handle_, &ranks), "ncclCommCount");
  }

  // This also ends a healthy communicator: unlike ncclCommFinalize, it cannot wait for a peer that is gone.
  void abort() noexcept override {
    is_connecting_ = false;
    if (handle_ == nullptr) return;
    const auto end = [call = table_.comm_abort, handle = std::exchange(handle_, nullptr),
                      ordinal = device().traits().ordinal] {
#ifdef EIGMG_WITH_CUDA
      std::optional<CurrentDevice> current;
      if (ordinal >= 0) current.emplace(ordinal);
#endif
      call(handle);
    };
    run_or_leave(end, std::min(kAbortLimit, time_limit()));
  }

 private:
  void connect() {
    std::vector<nccl::UniqueId> id(1);
    if (rank() == 0) check(table_.get_unique_id(id.data()), "ncclGetUniqueId");
    id = all_gather(id);
    nccl::Config config;
    config.blocking = 0;
    config.max_blocks = kCollectiveBlocks;
    config.cluster_size = 0;  // A cluster needs free multiprocessors that lie side by side.
    complete(table_.comm_init_rank_config(&handle_, size(), id.front(), rank(), &config),
             "ncclCommInitRankConfig");
  }

  void warm_up(Vector<std::byte> buffer) {
    for (Index bytes = buffer.size; bytes >= kBytes<double>; bytes /= kWarmUpRatio) {
      const Vector<std::byte> message = buffer.first(bytes);
      require_right(try_broadcast(*this, message.as<double>(), 0), "a broadcast from rank 0");
      require_right(try_all_reduce(*this, message.as<float>()), "an all-reduce");
      require_right(try_all_reduce(*this, message.as<double>()), "an all-reduce");
    }
    barrier();
  }

  void require_right(const LinkTrial& trial, const char* collective) const {
    if (trial.wrong == 0) return;
    fail(ErrorCode::communication, "NCCL gave rank ", rank(), " wrong data in ", collective,
         ", so a link is broken. ", kRemedies);
  }

  [[nodiscard]] std::string likely_cause() const override {
    if (is_connecting_)
      return concatenate(
          "NCCL cannot connect the GPUs, often because ACS or an IOMMU breaks peer-to-peer access. ",
          kRemedies);
    return concatenate("another rank has stopped, or a link has failed. ", kRemedies,
                       ", and time-limit sets the limit");
  }

  void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) override {
    launch({.kind = Collective::Kind::broadcast, .root = root, .count = data.size}, "ncclBroadcast",
           [&](std::size_t count) {
             return table_.broadcast(data.data, data.data, count, nccl::Type::uint8, root, handle_, queue);
           });
  }

  void sum(Queue& queue, Vector<float> data) override { sum_of(queue, data, nccl::Type::float32); }
  void sum(Queue& queue, Vector<double> data) override { sum_of(queue, data, nccl::Type::float64); }

  template <class R>
  void sum_of(Queue& queue, Vector<R> data, nccl::Type type) {
    launch({.kind = Collective::kSumOf<R>, .count = data.size}, "ncclAllReduce", [&](std::size_t count) {
      return table_.all_reduce(data.data, data.data, count, type, nccl::Operator::sum, handle_, queue);
    });
  }

  // CUDA loads a kernel at its first use, under a lock of the whole process, and waits for the card
  // meanwhile. If NCCL's kernel there waits for a thread that needs the lock, both wait for ever. So threads
  // meet before the call, and again once each has its kernel in the stream.
  template <class Call>
  void launch(Collective collective, const char* name, Call call) {
    begin(collective, checked() || shares_process_);
    if (collective.count == 0) return;
    complete(call(narrow<std::size_t>(collective.count, "count")), name);
    if (shares_process_) exchange();
  }

  void poll_transport() override {
    if (handle_ != nullptr) check(state(), "queued communication");
    if (is_connecting_) require_timely(kConnectionLimit);
  }

  // While a call is in progress its kernel is not yet in the stream, so nothing else may be enqueued.
  void complete(nccl::Status status, const char* call) {
    const Backoff backoff(kNcclSpinTime);
    if (status == nccl::Status::in_progress) status = state();
    for (; status == nccl::Status::in_progress; status = state()) {
      watch();
      require_timely();
      backoff.pause();
    }
    check(status, call);
  }

  [[nodiscard]] nccl::Status state() const {
    nccl::Status found = nccl::Status::success;
    check(table_.comm_get_async_error(handle_, &found), "ncclCommGetAsyncError");
    return found;
  }

  void check(nccl::Status status, const char* call) const {
    if (status == nccl::Status::success || status == nccl::Status::in_progress) return;
    const char* const detail = table_.get_last_error(handle_);
    fail(ErrorCode::communication, "NCCL failed on rank ", rank(), " in ", call, ": ",
         table_.get_error_string(status), detail != nullptr && *detail != 0 ? concatenate(": ", detail) : "");
  }

  NcclTable table_;
  bool shares_process_, is_connecting_ = false;
  Memory warm_up_buffer_;  // It outlives a failure, because freeing waits for a kernel that is stuck.
  nccl::Handle handle_ = nullptr;
};

}  // namespace

Communicators make_nccl_communicators(const NcclTable& table, const Devices& devices, HostGroup& group,
                                      const Placement& placement) {
  require_nccl_version(table);
  Communicators communicators;
  for (const auto& device : devices)
    communicators.push_back(
        std::make_unique<NcclCommunicator>(table, *device, group, placement, devices.size() > 1));
  return communicators;
}

}  // namespace eig::impl
