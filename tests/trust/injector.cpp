#include "trust/injector.hpp"

#include <sys/types.h>

#include <array>

#include "iteration/windows.hpp"
#include "support/ranks.hpp"

namespace eig::solve_test {

using namespace impl;

namespace {
std::atomic<Injector*> installed = nullptr;
constexpr int kNoRank = -2;
thread_local int rank_of_thread = kNoRank;
thread_local bool in_stand_in = false;  // It keeps its buffers to the end.
}  // namespace

struct Seams {
  static bool strikes(Seam seam, int rank) {
    Injector* const now = installed;
    return now != nullptr && rank == now->rank_ && seam == now->seam_ && now->calls_++ == now->k_;
  }
  static void pass(Seam seam, int rank, ErrorCode code = ErrorCode::device_fault) {
    if (strikes(seam, rank)) fail(code, Injector::kMark);
  }

  // The caller's thread counts as rank 0.
  template <class Move>
  static ssize_t on_file(Seam seam, std::size_t bytes, const Move& move) {
    if (!strikes(seam, std::max(rank_of_thread, 0))) return move(bytes);
    errno = installed.load()->error_;
    return errno == 0 ? move((bytes + 1) / 2) : -1;
  }

  static Memory counted(Memory memory) {
    if (in_stand_in) return memory;
    std::atomic<Index>& live = installed.load()->live_allocations_;
    Memory::deleter_type release = [&live, free = memory.get_deleter()](std::byte* p) {
      free(p);
      --live;
    };
    ++live;
    return {memory.release(), std::move(release)};
  }

  static const NcclTable* table() {
    const Injector* const now = installed;
    return now != nullptr && now->table_.broadcast ? &now->table_ : nullptr;
  }
};

namespace {

struct HostTask {
  std::function<void()> task;
  int rank;

  void cpu() const {
    Seams::pass(Seam::queued_work, rank);
    task();
  }
  void gpu(const Gpu& /*gpu*/) const { expect(false, "a GPU is given no host code"); }
};

class FaultyQueue final : public Queue {
 public:
  FaultyQueue(Device& device, Queue& real) : Queue(device), real_(real), rank_(device.rank()) {}

  [[nodiscard]] const Gpu* gpu() const override {
    if (real_.gpu() == nullptr) return nullptr;
    Seams::pass(Seam::launch, rank_);  // Each launch asks for the stream.
    if (const auto& hook = installed.load()->before_launch) hook(real_);
    return real_.gpu();
  }
  void abandon() noexcept override { real_.abandon(); }

 private:
  void submit(std::function<void()> task) override {
    Seams::pass(Seam::launch, rank_);
    real_.run<HostTask>(task, rank_);
  }
  void copy_bytes(Matrix<std::byte> from, Matrix<std::byte> to) override {
    Seams::pass(Seam::copy, rank_);
    real_.transfer(from, to);
    const auto& hook = installed.load()->after_transfer;
    if (hook && this == &device().queue(Lane::copy_in)) hook(to);
  }
  void upload_bytes(std::span<const std::byte> from, void* to) override {
    Seams::pass(Seam::copy, rank_);
    real_.upload(std::vector(from.begin(), from.end()),
                 Vector<std::byte>{static_cast<std::byte*>(to), std::ssize(from)});
  }
  std::shared_ptr<void> mark() override {
    Seams::pass(Seam::event, rank_);
    return real_.record().state;
  }
  void wait_in_queue(const std::shared_ptr<void>& mark) override { real_.wait({mark}); }
  void wait_on_host(const std::shared_ptr<void>& mark) override { real_.synchronize({mark}); }

  Queue& real_;
  int rank_;
};

class FaultyDevice final : public Device {
 public:
  explicit FaultyDevice(std::unique_ptr<Device> real)
      : Device(real->rank(), real->traits()), real_(std::move(real)) {
    for (std::size_t k = 0; k < kLaneTable.size(); ++k)
      queues_[k] = std::make_unique<FaultyQueue>(*this, real_->queue(kLaneTable[k].lane));
    real_->watch = [this] {
      if (watch) watch();
    };
  }
  FaultyDevice(const FaultyDevice&) = delete;
  FaultyDevice& operator=(const FaultyDevice&) = delete;
  ~FaultyDevice() override { rank_of_thread = kNoRank; }  // A lone rank has run on the caller's thread.

  void bind() override {
    real_->bind();
    Device::bind();
    rank_of_thread = rank();
  }

  Memory allocate(Index bytes) override {
    Seams::pass(Seam::allocation, rank(), ErrorCode::device_memory);
    return Seams::counted(real_->allocate(bytes));
  }
  Memory allocate_pinned(Index bytes) override {
    Seams::pass(Seam::allocation, rank(), ErrorCode::device_memory);
    return Seams::counted(real_->allocate_pinned(bytes));
  }
  Memory pin(Memory memory, Index bytes) override { return real_->pin(std::move(memory), bytes); }
  [[nodiscard]] Index free_bytes() const override { return real_->free_bytes(); }

 private:
  std::unique_ptr<Device> real_;
};

std::unique_ptr<Device> wrapped(std::unique_ptr<Device> device) {
  if (installed == nullptr) return device;
  return std::make_unique<FaultyDevice>(std::move(device));
}

}  // namespace

Injector::Injector() { expect(installed.exchange(this) == nullptr, "there is one injector at a time"); }
Injector::~Injector() { installed = nullptr; }

void Injector::use_nccl() {
  using Fault = test::NcclStandIn::Fault;
  const auto failing = [this](const auto& real) {
    return [this, &real](const void* from, void* to, std::size_t count, nccl::Type type, auto argument,
                         nccl::Handle handle, Queue& queue) {
      constexpr std::array kWays{Fault::in_call, Fault::in_progress, Fault::after_call};
      const int rank = queue.device().rank();
      if (Seams::strikes(Seam::collective, rank))
        nccl_.inject(kWays.at(static_cast<std::size_t>(k_ % 3)), rank);
      return real(from, to, count, type, argument, handle, queue);
    };
  };
  table_ = nccl_.table();
  table_.comm_get_async_error = [this](nccl::Handle handle, nccl::Status* state) {
    in_stand_in = true;
    const nccl::Status status = nccl_.table().comm_get_async_error(handle, state);
    in_stand_in = false;
    return status;
  };
  table_.broadcast = failing(nccl_.table().broadcast);
  table_.all_reduce = failing(nccl_.table().all_reduce);
}

void Injector::arm(Seam seam, int rank, Index k, int error) {
  seam_ = seam;
  rank_ = rank;
  k_ = k;
  error_ = error;
}

Index Injector::disarm() {
  rank_ = -1;
  return calls_.exchange(0);
}

// With --wrap=SYMBOL the linker sends calls of SYMBOL to __wrap_SYMBOL, which reaches it as __real_SYMBOL.
// Trust.cmake takes the symbols from these lines.
#define EIG_WRAP(symbol, Result, name, ...)                   \
  Result real_##name(__VA_ARGS__) __asm__("__real_" #symbol); \
  Result name(__VA_ARGS__) __asm__("__wrap_" #symbol);        \
  Result name(__VA_ARGS__)

EIG_WRAP(_ZN3eig4impl16make_cpu_devicesEiSt8optionalImE, Devices, cpu_devices, int ranks,
         std::optional<std::uint64_t> seed) {
  Devices devices = real_cpu_devices(ranks, seed);
  for (auto& device : devices) device = wrapped(std::move(device));
  return devices;
}

EIG_WRAP(_ZN3eig4impl16make_cuda_deviceEii, std::unique_ptr<Device>, cuda_device, int rank, int ordinal) {
  return wrapped(real_cuda_device(rank, ordinal));
}

EIG_WRAP(_ZN3eig4impl17make_thread_groupEv, std::shared_ptr<HostGroup>, thread_group, void) {
  const NcclTable* const table = Seams::table();
  return table != nullptr ? std::make_shared<test::NcclThreads>(*table) : real_thread_group();
}

EIG_WRAP(_ZN3eig4impl18open_vendor_solverERNS0_6DeviceE, Injector::Vendor, vendor_of, Device& device) {
  const Injector* const now = installed;
  if (now == nullptr || !now->replace_vendor) return real_vendor_of(device);
  return now->replace_vendor(device, real_vendor_of(device));
}

EIG_WRAP(_ZN3eig4impl14choose_windowsERKNS0_8SpectrumERKNS0_12MeasurementsENS0_5RangeE, std::vector<Index>,
         windows_of, const Spectrum& spectrum, const Measurements& measured, Range own) {
  std::vector<Index> starts = real_windows_of(spectrum, measured, own);
  if (const Injector* now = installed; now != nullptr && now->after_windows) now->after_windows(starts);
  return starts;
}

EIG_WRAP(_Znwm, void*, operator_new, std::size_t bytes) {
  if (rank_of_thread != kNoRank && Seams::strikes(Seam::heap, rank_of_thread)) throw std::bad_alloc();
  return real_operator_new(bytes);
}

EIG_WRAP(fallocate, int, reserve_file, int file, int mode, off_t offset, off_t bytes) {
  const auto move = [&](std::size_t) { return real_reserve_file(file, mode, offset, bytes); };
  return static_cast<int>(Seams::on_file(Seam::reserve, 0, move));
}

EIG_WRAP(pread, ssize_t, read_file, int file, void* to, std::size_t bytes, off_t offset) {
  const auto move = [&](std::size_t some) { return real_read_file(file, to, some, offset); };
  const ssize_t moved = Seams::on_file(Seam::read, bytes, move);
  if (const Injector* now = installed; now != nullptr && now->after_read && moved > 0)
    now->after_read({static_cast<std::byte*>(to), moved, 1, moved});
  return moved;
}

EIG_WRAP(pwrite, ssize_t, write_file, int file, const void* from, std::size_t bytes, off_t offset) {
  return Seams::on_file(Seam::write, bytes,
                        [&](std::size_t some) { return real_write_file(file, from, some, offset); });
}

}  // namespace eig::solve_test
