#include "outputs.hpp"

#include "common/launch.hpp"
#include "io/npy.hpp"
#include "plot.hpp"

namespace eig::cli {

namespace {

constexpr Index kMostBytesPerValue = 48, kPlotBytes = Index{256} << 10;
// A checkpoint that is kept has the eigenvectors in this file; see docs/reference/checkpoints.md.
constexpr const char* kSavedVectors = "checkpoint-vectors.eigmg";

// A separator other than a blank makes two columns under a heading.
std::string values_as_text(const Result& result, io::Precision precision, char separator) {
  const bool has_index = separator != ' ';
  std::string text = has_index ? impl::concatenate("index", separator, "eigenvalue\n") : "";
  for (Index index = result.first_index(); const double value : result.values()) {
    if (has_index) text += std::to_string(++index) + separator;
    text += value_text(value, precision) + '\n';
  }
  return text;
}

std::string values_as_bytes(const std::vector<double>& values, bool single) {
  std::string bytes;
  const auto append = [&](auto value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (const double value : values) single ? append(static_cast<float>(value)) : append(value);
  return bytes;
}

}  // namespace

void Outputs::prepare(io::Precision precision, Index n, std::optional<Index> count, bool vectors,
                      const std::shared_ptr<io::FileBudget>& file_budget) {
  precision_ = precision;
  n_ = n;
  file_budget_ = file_budget;
  const io::Description u{"the eigenvectors", n, count.value_or(0), precision, file_budget};
  if (vectors && request_.settings.has_checkpoint()) {
    const std::filesystem::path folder = request_.settings.find("checkpoint").value();
    vectors_.emplace(destinations_.find("--vectors"), u, folder / kSavedVectors,
                     request_.settings.keeps_checkpoint());
  } else if (vectors) {
    vectors_.emplace(destinations_.find("--vectors"), request_.vectors.has_value(), u);
  }
  if (request_.density_matrix) {
    density_.emplace(destinations_.find("--density-matrix"), true,
                     io::Description{"the density matrix", n, n, precision, file_budget});
  }
  if (const Destination* to = destinations_.find("--values"))
    to->reserve(io::kNpyHeaderBytes + count.value_or(n) * kMostBytesPerValue);
  if (const Destination* to = destinations_.find("--plot")) to->reserve(kPlotBytes);
}

void Outputs::flush_values(const Destination& to, const Result& result) const {
  const io::Precision real = io::make_precision(io::is_single(precision_), false);
  const std::vector<double> values = result.values();
  const std::string bytes = values_as_bytes(values, io::is_single(real));
  const Index count = std::ssize(values);
  if (to.format == Format::hdf5) {
    // The values are small, and so have a budget of their own.
    const auto store = std::make_shared<io::Store>(std::make_shared<io::FileBudget>());
    store->write(0, bytes.data(), std::ssize(bytes));
    const io::Description w{"the eigenvalues", count, 1, real, file_budget_};
    return to.hdf5->set(to.dataset, {w, io::dense_entries(store, io::dtype_of(real), count)}, true);
  }
  to.file->append(to.format == Format::text ? values_as_text(result, real, to.separator)
                                            : io::npy_header(real, count, std::nullopt) + bytes);
  to.file->flush();
}

void Outputs::flush_plot(const Destination& to, const Result& result) const {
  const auto short_name = [](const std::string& name) {
    const io::Location input = io::locate(name);
    const std::string file = std::filesystem::path(io::input_name(input.file)).filename();
    return input.dataset.empty() ? file : file + ':' + input.dataset;
  };
  std::string title = short_name(request_.matrix);
  if (request_.metric) title += " with the metric " + short_name(*request_.metric);
  const std::vector<double> values = result.values();
  to.file->append(plot_spectrum({title, values, result.first_index(), n_}));
  to.file->flush();
}

void Outputs::commit(const Result& result) {
  // This also shows that no process has failed.
  program::processes().run_collectively([&] { file_budget_->require_inputs_unchanged(); });
  if (vectors_) vectors_->flush();
  if (density_) density_->flush();
  if (const Destination* to = destinations_.find("--values")) flush_values(*to, result);
  if (const Destination* to = destinations_.find("--plot")) flush_plot(*to, result);
  destinations_.commit(*file_budget_);
}

}  // namespace eig::cli
