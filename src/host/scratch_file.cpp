#include "host/scratch_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/error.hpp"
#include "core/file_calls.hpp"

namespace eig::impl {

namespace {

std::string describe(int error) { return std::generic_category().message(error); }

int error_in_writing_to(const std::string& directory) {
  return access((directory + "/.").c_str(), W_OK | X_OK) == 0 ? 0 : errno;
}

}  // namespace

ScratchDirectory::ScratchDirectory(const std::string& given) : path(given) {
  const char* const named = std::getenv("TMPDIR");
  if (!given.empty()) {
    require_usable();
  } else if (named != nullptr && *named != '\0') {
    path = named;
    is_from_environment = true;
  } else {
    path = error_in_writing_to("/var/tmp") == 0 ? "/var/tmp" : "/tmp";  // /tmp is often in memory.
  }
}

int ScratchDirectory::error() const { return error_in_writing_to(path); }

void ScratchDirectory::require_usable(int error_elsewhere) const {
  const int own = error();
  if (own == 0 && error_elsewhere == 0) return;
  fail(ErrorCode::invalid_argument, "the scratch directory ", own != 0 ? path : "of another process",
       is_from_environment ? " (from $TMPDIR)" : "",
       " cannot be used: ", describe(own != 0 ? own : error_elsewhere));
}

Index ScratchDirectory::free_bytes() const {
  struct statfs system {};
  if (error() != 0 || statfs(path.c_str(), &system) != 0) return 0;
  auto bytes = static_cast<rlim_t>(system.f_bavail) * static_cast<rlim_t>(system.f_frsize);
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  return static_cast<Index>(std::min(bytes, rlim_t{1} << 62));
}

bool ScratchDirectory::is_in_memory() const {
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

void ScratchDirectory::refuse(Index needed, Index available) const {
  fail_for_memory(ErrorCode::disk_space, "in the scratch directory " + path, needed, available,
                  "give a scratch directory with more room, or more host or device memory");
}

ScratchFile::ScratchFile(ScratchDirectory directory, Index bytes, Reserve reserve)
    : directory_(std::move(directory)), bytes_(bytes), descriptor_(open_nameless(directory_.path)) {
  if (descriptor_ < 0) fail_to("create", errno);
  if (reserve == Reserve::nothing) return;
  int error = EINTR;
  while (error == EINTR) error = fallocate(descriptor_, 0, 0, greater(bytes, 1)) == 0 ? 0 : errno;
  if (error == 0 || error == EOPNOTSUPP || error == ENOSYS) return;
  close(descriptor_);
  fail_to("reserve", error);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::read(Index offset, Vector<std::byte> to) const { transfer("read", offset, to, pread); }
void ScratchFile::write(Index offset, Vector<std::byte> from) const {
  transfer("write", offset, from, pwrite);
}

template <class Call>
void ScratchFile::transfer(const char* verb, Index offset, Vector<std::byte> data, Call call) const {
  expect(offset >= 0 && offset + data.size <= bytes_, "a transfer lies within its scratch file");
  const Index moved = move_all(data.size, [&](Index done, std::size_t left) {
    return call(descriptor_, data.data + done, left, offset + done);
  });
  if (moved < data.size) fail_to(verb, moved < 0 ? errno : EIO);
}

void ScratchFile::fail_to(const char* verb, int error) const {
  if (is_full(error)) directory_.refuse(bytes_, directory_.free_bytes());
  fail(ErrorCode::io, "cannot ", verb, " a scratch file in ", directory_.path, ": ", describe(error));
}

}  // namespace eig::impl
