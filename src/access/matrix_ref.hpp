// The one description of a caller's matrix, whatever its type and wherever it lies.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/views.hpp"
#include "eig/matrix.hpp"

namespace eig::impl {

enum class Place { nowhere, host, device, callback };

// In the views that a MatrixRef gives and takes, a column is a run of bytes.
struct MatrixRef {
  // A callback is given a block in host memory whose first entry is (row, column), and with a block of
  // eigenvectors their eigenvalues.
  using Callback =
      std::function<void(Index row, Index column, Matrix<std::byte> block, std::span<const double> values)>;

  Place place = Place::nowhere;
  Index entry_bytes = 1;
  Index rows = 0, columns = 0;  // These count the whole matrix.
  const void* data = nullptr;   // An output's array is not constant.
  Index ld = 1;
  DeviceStream where = {};
  // With a layout, the array or the callbacks serve this process's part, in its local numbering.
  std::optional<BlockCyclic> layout = std::nullopt;
  Callback fill = nullptr, take = nullptr;
  bool upper = false;                     // A Hermitian matrix is read from its upper triangle.
  const char* name = "the matrix";        // Messages about its entries use this.
  bool is_factor = false;                 // The triangle holds a Cholesky factor of the Hermitian matrix.
  std::shared_ptr<void> owner = nullptr;  // Only a matrix of the library's own has one.

  [[nodiscard]] bool exists() const { return place != Place::nowhere; }
  [[nodiscard]] bool is_array() const { return place == Place::host || place == Place::device; }
  [[nodiscard]] bool needs_ring() const {
    return !layout && (place == Place::host || place == Place::callback);
  }

  // Returns the size of this process's array, up to the end of the matrix.
  [[nodiscard]] Extent local_extent() const;
  // Returns that array, which is empty for a callback.
  [[nodiscard]] Matrix<std::byte> array() const;
  // Returns the part of it that starts at (row, column) and has the shape of `like`.
  [[nodiscard]] Matrix<std::byte> block_like(Index row, Index column, Matrix<std::byte> like) const;
  [[nodiscard]] Index local_bytes() const {
    const Extent held = local_extent();
    return held.rows * held.columns * entry_bytes;
  }
  [[nodiscard]] bool overlaps(const MatrixRef& other) const;

  // Refuses an array that cannot hold the matrix. `label` names the argument.
  void check_array(const std::string& label) const;
  // Refuses a device array that the ranks cannot reach, and waits for the caller's stream.
  void make_ready(bool on_gpu) const;
};

// Refuses a number of rows or columns that cannot be right.
void check_order(Index n, const std::string& label);

// The eigenvectors of B, scaled to a unit diagonal, whose eigenvalues are below the metric threshold.
struct DependentDirections {
  MatrixRef vectors = {};
  std::vector<double> diagonal = {};  // That of B as the caller gave it.
  double norm = 0;                    // The scaled B's largest eigenvalue.
};

// U diag(weights) U^H goes to `matrix`.
struct MatrixFunction {
  std::function<void(std::span<const double> values, std::span<double> weights)> f;
  MatrixRef matrix;
};

// All the matrices of a call. Those that it lacks are nowhere.
struct Operands {
  MatrixRef a = {}, b = {};
  MatrixRef original_a = {}, original_b = {};  // The full check reads these, if they exist.
  std::optional<Form> form = std::nullopt;
  DependentDirections dropped = {};
  std::optional<double> metric_condition = std::nullopt;  // Only a FactoredMetric has this already.
  MatrixRef u = {}, factor = {};
  std::vector<MatrixFunction> functions = {};

  [[nodiscard]] const MatrixRef& checked_a() const { return original_a.exists() ? original_a : a; }
  [[nodiscard]] const MatrixRef& checked_b() const { return original_b.exists() ? original_b : b; }
  [[nodiscard]] std::vector<const MatrixRef*> outputs() const;
  [[nodiscard]] std::vector<const MatrixRef*> all() const;
};

}  // namespace eig::impl
