#include "io/hdf5_output.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>
#include <thread>

namespace eig::io {

using namespace impl;

namespace {

// This is ample for what libhdf5 adds to the entries of a dataset.
constexpr Index kDatasetOverhead = Index{64} << 10;
constexpr Index kCopiedAtOnce = Index{1} << 20;
constexpr std::chrono::milliseconds kLockInterval{50};

// A file system without locks gives another error, and libhdf5 does without them there too.
void wait_for_lock(const File& file, int kind, const std::string& task, const FileBudget& file_budget) {
  while (flock(file.descriptor(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    file_budget.report(task, 0);
    std::this_thread::sleep_for(kLockInterval);
  }
}

Index size_or_zero(const std::filesystem::path& path) {
  std::error_code absent;
  const std::uintmax_t bytes = std::filesystem::file_size(path, absent);
  return absent ? 0 : static_cast<Index>(bytes);
}

// Returns the name without doubled slashes and dots, which libhdf5 ignores.
std::string normal_name(const std::string& name) {
  std::string normal;
  for (const std::filesystem::path& part : std::filesystem::path(name).relative_path()) {
    if (!part.empty() && part != ".") normal += '/' + part.string();
  }
  return normal;
}

}  // namespace

Hdf5Output::Hdf5Output(const std::string& path) : name_(path), file_(path) {
  if (file_.is_stream())
    fail(ErrorCode::invalid_argument, "cannot write '", path, "': HDF5 needs a plain file");
}

Hdf5Target Hdf5Output::describe(const std::filesystem::path& path) const {
  if (size_or_zero(path) == 0) return {path, name_, true, ending_of(name_) == ".mat"};
  std::string start(10, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (start == "MATLAB 5.0") {
    fail(ErrorCode::invalid_argument, name_,
         ": nothing can be added to a MATLAB file that was not saved with -v7.3");
  }
  return {path, name_, false, start.starts_with("MATLAB 7")};
}

std::size_t Hdf5Output::announce(const std::string& name, bool is_named,
                                 const std::vector<Location>& inputs) {
  const NewDataset dataset{normal_name(name), is_named};
  if (dataset.name.empty() || name.ends_with('/'))
    fail(ErrorCode::invalid_argument, "cannot write '", name_, ':', name, "': the dataset needs a name");
  for (const NewDataset& other : datasets_) {
    const std::string a = dataset.name + '/', b = other.name + '/';
    if (a.starts_with(b) || b.starts_with(a))
      fail(ErrorCode::invalid_argument, "two outputs name the same dataset, ", name_, ':', other.name);
  }
  std::vector<std::string> read;
  for (const Location& input : inputs) {
    if (file_.replaces(input.file)) read.push_back(input.dataset);
  }
  require_writable(describe(file_.target()), dataset, read);
  datasets_.push_back(dataset);
  entries_.emplace_back();
  return datasets_.size() - 1;
}

void Hdf5Output::reserve(Index bytes) {
  reserved_ += bytes + kDatasetOverhead;
  file_.reserve(size_or_zero(file_.target()) + reserved_);
}

void Hdf5Output::set(std::size_t dataset, const StoredMatrix& entries, bool is_vector) {
  NewDataset& announced = datasets_.at(dataset);
  announced.precision = entries.precision;
  announced.rows = entries.rows;
  if (!is_vector) announced.columns = entries.columns;
  entries_.at(dataset) = entries;
}

Index Hdf5Output::copy_old(const FileBudget& file_budget) {
  file_.file().resize(0);
  if (!std::filesystem::exists(file_.target())) return 0;
  old_ = File::open(file_.target(), File::Access::read);
  wait_for_lock(old_, LOCK_SH, "waiting for another program to close " + name_, file_budget);
  copied_.emplace(old_, file_.target(), name_);
  const Index bytes = size_or_zero(file_.target());
  std::vector<char> piece(kCopiedAtOnce);
  for (Index done = 0; done < bytes; done += kCopiedAtOnce) {
    file_budget.report("copying " + name_, static_cast<double>(done) / static_cast<double>(bytes));
    old_.read(done, piece.data(), lesser(kCopiedAtOnce, bytes - done));
    file_.file().write(done, piece.data(), lesser(kCopiedAtOnce, bytes - done));
  }
  return bytes;
}

void Hdf5Output::flush(const FileBudget& file_budget) {
  const Index old_bytes = copy_old(file_budget);
  const Hdf5Target draft = describe(file_.draft_path());
  // A full disk is met here, and not inside libhdf5.
  Index bytes = old_bytes;
  for (const NewDataset& dataset : datasets_) bytes += dataset.bytes() + kDatasetOverhead;
  file_.reserve(bytes);
  const std::vector<Index> offsets = make_datasets(draft, datasets_);
  Store store(file_.file().duplicate());
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    const StoredMatrix& entries = entries_[k].value();
    (draft.is_matlab ? entries : entries.transposed()).write_columns(store, offsets[k], "writing " + name_);
  }
  file_.file().sync();
}

void Hdf5Output::require_unchanged() const {
  if (copied_) return copied_->require_unchanged();
  if (std::filesystem::exists(file_.target()))
    fail(ErrorCode::io, name_, ": another program made the file meanwhile; run the job again");
}

File lock_folder(const std::filesystem::path& folder, const FileBudget& file_budget) {
  File lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC), concatenate("'", folder.string(), "'"));
  wait_for_lock(lock, LOCK_EX, "waiting for another job that writes in " + folder.string(), file_budget);
  return lock;
}

}  // namespace eig::io
