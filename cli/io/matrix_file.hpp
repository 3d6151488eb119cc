// Opening a matrix in any of the formats, gzipped or not:
//
//   const auto file = open_matrix(path);
//   const HostArray<double> a = read_matrix<double>(*file);
//
// A StoredMatrix reads it in blocks instead, and never holds it whole.
#pragma once

#include "eig/matrix.hpp"
#include "io/host_array.hpp"
#include "io/input_file.hpp"
#include "io/raw_entries.hpp"

namespace eig::io {

// How the entries that a file leaves out follow from those it holds.
enum class Symmetry { general, symmetric, hermitian, skew };

struct Description {
  std::string name;
  // A vector is one column.
  Index rows = 0, columns = 0;
  // The type that holds its entries; double for integers and for text.
  Precision precision = Precision::d;
  std::shared_ptr<FileBudget> file_budget = nullptr;
  // Whether the lines of its raw entries are rows.
  bool by_rows = false;
  Symmetry symmetry = Symmetry::general;
  // Once a file with a symmetry is loaded, these are its first lines with an entry on each side, or 0.
  Index first_line_below = 0, first_line_above = 0;
  // These phrases say what part of the file is not the matrix, such as a heading.
  std::vector<std::string> skipped = {};

  // Returns "NAME, without WHAT WAS SKIPPED".
  [[nodiscard]] std::string title() const;
  template <class... Parts>
  [[noreturn]] void refuse_at(Index line, const Parts&... parts) const {
    impl::fail(ErrorCode::invalid_argument, name, ", line ", line, ": ", parts...);
  }
};

// The user's choices for a table of text. A 0 leaves the choice to the reader.
struct TableOptions {
  bool square = true;
  std::optional<Triangle> triangle = std::nullopt;  // The other triangle may be absent.
  Index size = 0;                                   // The matrix is this many last rows and columns.
  char decimal = 0, separator = 0;
};

// The user's choices for a binary file.
struct BinaryOptions {
  // This is the type of an input that has no header, and the way in which its lines run.
  std::optional<Dtype> raw = std::nullopt;
  bool raw_by_rows = true;
  // An HDF5 file gives the dataset of this name, if it has one and the user names none.
  std::string usual_dataset = {};
};

// A file whose size is known, and no larger than the file could hold. A table has been read to learn it.
class MatrixFile : public Description {
 public:
  // Whether an entry that is given again with the same value is added, and not refused.
  bool sum_duplicates = false;

  explicit MatrixFile(const InputFile& file)
      : Description{.name = file.name(), .file_budget = file.file_budget()} {}
  virtual ~MatrixFile() = default;
  // Returns the bytes that load() would take from the FileBudget.
  [[nodiscard]] virtual Index copy_bytes() const { return 0; }
  // Reads the entries. It may be called only once.
  virtual std::unique_ptr<RawEntries> load() = 0;
};

// The content decides the format, unless the file has no header. The path may name a dataset, as locate()
// describes.
std::unique_ptr<MatrixFile> open_matrix(
    const std::filesystem::path& path,
    std::shared_ptr<FileBudget> file_budget = std::make_shared<FileBudget>(), const TableOptions& table = {},
    const BinaryOptions& binary = {});

// Each throws invalid_argument if the file does not meet its requirement.
void require_square(const Description& file);
void require_readable_as(const Description& file, Precision precision);

// Returns the whole matrix, with both triangles set.
template <Scalar T>
HostArray<T> read_matrix(MatrixFile& file);

}  // namespace eig::io
