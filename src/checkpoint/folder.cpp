#include "checkpoint/folder.hpp"

#include <sys/file.h>

#include <algorithm>

#include "core/file_calls.hpp"

namespace eig::impl {

namespace fs = std::filesystem;

namespace {

const std::string kState = CheckpointFolder::file_for("state"), kLock = CheckpointFolder::file_for("lock");

std::vector<fs::path> own_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("checkpoint-") && name.ends_with(".eigmg")) files.push_back(entry->path());
  }
  return files;
}

}  // namespace

CheckpointFolder::CheckpointFolder(const std::string& path, HostGroup& group)
    : path_(fs::absolute(path)), name_("the checkpoint in '" + path + "'"), group_(group) {
  group.run_collectively([&] {
    if (group.process() == 0) lock();
  });
  group.run_collectively([&] {
    if (std::error_code error; fs::exists(path_of(kLock), error)) return;
    fail(ErrorCode::invalid_argument, "cannot see ", name_,
         "; its folder must be on a file system that all ranks share");
  });
}

void CheckpointFolder::lock() {
  std::error_code error;
  fs::create_directories(path_, error);
  const int descriptor = error ? -1 : ::open(path_of(kLock).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    if (!error) error.assign(errno, std::generic_category());
    fail(is_full(error.value()) ? ErrorCode::disk_space : ErrorCode::invalid_argument, "cannot write ", name_,
         ": ", error.message());
  }
  File file(descriptor, name_);
  // A file system without locks gives another error, and then no protection.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail(ErrorCode::invalid_argument, "another solve is using ", name_);
  lock_ = std::move(file);
}

CheckpointFolder::~CheckpointFolder() {
  if (lock_ && !has_state()) remove_files({});
}

// A state that cannot be looked at counts as present, so that its files stay.
bool CheckpointFolder::has_state() const {
  std::error_code error;
  return fs::exists(path_of(kState), error) || error;
}

void CheckpointFolder::read_state() {
  const File file = File::open(path_of(kState), File::Access::read);
  std::string stored(static_cast<std::size_t>(file.size()), '\0');
  file.read(0, stored.data(), std::ssize(stored));
  if (const std::optional<int> version = Records::version_of(stored); version > Records::kVersion) {
    fail(ErrorCode::invalid_argument, name_, " has format ", *version, ", and this release reads up to ",
         Records::kVersion, "; a later release wrote it, or it is damaged");
  }
  const std::optional<Records> records = Records::decode(stored);
  if (!records) refuse_damaged(kState + " does not match its checksum");
  saved_ = *records;
}

void CheckpointFolder::open(const std::string& problem) {
  group_.run_collectively([&] {
    if (has_state()) read_state();
  });
  // Another machine may still see an earlier state in its cache.
  group_.require_same(concatenate("saves in ", name_, " = ", resumes() ? value<Index>("problem.saves") : 0));
  if (resumes()) {
    std::istringstream theirs(bytes("problem.lines")), ours(problem);
    for (std::string their, our; std::getline(theirs, their) && std::getline(ours, our);) {
      if (their != our)
        refuse_other("it has \"" + their.append("\" where this solve has \"").append(our) + '"');
    }
  } else if (lock_) {
    remove_files({kLock});
  }
  next = saved_;
  next.put<char>("problem.lines", problem);
}

void CheckpointFolder::require_room(Index bytes) const {
  std::error_code error;
  const fs::space_info disk = fs::space(path_, error);
  if (!lock_ || error || disk.capacity == 0) return;
  auto available = static_cast<Index>(disk.available);
  for (const fs::path& file : own_files(path_))
    available += greater(static_cast<Index>(fs::file_size(file, error)), 0);
  if (bytes > available)
    fail_for_memory(ErrorCode::disk_space, "on the disk for " + name_, bytes, available,
                    "name a folder with more room");
}

const std::string& CheckpointFolder::bytes(const std::string& record, std::optional<Index> size) const {
  const std::string* const found = saved_.find(record);
  if (found == nullptr || (size && *size != std::ssize(*found))) refuse_damaged("it lacks a whole " + record);
  return *found;
}

void CheckpointFolder::commit() {
  const fs::path draft = path_of(file_for("next"));
  const std::string stored = next.encode();
  const File file = File::open(draft, File::Access::create);
  file.write(0, stored.data(), std::ssize(stored));
  file.resize(std::ssize(stored));
  file.sync();
  File::sync_folder(path_);  // The new files' names reach the disk before the state that needs them.
  if (std::rename(draft.c_str(), path_of(kState).c_str()) != 0) file.fail_to("rename");
  File::sync_folder(path_);

  std::vector<std::string> kept = next.files();
  kept.insert(kept.end(), {kState, kLock});
  remove_files(kept);
}

void CheckpointFolder::remove() {
  if (!lock_) return;
  if (unlink(path_of(kState).c_str()) != 0 && errno != ENOENT) lock_.fail_to("remove");
  remove_files({kLock});
}

void CheckpointFolder::remove_files(const std::vector<std::string>& except) const {
  for (const fs::path& file : own_files(path_)) {
    if (std::ranges::count(except, file.filename().string()) == 0) unlink(file.c_str());
  }
}

void CheckpointFolder::refuse_damaged(const std::string& what) const {
  fail(ErrorCode::invalid_argument, name_, " is damaged: ", what, "; remove it to start again");
}

void CheckpointFolder::refuse_other(const std::string& difference) const {
  fail(ErrorCode::invalid_argument, name_, " is of another problem: ", difference,
       "; name another folder, or remove that checkpoint");
}

}  // namespace eig::impl
