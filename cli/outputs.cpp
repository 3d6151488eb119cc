#include "outputs.hpp"

#include <fmt/core.h>

#include "common/launch.hpp"
#include "common/signals.hpp"
#include "io/npy.hpp"
#include "io/words.hpp"
#include "plot.hpp"

namespace eig::cli {

using impl::fail;

namespace {

constexpr Index kMostBytesPerValue = 48, kPlotBytes = Index{256} << 10;
constexpr Index kCopyBytes = Index{1} << 20;

std::string extension(const std::string& path) {
  return io::lower_case(std::filesystem::path(path).extension().string());
}

// Refuses a name that promises another format than the file would have.
void refuse_extensions(const std::optional<std::string>& path, std::initializer_list<std::string_view> others,
                       const char* formats) {
  if (!path || std::find(others.begin(), others.end(), extension(*path)) == others.end()) return;
  fail(ErrorCode::invalid_argument, "cannot write '", *path, "': ", formats);
}

}  // namespace

std::string value_text(double value, io::Precision precision) {
  return io::is_single(precision) ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

Outputs::Outputs(const Request& request) : request_(request) {
  if (!program::is_first_process()) return;
  std::vector<std::string> earlier;
  for (const auto& [file, path] :
       {std::pair(&values_, request.values), {&vectors_, request.vectors}, {&plot_, request.plot}}) {
    if (!path) continue;
    using Draft = io::OutputFile::Draft;
    const bool is_shared = file == &vectors_ && program::launched();
    const io::OutputFile& output = file->emplace(*path, is_shared ? Draft::named : Draft::nameless);
    if (is_shared && output.is_stream()) {
      fail(ErrorCode::invalid_argument,
           "several processes can write eigenvectors only to a plain file, which '", *path, "' is not");
    }
    for (const std::string& input : {request.matrix, request.metric.value_or(request.matrix)}) {
      if (output.replaces(input))
        fail(ErrorCode::invalid_argument, "an output would replace the input ", input);
    }
    for (const std::string& other : earlier) {
      if (output.replaces(other))
        fail(ErrorCode::invalid_argument, "two outputs name the same file, ", other);
    }
    earlier.push_back(*path);
  }
  refuse_extensions(request.values, {".mtx", ".gz", ".npz", ".json"},
                    "eigenvalues are written as .npy, .txt or .csv");
  refuse_extensions(request.vectors, {".mtx", ".gz", ".npz", ".txt", ".csv"},
                    "eigenvectors are written as .npy");
  refuse_extensions(request.plot, {".png", ".pdf", ".jpg", ".eps"}, "the plot is written as .svg");
}

Index Outputs::column_offset(Index j) const { return io::kNpyHeaderBytes + j * column_bytes_; }

void Outputs::prepare(io::Precision precision, Index n, std::optional<Index> count, bool vectors,
                      const std::shared_ptr<io::Room>& room) {
  u_ = {.name = "the eigenvectors", .rows = n, .precision = precision, .room = room};
  column_bytes_ = n * io::encoding_of(precision).bytes;
  if (vectors_) vectors_->reserve(column_offset(count.value_or(0)));
  if (program::launched() && request_.vectors) {
    shared_path_ = program::launched()->share(vectors_ ? vectors_->draft().string() : "");
    shared_ = io::File::open(shared_path_);
    store_ = std::make_shared<io::Store>(shared_.duplicate());
  } else if (vectors_ && !vectors_->is_stream()) {
    store_ = std::make_shared<io::Store>(vectors_->file().duplicate());
  } else if (vectors) {
    store_ = std::make_shared<io::Store>(room);
    if (count) store_->grow(column_offset(*count));
  }
  if (values_) values_->reserve(io::kNpyHeaderBytes + count.value_or(n) * kMostBytesPerValue);
  if (plot_) plot_->reserve(kPlotBytes);
}

// A network file system shows another machine's writes only to those who open the file afterwards.
void Outputs::publish() {
  if (!shared_) return;
  program::in_every_process([&] { shared_.sync(); });
  store_ = std::make_shared<io::Store>(io::File::open(shared_path_));
}

io::StoredMatrix Outputs::vectors(Index count) const {
  io::Description u = u_;
  u.columns = count;
  return {u, io::dense_cells(store_, io::encoding_of(u.precision), u.rows, column_offset(0))};
}

std::string Outputs::values_content(const Result& result) const {
  const std::vector<double> values = result.values();
  const std::string kind = extension(request_.values.value_or(""));
  if (kind == ".csv" || kind == ".txt" || kind == ".dat") {
    std::string text = kind == ".csv" ? "index,eigenvalue\n" : "";
    for (Index index = result.first_index(); const double value : values) {
      if (kind == ".csv") text += std::to_string(++index) + ',';
      text += value_text(value, u_.precision) + '\n';
    }
    return text;
  }
  const bool single = io::is_single(u_.precision);
  std::string bytes = io::npy_header(io::make_precision(single, false), std::ssize(values), std::nullopt);
  const auto append = [&](auto value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (const double value : values) single ? append(static_cast<float>(value)) : append(value);
  return bytes;
}

void Outputs::finish_vectors(io::OutputFile& file, Index count) {
  file.append(io::npy_header(u_.precision, u_.rows, count));
  const Index end = column_offset(count);
  std::string piece;
  for (Index offset = column_offset(0); file.is_stream() && offset < end; offset += kCopyBytes) {
    piece.resize(static_cast<std::size_t>(std::min(kCopyBytes, end - offset)));
    store_->read(offset, piece.data(), std::ssize(piece));
    file.append(piece);
  }
  file.flush(end);
}

void Outputs::commit(const Result& result) {
  program::in_every_process([] {});  // None has failed.
  const std::vector<double> values = result.values();
  if (vectors_) finish_vectors(*vectors_, std::ssize(values));
  if (values_) {
    values_->append(values_content(result));
    values_->flush();
  }
  if (plot_) {
    const auto short_name = [](const std::string& path) {
      return std::filesystem::path(path).filename().string();
    };
    std::string title = short_name(request_.matrix);
    if (request_.metric) title += " with the metric " + short_name(*request_.metric);
    plot_->append(plot_spectrum({title, values, result.first_index(), u_.rows}));
    plot_->flush();
  }
  program::without_interruption([&] {
    for (std::optional<io::OutputFile>* file : {&vectors_, &values_, &plot_}) {
      if (*file) (*file)->commit();
    }
  });
}

}  // namespace eig::cli
