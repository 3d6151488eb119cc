// How ranks exchange data. All ranks make the same calls in the same order.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "backend/queue.hpp"

namespace eig::impl {

class Communicator {
 public:
  Communicator(int rank, int size) : rank_(rank), size_(size) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // The payload of this rank's device collectives since the run began.
  [[nodiscard]] Index communicated_bytes() const { return communicated_; }
  void reset_count() { communicated_ = 0; }

  // Enqueues: every rank's `data` becomes the root's.
  template <class T>
  void broadcast(Queue& queue, Vector<T> data, int root) {
    if (enter(queue, data)) broadcast_bytes(queue, data.template as<std::byte>(), root);
  }

  // Enqueues: every rank's `data` becomes the sum of them all, with the same bits everywhere.
  template <class T>
  void all_reduce(Queue& queue, Vector<T> data) {
    if (enter(queue, data)) sum(queue, data.template as<Real<T>>());
  }

  // The ranks' threads meet, but their queues run on. Throws if any rank has failed.
  void meet() { gather_bytes({}); }

  // A meeting that returns each rank's few host values, in rank order. All ranks give equally many.
  template <class T>
  std::vector<T> all_gather(const std::vector<T>& mine) {
    const std::vector<std::byte> bytes = gather_bytes(std::as_bytes(std::span(mine)));
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty()) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }

 protected:
  virtual void broadcast_bytes(Queue& queue, Vector<std::byte> data, int root) = 0;
  virtual void sum(Queue& queue, Vector<float> data) = 0;
  virtual void sum(Queue& queue, Vector<double> data) = 0;
  virtual std::vector<std::byte> gather_bytes(std::span<const std::byte> mine) = 0;

 private:
  template <class T>
  bool enter(Queue& queue, Vector<T> data) {
    queue.admit(data);
    if (size_ > 1) communicated_ += data.size * kBytes<T>;
    return size_ > 1;
  }

  int rank_, size_;
  Index communicated_ = 0;
};

}  // namespace eig::impl
