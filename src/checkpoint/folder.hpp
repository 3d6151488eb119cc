// The folder of a checkpoint. It holds a state, which is replaced atomically, and the large files that the
// state names. A file is written only where the state does not yet reach, so a kill leaves the last state
// whole.
#pragma once

#include <cstring>

#include "checkpoint/records.hpp"
#include "core/error.hpp"
#include "dist/host_group.hpp"
#include "host/file.hpp"

namespace eig::impl {

// The ranks of a process share one. Those that change the folder or `next` run on the first rank of all.
class CheckpointFolder {
 public:
  // All processes call this together. It makes the folder, and locks it against other solves.
  CheckpointFolder(const std::string& path, HostGroup& group);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  // Without a state, no file is of any use, and all go.
  ~CheckpointFolder();

  // Reads the state, if there is one. It refuses one whose problem has other lines than these.
  void open(const std::string& problem);
  // Refuses a disk that cannot hold a checkpoint of this size.
  void require_room(Index bytes) const;

  [[nodiscard]] bool is_shared() const { return group_.processes() > 1; }
  [[nodiscard]] bool has_state() const;
  [[nodiscard]] const std::string& name() const { return name_; }
  // Returns the name of a file within the folder, and then the way to it.
  static std::string file_for(const std::string& content) { return "checkpoint-" + content + ".eigmg"; }
  [[nodiscard]] std::filesystem::path path_of(const std::string& file) const { return path_ / file; }

  // These read the state as open() found it.
  [[nodiscard]] bool resumes() const { return has("problem.lines"); }
  [[nodiscard]] bool has(const std::string& record) const { return saved_.find(record) != nullptr; }
  [[nodiscard]] const std::string& bytes(const std::string& record, std::optional<Index> size = {}) const;
  template <class T>
  [[nodiscard]] std::vector<T> list(const std::string& record) const {
    const std::string& found = bytes(record);
    std::vector<T> entries(found.size() / sizeof(T));
    if (!entries.empty()) std::memcpy(entries.data(), found.data(), entries.size() * sizeof(T));
    return entries;
  }
  template <class T>
  [[nodiscard]] T value(const std::string& record) const {
    T found;
    std::memcpy(&found, bytes(record, kBytes<T>).data(), sizeof found);
    return found;
  }

  // Makes `next` the state, whose files must be on the disk, and removes those that it does not name.
  void commit();
  // Removes the state, and then all other files of the checkpoint.
  void remove();

  [[noreturn]] void refuse_damaged(const std::string& what) const;
  [[noreturn]] void refuse_other(const std::string& difference) const;

  Records next;

 private:
  void lock();
  void read_state();
  void remove_files(const std::vector<std::string>& except) const;

  std::filesystem::path path_;
  std::string name_;  // This stands for the checkpoint in messages.
  HostGroup& group_;
  File lock_;
  Records saved_;
};

}  // namespace eig::impl
