// What the seeded tests share.
#pragma once

#include <malloc.h>

#include <cstdlib>
#include <filesystem>

#include "core/random.hpp"
#include "solve/harness.hpp"

namespace eig::solve_test {

inline bool on_card() { return backend_under_test() == Backend::cuda; }

// The number in an environment variable, if it is set.
inline Index setting(const char* name, Index usual) {
  const char* const text = std::getenv(name);
  return text != nullptr && *text != '\0' ? std::stoll(text) : usual;
}

// The same on every platform, unlike the distributions of <random>.
class Dice {
 public:
  explicit Dice(Index seed) : seed_(static_cast<std::uint64_t>(seed)) {}

  std::uint64_t bits() { return impl::random_bits(seed_, throws_++, 0); }
  double fraction() { return impl::uniform(bits()); }
  // Both ends included.
  Index between(Index low, Index high) {
    return low + static_cast<Index>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(Index count) { return between(1, count) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t seed_;
  Index throws_ = 0;
};

// The least budget, as the refusal of a budget of one byte names it.
inline Index least_bytes(Solver& solver, const Options& starved, const Dense& a, const Call& call) {
  solver.configure(starved);
  const Error error = failure_of(solver, a, call);
  INFO(error.what());
  REQUIRE(error.bytes_available() == 1);
  return error.bytes_needed();
}

// With the least memory on the device and on the host, so that all that can go to disk does.
inline Options squeezed(Solver& solver, const Options& options, const Dense& a, const Call& call) {
  return Options(options)
      .device_memory(least_bytes(solver, Options(options).device_memory(1), a, call))
      .host_memory(least_bytes(solver, Options(options).host_memory(1), a, call));
}

// Dense, with a condition number near 4.
inline Dense dominant_metric(Index n) {
  const double shift = 3 * std::sqrt(static_cast<double>(n));
  return hermitian(n, [&](Index i, Index j) { return random_entry(i, j, 2) + (i == j ? shift : 0); });
}

inline bool same_bits(const Solution& one, const Solution& other) {
  return one.result.values() == other.result.values() && one.u.entries == other.u.entries;
}

// Under the address sanitizer it stays 0, and the sanitizer finds the leaks.
inline Index heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<Index>(heap.uordblks + heap.hblkhd);
}

// Of this process, in a folder, whether they have a name or not.
inline int open_files(const std::string& folder) {
  int found = 0;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    found += std::filesystem::read_symlink(descriptor, closed).string().starts_with(folder);
  }
  return found;
}

}  // namespace eig::solve_test
