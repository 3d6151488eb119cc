#include "dist/nccl_communicator.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "backend/entrywise.hpp"
#include "core/backoff.hpp"

namespace eig::impl {

namespace {

// NCCL picks an algorithm by the size of a message, and connects and allocates for each on its first use.
// The warm-up sends messages from the largest size here down to a few bytes.
constexpr Index kGpuWarmUpBytes = Index{8} << 20, kCpuWarmUpBytes = 256, kWarmUpRatio = 16;
constexpr std::chrono::milliseconds kNcclSpinTime{2};

class NcclCommunicator final : public TeamCommunicator {
 public:
  NcclCommunicator(NcclTable table, Device& device, Venue& venue, TimeLimit limit)
      : TeamCommunicator(device, venue, limit),
        table_(std::move(table)),
        warm_up_bytes_(device.traits().is_gpu ? kGpuWarmUpBytes : kCpuWarmUpBytes),
        warm_up_buffer_(device.allocate(warm_up_bytes_)) {}

  // A failure at the very end of a run can leave some ranks connected, so they ask one another.
  void begin_run() override {
    TeamCommunicator::begin_run();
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
    meet();  // No collective is in flight when the work begins.
  }

  void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) override {
    begin(queue, {.kind = Collective::Kind::broadcast, .root = root, .count = data.size}, checked());
    if (data.size == 0) return;
    complete(table_.broadcast(data.data, data.data, narrow<std::size_t>(data.size, "count"),
                              nccl::Type::uint8, root, handle_, queue),
             "ncclBroadcast");
  }

  void sum(Queue& queue, Vector<float> data) override { sum_of(queue, data, nccl::Type::float32); }
  void sum(Queue& queue, Vector<double> data) override { sum_of(queue, data, nccl::Type::float64); }

  template <class R>
  void sum_of(Queue& queue, Vector<R> data, nccl::Type type) {
    begin(queue, {.kind = Collective::kSumOf<R>, .count = data.size}, checked());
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
  Memory warm_up_buffer_;  // Kept, so that connecting again needs no more memory than the first time.
  nccl::Handle handle_ = nullptr;
};

struct Turns {
  std::mutex mutex;
  std::condition_variable released;
  std::map<int, std::thread::id> holders;  // By CUDA ordinal.
};

Turns& turns() {
  static Turns all;
  return all;
}

// A forked child has none of the threads that hold turns. They are made here, so that no fork comes midway.
[[gnu::constructor]] void reset_in_children() {
  turns();
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&turns()); });
}

}  // namespace

std::unique_ptr<TeamCommunicator> make_nccl_communicator(const NcclTable& table, Device& device, Venue& venue,
                                                         TimeLimit limit) {
  return std::make_unique<NcclCommunicator>(table, device, venue, limit);
}

NcclTurn::NcclTurn(std::vector<int> ordinals) : ordinals_(std::move(ordinals)) {
  Turns& all = turns();
  std::unique_lock lock(all.mutex);
  const auto is_held = [&](int ordinal) { return all.holders.contains(ordinal); };
  for (const int ordinal : ordinals_) {
    if (is_held(ordinal) && all.holders[ordinal] == std::this_thread::get_id()) {
      fail(ErrorCode::invalid_argument, "a callback of a solve that uses NCCL on GPU ", ordinal,
           " cannot start another such solve there");
    }
  }
  all.released.wait(lock, [&] { return std::none_of(ordinals_.begin(), ordinals_.end(), is_held); });
  for (const int ordinal : ordinals_) all.holders[ordinal] = std::this_thread::get_id();
}

NcclTurn::~NcclTurn() {
  Turns& all = turns();
  const std::lock_guard lock(all.mutex);
  for (const int ordinal : ordinals_) all.holders.erase(ordinal);
  all.released.notify_all();
}

}  // namespace eig::impl
