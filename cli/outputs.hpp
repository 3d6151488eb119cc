// The files that eigmg solve writes.
#pragma once

#include "commands.hpp"
#include "io/output_file.hpp"
#include "io/stored_matrix.hpp"

namespace eig::cli {

// The outputs are opened before the work, so that a file that cannot be written costs no solve.
// The first of the launched processes makes the files, and each writes its own eigenvectors.
class Outputs {
 public:
  explicit Outputs(const Request& request);

  // Reserves disk space for the outputs. Eigenvectors that are not for a plain file lie within `file_budget`.
  // `count` is unknown for a selection by value.
  void prepare(io::Precision precision, Index n, std::optional<Index> count, bool vectors,
               const std::shared_ptr<io::FileBudget>& file_budget);

  template <Scalar T>
  Output<T> sink() {
    if (!store_) return {};
    return Output<T>::callback([this](const Block<const T>& slab, std::span<const double>) {
      const auto write = [&] {
        for (Index j = 0; j < slab.columns; ++j)
          store_->write(column_offset(slab.first_column + j), &slab(0, j), column_bytes_);
      };
      shared_ ? shared_.with_lock(column_offset(slab.first_column), slab.columns * column_bytes_, write)
              : write();
    });
  }
  // This follows the solve. Every process can then read what all have written.
  void publish();
  // Returns the eigenvectors that sink() has taken, read from where they were written.
  [[nodiscard]] io::StoredMatrix vectors(Index count) const;

  // No output takes its name until all are on the disk, and none is written if an input has changed.
  void commit(const Result& result);

 private:
  [[nodiscard]] Index column_offset(Index j) const;
  [[nodiscard]] std::string values_content(const Result& result) const;
  void finish_vectors(io::OutputFile& file, Index count);

  const Request& request_;
  std::optional<io::OutputFile> values_, vectors_, plot_;
  io::Description u_;
  Index column_bytes_ = 0;
  // The draft of U.npy, if several processes write it.
  std::string shared_path_;
  io::File shared_;
  // The bytes of U.npy.
  std::shared_ptr<io::Store> store_;
};

// Returns the flags whose files are standard output.
std::vector<std::string> on_standard_output(const Request& request);

// Returns the fewest digits that give the same number in that precision.
std::string value_text(double value, io::Precision precision);

}  // namespace eig::cli
