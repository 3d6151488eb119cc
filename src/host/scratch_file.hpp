// Disk space that has no name, and so is freed however the process ends.
#pragma once

#include <string>

#include "core/views.hpp"

namespace eig::impl {

struct ScratchDirectory {
  // Takes the default directory if `given` is empty. Refuses a given one that cannot be written to.
  explicit ScratchDirectory(const std::string& given);

  // Returns why no file can be made there, as an errno, or 0 if one can.
  [[nodiscard]] int error() const;
  // Refuses the directory, unless its error() in this process and `error_elsewhere` are both 0.
  void require_usable(int error_elsewhere = 0) const;
  // Returns the bytes that one file there can take now.
  [[nodiscard]] Index free_bytes() const;
  // Returns whether its files take host memory, as on tmpfs.
  [[nodiscard]] bool is_in_memory() const;
  [[noreturn]] void refuse(Index needed, Index available) const;

  std::string path;
  bool is_from_environment = false;
};

// Whether a file takes all its space at once, where the file system can, or only what is written.
enum class Reserve { all, nothing };

// Any thread may read and write.
class ScratchFile {
 public:
  ScratchFile(ScratchDirectory directory, Index bytes, Reserve reserve = Reserve::all);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void read(Index offset, Vector<std::byte> to) const;
  void write(Index offset, Vector<std::byte> from) const;

 private:
  template <class Call>
  void transfer(const char* verb, Index offset, Vector<std::byte> data, Call call) const;
  [[noreturn]] void fail_to(const char* verb, int error) const;

  ScratchDirectory directory_;
  Index bytes_;
  int descriptor_;
};

}  // namespace eig::impl
