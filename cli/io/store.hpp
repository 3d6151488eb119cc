// Where the programs keep what they must read more than once, or out of order.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/file_version.hpp"

namespace eig::io {

// What all the files of one job may take.
struct FileBudget {
  // `memory` is one of this many shares of the host's budget. The solver takes the others.
  static constexpr Index kShares = 4;

  Index memory = Index{1} << 30;
  std::filesystem::path scratch = "/var/tmp";
  // This is told how far a long task has come, on the thread that asked for it.
  std::function<void(const std::string& task, double fraction)> report = [](const std::string&, double) {};
  // These describe the processes that read the same files: this one's place, how many they are, and how many
  // share this host.
  int rank = 0, ranks = 1, ranks_on_host = 1;
  // This gives all of those processes the bytes of one.
  std::function<std::string(std::string bytes, int root)> share = [](std::string bytes, int) {
    return bytes;
  };
  Index memory_taken = 0, disk_taken = 0;
  // Each regular file that the job opens for reading is listed here.
  std::vector<FileVersion> inputs = {};

  [[nodiscard]] Index memory_left() const { return memory - memory_taken; }
  // Returns what may be taken for a moment, before the solver starts.
  [[nodiscard]] Index memory_before_solve() const { return (kShares - 1) * memory; }
  void require_inputs_unchanged() const {
    for (const FileVersion& input : inputs) input.require_unchanged();
  }
};

// Bytes that start as zeros. They lie in memory while the budget allows, and then in a scratch file.
class Store {
 public:
  explicit Store(std::shared_ptr<FileBudget> file_budget) : file_budget_(std::move(file_budget)) {}
  // Wraps the bytes of a file that exists.
  explicit Store(File file) : file_(std::move(file)) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // Grows the store to at least this size. Writing past the end does the same.
  void grow(Index bytes);
  void write(Index offset, const void* from, Index bytes);
  // Several threads may read at once.
  void read(Index offset, void* to, Index bytes) const;

 private:
  void free_memory();

  std::shared_ptr<FileBudget> file_budget_;
  File file_;
  char* memory_ = nullptr;
  Index size_ = 0;
};

}  // namespace eig::io
