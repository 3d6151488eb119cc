#include "support/nccl_stand_in.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "device/entrywise.hpp"
#include "support/backend.hpp"
#ifdef EIGMG_WITH_CUDA
#include "device/cuda/gpu.hpp"
#endif

namespace eig::test {

namespace {

using nccl::Status;
using Fault = NcclStandIn::Fault;

using Clock = std::chrono::steady_clock;

constexpr int kNoRoot = -1;
constexpr std::chrono::milliseconds kSlowness{50};

// The result expires when the calling thread ends.
std::weak_ptr<int> thread_storage() {
  thread_local const auto storage = std::make_shared<int>();
  return storage;
}

int current_gpu() {
  int ordinal = -1;
#ifdef EIGMG_WITH_CUDA
  if (on_gpu()) check(cudaGetDevice(&ordinal), "cudaGetDevice");
#endif
  return ordinal;
}

// A broadcast, or with kNoRoot an all-reduce.
struct Call {
  const void* from = nullptr;
  void* to = nullptr;
  std::size_t count = 0;
  nccl::Type type = nccl::Type::uint8;
  int root = kNoRoot;

  [[nodiscard]] Vector<std::byte> bytes_at(const void* data) const {
    const Index size = type == nccl::Type::float64 ? 8 : type == nccl::Type::float32 ? 4 : 1;
    return {static_cast<std::byte*>(const_cast<void*>(data)), static_cast<Index>(count) * size};
  }
};

// One rank's communicator. In a collective it posts its input, fetches the result into a buffer of its own
// once all have posted, and writes that to the output once all have fetched.
struct Member {
  int rank = 0, gpu = -1;
  std::vector<Member*>* group = nullptr;
  std::thread::id maker;
  Queue* queue = nullptr;  // The latest collective's queue. Nothing orders it after those in another queue.
  bool aborted = false, busy = true, polled = false;
  Status error = Status::success, error_when_done = Status::success;
  std::string last_error;
  std::optional<std::weak_ptr<int>> job;  // Where the latest collective lies, until the next call.
  Clock::time_point busy_until;
  bool spoils = false;

  Call call;
  Index posted = 0, fetched = 0;
  Event input_ready, input_read;
  std::vector<Memory> buffers;  // The last is the largest; queued work may still be using the others.
  Index capacity = 0;

  // Buffer 0 holds the result, and buffer 1 a term of a sum.
  [[nodiscard]] Vector<std::byte> buffer(Index which) const {
    return call.bytes_at(buffers.back().get() + which * capacity);
  }

  template <class Predicate>
  [[nodiscard]] bool all(Predicate holds) const {
    return std::all_of(group->begin(), group->end(),
                       [&](const Member* m) { return m != nullptr && holds(*m); });
  }

  template <class R>
  void add_term() const {
    queue->run<Add<R>>(buffer(1).as<R>().as_column(), buffer(0).as<R>().as_column());
  }

  // Sums from the last rank down, so that nothing comes to rely on the in-process communicator's order.
  void fetch() {
    if (const Index bytes = call.bytes_at(nullptr).size; bytes > capacity) {
      capacity = round_up(2 * bytes, 256);
      buffers.push_back(queue->device().allocate(2 * capacity));
    }
    Index terms = 0;
    for (auto other = group->rbegin(); other != group->rend(); ++other) {
      if (call.root != kNoRoot && call.root != (*other)->rank) continue;
      queue->wait((*other)->input_ready);
      queue->transfer(call.bytes_at((*other)->call.from), buffer(lesser(terms, 1)));
      if (terms++ > 0) call.type == nccl::Type::float32 ? add_term<float>() : add_term<double>();
    }
    input_read = lend(queue->record());
    fetched = posted;
  }

  void deliver() const {
    for (const Member* other : *group) queue->wait(other->input_read);
    queue->transfer(buffer(0), call.bytes_at(call.to));
    if (spoils) fill(*queue, call.bytes_at(call.to).as<float>().first(1), -1);
  }
};

}  // namespace

struct NcclStandIn::State {
  std::mutex mutex;
  std::deque<Member> members;
  std::deque<std::vector<Member*>> groups;  // Number k has the id k + 1.
  std::map<int, Fault> faults;              // The key is the rank.
  std::vector<std::string> misuses;
  int collectives = 0;

  Status refuse(Member* member, const std::string& why) {
    misuses.push_back(why);
    if (member != nullptr) member->last_error = why;
    return Status::invalid_usage;
  }

  bool strikes(Member& member, Fault fault) {
    const auto found = faults.find(member.rank);
    if (found == faults.end() || found->second != fault) return false;
    faults.erase(found);
    member.last_error = "an injected fault";
    return true;
  }

  Status admit(Member* member, bool from_any_thread = false) {
    if (member == nullptr) return refuse(member, "a null communicator");
    if (member->aborted) return refuse(member, "a use after an abort");
    if (current_gpu() != member->gpu) return refuse(member, "a call with another device current");
    const bool own_thread = member->queue != nullptr ? member->queue->device().bound_here()
                                                     : member->maker == std::this_thread::get_id();
    return own_thread || from_any_thread ? Status::success : refuse(member, "a call from another thread");
  }

  // Every call but the one that polls goes back to the latest collective.
  Status admit_and_join(Member* member, bool from_any_thread = false) {
    if (const Status status = admit(member, from_any_thread); status != Status::success) return status;
    const auto job = std::exchange(member->job, std::nullopt);
    return job && job->expired() ? refuse(member, "a use of a thread that has ended") : Status::success;
  }

  Status make_id(nccl::UniqueId* id) {
    groups.emplace_back();
    const std::size_t number = groups.size();
    *id = {};
    std::memcpy(id->bytes.data(), &number, sizeof number);
    return Status::success;
  }

  Status connect(nccl::Handle* made, int ranks, nccl::UniqueId id, int rank, const nccl::Config* config) {
    std::size_t number = 0;
    std::memcpy(&number, id.bytes.data(), sizeof number);
    if (number == 0 || number > groups.size()) return refuse(nullptr, "an id that was never made");
    if (config == nullptr || config->blocking != 0) return refuse(nullptr, "a blocking communicator");
    std::vector<Member*>& group = groups[number - 1];
    if (group.empty()) group.resize(static_cast<std::size_t>(ranks));
    if (std::ssize(group) != ranks || rank < 0 || rank >= ranks || group[static_cast<std::size_t>(rank)]) {
      return refuse(nullptr, "a rank that is taken or out of range");
    }
    Member& member = members.emplace_back();
    member.rank = rank;
    member.gpu = current_gpu();
    member.group = &group;
    member.maker = std::this_thread::get_id();
    if (strikes(member, Fault::while_connecting)) member.error = Status::system_error;
    if (strikes(member, Fault::stall)) member.busy_until = Clock::time_point::max();
    *made = group[static_cast<std::size_t>(rank)] = &member;
    return Status::in_progress;
  }

  Status start(Member* member, const Call& call, Queue& queue) {
    if (const Status status = admit_and_join(member); status != Status::success) return status;
    if (member->error != Status::success) return member->error;
    if (member->busy) return refuse(member, "a call while another is in progress");
    Device& device = queue.device();
    if (device.rank() != member->rank || device.traits().ordinal != member->gpu ||
        &queue == &device.queue(Lane::copy_in)) {
      return refuse(member, "a queue that is not the communicator's");
    }
    if (call.root >= std::ssize(*member->group) || (call.root < 0 && call.type == nccl::Type::uint8)) {
      return refuse(member, "a root or a type that makes no sense");
    }
    if (strikes(*member, Fault::in_call)) return member->error = Status::system_error;
    if (strikes(*member, Fault::in_progress)) member->error = Status::system_error;
    if (strikes(*member, Fault::after_call)) member->error_when_done = Status::system_error;
    if (strikes(*member, Fault::slow)) member->busy_until = Clock::now() + kSlowness;
    if (strikes(*member, Fault::stall)) member->busy_until = Clock::time_point::max();
    member->spoils = strikes(*member, Fault::bad_link);
    member->job = thread_storage();
    member->queue = &queue;
    member->call = call;
    member->input_ready = lend(queue.record());
    member->busy = true;
    member->polled = false;
    ++member->posted;
    ++collectives;
    return Status::in_progress;
  }

  Status advance(Member& m) {
    if (m.error != Status::success || !m.busy) return m.error;
    if (!std::exchange(m.polled, true)) return Status::in_progress;
    if (m.fetched < m.posted) {
      if (!m.all([&](const Member& other) { return other.posted == m.posted; })) return Status::in_progress;
      const auto agrees = [&](const Member& other) {
        return other.call.count == m.call.count && other.call.type == m.call.type &&
               other.call.root == m.call.root;
      };
      if (!m.all(agrees)) return m.error = refuse(&m, "calls that differ among the ranks");
      m.fetch();
    }
    if (!m.all([&](const Member& other) { return other.fetched >= m.posted; })) return Status::in_progress;
    if (Clock::now() < m.busy_until) return Status::in_progress;
    if (m.posted > 0) m.deliver();
    m.busy = false;
    m.error = m.error_when_done;
    return Status::success;
  }

  Status poll(Member* member, Status* state) {
    const Status status = admit(member);
    if (status == Status::success) *state = advance(*member);
    return status;
  }

  Status count(Member* member, int* ranks) {
    if (const Status status = admit_and_join(member); status != Status::success) return status;
    *ranks = static_cast<int>(member->group->size());
    return member->error;
  }

  Status abort(Member* member) {
    const Status status = admit_and_join(member, true);
    if (status == Status::success) member->aborted = true;
    return status;
  }
};

NcclStandIn::NcclStandIn(int version) : state_(std::make_unique<State>()) {
  State& s = *state_;
  const auto locked = [&s](auto function) {
    return [&s, function](auto&&... arguments) {
      const std::lock_guard lock(s.mutex);
      return function(arguments...);
    };
  };
  const auto member = [](nccl::Handle handle) { return static_cast<Member*>(handle); };

  table_.get_version = [version](int* found) {
    *found = version;
    return Status::success;
  };
  table_.get_unique_id = locked([&s](nccl::UniqueId* id) { return s.make_id(id); });
  table_.comm_init_rank_config = locked([&s](auto... arguments) { return s.connect(arguments...); });
  table_.comm_get_async_error =
      locked([&s, member](nccl::Handle handle, Status* state) { return s.poll(member(handle), state); });
  table_.comm_count =
      locked([&s, member](nccl::Handle handle, int* ranks) { return s.count(member(handle), ranks); });
  table_.comm_abort = locked([&s, member](nccl::Handle handle) { return s.abort(member(handle)); });
  table_.broadcast = locked([&s, member](const void* from, void* to, std::size_t count, nccl::Type type,
                                         int root, nccl::Handle handle, Queue& queue) {
    return s.start(member(handle), {from, to, count, type, root}, queue);
  });
  table_.all_reduce = locked([&s, member](const void* from, void* to, std::size_t count, nccl::Type type,
                                          nccl::Operator, nccl::Handle handle, Queue& queue) {
    return s.start(member(handle), {from, to, count, type, kNoRoot}, queue);
  });
  table_.get_error_string = [](Status status) {
    return status == Status::system_error ? "system error" : "invalid usage";
  };
  table_.get_last_error = locked(
      [member](nccl::Handle handle) { return handle != nullptr ? member(handle)->last_error.c_str() : ""; });
}

NcclStandIn::~NcclStandIn() = default;

void NcclStandIn::inject(Fault fault, int rank) {
  const std::lock_guard lock(state_->mutex);
  state_->faults[rank] = fault;
}

std::vector<std::string> NcclStandIn::misuses() const {
  const std::lock_guard lock(state_->mutex);
  return state_->misuses;
}

int NcclStandIn::communicators_made() const {
  const std::lock_guard lock(state_->mutex);
  return static_cast<int>(state_->members.size());
}

int NcclStandIn::communicators_alive() const {
  const std::lock_guard lock(state_->mutex);
  return static_cast<int>(std::count_if(state_->members.begin(), state_->members.end(),
                                        [](const Member& m) { return !m.aborted; }));
}

int NcclStandIn::collectives() const {
  const std::lock_guard lock(state_->mutex);
  return state_->collectives;
}

int NcclStandIn::calls_in_progress() const {
  const std::lock_guard lock(state_->mutex);
  return static_cast<int>(
      std::ranges::count_if(state_->members, [](const Member& m) { return m.busy && !m.aborted; }));
}

}  // namespace eig::test
