// Gathers entries that come in any order. They stay a sorted list if the FileBudget has memory for that and
// it is the smaller form; otherwise they are added to a dense store, a batch at a time.
#pragma once

#include "io/matrix_file.hpp"

namespace eig::io {

class Coordinates {
 public:
  struct Entry {
    Index place;  // Entry (i, j) has the place i + j rows.
    Index line;
    std::complex<double> value;
  };

  Coordinates(const MatrixFile& file, Index count);
  static bool stay_a_list(const MatrixFile& file, Index count);

  void add(Index i, Index j, std::complex<double> value, Index line);
  std::unique_ptr<RawEntries> finish();

 private:
  void sort();
  // Adds the entry to what its place holds so far.
  [[nodiscard]] std::complex<double> sum(std::complex<double> held, const Entry& entry) const;
  void store_batch();

  const MatrixFile& file_;
  Dtype dtype_;
  std::vector<Entry> entries_;
  Index batch_;
  std::shared_ptr<Store> dense_;
};

}  // namespace eig::io
