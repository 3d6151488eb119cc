// Where the hosts of all ranks meet, and learn that one of them has stopped.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "core/scalar.hpp"

namespace eig::impl {

// Threads of one process share one of these. Ranks that are processes bring an implementation of their own.
class Venue {
 public:
  static constexpr Index kNoneReturned = std::numeric_limits<Index>::max();

  virtual ~Venue() = default;

  [[nodiscard]] virtual int ranks() const = 0;

  // Forgets the last run. Every process calls it before its ranks start.
  virtual void open() = 0;

  // Returns the bytes of all ranks in rank order; all give equally many. It calls `watch` again and again
  // while it waits, and that throws to end the wait.
  virtual std::vector<std::byte> gather(int rank, std::span<const std::byte> mine,
                                        const std::function<void()>& watch) = 0;

  // Keeps the run's first failure. Another process's failure may come back as an Error that describes it.
  virtual void report_failure(std::exception_ptr failure) noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr failure() = 0;

  // A rank has finished its work, after so many collectives.
  virtual void report_return(Index collectives) = 0;
  // The fewest collectives that any rank finished with, or kNoneReturned.
  [[nodiscard]] virtual Index earliest_return() = 0;
};

std::unique_ptr<Venue> make_thread_venue(int ranks);

}  // namespace eig::impl
