#include "dist/venue.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "backend/host.hpp"

namespace eig::impl {

namespace {

// A rank that has a core to itself spins for this long before it sleeps.
constexpr std::chrono::microseconds kMeetingSpinTime{100};
// A sleeping rank wakes this often to call its watch.
constexpr std::chrono::milliseconds kWatchPeriod{10};

class ThreadVenue final : public Venue {
 public:
  explicit ThreadVenue(int ranks)
      : seats_(static_cast<std::size_t>(ranks)), spins_(ranks <= usable_cores()) {}

  [[nodiscard]] int ranks() const override { return static_cast<int>(seats_.size()); }

  void open() override {
    for (Seat& seat : seats_) seat.meetings = 0;
    arrivals_ = 0;
    earliest_return_ = kNoneReturned;
    failed_ = false;
    failure_ = nullptr;
  }

  std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                const std::function<void()>& watch) override {
    Seat& seat = seats_[static_cast<std::size_t>(rank)];
    const std::size_t side = seat.meetings % 2, complete = ++seat.meetings * seats_.size();
    seat.bytes[side].assign(mine.begin(), mine.end());
    if (++arrivals_ == complete) {
      wake_all();
    } else {
      await_arrivals(complete, watch);
    }
    std::vector<std::byte> all;
    all.reserve(mine.size() * seats_.size());
    for (const Seat& other : seats_) {
      expect(other.bytes[side].size() == mine.size(), "all ranks bring equally many bytes to a meeting");
      all.insert(all.end(), other.bytes[side].begin(), other.bytes[side].end());
    }
    return all;
  }

  void report_failure(std::exception_ptr failure) noexcept override {
    const std::lock_guard lock(mutex_);
    if (failed_) return;
    failure_ = std::move(failure);
    failed_ = true;
    changed_.notify_all();
  }

  [[nodiscard]] std::exception_ptr failure() override { return failed_ ? failure_ : nullptr; }

  void report_return(Index collectives) override {
    const std::lock_guard lock(mutex_);
    earliest_return_ = lesser(earliest_return_, collectives);
  }

  [[nodiscard]] Index earliest_return() override { return earliest_return_; }

 private:
  // A rank can be one meeting ahead of a rank that is still reading, but not two: so two sides suffice.
  struct alignas(64) Seat {
    std::size_t meetings = 0;
    std::array<std::vector<std::byte>, 2> bytes;
  };

  void wake_all() {
    { const std::lock_guard no_rank_is_between_test_and_sleep(mutex_); }
    changed_.notify_all();
  }

  void await_arrivals(std::size_t complete, const std::function<void()>& watch) {
    if (spins_) {
      const auto end = std::chrono::steady_clock::now() + kMeetingSpinTime;
      while (arrivals_ < complete && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    }
    while (arrivals_ < complete) {
      watch();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kWatchPeriod, [&] { return arrivals_ >= complete || failed_; });
    }
  }

  std::vector<Seat> seats_;
  bool spins_;
  std::atomic<std::size_t> arrivals_ = 0;  // Over all meetings of the run.
  std::atomic<Index> earliest_return_ = kNoneReturned;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;  // Constant while failed_ is set.
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace

std::unique_ptr<Venue> make_thread_venue(int ranks) { return std::make_unique<ThreadVenue>(ranks); }

}  // namespace eig::impl
