#include "io/matrix_file.hpp"

#include <algorithm>

#include "io/hdf5.hpp"
#include "io/headerless.hpp"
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
// HDF5's signature is at the start, or after a block of the user's whose size is a power of two.
constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1A\n";
constexpr Index kSmallestUserBlock = 512, kLargestUserBlock = Index{1} << 16;

constexpr const char* kRawAdvice =
    "; if it is a square array of binary numbers with no header, give their type, as in --raw float64";

// The first bytes of files that are often given by mistake.
constexpr std::pair<std::string_view, const char*> kOtherFormats[] = {
    {"PK\x03\x04", "a zip archive, as .npz and .xlsx are; unzip it, or save the sheet as CSV"},
    {"BZh", "compressed with bzip2; only gzip is read"},
    {"\xFD\x37zXZ", "compressed with xz; only gzip is read"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; only gzip is read"},
    {"MATLAB 5.0", "a MATLAB file of an older format; save it with -v7.3"},
    {"\xFF\xFE", "UTF-16 text; save it as ASCII or UTF-8"},
    {"\xFE\xFF", "UTF-16 text; save it as ASCII or UTF-8"},
};

void refuse_other_formats(InputFile& file) {
  const std::string_view start = file.peek(kLookAhead);
  for (const auto& [magic, what] : kOtherFormats) {
    if (start.starts_with(magic)) file.refuse("this is ", what);
  }
  if (start.size() > 262 && start.substr(257, 5) == "ustar")
    file.refuse("this is a tar archive; unpack it first");
}

bool is_hdf5(InputFile& file) {
  for (Index at = 0; at <= kLargestUserBlock; at = std::max(2 * at, kSmallestUserBlock)) {
    const Index end = at + std::ssize(kHdf5Signature);
    const std::string_view start = file.peek(end);
    if (std::ssize(start) == end && start.ends_with(kHdf5Signature)) return true;
  }
  return false;
}

// A table of text is mostly printable ASCII.
bool looks_binary(std::string_view start) {
  const auto is_odd = [](unsigned char c) { return std::isprint(c) == 0 && std::isspace(c) == 0; };
  return 4 * std::ranges::count_if(start, is_odd) >= std::ssize(start);
}

}  // namespace

std::string Description::title() const {
  std::string text = name;
  for (const std::string& part : skipped) text += (&part == skipped.data() ? ", without " : " and ") + part;
  return text;
}

std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path,
                                        std::shared_ptr<FileBudget> file_budget, const TableOptions& table,
                                        const BinaryOptions& binary) {
  const Location location = locate(path);
  InputFile file(location.file, std::move(file_budget));
  if (file.peek(1).empty()) file.refuse("the file is empty");
  if (is_hdf5(file)) return open_hdf5(std::move(file), location.dataset, binary.usual_dataset);
  if (!location.dataset.empty()) {
    refuse_other_formats(file);
    file.refuse("this is not an HDF5 file, so it has no dataset ", location.dataset);
  }
  if (file.peek(kLookAhead).starts_with(kNpyMagic)) return open_npy(std::move(file));
  const bool has_banner = lower_case(file.peek(kLookAhead)).find("%matrixmarket") != std::string::npos;
  if (binary.raw && !has_banner) return open_raw(std::move(file), *binary.raw, binary.raw_by_rows);
  if (is_relationship_matrix(file.name())) return open_relationship_matrix(std::move(file), table.size);

  if (file.peek(3) == "\xEF\xBB\xBF") file.take(3);
  refuse_other_formats(file);
  const std::string_view start = file.peek(kLookAhead);
  if (start.empty()) file.refuse("the file is empty");
  if (start.find('\0') != std::string_view::npos)
    file.refuse("this is no format that is known, and not text, since it holds a zero byte", kRawAdvice);
  // A banner that is misspelt or out of place must not pass for a table's comment.
  const bool like_banner = start.starts_with("%%") && start.find_first_not_of("% \t\r\n", 2) == 2;
  if (like_banner || has_banner) return open_matrix_market(std::move(file));
  const bool like_binary = looks_binary(start);
  try {
    return open_table(std::move(file), table);
  } catch (const Error& error) {
    if (!like_binary || error.code() != ErrorCode::invalid_argument) throw;
    fail(error.code(), error.what(), kRawAdvice);
  }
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
