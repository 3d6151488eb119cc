#include "io/store.hpp"

#include <sys/mman.h>

#include <cstring>

#include "core/error.hpp"

namespace eig::io {

using namespace impl;

namespace {

// A store grows in steps, so that many small writes at the end cost few system calls.
constexpr Index kGrowthStep = Index{1} << 16;

}  // namespace

Store::~Store() { free_memory(); }

void Store::free_memory() {
  if (memory_ == nullptr) return;
  munmap(std::exchange(memory_, nullptr), static_cast<std::size_t>(size_));
  file_budget_->memory_taken -= size_;
}

void Store::grow(Index bytes) {
  if (bytes <= size_ || !file_budget_) return;
  bytes = greater(bytes, size_ > 0 ? size_ + kGrowthStep : 0);
  if (!file_ && bytes - size_ <= file_budget_->memory_left()) {
    const auto old = static_cast<std::size_t>(size_), length = static_cast<std::size_t>(bytes);
    // The pages are taken now, so that the solver's plan does not count them as free.
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    void* grown = memory_ == nullptr ? mmap(nullptr, length, PROT_READ | PROT_WRITE, kFlags, -1, 0)
                                     : mremap(memory_, old, length, MREMAP_MAYMOVE);
    if (grown != MAP_FAILED) {
      memory_ = static_cast<char*>(grown);
      file_budget_->memory_taken += bytes - std::exchange(size_, bytes);
      return;
    }
  }
  if (!file_) {
    File file = File::scratch(file_budget_->scratch);
    file.write(0, memory_, size_);
    file_ = std::move(file);
    free_memory();
    file_budget_->disk_taken += size_;
  }
  file_.reserve(bytes);
  file_budget_->disk_taken += bytes - std::exchange(size_, bytes);
}

void Store::write(Index offset, const void* from, Index bytes) {
  if (bytes == 0) return;
  grow(offset + bytes);
  if (file_) return file_.write(offset, from, bytes);
  std::memcpy(memory_ + offset, from, static_cast<std::size_t>(bytes));
}

void Store::read(Index offset, void* to, Index bytes) const {
  if (bytes == 0) return;
  if (file_) return file_.read(offset, to, bytes);
  expect(offset + bytes <= size_, "a read stays within its store");
  std::memcpy(to, memory_ + offset, static_cast<std::size_t>(bytes));
}

}  // namespace eig::io
