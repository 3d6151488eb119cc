#include "outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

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

// These endings promise a format. Any other ending, or none, gets the output's own format.
constexpr std::string_view kFormatEndings =
    ".npy .npz .pkl .pickle .pt .pth .safetensors .zarr .h5 .hdf .hdf5 .he5 .nc .fits .mat .m .jld .jld2 "
    ".rds .rda "
    ".rdata .dta .sav .parquet .feather .arrow .bin .raw .mtx .mm .rb .txt .dat .csv .tsv .tab .json .xml "
    ".yaml "
    ".yml .xls .xlsx .ods .html .md .tex .svg .svgz .png .jpg .jpeg .gif .bmp .tif .tiff .webp .pdf .eps .ps "
    ".gz .tgz .bz2 .xz .zst .lz4 .zip .tar .7z ";

// Refuses a name that promises another format than the file would have.
void check_ending(const std::optional<std::string>& path, std::initializer_list<std::string_view> written,
                  const char* formats) {
  const std::string ending = extension(path.value_or(""));
  if (ending.empty() || std::ranges::count(written, ending) > 0) return;
  if (path && kFormatEndings.find(ending + ' ') != std::string_view::npos)
    fail(ErrorCode::invalid_argument, "cannot write '", *path, "': ", formats);
}

void check_standard_output(const Request& request) {
  const std::vector<std::string> flags = on_standard_output(request);
  if (flags.size() + (request.settings.json ? 1 : 0) > 1) {
    fail(ErrorCode::invalid_argument, flags[0], " and ", flags.size() > 1 ? flags[1] : "--json",
         " cannot both write to standard output; give ", flags[0], " the name of a file");
  }
  // Another output would otherwise be opened under its descriptor.
  if (!flags.empty() && fcntl(STDOUT_FILENO, F_GETFD) < 0) fail(ErrorCode::io, "standard output is closed");
  if (request.vectors && io::is_standard_output(*request.vectors) && isatty(STDOUT_FILENO) == 1)
    fail(ErrorCode::invalid_argument, "eigenvectors are binary .npy, and standard output is a terminal");
}

}  // namespace

std::string value_text(double value, io::Precision precision) {
  return io::is_single(precision) ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

std::vector<std::string> on_standard_output(const Request& request) {
  std::vector<std::string> flags;
  for (const auto& [flag, path] :
       {std::pair("--values", request.values), {"--vectors", request.vectors}, {"--plot", request.plot}}) {
    if (path && io::is_standard_output(*path)) flags.emplace_back(flag);
  }
  return flags;
}

Outputs::Outputs(const Request& request) : request_(request) {
  if (!program::is_first_process()) return;
  check_standard_output(request);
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
        fail(ErrorCode::invalid_argument, "an output would replace the input ", io::input_name(input));
    }
    for (const std::string& other : earlier) {
      if (output.replaces(other))
        fail(ErrorCode::invalid_argument, "two outputs name the same file, ", other);
    }
    if (!output.is_stream()) earlier.push_back(*path);
  }
  check_ending(request.values, {".npy", ".txt", ".dat", ".csv"},
               "eigenvalues are written as .npy, .txt or .csv");
  check_ending(request.vectors, {".npy"}, "eigenvectors are written as .npy");
  check_ending(request.plot, {".svg"}, "the plot is written as .svg");
}

Index Outputs::column_offset(Index j) const { return io::kNpyHeaderBytes + j * column_bytes_; }

void Outputs::prepare(io::Precision precision, Index n, std::optional<Index> count, bool vectors,
                      const std::shared_ptr<io::FileBudget>& file_budget) {
  u_ = {.name = "the eigenvectors", .rows = n, .precision = precision, .file_budget = file_budget};
  column_bytes_ = n * io::dtype_of(precision).bytes;
  if (vectors_) vectors_->reserve(column_offset(count.value_or(0)));
  if (program::launched() && request_.vectors) {
    shared_path_ = program::launched()->share(vectors_ ? vectors_->draft().string() : "");
    shared_ = io::File::open(shared_path_, io::File::Access::write);
    store_ = std::make_shared<io::Store>(shared_.duplicate());
  } else if (vectors_ && !vectors_->is_stream()) {
    store_ = std::make_shared<io::Store>(vectors_->file().duplicate());
  } else if (vectors) {
    store_ = std::make_shared<io::Store>(file_budget);
    if (count) store_->grow(column_offset(*count));
  }
  if (values_) values_->reserve(io::kNpyHeaderBytes + count.value_or(n) * kMostBytesPerValue);
  if (plot_) plot_->reserve(kPlotBytes);
}

// A network file system shows another machine's writes only to those who open the file afterwards.
void Outputs::publish() {
  if (!shared_) return;
  program::processes().run_collectively([&] { shared_.sync(); });
  store_ = std::make_shared<io::Store>(io::File::open(shared_path_, io::File::Access::read));
}

io::StoredMatrix Outputs::vectors(Index count) const {
  io::Description u = u_;
  u.columns = count;
  return {u, io::dense_entries(store_, io::dtype_of(u.precision), u.rows, column_offset(0))};
}

std::string Outputs::values_content(const Result& result) const {
  const std::vector<double> values = result.values();
  const std::string kind = extension(request_.values.value_or(""));
  if (kind == ".csv" || kind == ".txt" || kind == ".dat" || request_.values == io::kStandardStream) {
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
  // This also shows that no process has failed.
  program::processes().run_collectively([&] { u_.file_budget->require_inputs_unchanged(); });
  const std::vector<double> values = result.values();
  if (vectors_) finish_vectors(*vectors_, std::ssize(values));
  if (values_) {
    values_->append(values_content(result));
    values_->flush();
  }
  if (plot_) {
    const auto short_name = [](const std::string& path) {
      return std::filesystem::path(io::input_name(path)).filename().string();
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
