#include "support/nccl_processes.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "dist/thread_group.hpp"

namespace eig::test {

using namespace eig::impl;

namespace {

constexpr std::chrono::seconds kProcessLimit{90}, kWaitLimit{40};
constexpr std::chrono::microseconds kNapTime{50};
constexpr std::size_t kMostRuns = 256, kPieceBytes = 1024;
constexpr const char *kRankVariable = "EIGMG_TEST_RANK", *kMappingVariable = "EIGMG_TEST_MAPPING";

using Text = std::array<char, 1024>;

void write(Text& text, const std::string& from) { from.copy(text.data(), text.size() - 1); }

void require(bool succeeded, const char* call, int error = errno) {
  if (!succeeded) throw std::system_error(error, std::generic_category(), call);
}

// Each run has a record of its own, so a process that is a run ahead disturbs nobody.
struct RunRecord {
  std::atomic<std::size_t> arrivals;
  std::array<std::array<std::array<std::byte, kPieceBytes>, kProcesses>, 2> pieces;
  std::array<std::atomic<Index>, kProcesses> returned;  // 1 + the number of collectives.
  std::atomic<bool> failure_claimed, failure_written;
  ErrorCode code;
  Text message;
};

// The start of the mapping. The test's memory follows.
struct alignas(256) Header {
  std::array<RunRecord, kMostRuns> runs;
  std::array<Text, kProcesses> thrown;
  std::array<bool, kProcesses> finished;
};

class Mapping {
 public:
  // Takes over the descriptor.
  Mapping(int descriptor, std::size_t shared_bytes)
      : descriptor_(descriptor), size_(sizeof(Header) + shared_bytes) {
    require(descriptor >= 0, "memfd_create");
    if (ftruncate(descriptor, static_cast<off_t>(size_)) == 0) {
      start_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    const int error = errno;
    if (start_ == MAP_FAILED) close(descriptor);
    require(start_ != MAP_FAILED, "mapping shared memory", error);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    munmap(start_, size_);
    close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] Header& header() const { return *static_cast<Header*>(start_); }
  [[nodiscard]] std::byte* shared() const { return static_cast<std::byte*>(start_) + sizeof(Header); }

 private:
  int descriptor_;
  std::size_t size_;
  void* start_ = MAP_FAILED;
};

// Each process has one rank, and their hosts talk through shared memory. What the group does among processes
// outside a run is left as for one process.
class SharedMemoryGroup final : public ThreadGroup {
 public:
  SharedMemoryGroup(Header& header, int rank) : header_(header), rank_(static_cast<std::size_t>(rank)) {}

  [[nodiscard]] int process() const override { return static_cast<int>(rank_); }

  Placement place(const PlacementRequest& request) override {
    Placement placement{
        .ranks = {}, .uses_nccl = true, .checked_seed = request.checked_seed, .time_limit = kWaitLimit};
    for (int r = 0; r < kProcesses; ++r) placement.ranks.push_back({.process = r, .host = r, .ordinal = 0});
    return placement;
  }

  void run(const Placement& /*placement*/, const std::function<void()>& run_local_ranks) override {
    run_ = &header_.runs.at(runs_++);
    barriers_ = 0;
    own_failure_ = nullptr;
    run_local_ranks();
    if (const std::exception_ptr first = failure()) std::rethrow_exception(first);
  }

  std::vector<std::byte> gather(int /*rank*/, std::span<const std::byte> mine,
                                const std::function<void()>& watch) override {
    std::vector<std::byte> all(mine.size() * kProcesses);
    for (std::size_t done = 0; done == 0 || done < mine.size(); done += kPieceBytes) {
      const std::size_t size = std::min(kPieceBytes, mine.size() - done);
      auto& side = run_->pieces[barriers_++ % 2];
      std::copy_n(mine.data() + done, size, side[rank_].data());
      for (++run_->arrivals; run_->arrivals < barriers_ * kProcesses; std::this_thread::sleep_for(kNapTime))
        watch();
      for (std::size_t r = 0; r < kProcesses; ++r) {
        std::copy_n(side[r].data(), size, all.data() + r * mine.size() + done);
      }
    }
    return all;
  }

  void report_failure(std::exception_ptr failure) noexcept override {
    if (run_->failure_claimed.exchange(true)) {
      while (!run_->failure_written) std::this_thread::yield();
      return;
    }
    own_failure_ = failure;
    run_->code = ErrorCode::communication;
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      if (const auto* ours = dynamic_cast<const Error*>(&error)) run_->code = ours->code();
      write(run_->message, concatenate("rank ", rank_, ": ", error.what()));
    } catch (...) {
      write(run_->message, concatenate("rank ", rank_, " failed"));
    }
    run_->failure_written = true;
  }

  [[nodiscard]] std::exception_ptr failure() override {
    if (!run_->failure_written) return nullptr;
    return own_failure_ ? own_failure_ : std::make_exception_ptr(Error(run_->code, run_->message.data()));
  }

  void report_return(Index collectives) override { run_->returned[rank_] = 1 + collectives; }

  [[nodiscard]] Index earliest_return() override {
    Index earliest = kNoneReturned;
    for (const Index returned : run_->returned)
      earliest = returned > 0 ? lesser(earliest, returned - 1) : earliest;
    return earliest;
  }

 private:
  Header& header_;
  std::size_t rank_, runs_ = 0, barriers_ = 0;
  RunRecord* run_ = nullptr;
  std::exception_ptr own_failure_;
};

// A child leaves by _exit, so that the rest of the test case runs in the parent alone.
[[noreturn]] void be_child(int rank, int descriptor, std::size_t shared_bytes, const ProcessBody& body) {
  alarm(static_cast<unsigned>(kProcessLimit.count()));
  const Mapping mapping(descriptor, shared_bytes);
  Header& header = mapping.header();
  const auto place = static_cast<std::size_t>(rank);
  try {
    body(std::make_shared<SharedMemoryGroup>(header, rank), mapping.shared());
    header.finished.at(place) = true;
  } catch (const std::exception& error) {
    write(header.thrown.at(place), error.what());
  }
  std::fflush(nullptr);
  _exit(header.finished.at(place) ? 0 : 1);
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](std::string& s) { return s.data(); });
  return pointers;
}

class Child {
 public:
  Child(const std::string& test_name, int rank, int descriptor) {
    std::vector<std::string> arguments{"/proc/self/exe", "--backend", "cuda", test_name};
    std::vector<std::string> environment{concatenate(kRankVariable, '=', rank),
                                         concatenate(kMappingVariable, '=', descriptor),
                                         concatenate("NCCL_HOSTID=rank", rank),
                                         "NCCL_SOCKET_IFNAME=lo",
                                         "NCCL_IB_DISABLE=1",
                                         "NCCL_RAS_ENABLE=0"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view setting = *entry;
      if (!setting.starts_with("NCCL_") || setting.starts_with("NCCL_DEBUG"))
        environment.emplace_back(setting);
    }
    const int error = posix_spawn(&pid_, arguments.front().c_str(), nullptr, nullptr,
                                  pointers_to(arguments).data(), pointers_to(environment).data());
    require(error == 0, "posix_spawn", error);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (has_ended()) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  bool has_ended() { return ended_ = ended_ || waitpid(pid_, &status_, WNOHANG) != 0; }
  [[nodiscard]] std::string fate() const {
    return WIFSIGNALED(status_) ? concatenate("died of signal ", WTERMSIG(status_))
                                : concatenate("exited with status ", WEXITSTATUS(status_));
  }

 private:
  pid_t pid_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

}  // namespace

std::vector<std::byte> run_processes_on_bytes(const std::string& test_name, std::size_t shared_bytes,
                                              const ProcessBody& body) {
  const char *const rank = std::getenv(kRankVariable), *const descriptor = std::getenv(kMappingVariable);
  if (rank != nullptr && descriptor != nullptr)
    be_child(std::stoi(rank), std::stoi(descriptor), shared_bytes, body);

  expect(test_name.find_first_of(",[]*~\"\\") == std::string::npos, "a test's name is no pattern to Catch2");
  const Mapping mapping(memfd_create("eigmg-test", 0), shared_bytes);
  const Header& header = *new (&mapping.header()) Header{};
  std::array<std::unique_ptr<Child>, kProcesses> children;
  for (std::size_t r = 0; r < kProcesses; ++r) {
    children[r] = std::make_unique<Child>(test_name, static_cast<int>(r), mapping.descriptor());
  }

  const auto deadline = std::chrono::steady_clock::now() + kProcessLimit;
  for (int ended = 0; ended < kProcesses; std::this_thread::sleep_for(100 * kNapTime)) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("the processes passed their time limit");
    ended = 0;
    for (std::size_t r = 0; r < kProcesses; ++r) {
      if (!children[r]->has_ended()) continue;
      if (!header.finished[r]) {
        throw std::runtime_error(
            concatenate("process ", r, ' ', children[r]->fate(), ": ", header.thrown[r].data()));
      }
      ++ended;
    }
  }
  return {mapping.shared(), mapping.shared() + shared_bytes};
}

}  // namespace eig::test
