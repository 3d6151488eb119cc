#include "dist/nccl_communicator.hpp"

#include <algorithm>

#include "core/backoff.hpp"
#include "device/entrywise.hpp"

namespace eig::impl {

namespace {

// NCCL picks an algorithm by the size of a message, and connects and allocates for each on its first use.
// The warm-up sends messages from the largest size here down to a few bytes.
constexpr Index kGpuWarmUpBytes = Index{8} << 20, kCpuWarmUpBytes = 256, kWarmUpRatio = 16;
constexpr std::chrono::milliseconds kNcclSpinTime{2};

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(NcclTable table, Device& device, HostGroup& group, const Placement& placement)
      : Communicator(device, group, placement),
        table_(std::move(table)),
        warm_up_bytes_(device.traits().is_gpu ? kGpuWarmUpBytes : kCpuWarmUpBytes),
        warm_up_buffer_(device.allocate(warm_up_bytes_)) {}

  // A failure at the very end of a run can leave some ranks connected, so they ask one another.
  void begin_run() override {
    Communicator::begin_run();
    const std::vector<char> connected = all_gather(std::vector<char>{handle_ != nullptr});
    if (std::count(connected.begin(), connected.end(), 0) == 0) return;
    abort();
    connect();
    warm_up();
  }

  // This also ends a healthy communicator: unlike ncclCommFinalize, it cannot wait for a peer that is gone.
  void abort() noexcept override {
    if (handle_ != nullptr) table_.comm_abort(std::exchange(handle_, nullptr));
  }

 private:
  void connect() {
    std::vector<nccl::UniqueId> id(1);
    if (rank() == 0) check(table_.get_unique_id(id.data()), "ncclGetUniqueId");
    id = all_gather(id);
    nccl::Config config;
    config.blocking = 0;
    complete(table_.comm_init_rank_config(&handle_, size(), id.front(), rank(), &config),
             "ncclCommInitRankConfig");
  }

  void warm_up() {
    Queue& queue = device().queue();
    const Vector<std::byte> buffer{warm_up_buffer_.get(), warm_up_bytes_, rank()};
    fill(queue, buffer.as<float>(), 0);
    for (Index bytes = buffer.size; bytes >= kBytes<double>; bytes /= kWarmUpRatio) {
      broadcast_bytes(queue, buffer.first(bytes), 0);
      sum(queue, buffer.first(bytes).as<float>());
      sum(queue, buffer.first(bytes).as<double>());
    }
    queue.synchronize();
    barrier();  // No collective is in flight when the work begins.
  }

  void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) override {
    begin({.kind = Collective::Kind::broadcast, .root = root, .count = data.size}, checked());
    if (data.size == 0) return;
    complete(table_.broadcast(data.data, data.data, narrow<std::size_t>(data.size, "count"),
                              nccl::Type::uint8, root, handle_, queue),
             "ncclBroadcast");
  }

  void sum(Queue& queue, Vector<float> data) override { sum_of(queue, data, nccl::Type::float32); }
  void sum(Queue& queue, Vector<double> data) override { sum_of(queue, data, nccl::Type::float64); }

  template <class R>
  void sum_of(Queue& queue, Vector<R> data, nccl::Type type) {
    begin({.kind = Collective::kSumOf<R>, .count = data.size}, checked());
    if (data.size == 0) return;
    complete(table_.all_reduce(data.data, data.data, narrow<std::size_t>(data.size, "count"), type,
                               nccl::Operator::sum, handle_, queue),
             "ncclAllReduce");
  }

  void poll_transport() override {
    if (handle_ != nullptr) check(state(), "queued communication");
  }

  // While a call is in progress its kernel is not yet in the stream, so nothing else may be enqueued.
  void complete(nccl::Status status, const char* call) {
    const Backoff backoff(kNcclSpinTime);
    if (status == nccl::Status::in_progress) status = state();
    for (; status == nccl::Status::in_progress; status = state()) {
      watch();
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
  Index warm_up_bytes_;
  Memory warm_up_buffer_;  // It is kept, so that connecting again needs no more memory than the first time.
  nccl::Handle handle_ = nullptr;
};

}  // namespace

Communicators make_nccl_communicators(const NcclTable& table, const Devices& devices, HostGroup& group,
                                      const Placement& placement) {
  require_nccl_version(table);
  Communicators communicators;
  for (const auto& device : devices)
    communicators.push_back(std::make_unique<NcclCommunicator>(table, *device, group, placement));
  return communicators;
}

}  // namespace eig::impl
