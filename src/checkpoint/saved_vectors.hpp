// The eigenvectors in a checkpoint. Columns count from the first that is selected.
#pragma once

#include "access/matrix_access.hpp"
#include "checkpoint/archive.hpp"

namespace eig::impl {

constexpr const char* kSlabGroup = "slabs";

// All ranks make all calls together. `spare` is device memory for some whole columns.
class SavedVectors {
 public:
  // One rank's part of a round, on the device.
  struct Slab {
    Range round;
    Index column = 0;
    Matrix<std::byte> x = {};
  };
  using Deliver = std::function<void(Range columns, Matrix<std::byte> x)>;

  // With `is_eager` each slab is written as it passes. Otherwise nothing is written until a save.
  SavedVectors(Checkpoint& owner, bool is_eager);

  Checkpoint& checkpoint;

  [[nodiscard]] const ColumnFile& file() const { return file_; }
  [[nodiscard]] bool is_eager() const { return is_eager_; }

  void add(Rank& rank, const Slab& slab);
  // Returns whether the file has all columns before the slab.
  [[nodiscard]] bool reaches(const Slab& slab) const { return written_ >= slab.round.begin; }

  // Saves the latest slab, and the columns before it that the file lacks. Those are read back from
  // `delivered`.
  void save(Archive& archive, const Slab& latest, MatrixAccess* delivered, Matrix<std::byte> spare);
  // The full check changes no saved matrix, so from now on the caller can stop at each report of progress.
  // Columns that are still unsaved are then read from `u`.
  void follow_check(Rank& rank, MatrixAccess& u, Matrix<std::byte> spare);
  // Tests so many saved columns, and only then delivers them.
  void restore(Archive& archive, Index columns, Matrix<std::byte> spare, const Deliver& deliver);

 private:
  ColumnFile file_;
  bool is_eager_;
  Index made_ = 0, written_ = 0, saved_ = 0;
  Digest own_digest_ = 0;
};

}  // namespace eig::impl
