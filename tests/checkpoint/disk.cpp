#include "checkpoint/disk.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <memory>

#include "checkpoint/records.hpp"

namespace eig::solve_test {

namespace fs = std::filesystem;

namespace {

std::function<void(bool is_done)> on_rename;
std::atomic<int> calls = 0, failing_call = -1, failing_error = 0;

bool fails(const std::string& path) {
  if (path.find("checkpoint") == std::string::npos || calls++ != failing_call) return false;
  errno = failing_error;
  return true;
}

bool fails(int descriptor) {
  std::error_code ignored;
  return fails(fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored).string());
}

}  // namespace

Snapshot snapshot_of(const fs::path& folder) {
  Snapshot files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    files[entry.path().filename()] = test::file_content(entry.path());
  return files;
}

void write_snapshot(const Snapshot& snapshot, const fs::path& folder) {
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const auto& [name, content] : snapshot) std::ofstream(folder / name, std::ios::binary) << content;
}

void edit_record(Snapshot& state, const std::string& name, const std::function<void(std::string&)>& edit) {
  std::string& stored = state.at("checkpoint-state.eigmg");
  impl::Records records = impl::Records::decode(stored).value();
  std::string bytes = *records.find(name);
  edit(bytes);
  records.put<char>(name, bytes);
  stored = records.encode();
}

std::vector<Snapshot> record_saves(const fs::path& folder, const std::function<void()>& solve) {
  std::vector<Snapshot> saves;
  on_rename = [&](bool is_done) {
    if (is_done) saves.emplace_back();
    if (!saves.empty()) saves.back() = snapshot_of(folder);
  };
  const std::shared_ptr<void> until_the_end(nullptr, [](void*) { on_rename = nullptr; });
  solve();
  return saves;
}

int with_failing_call(int failing, int error, const std::function<void()>& solve) {
  calls = 0;
  failing_call = failing;
  failing_error = error;
  const std::shared_ptr<void> until_the_end(nullptr, [](void*) { failing_call = -1; });
  solve();
  return calls;
}

}  // namespace eig::solve_test

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" ssize_t pwrite(int descriptor, const void* from, size_t bytes, off_t offset) {
  return eig::solve_test::fails(descriptor) ? -1 : syscall(SYS_pwrite64, descriptor, from, bytes, offset);
}

extern "C" int fsync(int descriptor) { return eig::solve_test::fails(descriptor) ? -1 : 0; }

extern "C" int rename(const char* from, const char* to) noexcept {
  using namespace eig::solve_test;
  if (fails(from)) return -1;
  if (on_rename) on_rename(false);
  const int status = renameat(AT_FDCWD, from, AT_FDCWD, to);
  if (on_rename) on_rename(true);
  return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
