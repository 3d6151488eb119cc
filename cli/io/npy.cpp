#include "io/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace eig::io {

using namespace impl;

namespace {

constexpr Index kLongestHeader = Index{1} << 20;
constexpr Index kCopyBytes = Index{1} << 18;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

std::string_view without_leading(std::string_view text, const char* characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

class Npy final : public MatrixFile {
 public:
  explicit Npy(InputFile file) : MatrixFile(file), file_(std::move(file)), header_(take_header()) {
    read_type(after_key("descr"));
    const std::string_view order = after_key("fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) refuse_header();
    read_shape(after_key("shape"));
    by_rows = order.starts_with("False") && columns > 1;

    Index bytes = 0;
    if (__builtin_mul_overflow(rows, columns, &bytes) || __builtin_mul_overflow(bytes, type_.bytes, &bytes) ||
        bytes > file_.most_bytes_left()) {
      file_.refuse("the file is truncated: the header gives ", rows, " x ", columns, " entries of ",
                   type_.bytes, " bytes, and at most ", file_.most_bytes_left(), " bytes follow it");
    }
  }

  [[nodiscard]] Index copy_bytes() const override {
    return file_.random_access() ? 0 : rows * columns * type_.bytes;
  }

  std::unique_ptr<RawEntries> load() override {
    const Index length = by_rows ? columns : rows, bytes = rows * columns * type_.bytes;
    if (std::optional<File> plain = file_.random_access()) {
      return dense_entries(std::make_shared<Store>(std::move(*plain)), type_, length, file_.position());
    }
    const auto store = std::make_shared<Store>(file_budget);
    store->grow(bytes);
    for (Index done = 0; done < bytes;) {
      const std::string_view piece = file_.take(lesser(kCopyBytes, bytes - done));
      if (piece.empty()) {
        file_.refuse("the file is truncated: it ends after ", done / type_.bytes, " of ", rows * columns,
                     " entries");
      }
      store->write(done, piece.data(), std::ssize(piece));
      done += std::ssize(piece);
    }
    file_.finish();
    return dense_entries(store, type_, length);
  }

 private:
  std::string_view take_exactly(Index count) {
    const std::string_view bytes = file_.take(count);
    if (std::ssize(bytes) < count) file_.refuse("the file is truncated within its .npy header");
    return bytes;
  }

  // A header is the magic string, two bytes of version, a little-endian length, and a Python dictionary.
  std::string take_header() {
    const int version = static_cast<unsigned char>(take_exactly(std::ssize(kNpyMagic) + 2)[kNpyMagic.size()]);
    if (version < 1 || version > 3) file_.refuse("this is version ", version, " of .npy; 1 to 3 are read");
    Index length = 0;
    int shift = 0;
    for (const char byte : take_exactly(version == 1 ? 2 : 4)) {
      length |= Index{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    if (length > kLongestHeader)
      file_.refuse("the .npy header claims to be ", length, " bytes long; the limit is ", kLongestHeader);
    std::string header(take_exactly(length));
    std::replace(header.begin(), header.end(), '"', '\'');
    return header;
  }

  [[noreturn]] void refuse_header() const { file_.refuse("the .npy header is malformed: ", quote(header_)); }

  [[nodiscard]] std::string_view after_key(const std::string& key) const {
    const std::size_t at = header_.find("'" + key + "'");
    if (at == std::string::npos) file_.refuse("the .npy header has no '", key, "': ", quote(header_));
    return without_leading(std::string_view(header_).substr(at + key.size() + 2), " \t\n:");
  }

  void read_type(std::string_view text) {
    if (text.starts_with('[')) file_.refuse("this is a structured array; a plain array of numbers is needed");
    if (!text.starts_with('\'')) refuse_header();
    const std::string_view dtype = text.substr(1, text.find('\'', 1) - 1);
    const std::optional<Dtype> found = find_encoding(without_leading(dtype, "<>|="));
    if (!found) {
      file_.refuse("the dtype ", quote(dtype), " is not read; convert the array to float64 or complex128");
    }
    type_ = *found;
    precision = type_.precision;
    type_.swapped = dtype.starts_with(kNativeOrder == '<' ? '>' : '<');
  }

  void read_shape(std::string_view text) {
    if (!text.starts_with('(')) refuse_header();
    std::vector<Index> sizes;
    // Python 2 ended a long integer with L.
    for (text.remove_prefix(1); !(text = without_leading(text, " ,L")).starts_with(')');) {
      const auto parsed = std::from_chars(text.begin(), text.end(), sizes.emplace_back());
      if (parsed.ec != std::errc() || sizes.back() < 0) refuse_header();
      text.remove_prefix(static_cast<std::size_t>(parsed.ptr - text.begin()));
    }
    if (sizes.empty() || sizes.size() > 2) {
      file_.refuse("the array has ", sizes.size(), " dimensions, so it is neither a matrix nor a vector");
    }
    rows = sizes[0];
    columns = sizes.size() == 2 ? sizes[1] : 1;
  }

  InputFile file_;
  std::string header_;
  Dtype type_;
};

}  // namespace

std::unique_ptr<MatrixFile> open_npy(InputFile file) { return std::make_unique<Npy>(std::move(file)); }

std::string npy_header(Precision precision, Index rows, std::optional<Index> columns) {
  constexpr auto kDictionaryBytes = static_cast<char>(kNpyHeaderBytes - std::ssize(kNpyMagic) - 4);
  std::string header =
      concatenate(kNpyMagic, '\1', '\0', kDictionaryBytes, '\0', "{'descr': '", kNativeOrder,
                  dtype_of(precision).code, "', 'fortran_order': ", columns ? "True" : "False",
                  ", 'shape': (", rows, ",", columns ? concatenate(" ", *columns) : "", "), }");
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + '\n';
}

}  // namespace eig::io
