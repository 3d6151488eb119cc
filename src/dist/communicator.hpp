// How ranks exchange data. All ranks make the same calls in the same order.
#pragma once

#include <chrono>
#include <cstring>
#include <deque>

#include "dist/host_group.hpp"

namespace eig::impl {

// A collective's kernel has at most so many thread blocks. A kernel that would hold every multiprocessor from
// its start to its end leaves that many free while it runs beside one.
constexpr int kCollectiveBlocks = 8;

// One call of a communicator. All ranks must give the same.
struct Collective {
  enum class Kind : std::int32_t { barrier, broadcast, sum_of_floats, sum_of_doubles, end_of_run };

  template <class R>
  static constexpr Kind kSumOf = std::is_same_v<R, float> ? Kind::sum_of_floats : Kind::sum_of_doubles;

  Kind kind = Kind::barrier;
  std::int32_t root = 0;
  Index count = 0;
  Index number = 0;  // It counts from 1 in each run.

  bool operator==(const Collective&) const = default;
};

// This class keeps the ranks in step and notices that a run must stop. Its subclasses move the data.
class Communicator {
 public:
  Communicator(Device& device, HostGroup& group, const Placement& placement);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] int rank() const { return device_.rank(); }
  [[nodiscard]] int size() const { return size_; }
  // Returns the payload of this rank's device collectives since the run began.
  [[nodiscard]] Index communicated_bytes() const { return communicated_; }

  // Enqueues a broadcast: every rank's `data` becomes the root's.
  template <class T>
  void broadcast(Queue& queue, Vector<T> data, int root) {
    if (!enter(queue, data)) return;
    broadcast_bytes(queue, data.template as<std::byte>(), root);
    leave(queue);
  }

  // Enqueues a sum: every rank's `data` becomes the sum of them all, with the same bits everywhere.
  template <class T>
  void all_reduce(Queue& queue, Vector<T> data) {
    if (!enter(queue, data)) return;
    sum(queue, data.template as<Real<T>>());
    leave(queue);
  }

  // The ranks' threads wait for one another, but their queues run on. It throws if any rank has failed.
  void barrier() { gather_bytes({}); }

  // Returns each rank's few host values, in rank order. All ranks give equally many. It is a barrier too.
  template <class T>
  std::vector<T> all_gather(const std::vector<T>& mine) {
    const std::vector<std::byte> bytes = gather_bytes(std::as_bytes(std::span(mine)));
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty()) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }

  // Waits for what the queue held at the previous call. A host that runs far ahead of its device ends up
  // waiting inside a launch, where it cannot notice that another rank has failed.
  void keep_pace(Queue& queue) { queue.synchronize(std::exchange(previous_step_, queue.record())); }
  // Returns whether a queued collective waits for other ranks until it is aborted.
  [[nodiscard]] virtual bool waits_on_device() const { return false; }

  // A rank's thread calls begin_run(), the collectives and end_run(), or abort() once any of them has thrown.
  virtual void begin_run();
  // Returns once the queues of all ranks are empty.
  virtual void end_run();
  // Releases any queued collective that waits for another rank.
  virtual void abort() noexcept {}
  // Throws if waiting any longer is in vain.
  void watch();

 protected:
  virtual void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) = 0;
  virtual void sum(Queue& queue, Vector<float> data) = 0;
  virtual void sum(Queue& queue, Vector<double> data) = 0;
  // Throws if the transport has failed.
  virtual void poll_transport() {}

  // Returns why the transport would stall and what to try, as the end of a sentence.
  [[nodiscard]] virtual std::string likely_cause() const;

  [[nodiscard]] bool checked() const { return checked_; }
  [[nodiscard]] std::chrono::milliseconds time_limit() const { return limit_; }
  // Fails if the latest collective began longer ago than the time limit, or than `shorter`.
  void require_timely(std::chrono::milliseconds shorter = std::chrono::milliseconds::max()) const;
  void forget_traffic() { communicated_ = 0; }

  // Begins a collective. With `compare` that is a barrier, which fails unless all ranks have begun the same
  // one.
  void begin(Collective collective, bool compare);
  // Gathers host bytes within a collective that has begun.
  std::vector<std::byte> exchange(std::span<const std::byte> mine = {});

 private:
  template <class T>
  bool enter(Queue& queue, Vector<T> data) {
    queue.admit(data);
    if (size_ > 1) communicated_ += data.size * kBytes<T>;
    return size_ > 1;
  }
  void leave(Queue& queue);
  std::vector<std::byte> gather_bytes(std::span<const std::byte> mine);
  void compare_with_others(const Collective& mine);

  Device& device_;
  HostGroup& group_;
  int size_;
  bool checked_;
  std::chrono::milliseconds limit_;
  std::deque<Event> queued_;  // The ends of the latest collectives.
  Event previous_step_;
  Index communicated_ = 0;
  Collective latest_;
  std::chrono::steady_clock::time_point latest_time_;
};

// A rank throws this when it stops for another's sake. The caller gets the first failure instead.
[[noreturn]] void fail_with_the_others();

}  // namespace eig::impl
