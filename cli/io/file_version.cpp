#include "io/file_version.hpp"

#include <fcntl.h>

#include "core/error.hpp"

namespace eig::io {

namespace {

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("read");
  return status;
}

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

}  // namespace

FileVersion::FileVersion(const File& file, std::filesystem::path path, std::string name)
    : file_(file.duplicate()), path_(std::move(path)), name_(std::move(name)), opened_(status_of(file)) {}

void FileVersion::require_unchanged() const {
  // Opening the file again makes a network file system fetch its present status.
  const File named(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "'" + name_ + "'");
  const struct stat now = status_of(named ? named : file_);
  const bool replaced = now.st_dev != opened_.st_dev || now.st_ino != opened_.st_ino;
  const bool written = now.st_size != opened_.st_size || !same_time(now.st_mtim, opened_.st_mtim);
  // A writer can set the modification time back, but not the change time. Moving, linking or deleting the
  // file, or changing its owner or mode, also sets the change time, and leaves the content as it was.
  const bool explained = !named || now.st_nlink != opened_.st_nlink || now.st_mode != opened_.st_mode ||
                         now.st_uid != opened_.st_uid || now.st_gid != opened_.st_gid;
  if (replaced || written || (!explained && !same_time(now.st_ctim, opened_.st_ctim))) {
    impl::fail(ErrorCode::io, name_, ": the file changed while it was in use; run the job again");
  }
}

}  // namespace eig::io
