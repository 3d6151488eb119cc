// All of libeigmg_mpi: the calls of MPI, and the public functions that take a communicator.
#include <utility>

#include "api/c_handle.hpp"
#include "dist/mpi_transport.hpp"
#include "eig/eigmg_mpi.h"
#include "eig/mpi.hpp"

namespace eig::impl {

namespace {

constexpr int kAlertTag = 1;

bool mpi_is_running() {
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

template <class T>
int count_of(std::span<T> data) {
  return narrow(std::ssize(data), "count");
}

struct Counts {
  explicit Counts(std::span<const Index> sizes) {
    Index total = 0;
    for (const Index size : sizes) {
      counts.push_back(narrow(size, "count"));
      starts.push_back(narrow(std::exchange(total, total + size), "displacement"));
    }
  }
  std::vector<int> counts, starts;
};

// No status is read, since every error of MPI ends the job: the ranks could not be told of it.
class LibraryTransport final : public MpiTransport {
 public:
  LibraryTransport(MPI_Comm given, bool ends_mpi) : ends_mpi_(ends_mpi) {
    if (MPI_Comm_dup(given, &communicator_) != MPI_SUCCESS)
      fail(ErrorCode::communication, "MPI_Comm_dup failed");
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
    MPI_Comm on_node = MPI_COMM_NULL;
    MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &on_node);
    MPI_Allreduce(&rank_, &node_, 1, MPI_INT, MPI_MIN, on_node);
    MPI_Comm_free(&on_node);
    alerts_.assign(static_cast<std::size_t>(size_), MPI_REQUEST_NULL);
  }
  LibraryTransport(const LibraryTransport&) = delete;
  LibraryTransport& operator=(const LibraryTransport&) = delete;

  // A solver in main() outlives MPI_Finalize.
  ~LibraryTransport() override {
    if (!mpi_is_running()) return;
    MPI_Comm_free(&communicator_);
    if (ends_mpi_) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int host() const override { return node_; }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    MPI_Iallgather(mine.data(), count_of(mine), MPI_BYTE, all.data(), count_of(mine), MPI_BYTE, communicator_,
                   &gather_);
  }

  [[nodiscard]] bool has_gathered() override {
    int done = 0;
    MPI_Test(&gather_, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  void broadcast(std::span<std::byte> data, int root) override {
    MPI_Bcast(data.data(), count_of(data), MPI_BYTE, root, communicator_);
  }

  // The standard gives all ranks the same bits.
  void sum(std::span<float> data) override {
    MPI_Allreduce(MPI_IN_PLACE, data.data(), count_of(data), MPI_FLOAT, MPI_SUM, communicator_);
  }
  void sum(std::span<double> data) override {
    MPI_Allreduce(MPI_IN_PLACE, data.data(), count_of(data), MPI_DOUBLE, MPI_SUM, communicator_);
  }

  void all_to_all(Messages out, Messages in) override {
    const Counts sent(out.bytes), received(in.bytes);
    MPI_Alltoallv(out.data, sent.counts.data(), sent.starts.data(), MPI_BYTE, in.data, received.counts.data(),
                  received.starts.data(), MPI_BYTE, communicator_);
  }

  void alert() override {
    for (int other = 0; other < size_; ++other) {
      if (other != rank_)
        MPI_Isend(nullptr, 0, MPI_BYTE, other, kAlertTag, communicator_, alerts_.data() + other);
    }
  }

  [[nodiscard]] bool alerted() override {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, kAlertTag, communicator_, &found, MPI_STATUS_IGNORE);
    return found != 0;
  }

  void clear_alerts(std::span<const int> senders) override {
    for (const int sender : senders) {
      if (sender != rank_)
        MPI_Recv(nullptr, 0, MPI_BYTE, sender, kAlertTag, communicator_, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(size_, alerts_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, node_ = 0;
  bool ends_mpi_;
  MPI_Request gather_ = MPI_REQUEST_NULL;
  std::vector<MPI_Request> alerts_;
};

}  // namespace

}  // namespace eig::impl

eig::Processes eig::mpi_processes(MPI_Comm communicator) {
  using namespace impl;
  if (!mpi_is_running())
    fail(ErrorCode::invalid_argument, "MPI has not been initialized, or has been finalized");
  if (communicator == MPI_COMM_NULL) fail(ErrorCode::invalid_argument, "the communicator is MPI_COMM_NULL");
  int joins_two_groups = 0;
  MPI_Comm_test_inter(communicator, &joins_two_groups);
  if (joins_two_groups != 0) fail(ErrorCode::invalid_argument, "the communicator is an intercommunicator");
  return Processes(std::make_unique<LibraryTransport>(communicator, false));
}

eig::Solver eig::mpi_solver(MPI_Comm communicator, const Options& options) {
  return {options, mpi_processes(communicator)};
}

eig::Processes::Transport* eigmg_internal_start_mpi() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  return new eig::impl::LibraryTransport(MPI_COMM_WORLD, true);
}

eigmg_solver* eigmg_mpi_create(MPI_Comm communicator) {
  try {
    eig::Processes processes = eig::mpi_processes(communicator);
    eigmg_solver* const solver = eigmg_create();
    if (solver != nullptr) solver->processes = std::move(processes);
    return solver;
  } catch (const std::exception&) {
    return nullptr;
  }
}

eigmg_solver* eigmg_mpi_create_fortran(MPI_Fint communicator) {
  return eig::impl::mpi_is_running() ? eigmg_mpi_create(MPI_Comm_f2c(communicator)) : nullptr;
}
