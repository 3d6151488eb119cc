// The four figures of docs/reference/accuracy.md, from a fresh read of A and the delivered eigenvectors.
//
// Columns are dealt to the ranks in blocks. In each round a rank keeps a panel of its blocks, of A or of U,
// at full height on the device, and streams U past it. So neither matrix need fit.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "access/matrix_access.hpp"
#include "checkpoint/checkpoint.hpp"
#include "device/arena.hpp"
#include "eig/matrix.hpp"
#include "eig/result.hpp"

namespace eig::impl {

constexpr double kCheckTolerance = 30;

// The sizes of a check, which are the same on all ranks.
struct CheckShape {
  Index n = 0, m = 0;  // U is n x m.
  int ranks = 1;
  bool wide = true;  // Whether sums accumulate in double.
  Index block_width = 1, panel_blocks = 1;
  std::optional<Form> form = std::nullopt;  // It is set for a generalized problem.
  // Whether the pairs' residuals come from derived_pairs.hpp. That needs all pairs of a standard problem, and
  // a run without a checkpoint.
  bool derives_pairs = false;
};

// What the check of a generalized problem reads beside A and U.
struct CheckedMetric {
  MatrixAccess* b = nullptr;        // It is B, or B's factor.
  MatrixAccess* dropped = nullptr;  // These are the vectors of `directions`, if a threshold has dropped any.
  const DependentDirections* directions = nullptr;
};

// Returns `shape` with the block width and panel that suit `budget` bytes on each device, or with the
// smallest if none fits. The result derives the pairs only if `shape` does and can, and if there is room.
template <class T>
CheckShape fit_check(CheckShape shape, Index budget);

// Returns the bytes that a FullCheck takes from its arena.
template <class T>
Index check_bytes(const CheckShape& shape);

template <class T>
class FullCheck {
 public:
  FullCheck(Arena& arena, const CheckShape& shape);

  // All ranks call this, and get the same result. `values` are the m eigenvalues, not scaled, and `norm2` is
  // the largest |eigenvalue| of the whole spectrum. Throws not_finite for A; NaN in the rest is not `ok`.
  // The matrices are read in the copy-in lane, so that reading overlaps the products.
  // `metric` is given if the shape has a form.
  Accuracy run(Rank& rank, MatrixAccess& a, MatrixAccess& u, std::span<const double> values,
               std::optional<double> norm2, double tolerance = kCheckTolerance, CheckedMetric metric = {}) {
    return method_->run(rank, a, metric, u, values, norm2, tolerance);
  }

  // The run will go on from this checkpoint, and pass its points. Returns some columns of device memory that
  // a save may use.
  Matrix<T> use_checkpoint(Checkpoint& checkpoint) {
    method_->checkpoint = &checkpoint;
    return method_->spare();
  }

  // The check, in the precision that the shape asks for.
  struct Method {
    virtual ~Method() = default;
    virtual Accuracy run(Rank& rank, MatrixAccess& a, CheckedMetric metric, MatrixAccess& u,
                         std::span<const double> values, std::optional<double> norm2, double tolerance) = 0;
    [[nodiscard]] virtual Matrix<T> spare() const = 0;

    Checkpoint* checkpoint = nullptr;
  };

 private:
  std::unique_ptr<Method> method_;
};

}  // namespace eig::impl
