// What eigmg solve writes.
#pragma once

#include "matrix_output.hpp"

namespace eig::cli {

class Outputs {
 public:
  explicit Outputs(const Request& request) : request_(request), destinations_(request) {}

  // Reserves disk space for the outputs. Eigenvectors that are not for a plain file lie within `file_budget`.
  // `count` is absent if only the solve can tell it.
  void prepare(io::Precision precision, Index n, std::optional<Index> count, bool vectors,
               const std::shared_ptr<io::FileBudget>& file_budget);
  // Returns where the eigenvectors go, or null if prepare() was told that there are none.
  MatrixOutput* vectors() { return vectors_ ? &*vectors_ : nullptr; }
  // Returns where the density matrix goes, or null if it is not asked for.
  MatrixOutput* density() { return density_ ? &*density_ : nullptr; }

  // No output takes its name until all are on the disk, and none is written if an input has changed.
  void commit(const Result& result);

 private:
  void flush_values(const Destination& to, const Result& result) const;
  void flush_plot(const Destination& to, const Result& result) const;

  const Request& request_;
  Destinations destinations_;
  io::Precision precision_ = io::Precision::d;
  Index n_ = 0;
  std::shared_ptr<io::FileBudget> file_budget_;
  std::optional<MatrixOutput> vectors_, density_;
};

}  // namespace eig::cli
