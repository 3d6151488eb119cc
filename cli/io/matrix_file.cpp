#include "io/matrix_file.hpp"

#include "io/hermitian.hpp"
#include "io/matrix_market.hpp"
#include "io/npy.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace eig::io {

using impl::fail;

namespace {

// A Matrix Market banner is looked for this far.
constexpr Index kLookAhead = 4096;

// The first bytes of files that are often given by mistake.
constexpr std::pair<std::string_view, const char*> kOtherFormats[] = {
    {"PK\x03\x04", "a zip archive, as .npz and .xlsx are; unzip it, or save the sheet as CSV"},
    {"BZh", "compressed with bzip2; only gzip is read"},
    {"\xFD\x37zXZ", "compressed with xz; only gzip is read"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; only gzip is read"},
    {"\x89HDF", "an HDF5 file; save the matrix as .npy"},
    {"MATLAB 5.0", "a MATLAB file; save the matrix as .npy or CSV"},
    {"MATLAB 7.3", "a MATLAB file; save the matrix as .npy or CSV"},
    {"\xFF\xFE", "UTF-16 text; save it as ASCII or UTF-8"},
    {"\xFE\xFF", "UTF-16 text; save it as ASCII or UTF-8"},
};

}  // namespace

std::string Description::title() const {
  std::string text = name;
  for (const std::string& part : skipped) text += (&part == skipped.data() ? ", without " : " and ") + part;
  return text;
}

std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path,
                                        std::shared_ptr<FileBudget> file_budget, const TableOptions& table) {
  InputFile file(path, std::move(file_budget));
  if (file.peek(3) == "\xEF\xBB\xBF") file.take(3);
  const std::string_view start = file.peek(kLookAhead);
  if (start.empty()) file.refuse("the file is empty");
  if (start.starts_with(kNpyMagic)) return open_npy(std::move(file));
  for (const auto& [magic, what] : kOtherFormats) {
    if (start.starts_with(magic)) file.refuse("this is ", what);
  }
  if (start.size() > 262 && start.substr(257, 5) == "ustar")
    file.refuse("this is a tar archive; unpack it first");
  if (start.find('\0') != std::string_view::npos) {
    file.refuse("this is neither .npy nor text in ASCII or UTF-8: it holds a zero byte");
  }
  // A banner that is misspelt or out of place must not pass for a table's comment.
  const bool like_banner = start.starts_with("%%") && start.find_first_not_of("% \t\r\n", 2) == 2;
  if (like_banner || lower_case(start).find("%matrixmarket") != std::string::npos)
    return open_matrix_market(std::move(file));
  return open_table(std::move(file), table);
}

void require_square(const Description& file) {
  if (file.rows == file.columns) return;
  fail(ErrorCode::invalid_argument, file.title(), ": the matrix is ", file.rows, " x ", file.columns,
       ", not square", file.by_rows ? "; --size skips a table's heading or labels that are numbers" : "");
}

void require_readable_as(const Description& file, Precision precision) {
  if (!is_complex(file.precision) || is_complex(precision)) return;
  fail(ErrorCode::invalid_argument, file.name,
       ": the entries are complex, and a real precision was asked for");
}

template <Scalar T>
HostArray<T> read_matrix(MatrixFile& file) {
  require_readable_as(file, kPrecision<T>);
  HostArray<T> a({file.rows, file.columns}, file.name);
  StoredMatrix(file).read(Block<T>{a.data(), 0, 0, a.rows(), a.columns(), a.ld()});
  return a;
}

#define EIG_READERS(T) template HostArray<T> read_matrix(MatrixFile&);
EIG_READERS(float)
EIG_READERS(double)
EIG_READERS(std::complex<float>)
EIG_READERS(std::complex<double>)

}  // namespace eig::io
