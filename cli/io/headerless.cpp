#include "io/headerless.hpp"

#include <algorithm>
#include <cstring>

namespace eig::io {

using namespace impl;

namespace {

// All the bytes of a file: the file itself, or a copy if it is gzipped or a pipe.
struct Contents {
  std::shared_ptr<Store> store;
  Index bytes = 0;

  explicit Contents(InputFile& file) {
    if (std::optional<File> plain = file.random_access()) {
      store = std::make_shared<Store>(std::move(*plain));
      bytes = file.most_bytes_left();
    } else {
      store = std::make_shared<Store>(file.file_budget());
      bytes = file.copy_to(*store);
    }
  }
};

struct Packing {
  Dtype dtype;
  bool is_triangle = false;

  [[nodiscard]] Index row_start(Index i, Index n) const { return is_triangle ? i * (i + 1) / 2 : i * n; }
  // Returns the order of the matrix that takes exactly this many bytes, or 0.
  [[nodiscard]] Index order_of(Index bytes) const {
    const Index count = bytes / dtype.bytes;
    const double root = std::sqrt(static_cast<double>(count) * (is_triangle ? 2 : 1));
    const auto n = static_cast<Index>(is_triangle ? root : root + 0.5);
    return row_start(n, n) * dtype.bytes == bytes ? n : 0;
  }
};

// Line i is row i of the lower triangle, and so column i of the upper one.
class TriangleEntries final : public RawEntries {
 public:
  TriangleEntries(std::shared_ptr<const Store> store, const Packing& packing, Index n)
      : RawEntries(packing.dtype), store_(std::move(store)), packing_(packing), n_(n) {}

  void read(Index line, Range part, void* to) const override {
    const Index bytes = dtype().bytes, held = std::clamp<Index>(line + 1 - part.begin, 0, part.size());
    store_->read((packing_.row_start(line, n_) + part.begin) * bytes, to, held * bytes);
    std::memset(static_cast<char*>(to) + held * bytes, 0,
                static_cast<std::size_t>((part.size() - held) * bytes));
  }

 private:
  std::shared_ptr<const Store> store_;
  Packing packing_;
  Index n_;
};

class RawArray final : public MatrixFile {
 public:
  RawArray(InputFile file, const Dtype& dtype, bool lines_are_rows)
      : MatrixFile(file), contents_(file), dtype_(dtype) {
    rows = columns = Packing{dtype}.order_of(contents_.bytes);
    precision = dtype.precision;
    by_rows = lines_are_rows;
    if (rows > 0) return;
    file.refuse("its ", contents_.bytes, " bytes are no square array of ", dtype.name,
                "; --raw needs the right type, and a whole file with no header or record markers");
  }

  std::unique_ptr<RawEntries> load() override { return dense_entries(contents_.store, dtype_, rows); }

 private:
  Contents contents_;
  Dtype dtype_;
};

std::string_view without_gz(std::string_view name) {
  return name.substr(0, name.size() - (name.ends_with(".gz") ? 3 : 0));
}

// Counts the lines of an .id file, but for PLINK 2's heading.
Index count_samples(const std::string& path) {
  InputFile ids(path);
  Index count = 0;
  while (const std::optional<std::string_view> line = ids.next_line()) {
    const bool is_heading = ids.line() == 1 && (line->starts_with("#FID") || line->starts_with("#IID"));
    if (!is_heading && line->find_first_not_of(" \t") != line->npos) ++count;
  }
  if (count == 0) ids.refuse("it lists no samples");
  return count;
}

class RelationshipMatrix final : public MatrixFile {
 public:
  RelationshipMatrix(InputFile file, Index size) : MatrixFile(file), contents_(file) {
    find_packing(file, size);
    precision = packing_.dtype.precision;
    by_rows = true;
    if (!packing_.is_triangle && !is_zero_above_diagonal()) return;
    by_rows = false;
    symmetry = Symmetry::symmetric;
    first_line_above = 1;
  }

  std::unique_ptr<RawEntries> load() override {
    if (by_rows) return dense_entries(contents_.store, packing_.dtype, rows);
    return std::make_unique<TriangleEntries>(contents_.store, packing_, rows);
  }

 private:
  void find_packing(const InputFile& file, Index size) {
    const std::string_view plain = without_gz(name);
    const std::string ids = concatenate(plain.substr(0, plain.size() - 3), "id");
    const bool has_ids = size == 0 && std::filesystem::exists(ids);
    const Index samples = has_ids ? count_samples(ids) : size;

    const Dtype single = dtype_of(Precision::s), wide = dtype_of(Precision::d);
    const bool is_gcta = plain.ends_with(".grm.bin");
    std::vector<Packing> packings{{single, true}, {single, false}, {wide, true}, {wide, false}};
    if (is_gcta) packings.resize(1);
    for (const Packing& packing : packings) {
      const Index n = packing.order_of(contents_.bytes);
      if (n == 0 || n == rows || (samples > 0 && n != samples)) continue;
      if (rows > 0) {
        file.refuse("its ", contents_.bytes, " bytes could hold a matrix of ", rows, " or of ", n,
                    " samples; put ", ids, " beside it, or give --size");
      }
      rows = columns = n;
      packing_ = packing;
    }
    if (rows > 0) return;
    file.refuse(
        "its ", contents_.bytes, " bytes are no ",
        is_gcta ? "triangle of float32" : "triangle or square of float32 or float64",
        samples > 0 ? concatenate(" for the ", samples, " samples of ", has_ids ? ids : "--size") : "",
        "; it may be truncated, or one part of several");
  }

  // PLINK's shape square0 has zeros there. A full square is told by its first row.
  [[nodiscard]] bool is_zero_above_diagonal() const {
    const Index bytes = packing_.dtype.bytes;
    std::string rest;
    for (Index i = 0; i < rows; ++i) {
      file_budget->report("reading " + name, static_cast<double>(i) / static_cast<double>(rows));
      rest.resize(static_cast<std::size_t>((rows - i - 1) * bytes));
      contents_.store->read((i * rows + i + 1) * bytes, rest.data(), std::ssize(rest));
      if (rest.find_first_not_of('\0') != rest.npos) return false;
    }
    return true;
  }

  Contents contents_;
  Packing packing_;
};

}  // namespace

std::unique_ptr<MatrixFile> open_raw(InputFile file, const Dtype& dtype, bool by_rows) {
  return std::make_unique<RawArray>(std::move(file), dtype, by_rows);
}

bool is_relationship_matrix(std::string_view name) {
  return without_gz(name).ends_with(".grm.bin") || without_gz(name).ends_with(".rel.bin");
}

std::unique_ptr<MatrixFile> open_relationship_matrix(InputFile file, Index size) {
  return std::make_unique<RelationshipMatrix>(std::move(file), size);
}

}  // namespace eig::io
