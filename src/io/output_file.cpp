#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "core/error.hpp"

namespace eig::io {

using namespace impl;
namespace fs = std::filesystem;

namespace {

constexpr int kMostLinks = 40;

// Follows a link to a file that does not exist yet, too.
fs::path resolve(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

bool is_full(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

}  // namespace

OutputFile::OutputFile(const fs::path& path) : name_(path.string()), target_(path) {
  const auto refuse = [&](int error) {
    fail(ErrorCode::invalid_argument, "cannot write '", name_, "': ", std::strerror(error));
  };
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && (errno != ENOENT || path.empty())) refuse(errno);
  if (S_ISDIR(status.st_mode) || !path.has_filename()) refuse(EISDIR);
  if (exists && access(path.c_str(), W_OK) != 0) refuse(errno);
  direct_ = exists && !S_ISREG(status.st_mode);
  if (direct_) return;

  target_ = resolve(path);
  if (!open()) is_full(errno) ? fail_to_write() : refuse(errno);
  discard();
}

bool OutputFile::replaces(const fs::path& path) const {
  std::error_code absent;
  return !direct_ && (fs::equivalent(target_, path, absent) || target_ == resolve(path));
}

void OutputFile::require_room(Index bytes) const {
  std::error_code unknown;
  const fs::space_info space = fs::space(target_.parent_path(), unknown);
  if (direct_ || unknown || space.capacity == 0 || space.available >= static_cast<std::uintmax_t>(bytes))
    return;
  throw DiskFull(concatenate("not enough room on the disk for ", name_, ": ", format_bytes(bytes),
                             " needed, ", format_bytes(static_cast<Index>(space.available)), " available"));
}

bool OutputFile::open() {
  if (direct_) return (descriptor_ = ::open(target_.c_str(), O_WRONLY | O_CLOEXEC)) >= 0;
  const fs::path partial = target_.parent_path() / concatenate("eigmg-", std::random_device()(), ".partial");
  struct stat old {};
  const mode_t mode = stat(target_.c_str(), &old) == 0 ? old.st_mode & 0777 : 0666;
  descriptor_ = ::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ >= 0) partial_ = partial;
  return descriptor_ >= 0;
}

void OutputFile::write(const void* data, Index bytes) {
  if (descriptor_ < 0 && !open()) fail_to_write();
  for (const auto *next = static_cast<const char*>(data), *end = next + bytes; next < end;) {
    const ssize_t written = ::write(descriptor_, next, static_cast<std::size_t>(end - next));
    if (written < 0 && errno != EINTR) fail_to_write();
    next += greater(written, 0);
  }
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  if (!direct_ && fsync(descriptor_) != 0) fail_to_write();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to_write();
}

void OutputFile::commit() {
  close();
  if (!direct_ && std::rename(partial_.c_str(), target_.c_str()) != 0) fail_to_write();
  partial_.clear();
}

void OutputFile::discard() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  if (!partial_.empty()) unlink(partial_.c_str());
  partial_.clear();
}

void OutputFile::fail_to_write() const {
  const int error = errno;
  const std::string message = concatenate("cannot write '", name_, "': ", std::strerror(error));
  if (is_full(error)) throw DiskFull(message);
  throw Error(ErrorCode::io, message);
}

}  // namespace eig::io
