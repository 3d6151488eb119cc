#include "host/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "core/file_calls.hpp"

namespace eig::impl {

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (*this) close(descriptor_);
}

File File::scratch(const std::filesystem::path& folder) {
  const int descriptor = open_nameless(folder);
  if (descriptor < 0) {
    const int error = errno;
    fail(is_full(error) ? ErrorCode::disk_space : ErrorCode::invalid_argument,
         "cannot make a scratch file in '", folder.string(), "': ", std::strerror(error),
         "; --scratch names another folder");
  }
  return {descriptor, "a scratch file in '" + folder.string() + "' (--scratch)"};
}

File File::open(const std::filesystem::path& path, Access access) {
  File file(-1, concatenate("'", path.string(), "'"));
  const int flags = access == Access::read ? O_RDONLY : O_WRONLY | (access == Access::create ? O_CREAT : 0);
  file.descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (!file) file.fail_to("open");
  return file;
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_to("write");
}

void File::sync_folder(const std::filesystem::path& folder) {
  const File file(::open(folder.c_str(), O_RDONLY | O_CLOEXEC), concatenate("'", folder.string(), "'"));
  // Some file systems cannot do this, and need not.
  if (file && fsync(file.descriptor_) != 0 && errno != EINVAL) file.fail_to("write");
}

File File::duplicate() const {
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail_to("open");
  return {copy, name_};
}

void File::read(Index offset, void* to, Index bytes) const {
  const Index found = move_all(bytes, [&](Index done, std::size_t left) {
    return pread(descriptor_, static_cast<char*>(to) + done, left, offset + done);
  });
  if (found < 0) fail_to("read");
  if (found < bytes) fail(ErrorCode::io, "cannot read ", name_, ": it was cut short while in use");
}

void File::write(Index offset, const void* from, Index bytes) const {
  const auto move = [&](Index done, std::size_t left) {
    return pwrite(descriptor_, static_cast<const char*>(from) + done, left, offset + done);
  };
  if (move_all(bytes, move) < bytes) fail_to("write");
}

void File::with_lock(Index offset, Index bytes, const std::function<void()>& writes) const {
  const auto set = [&](short type) {
    struct flock range {};
    range.l_type = type;
    range.l_start = offset;
    range.l_len = bytes;
    // A file system without locks does not widen writes either.
    if (TEMP_FAILURE_RETRY(fcntl(descriptor_, F_SETLKW, &range)) != 0 && errno != ENOSYS && errno != ENOLCK &&
        errno != EOPNOTSUPP)
      fail_to("lock");
  };
  set(F_WRLCK);
  writes();
  set(F_UNLCK);
}

void File::append(const void* from, Index bytes) const {
  const auto move = [&](Index done, std::size_t left) {
    return ::write(descriptor_, static_cast<const char*>(from) + done, left);
  };
  if (move_all(bytes, move) < bytes) fail_to("write");
}

Index File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_to("read");
  return status.st_size;
}

void File::reserve(Index bytes) const {
  const Index old = size(), more = bytes - old;
  if (more <= 0) return;
  // The free space is read first, because an attempt that fails fills the disk for a moment.
  if (struct statvfs disk{}; fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0) {
    if (const auto available = static_cast<Index>(disk.f_bavail * disk.f_frsize); more > available) {
      fail(ErrorCode::disk_space, "not enough room on the disk for ", name_, ": ", format_bytes(more),
           " needed, ", format_bytes(available), " available");
    }
  }
  if (fallocate(descriptor_, 0, old, more) == 0) return;
  if (is_full(errno)) fail_to("write");
  resize(bytes);
}

void File::resize(Index bytes) const {
  if (ftruncate(descriptor_, bytes) != 0) fail_to("write");
}

void File::fail_to(const char* verb) const {
  const int error = errno;
  fail(is_full(error) ? ErrorCode::disk_space : ErrorCode::io, "cannot ", verb, " ", name_, ": ",
       std::strerror(error));
}

}  // namespace eig::impl
