#include "destination.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "common/launch.hpp"
#include "common/signals.hpp"

namespace eig::cli {

using impl::fail;

namespace {

// These endings promise a format. Any other ending, or none, gets the output's own format.
constexpr std::string_view kFormatEndings =
    ".npy .npz .pkl .pickle .pt .pth .safetensors .zarr .h5 .hdf .hdf5 .he5 .nc .fits .mat .m .jld .jld2 "
    ".rds .rda .rdata .dta .sav .parquet .feather .arrow .bin .raw .mtx .mm .rb .txt .dat .csv .tsv .tab "
    ".json .xml .yaml .yml .xls .xlsx .ods .html .md .tex .svg .svgz .png .jpg .jpeg .gif .bmp .tif .tiff "
    ".webp .pdf .eps .ps .gz .tgz .bz2 .xz .zst .lz4 .zip .tar .7z ";

// Returns nothing for a name that promises another format than the file could have.
std::optional<Format> format_of(const Wanted& wanted, const io::Location& location) {
  const std::string ending = io::ending_of(location.file);
  const bool promises = !ending.empty() && kFormatEndings.find(ending + ' ') != std::string_view::npos;
  const bool has_dataset = !location.dataset.empty();
  if (wanted.content == Content::picture)
    return !has_dataset && (!promises || ending == ".svg") ? std::optional(Format::svg) : std::nullopt;
  if (io::has_hdf5_ending(location.file) || (has_dataset && !promises)) return Format::hdf5;
  if (has_dataset) return std::nullopt;
  if (wanted.content == Content::vector && wanted.name == io::kStandardStream) return Format::text;
  if (ending == ".txt" || ending == ".dat" || ending == ".csv" || ending == ".tsv") return Format::text;
  return !promises || ending == ".npy" ? std::optional(Format::npy) : std::nullopt;
}

void check_standard_output(const Request& request) {
  const std::vector<std::string> flags = on_standard_output(request);
  if (flags.size() + (request.settings.json ? 1 : 0) > 1) {
    fail(ErrorCode::invalid_argument, flags[0], " and ", flags.size() > 1 ? flags[1] : "--json",
         " cannot both write to standard output; give ", flags[0], " the name of a file");
  }
  // Another output would otherwise be opened under its descriptor.
  if (!flags.empty() && fcntl(STDOUT_FILENO, F_GETFD) < 0) fail(ErrorCode::io, "standard output is closed");
}

}  // namespace

std::vector<Wanted> wanted_outputs(const Request& request) {
  std::vector<Wanted> all;
  if (request.values) all.push_back({"--values", *request.values, Content::vector});
  if (request.vectors)
    all.push_back({"--vectors", *request.vectors, Content::matrix, request.settings.has_checkpoint()});
  if (request.density_matrix) all.push_back({"--density-matrix", *request.density_matrix, Content::matrix});
  if (request.plot) all.push_back({"--plot", *request.plot, Content::picture});
  return all;
}

std::vector<std::string> on_standard_output(const Request& request) {
  std::vector<std::string> flags;
  for (const Wanted& wanted : wanted_outputs(request)) {
    if (io::is_standard_output(wanted.name)) flags.push_back(wanted.flag);
  }
  return flags;
}

Destinations::Destinations(const Request& request) {
  if (!program::is_first_process()) return;
  check_standard_output(request);
  std::vector inputs{io::locate(request.matrix)};
  if (request.metric) inputs.push_back(io::locate(*request.metric));
  for (const Wanted& wanted : wanted_outputs(request)) open(wanted, inputs);
}

io::Hdf5Output& Destinations::hdf5_file(const std::string& path) {
  for (io::Hdf5Output& earlier : hdf5_files_) {
    if (earlier.file().replaces(path)) return earlier;
  }
  return hdf5_files_.emplace_back(path);
}

void Destinations::open(const Wanted& wanted, const std::vector<io::Location>& inputs) {
  const io::Location location = io::locate(wanted.name);
  const std::string ending = io::ending_of(location.file);
  const std::optional<Format> format = format_of(wanted, location);
  Destination to{wanted.flag, location.file, format.value_or(Format::npy)};
  if (ending == ".csv") to.separator = ',';
  if (ending == ".tsv") to.separator = '\t';

  if (to.format == Format::hdf5) {
    const bool is_named = !location.dataset.empty();
    to.hdf5 = &hdf5_file(to.path);
    std::string usual = '/' + to.flag.substr(2);
    std::ranges::replace(usual, '-', '_');  // MATLAB's names have no hyphens.
    to.dataset = to.hdf5->announce(is_named ? location.dataset : usual, is_named, inputs);
  } else {
    // Launched processes write a matrix together, and so need a name for it.
    const bool is_shared = wanted.content == Content::matrix && !wanted.is_saved &&
                           to.format == Format::npy && program::launched();
    using Draft = io::OutputFile::Draft;
    to.file = &files_.emplace_back(to.path, is_shared ? Draft::named : Draft::nameless);
    for (const io::Location& input : inputs) {
      if (to.file->replaces(input.file))
        fail(ErrorCode::invalid_argument, "an output would replace the input ", io::input_name(input.file));
    }
  }
  if (!format) {
    fail(ErrorCode::invalid_argument, "cannot write '", wanted.name, "': ", to.flag, " is written as ",
         wanted.content == Content::picture ? ".svg" : ".npy, .txt or .csv, or as a dataset of .h5 or .mat");
  }
  const io::OutputFile& file = to.hdf5 != nullptr ? to.hdf5->file() : *to.file;
  for (const Destination& other : all_) {
    if (file.replaces(other.path) && other.path != io::kStandardStream && (!to.hdf5 || to.hdf5 != other.hdf5))
      fail(ErrorCode::invalid_argument, "two outputs name the same file, ", other.path);
  }
  if (wanted.content == Content::matrix && file.is_stream()) {
    if (program::launched()) {
      fail(ErrorCode::invalid_argument, "several processes can write ", to.flag,
           " only to a plain file, which '", to.path, "' is not");
    }
    if (to.format == Format::npy && io::is_standard_output(to.path) && isatty(STDOUT_FILENO) == 1)
      fail(ErrorCode::invalid_argument, to.flag, " is binary .npy, and standard output is a terminal");
  }
  all_.push_back(std::move(to));
}

const Destination* Destinations::find(const std::string& flag) const {
  const auto found = std::ranges::find(all_, flag, &Destination::flag);
  return found == all_.end() ? nullptr : &*found;
}

void Destinations::commit(const io::FileBudget& file_budget) {
  // All jobs take the locks in the same order, so that none waits for ever.
  std::map<std::filesystem::path, io::File> locks;
  for (const io::Hdf5Output& output : hdf5_files_) locks[output.file().target().parent_path()];
  for (auto& [folder, lock] : locks) lock = io::lock_folder(folder, file_budget);
  for (io::Hdf5Output& output : hdf5_files_) output.flush(file_budget);
  for (const io::Hdf5Output& output : hdf5_files_) output.require_unchanged();
  program::without_interruption([&] {
    for (io::Hdf5Output& output : hdf5_files_) output.commit();
    for (io::OutputFile& file : files_) file.commit();
  });
}

}  // namespace eig::cli
