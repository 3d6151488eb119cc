// The layer under the solver.
#include <sys/mman.h>
#include <unistd.h>

#include "eig/mpi.hpp"
#include "mpi/job.hpp"
#include "runtime/context.hpp"

using namespace eig::impl;
using eig::Error;
using eig::ErrorCode;
using eig::Index;
using eig::solve_test::job;

namespace {

// A long array that costs little memory: all its megabytes but the last are the same one.
template <class T>
class Folded {
 public:
  static constexpr Index kFold = Index{1} << 20, kTail = kFold / kBytes<T>;

  explicit Folded(Index entries)
      : bytes_(static_cast<std::size_t>(entries * kBytes<T> + kFold)),
        data_(static_cast<char*>(
            mmap(nullptr, bytes_, kAccess, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    const int file = memfd_create("folded", 0);
    expect(data_ != MAP_FAILED && ftruncate(file, kFold) == 0, "there is address space");
    for (std::size_t at = 0; at + kFold < bytes_; at += kFold) {
      expect(mmap(data_ + at, kFold, kAccess, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED,
             "a fold is mapped");
    }
    close(file);
  }
  ~Folded() { munmap(data_, bytes_); }

  [[nodiscard]] Vector<T> all() const {
    return {reinterpret_cast<T*>(data_), static_cast<Index>(bytes_) / kBytes<T>};
  }
  [[nodiscard]] std::span<T> tail() const { return {all().data + all().size - kTail, kTail}; }

 private:
  static constexpr int kAccess = PROT_READ | PROT_WRITE;
  std::size_t bytes_;
  char* data_;
};

}  // namespace

TEST_CASE("messages above 2^31 elements", "[.large][cpu]") {
  const int size = job().size;
  const auto processes = eig::mpi_processes(MPI_COMM_WORLD).details().group;
  const Folded<std::byte> bytes(Index{1} << 31);
  const Folded<float> floats(Index{1} << 31);
  std::ranges::fill(bytes.tail(), static_cast<std::byte>(job().rank + 1));
  std::ranges::fill(floats.tail(), job().rank + 1);
  processes->run_collectively([&] {
    Context(processes, processes->place({.backend = eig::Backend::cpu})).run([&](Rank& rank) {
      rank.communicator.broadcast(rank.queue, bytes.all(), size - 1);
      rank.communicator.all_reduce(rank.queue, floats.all());
    });
  });
  CHECK(std::ranges::count(bytes.tail(), static_cast<std::byte>(size)) == bytes.kTail);
  CHECK(std::ranges::count(floats.tail(), size * (size + 1) / 2) == floats.kTail);
}

// Over NCCL, a rank may be waiting for its GPU, or at a barrier that such a rank keeps from ending.
TEST_CASE("an alert reaches ranks that are waiting for their devices") {
  const int rank = job().rank;
  const auto processes = eig::mpi_processes(MPI_COMM_WORLD).details().group;
  const Placement over_nccl{.ranks = {}, .uses_nccl = true};
  const auto watch = [&] {
    if (processes->failure()) fail(ErrorCode::communication, "stopped");
  };
  for (int culprit = 0; culprit < job().size; ++culprit) {
    std::string message;
    try {
      processes->run(over_nccl, [&] {
        if (rank == culprit) {
          usleep(5000);
          fail(ErrorCode::device_fault, "rank ", rank, " broke");
        }
        if (rank % 2 == 1) processes->gather(rank, std::vector<std::byte>(100), watch);
        for (;; usleep(100)) watch();
      });
    } catch (const Error& error) {
      message = error.what();
    }
    CHECK(message == concatenate("rank ", culprit, " broke"));
    CHECK_NOTHROW(processes->run_collectively([&] {
      watch();
      CHECK(processes->all_gather(rank).back() == job().size - 1);
    }));
  }
}
