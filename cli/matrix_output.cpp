#include "matrix_output.hpp"

#include <fmt/core.h>

#include "common/launch.hpp"
#include "io/npy.hpp"

namespace eig::cli {

namespace {

constexpr Index kPieceBytes = Index{1} << 20, kLargestStrip = Index{256} << 20;

// Returns the length of the longest entry as text, such as -1.2345678901234567e-308, with its separator.
Index most_text_bytes(io::Precision precision) {
  return Index{io::is_single(precision) ? 18 : 25} * (io::is_complex(precision) ? 2 : 1);
}

// Each line is a row, and a complex number is written like 1-2j.
template <Scalar T>
void write_text(const io::StoredMatrix& a, const Destination& to) {
  if (a.rows == 0 || a.columns == 0) return;
  const Index room = std::clamp(a.file_budget->memory_left(), kPieceBytes, kLargestStrip);
  const Index height = std::clamp<Index>(room / (a.columns * impl::kBytes<T>), 1, a.rows);
  std::vector<T> entries(static_cast<std::size_t>(height * a.columns));
  std::string text;
  for (Index top = 0; top < a.rows; top += height) {
    const Block<T> strip{entries.data(), top, 0, std::min(height, a.rows - top), a.columns, height};
    a.read(strip);
    for (Index i = 0; i < strip.rows; ++i) {
      for (Index j = 0; j < strip.columns; ++j) {
        fmt::format_to(std::back_inserter(text), "{}", std::real(strip(i, j)));
        if (io::is_complex(a.precision))
          fmt::format_to(std::back_inserter(text), "{:+}j", std::imag(strip(i, j)));
        text += j + 1 < strip.columns ? to.separator : '\n';
      }
      if (std::ssize(text) < kPieceBytes) continue;
      to.file->append(std::exchange(text, {}));
      a.file_budget->report("writing " + to.path, static_cast<double>(top + i) / static_cast<double>(a.rows));
    }
  }
  to.file->append(text);
}

}  // namespace

std::string value_text(double value, io::Precision precision) {
  return io::is_single(precision) ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

MatrixOutput::MatrixOutput(const Destination* to, bool is_wanted, io::Description matrix)
    : to_(to),
      matrix_(std::move(matrix)),
      column_bytes_(matrix_.rows * io::dtype_of(matrix_.precision).bytes) {
  const bool is_shared = is_wanted && program::launched();
  const io::OutputFile* draft = nullptr;
  if (to != nullptr && (to->hdf5 != nullptr || !to->file->is_stream())) {
    using Draft = io::OutputFile::Draft;
    draft = to->format == Format::npy
                ? to->file
                : &beside_.emplace(to->path, is_shared ? Draft::named : Draft::nameless);
    draft->reserve(column_offset(matrix_.columns));
    reserve_converted();
  }
  if (is_shared) {
    shared_path_ = program::processes().share(draft != nullptr ? draft->draft_path().string() : "");
    shared_ = io::File::open(shared_path_, io::File::Access::write);
    store_ = std::make_shared<io::Store>(shared_.duplicate());
  } else if (draft != nullptr) {
    store_ = std::make_shared<io::Store>(draft->file().duplicate());
  } else {
    store_ = std::make_shared<io::Store>(matrix_.file_budget);
    if (matrix_.columns > 0) store_->grow(column_offset(matrix_.columns));
  }
}

MatrixOutput::MatrixOutput(const Destination* to, io::Description matrix, std::filesystem::path saved,
                           bool is_kept)
    : to_(to),
      matrix_(std::move(matrix)),
      column_bytes_(matrix_.rows * io::dtype_of(matrix_.precision).bytes),
      saved_(std::move(saved)),
      is_kept_(is_kept),
      store_(std::make_shared<io::Store>(matrix_.file_budget)) {
  if (to != nullptr) reserve_converted();
}

void MatrixOutput::reserve_converted() const {
  if (to_->format == Format::hdf5) to_->reserve(matrix_.columns * column_bytes_);
  if (to_->format == Format::text)
    to_->reserve(matrix_.rows * matrix_.columns * most_text_bytes(matrix_.precision));
}

Index MatrixOutput::column_offset(Index j) const { return io::kNpyHeaderBytes + j * column_bytes_; }

// A network file system shows another machine's writes only to those who open the file afterwards.
void MatrixOutput::publish(Index columns) {
  matrix_.columns = columns;
  if (!saved_.empty() && columns > 0)
    store_ = std::make_shared<io::Store>(io::File::open(saved_, io::File::Access::read));
  if (!shared_) return;
  program::processes().run_collectively([&] { shared_.sync(); });
  store_ = std::make_shared<io::Store>(io::File::open(shared_path_, io::File::Access::read));
}

io::StoredMatrix MatrixOutput::matrix() const {
  return {matrix_,
          io::dense_entries(store_, io::dtype_of(matrix_.precision), matrix_.rows, column_offset(0))};
}

void MatrixOutput::flush_npy(io::OutputFile& file) const {
  const bool has_columns =
      saved_.empty() ? !file.is_stream() : matrix_.columns > 0 && !is_kept_ && file.adopt(saved_);
  file.append(io::npy_header(matrix_.precision, matrix_.rows, matrix_.columns));
  const Index end = column_offset(matrix_.columns);
  std::string piece;
  for (Index offset = column_offset(0); !has_columns && offset < end; offset += kPieceBytes) {
    piece.resize(static_cast<std::size_t>(std::min(kPieceBytes, end - offset)));
    store_->read(offset, piece.data(), std::ssize(piece));
    file.append(piece);
  }
  file.flush(end);
}

void MatrixOutput::flush() {
  if (to_ == nullptr) return;
  if (to_->format == Format::npy) return flush_npy(*to_->file);
  if (to_->format == Format::hdf5) return to_->hdf5->set(to_->dataset, matrix(), false);
  io::with_type(matrix_.precision, [&]<class T>(T) { write_text<T>(matrix(), *to_); });
  to_->file->append("");  // The reader of a pipe waits until it has been opened.
  to_->file->flush();
}

}  // namespace eig::cli
