// Where the matrix comes from, and where the eigenvectors go. An Input or an Output owns no array.
#pragma once

#include <complex>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "eig/block_cyclic.hpp"
#include "eig/error.hpp"

namespace eig {

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::complex<float>> ||
    std::same_as<T, std::complex<double>>;

/// The triangle of A that is read. The other, and the imaginary part of the diagonal, may hold anything.
enum class Triangle { lower, upper };

/// A generalized problem, with a positive definite B; the numbers are LAPACK's `itype`. The eigenvectors
/// satisfy U^H B U = I in the first two forms, and U^H B^-1 U = I in the third.
enum class Form { ax_lambda_bx = 1, abx_lambda_x = 2, bax_lambda_x = 3 };

/// The CUDA device that holds an array, and the cudaStream_t whose queued work must finish before it is used.
struct DeviceStream {
  int device = 0;
  void* stream = nullptr;
};

/// A block of a matrix, in host memory that is valid until the callback returns.
template <class T>
struct Block {
  T* data;
  Index first_row, first_column, rows, columns, ld;

  /// Returns entry (first_row + i, first_column + j) of the matrix.
  T& operator()(Index i, Index j) const { return data[i + j * ld]; }
};

/// B's Cholesky factor, and the directions that a metric threshold has dropped, as Solver::factor() makes
/// them. It keeps them in host memory or in a scratch file, which its copies share, and no longer needs B.
template <Scalar T>
class EIGMG_EXPORT FactoredMetric {
 public:
  [[nodiscard]] Index size() const noexcept;
  /// These return what Result::dropped() and Result::metric_condition() will.
  [[nodiscard]] Index dropped() const noexcept;
  [[nodiscard]] double condition() const noexcept;

  /// The members below are not part of the interface.
  struct Details;
  explicit FactoredMetric(const Details& details);
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
};

template <Scalar T>
class EIGMG_EXPORT Input {
 public:
  /// Fills a block. Entries outside the triangle may be left alone. A block may be asked for more than once.
  using Fill = std::function<void(const Block<T>&)>;

  static Input host(const T* a, Index n, Index lda, Triangle triangle = Triangle::lower);
  static Input device(const T* a, Index n, Index lda, DeviceStream where,
                      Triangle triangle = Triangle::lower);
  static Input callback(Index n, Fill fill, Triangle triangle = Triangle::lower);
  /// Describes this process's part of a distributed array, for eig::mpi_solver. The array is on the host
  /// unless `where` is given. The solve checks the arguments, so that all ranks learn of a mistake.
  static Input block_cyclic(const T* local, Index n, Index ld, const BlockCyclic& layout,
                            Triangle triangle = Triangle::lower,
                            std::optional<DeviceStream> where = std::nullopt);

  /// Returns this input with a second way to read the same matrix. The full check reads `original`, so a
  /// solve in place need not copy the matrix first.
  [[nodiscard]] Input with_original(const Input& original) const;

  /// Returns the generalized problem of this matrix and `b`. B may lie elsewhere, use the other triangle and
  /// have its own with_original(). The solve fails with not_positive_definite unless B is positive definite.
  [[nodiscard]] Input with_metric(const Input& b, Form form = Form::ax_lambda_bx) const;
  /// Returns the generalized problem with a B that is factored already.
  [[nodiscard]] Input with_metric(const FactoredMetric<T>& b, Form form = Form::ax_lambda_bx) const;
  /// Returns the generalized problem with B = L L^H. As LAPACK's potrf leaves it, `factor` holds L in its
  /// lower triangle or L^H in its upper one, and has a real diagonal.
  [[nodiscard]] Input with_metric_factor(const Input& factor, Form form = Form::ax_lambda_bx) const;

  [[nodiscard]] Index size() const noexcept;

  /// The members below are not part of the interface.
  struct Details;
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  explicit Input(const Details& details);
  std::shared_ptr<const Details> details_;
};

template <Scalar T>
class EIGMG_EXPORT Output {
 public:
  /// Takes some whole columns of U and their eigenvalues. The blocks come in any order, and count as verified
  /// only once the solve has returned.
  using Take = std::function<void(const Block<const T>&, std::span<const double> values)>;

  /// Sets a weight for each of the selected eigenvalues.
  using Function = std::function<void(std::span<const double> values, std::span<double> weights)>;

  /// Asks for no eigenvectors.
  Output();

  /// Describes an array that can hold `columns` eigenvectors. Selecting more is an error, and writes nothing.
  static Output host(T* u, Index columns, Index ldu);
  static Output device(T* u, Index columns, Index ldu, DeviceStream where);
  static Output callback(Take take);
  /// Describes a distributed array, as Input::block_cyclic does. `columns` counts those of the whole matrix.
  static Output block_cyclic(T* local, Index columns, Index ld, const BlockCyclic& layout,
                             std::optional<DeviceStream> where = std::nullopt);

  /// Returns an output that also writes B's Cholesky factor to `array`: a host, device or block-cyclic array
  /// of n columns, which may be B's own. As in LAPACK, the factor is L with B = L L^H if B's lower triangle
  /// is read, and else L^H. The other triangle keeps its values. The factor is written last, after the
  /// certificate has passed.
  [[nodiscard]] Output with_factor(const Output& array) const;

  /// Returns an output that also writes U diag(weights) U^H, over the selected eigenpairs, to both triangles
  /// of `matrix`. That has n columns and may be A's array; a callback gets it in blocks, with no values. The
  /// sum is made slab by slab, so U need not be asked for, and it is written once it has been certified.
  /// Each call adds one more such matrix to the solve. `f` runs on the calling thread of every process, once
  /// for each spectrum that is tried, and the first process's weights count.
  [[nodiscard]] Output with_function(Function f, const Output& matrix) const;

  /// The members below are not part of the interface.
  struct Details;
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  explicit Output(const Details& details);
  std::shared_ptr<const Details> details_;
};

}  // namespace eig
