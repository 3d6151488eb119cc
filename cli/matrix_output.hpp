// A matrix that the solver delivers in blocks, such as the eigenvectors.
#pragma once

#include "destination.hpp"

namespace eig::cli {

// The columns gather in the form of .npy: in the output itself if it is a plain .npy, beside it if it is
// another plain file, and otherwise within the FileBudget. Each launched process writes its own blocks.
class MatrixOutput {
 public:
  // All processes call this together. `is_wanted` says whether the first one has a destination. Disk space is
  // reserved for `matrix.columns`, which is 0 if the number is not known yet.
  MatrixOutput(const Destination* to, bool is_wanted, io::Description matrix);
  // The columns gather in the file `saved` of a checkpoint instead, which has room for a .npy header.
  // That very file may become the output, unless the checkpoint `is_kept` afterwards.
  MatrixOutput(const Destination* to, io::Description matrix, std::filesystem::path saved, bool is_kept);

  template <Scalar T>
  Output<T> sink() {
    return Output<T>::callback([this](const Block<const T>& slab, std::span<const double>) {
      if (!saved_.empty()) return;
      const auto write = [&] {
        for (Index j = 0; j < slab.columns; ++j)
          store_->write(column_offset(slab.first_column + j) + slab.first_row * impl::kBytes<T>, &slab(0, j),
                        slab.rows * impl::kBytes<T>);
      };
      shared_ ? shared_.with_lock(column_offset(slab.first_column), slab.columns * column_bytes_, write)
              : write();
    });
  }
  // This follows the solve. Every process can then read what all have written.
  void publish(Index columns);
  // Returns the columns that sink() has taken, read from where they were written.
  [[nodiscard]] io::StoredMatrix matrix() const;
  // Hands the matrix to its destination, if this process has one.
  void flush();

 private:
  [[nodiscard]] Index column_offset(Index j) const;
  void reserve_converted() const;
  void flush_npy(io::OutputFile& file) const;

  const Destination* to_;
  io::Description matrix_;
  Index column_bytes_;
  // This file is never given a name.
  std::optional<io::OutputFile> beside_;
  // These are set if several processes write the columns.
  std::string shared_path_;
  io::File shared_;
  std::filesystem::path saved_;
  bool is_kept_ = false;
  std::shared_ptr<io::Store> store_;
};

// Returns the fewest digits that give the same number in that precision.
std::string value_text(double value, io::Precision precision);

}  // namespace eig::cli
