// The version of an input file at the time when it was opened.
#pragma once

#include <sys/stat.h>

#include "io/file.hpp"

namespace eig::io {

class FileVersion {
 public:
  // `file` is a regular file that was opened by `path`, which is empty for standard input.
  FileVersion(const File& file, std::filesystem::path path, std::string name);

  // Throws an io error if the file has been written to since, or if its path now leads to another file.
  void require_unchanged() const;

 private:
  File file_;
  std::filesystem::path path_;
  std::string name_;
  struct stat opened_;
};

}  // namespace eig::io
