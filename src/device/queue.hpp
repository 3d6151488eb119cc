// An ordered stream of work on one device.
//
// An operation is an aggregate of views and values with two members: cpu() const, the plain specification,
// and gpu(const Gpu&) const, which enqueues its CUDA twin. An entrywise operation has instead extent(), and
// an operator()(i, j) that serves both backends.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/error.hpp"
#include "core/views.hpp"

namespace eig::impl {

class Device;
struct Gpu;

// A point in a queue.
struct Event {
  std::shared_ptr<void> state;  // It is null for a point that has already passed.
  int owner = kAnyRank;
};

// Lifts the owner check from a view or an event, so that a communicator can pass it to another rank.
template <class Owned>
Owned lend(Owned owned) {
  owned.owner = kAnyRank;
  return owned;
}

template <class Op>
concept Entrywise = requires(const Op& op) {
  op.extent();
};

template <class Op>
void run_entrywise_on_gpu(const Gpu& gpu, const Op& op);

// Covers the extent with tiles, and visits them on the CPU's threads in any order.
void for_each_tile(Extent extent, const void* op, void (*visit)(const void* op, Range rows, Range columns));

template <class Op>
void run_on_cpu(const Op& op) {
  if constexpr (Entrywise<Op>) {
    for_each_tile(op.extent(), &op, [](const void* shared, Range rows, Range columns) {
      const Op own =
          *static_cast<const Op*>(shared);  // No store can change a copy, so it stays in registers.
      for (Index j = columns.begin; j < columns.end; ++j) {
        for (Index i = rows.begin; i < rows.end; ++i) own(i, j);
      }
    });
  } else {
    op.cpu();
  }
}

// Lets cuBLAS compute large FP64 products from integer ones, if there is a workspace.
struct Emulation {
  Vector<std::byte> workspace;
  bool is_forced = false;  // Otherwise cuBLAS does so only where it expects to gain.
};

class Queue {
 public:
  explicit Queue(Device& device) : device_(device) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] Device& device() const { return device_; }
  // Returns the stream and its handles, or null on the CPU backend.
  [[nodiscard]] virtual const Gpu* gpu() const { return nullptr; }

  Emulation emulation;  // It applies to the products that are enqueued from now on.

  // Enqueues Op{arguments...}. Every argument with an `owner` must be this rank's.
  template <class Op, class... Arguments>
  void run(const Arguments&... arguments) {
    admit(arguments...);
    const Op op{arguments...};
#ifdef EIGMG_WITH_CUDA
    if (const Gpu* stream = gpu()) {
      if constexpr (Entrywise<Op>) {
        run_entrywise_on_gpu(*stream, op);
      } else {
        op.gpu(*stream);
      }
      return;
    }
#endif
    submit([op] { run_on_cpu(op); });
  }

  // Enqueues a copy between any two memories. Host memory must stay as it is until the copy has been awaited.
  template <class T>
  void transfer(Matrix<T> from, Matrix<T> to) {
    admit(from, to);
    expect(from.rows == to.rows && from.columns == to.columns, "a transfer's two sides have one shape");
    if (!from.empty()) copy_bytes(as_bytes(from), as_bytes(to));
  }
  template <class T>
  void transfer(Vector<T> from, Vector<T> to) {
    transfer(from.as_column(), to.as_column());
  }

  // Enqueues a copy of `from`, which may be dropped on return, to the start of `to`.
  template <class T>
  void upload(const std::vector<T>& from, Vector<T> to) {
    admit(to);
    expect(std::ssize(from) <= to.size, "an upload fits");
    if (!from.empty()) upload_bytes(std::as_bytes(std::span(from)), to.data);
  }

  // Waits for the queue, then reads.
  template <class T>
  void download(Vector<T> from, std::vector<T>& host) {
    synchronize();
    host.resize(static_cast<std::size_t>(from.size));
    transfer(from, Vector<T>{host.data(), from.size});
    synchronize();
  }
  template <class T>
  std::vector<T> download(Vector<T> from) {
    std::vector<T> host;
    download(from, host);
    return host;
  }

  Event record();
  // Later work in this queue starts after the event.
  void wait(const Event& event);
  // The host waits, and calls the device's watch meanwhile.
  void synchronize(const Event& event);
  void synchronize() { synchronize(record()); }
  // Returns whether the hardware has yet to reach an event of this device. CPU queues have no such wait.
  [[nodiscard]] virtual bool is_pending(const Event& /*event*/) const { return false; }

  // Returns once nothing in the queue will touch memory any more. It is called after a failure.
  virtual void abandon() noexcept = 0;

  // Fails unless the calling thread and every owned argument belong to this queue's rank.
  template <class... Arguments>
  void admit(const Arguments&... arguments) const {
    check_thread();
    (admit_one(arguments), ...);
  }

 protected:
  // Enqueues host code. Only CPU queues are given any.
  virtual void submit(std::function<void()> task) = 0;
  virtual void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) = 0;
  virtual void upload_bytes(std::span<const std::byte> from, void* to) = 0;
  virtual std::shared_ptr<void> mark() = 0;
  virtual void wait_in_queue(const std::shared_ptr<void>& mark) = 0;
  virtual void wait_on_host(const std::shared_ptr<void>& mark) = 0;

 private:
  template <class Argument>
  void admit_one([[maybe_unused]] const Argument& argument) const {
    if constexpr (requires { argument.owner; }) check_owner(argument.owner, "a buffer");
  }
  void check_thread() const;
  void check_owner(int owner, const char* what) const;

  Device& device_;
};

}  // namespace eig::impl

// Each instantiates one side of an operation template for the four scalar types.
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot be parenthesized.
#define EIG_CPU_FOR(Op, T) template void Op<T>::cpu() const;
#define EIG_GPU_FOR(Op, T) template void Op<T>::gpu(const Gpu&) const;
#define EIG_ENTRYWISE_FOR(Op, T) template void run_entrywise_on_gpu(const Gpu&, const Op<T>&);
// NOLINTEND(bugprone-macro-parentheses)
#define EIG_INSTANTIATE_CPU(Op) EIG_FOR_EACH_SCALAR(EIG_CPU_FOR, Op)
#define EIG_INSTANTIATE_GPU(Op) EIG_FOR_EACH_SCALAR(EIG_GPU_FOR, Op)
#define EIG_INSTANTIATE_ENTRYWISE(Op) EIG_FOR_EACH_SCALAR(EIG_ENTRYWISE_FOR, Op)
