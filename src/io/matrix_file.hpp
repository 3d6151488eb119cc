// Reading a matrix from .npy or Matrix Market, gzipped or not:
//
//   const auto file = open_matrix(path);
//   const HostArray<double> a = read_hermitian<double>(*file);
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "eig/matrix.hpp"
#include "io/host_array.hpp"
#include "io/precision.hpp"

namespace eig::io {

// How the entries that a file leaves out follow from those it holds.
enum class Symmetry { general, symmetric, hermitian, skew };

// Where a format puts its entries. It starts as zeros.
class Entries {
 public:
  virtual ~Entries() = default;
  virtual void add(Index i, Index j, std::complex<double> value) = 0;
  // Sets whole rows or whole columns, from number `first` on.
  virtual void set_lines(bool by_rows, Index first, std::span<const std::complex<double>> values) = 0;
};

// A file whose header has been read, and found no larger than the file could hold.
class MatrixFile {
 public:
  std::string name;
  // A vector is one column.
  Index rows = 0, columns = 0;
  // The type that holds its entries; double for integers and for text.
  Precision precision = Precision::d;
  Symmetry symmetry = Symmetry::general;

  virtual ~MatrixFile() = default;
  // Only once.
  virtual void read(Entries& entries) = 0;
};

// The content decides the format, and not the name.
std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path);

// Throws invalid_argument unless the matrix is square.
void require_square(const MatrixFile& file);

// The whole matrix, with both triangles set. A symmetric file may store each entry on either side of the
// diagonal. One that stores an entry on both sides is refused, unless the caller will read one `triangle`
// only.
template <Scalar T>
HostArray<T> read_matrix(MatrixFile& file, std::optional<Triangle> triangle = std::nullopt);

// As read_matrix, for a square matrix. With no `triangle`, it must be finite and Hermitian to rounding.
template <Scalar T>
HostArray<T> read_hermitian(MatrixFile& file, std::optional<Triangle> triangle = std::nullopt);

}  // namespace eig::io
