// HDF5, which is also MATLAB's format 7.3. The folder hdf5 does this through libhdf5. In a build without
// that library, each function throws an error that says so.
#pragma once

#include "io/location.hpp"
#include "io/matrix_file.hpp"

namespace eig::io {

// Opens `dataset`, or if that is empty, `usual` if the file has it, and else the file's obvious dataset.
std::unique_ptr<MatrixFile> open_hdf5(InputFile file, const std::string& dataset, const std::string& usual);

// A dataset to be written.
struct NewDataset {
  std::string name;
  // If the user did not choose the name, it may only replace a dataset that this program wrote.
  bool is_named = true;
  Precision precision = Precision::d;
  Index rows = 0;
  std::optional<Index> columns = std::nullopt;  // A vector has none.

  [[nodiscard]] Index bytes() const { return rows * columns.value_or(1) * dtype_of(precision).bytes; }
};

// An HDF5 file to be written.
struct Hdf5Target {
  std::filesystem::path path;
  std::string name;  // This stands for the file in messages.
  bool is_new = false, is_matlab = false;
};

// Throws invalid_argument unless the dataset can be written with no loss of other data, or of `inputs`.
// Those are the datasets that the job reads from this file, with "" for the obvious one.
void require_writable(const Hdf5Target& file, const NewDataset& dataset,
                      const std::vector<std::string>& inputs);

// Makes the datasets, and returns where the entries of each are to be written in the file. They go by
// columns in a MATLAB file, and otherwise by rows.
std::vector<Index> make_datasets(const Hdf5Target& file, const std::vector<NewDataset>& datasets);

}  // namespace eig::io
