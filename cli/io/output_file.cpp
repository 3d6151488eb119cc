#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>

#include "core/error.hpp"
#include "core/file_calls.hpp"

namespace eig::io {

using namespace impl;
namespace fs = std::filesystem;

namespace {

constexpr int kMostLinks = 40;

// There are more slots than any program has outputs.
std::array<std::atomic<const char*>, 8> named_drafts;

void replace_named_draft(const char* old, const char* path) {
  for (std::atomic<const char*>& slot : named_drafts) {
    if (const char* expected = old; slot.compare_exchange_strong(expected, path)) return;
  }
}

// Follows a link to a file that does not exist yet, too.
fs::path resolve(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved;
}

bool leads_to(const fs::path& path, int descriptor) {
  struct stat named {};
  struct stat own {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &own) == 0 && own.st_dev == named.st_dev &&
         own.st_ino == named.st_ino;
}

}  // namespace

bool is_standard_output(const fs::path& path) {
  return path == kStandardStream || (leads_to(path, STDOUT_FILENO) && resolve(path) != "/dev/null");
}

OutputFile::OutputFile(const fs::path& path, Draft draft)
    : target_(path), name_(concatenate("'", path.string(), "'")) {
  const auto refuse = [&](int error) {
    fail(is_full(error) ? ErrorCode::disk_space : ErrorCode::invalid_argument, "cannot write ", name_, ": ",
         std::strerror(error));
  };
  if (path == kStandardStream) {
    file_ = File(dup(STDOUT_FILENO), "standard output");
    if (!file_) file_.fail_to("write");
    stream_ = true;
    return;
  }
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || path.empty())) refuse(errno);
  if (S_ISDIR(old.st_mode) || !path.has_filename()) refuse(EISDIR);
  if (exists && access(path.c_str(), W_OK) != 0) refuse(errno);
  // /dev/stdout may lead to a log, which must not be replaced.
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    if (leads_to(path, descriptor)) file_ = File(dup(descriptor), name_);
  }
  stream_ = file_ || (exists && !S_ISREG(old.st_mode));
  if (stream_) return;

  target_ = resolve(path);
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  if (draft == Draft::nameless) {
    file_ = File(open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode), name_);
  }
  if (!file_ || access(file_.path().c_str(), F_OK) != 0) {
    name_draft(new_draft_name());
    const int descriptor = open(draft_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) {
      replace_named_draft(draft_.c_str(), nullptr);
      refuse(errno);
    }
    file_ = File(descriptor, name_);
  }
  if (exists) fchmod(file_.descriptor(), mode);  // The umask is for new files.
}

OutputFile::~OutputFile() { remove_draft(); }

void OutputFile::remove_draft() const {
  if (draft_.empty()) return;
  unlink(draft_.c_str());
  replace_named_draft(draft_.c_str(), nullptr);
}

fs::path OutputFile::new_draft_name() const {
  std::random_device random;
  return target_.parent_path() / concatenate("eigmg-", random(), random(), ".partial");
}

void OutputFile::name_draft(const fs::path& name) {
  draft_ = name;
  replace_named_draft(nullptr, draft_.c_str());
}

void OutputFile::remove_named_drafts() noexcept {
  for (const char* path : named_drafts) {
    if (path != nullptr) unlink(path);
  }
}

bool OutputFile::replaces(const fs::path& path) const {
  if (path == kStandardStream) return !stream_ && leads_to(target_, STDIN_FILENO);
  std::error_code absent;
  return !stream_ && (fs::equivalent(target_, path, absent) || target_ == resolve(path));
}

void OutputFile::reserve(Index bytes) const {
  if (!stream_) file_.reserve(bytes);
}

bool OutputFile::adopt(const fs::path& path) {
  struct stat own {};
  std::error_code error;
  if (stream_ || fs::hard_link_count(path, error) != 1 || fstat(file_.descriptor(), &own) != 0) return false;
  const fs::path second = new_draft_name();
  if (link(path.c_str(), second.c_str()) != 0) return false;
  remove_draft();
  name_draft(second);
  file_ = File::open(draft_, File::Access::write);
  fchmod(file_.descriptor(), own.st_mode & 0777);
  std::ignore = fchown(file_.descriptor(), own.st_uid, own.st_gid);  // The target's folder may set the group.
  return true;
}

void OutputFile::append(std::string_view bytes) {
  // Opening a pipe waits for its reader, so that is left until now.
  if (!file_) file_ = File(open(target_.c_str(), O_WRONLY | O_CLOEXEC), name_);
  if (!file_) file_.fail_to("open");
  file_.append(bytes.data(), std::ssize(bytes));
  appended_ += std::ssize(bytes);
}

void OutputFile::flush(Index kept) {
  if (stream_) {
    file_ = File();
    return;
  }
  file_.resize(greater(kept, appended_));
  file_.sync();
}

void OutputFile::commit() {
  if (stream_) return;
  // A link cannot replace a file, and a renaming can.
  if (draft_.empty()) {
    name_draft(new_draft_name());
    if (linkat(AT_FDCWD, file_.path().c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      file_.fail_to("write");
    }
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) file_.fail_to("write");
  File::sync_folder(target_.parent_path());
}

}  // namespace eig::io
