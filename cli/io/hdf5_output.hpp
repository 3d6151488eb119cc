// An HDF5 file that gains datasets. They go into a copy of it, which then takes its place, so that the file
// is at all times either as it was or complete.
#pragma once

#include "io/hdf5.hpp"
#include "io/output_file.hpp"
#include "io/stored_matrix.hpp"

namespace eig::io {

class Hdf5Output {
 public:
  // The file need not exist. Throws invalid_argument if it cannot be written.
  explicit Hdf5Output(const std::string& path);

  [[nodiscard]] const OutputFile& file() const { return file_; }
  // Announces a dataset, and returns its number. Throws invalid_argument if writing it would lose one of the
  // `inputs`, or anything but an older dataset of its name.
  std::size_t announce(const std::string& name, bool is_named, const std::vector<Location>& inputs);
  // Reserves disk space for this many more bytes, or throws disk_space.
  void reserve(Index bytes);
  void set(std::size_t dataset, const StoredMatrix& entries, bool is_vector);

  // Copies the file as it is now, and adds the datasets. It waits for a program that is writing the file.
  void flush(const FileBudget& file_budget);
  // Throws an io error if a program that ignores the locks has written the file since flush() began.
  void require_unchanged() const;
  // Gives the copy the file's name.
  void commit() { file_.commit(); }

 private:
  [[nodiscard]] Hdf5Target describe(const std::filesystem::path& path) const;
  Index copy_old(const FileBudget& file_budget);

  std::string name_;
  OutputFile file_;
  // This holds the lock that keeps libhdf5's writers out of the file until it is replaced.
  File old_;
  std::optional<FileVersion> copied_;
  std::vector<NewDataset> datasets_;
  std::vector<std::optional<StoredMatrix>> entries_;
  Index reserved_ = 0;
};

// Waits until no other eigmg on this machine is replacing an HDF5 file in the folder, and keeps them waiting
// until the result is closed. Jobs that add to the same file thus keep each other's datasets.
File lock_folder(const std::filesystem::path& folder, const FileBudget& file_budget);

}  // namespace eig::io
