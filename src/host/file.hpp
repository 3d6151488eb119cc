// An open file, read and written at offsets. Any thread may use it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "eig/error.hpp"

namespace eig::impl {

// A file that has no name can be opened by the number of its descriptor in this folder.
constexpr const char* kDescriptorFolder = "/proc/self/fd/";

// A lack of space is a disk_space error, and any other failure an io error.
class File {
 public:
  File() = default;
  // Takes over the descriptor. `name` stands for the file in messages.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  // Makes a new file in `folder` that has no name, and so vanishes however the process ends.
  static File scratch(const std::filesystem::path& folder);
  // `create` opens a file to write, and makes it if it does not exist.
  enum class Access { read, write, create };
  static File open(const std::filesystem::path& path, Access access);

  // Puts the names in a folder on the disk, if the folder can be read.
  static void sync_folder(const std::filesystem::path& folder);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Returns a path that leads to the file within this process, even if the file has no name.
  [[nodiscard]] std::string path() const { return kDescriptorFolder + std::to_string(descriptor_); }
  [[nodiscard]] File duplicate() const;
  [[nodiscard]] Index size() const;

  void read(Index offset, void* to, Index bytes) const;
  void write(Index offset, const void* from, Index bytes) const;
  // Calls `writes` with these bytes locked. Without a lock, NFS widens a write to whole pages, and so puts
  // stale bytes over what another machine has written beside it.
  void with_lock(Index offset, Index bytes, const std::function<void()>& writes) const;
  // Writes at the file's own position, as a pipe needs.
  void append(const void* from, Index bytes) const;
  // Lengthens the file with zeros, and reserves their space on the disk now where the file system can.
  void reserve(Index bytes) const;
  void resize(Index bytes) const;
  // Puts what was written on the disk.
  void sync() const;

  // Throws an error that gives errno as the cause.
  [[noreturn]] void fail_to(const char* verb) const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

}  // namespace eig::impl
