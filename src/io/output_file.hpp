// A file that appears under its name only when it is complete.
#pragma once

#include <filesystem>
#include <string>

#include "eig/error.hpp"

namespace eig::io {

// The one I/O error that the programs count as a lack of room.
struct DiskFull : Error {
  explicit DiskFull(const std::string& message) : Error(ErrorCode::io, message) {}
};

// Written beside its name and then renamed. A device or a pipe is written directly.
class OutputFile {
 public:
  // Throws invalid_argument if the file could not be written. It leaves nothing on the disk until write().
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  // Whether committing would replace the file at `path`, under whatever name.
  [[nodiscard]] bool replaces(const std::filesystem::path& path) const;
  // Throws DiskFull unless the disk has this much room now.
  void require_room(Index bytes) const;

  void write(const void* data, Index bytes);
  // Puts all that was written on the disk. After this only the renaming can fail.
  void close();
  void commit();

 private:
  // Leaves errno set if it fails.
  bool open();
  void discard() noexcept;
  [[noreturn]] void fail_to_write() const;

  std::string name_;
  // `target_` has its symbolic links resolved, so that they stay.
  std::filesystem::path target_, partial_;
  bool direct_ = false;
  int descriptor_ = -1;
};

}  // namespace eig::io
