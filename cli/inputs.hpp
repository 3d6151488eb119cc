// Files as the solver's inputs, within the job's budgets.
#pragma once

#include "commands.hpp"
#include "common/launch.hpp"
#include "common/progress.hpp"
#include "host/blas_buffers.hpp"
#include "host/memory_limits.hpp"
#include "host/resources.hpp"
#include "host/scratch_file.hpp"
#include "io/hermitian.hpp"
#include "io/location.hpp"

namespace eig::cli {

using Notes = std::vector<std::string>;

inline std::optional<Index> host_budget(const Options& options) {
  const std::string bytes = options.get("host-memory");
  return bytes.empty() ? std::nullopt : std::optional<Index>(std::stoll(bytes));
}

// The files may take a quarter of the host's budget, and then the scratch folder.
inline std::shared_ptr<io::FileBudget> make_file_budget(const Options& options) {
  // The BLAS has yet to map its buffer.
  const Index free =
      std::clamp<Index>(impl::mappable_bytes() - impl::kBlasBufferBytes, 0, impl::free_host_bytes());
  auto file_budget = std::make_shared<io::FileBudget>();
  const Processes all = program::processes();
  file_budget->rank = all.rank();
  file_budget->ranks = all.size();
  file_budget->ranks_on_host = all.count_on_host();
  file_budget->share = [all](std::string bytes, int root) { return all.share(std::move(bytes), root); };
  file_budget->memory = std::min(host_budget(options).value_or(free), free) / io::FileBudget::kShares /
                        file_budget->ranks_on_host;
  file_budget->scratch = impl::ScratchDirectory(options.get("scratch")).path;
  file_budget->report = [](const std::string& task, double fraction) {
    program::progress_display().show(task, "", fraction);
  };
  return file_budget;
}

// Refuses "-" where standard input cannot serve.
inline void check_standard_input(std::initializer_list<std::optional<std::string>> inputs) {
  const auto readers = std::ranges::count_if(inputs, [](const std::optional<std::string>& name) {
    return name && io::locate(*name).file == io::kStandardStream;
  });
  if (readers > 1) impl::fail(ErrorCode::invalid_argument, "only one input can be standard input (-)");
  if (readers > 0 && program::launched() && program::launched()->size() > 1)
    impl::fail(ErrorCode::invalid_argument, "several processes cannot share standard input (-); name a file");
}

// Runs `work`. If that fails and an input has changed, the change is given as the cause.
inline void blaming_changed_inputs(const io::FileBudget& file_budget, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    file_budget.require_inputs_unchanged();
    throw;
  }
}

// Opens an input, and notes what part of it is skipped.
inline std::unique_ptr<io::MatrixFile> open_input(const std::string& path, const Request& request,
                                                  const io::TableOptions& table,
                                                  const io::BinaryOptions& binary,
                                                  const std::shared_ptr<io::FileBudget>& file_budget,
                                                  Notes& skipped) {
  std::unique_ptr<io::MatrixFile> file = io::open_matrix(path, file_budget, table, binary);
  file->sum_duplicates = request.sum_duplicates;
  for (const std::string& part : file->skipped) skipped.push_back(file->name + ": " + part);
  return file;
}

// Returns the options with what the files have left of the host's budget.
inline Options beside(const io::FileBudget& file_budget, Options options) {
  const std::optional<Index> budget = host_budget(options);
  return budget ? options.host_memory(*budget - file_budget.memory_taken * file_budget.ranks_on_host)
                : options;
}

template <Scalar T>
Input<T> columns_of(const io::StoredMatrix& u) {
  return Input<T>::callback(u.rows, [u](const Block<T>& block) { u.read(block); });
}

// The solver reads along the file's lines. Those of a file by rows are the columns of A^H once they are
// conjugated, and A^H has A's lower triangle as its upper one.
inline Triangle triangle_of_lines(const io::Description& a, std::optional<Triangle> triangle) {
  const bool only_above = a.first_line_above > 0 && a.first_line_below == 0;
  const bool upper = triangle ? triangle == Triangle::upper : only_above;
  return upper != a.by_rows ? Triangle::upper : Triangle::lower;
}

// Checks the matrix, and returns it for the solver to read.
template <Scalar T>
Input<T> hermitian_input(io::MatrixFile& file, std::optional<Triangle> triangle) {
  const io::StoredMatrix a(file);
  io::require_hermitian(a, io::kPrecision<T>, triangle);
  const auto fill = [a](const Block<T>& block) {
    a.read_lines(block);
    for (Index j = 0; a.by_rows && io::is_complex(a.precision) && j < block.columns; ++j) {
      for (Index i = 0; i < block.rows; ++i) block(i, j) = io::conjugate(block(i, j));
    }
  };
  return Input<T>::callback(a.rows, fill, triangle_of_lines(a, triangle));
}

// Returns an input that can be planned for, and not read.
template <Scalar T>
Input<T> outline(Index n, std::optional<Form> form, Triangle triangle = Triangle::lower) {
  const Input<T> a = Input<T>::callback(
      n, [](const Block<T>&) {}, triangle);
  return form ? a.with_metric(a, *form) : a;
}

// A, and B if there is one, of which only the sizes have been read.
class Problem {
 public:
  Problem(const Request& request, const std::shared_ptr<io::FileBudget>& file_budget, Notes& skipped)
      : triangle_(request.settings.triangle), a_(open(request.matrix, request, file_budget, skipped)) {
    if (!request.metric) return;
    b_ = open(*request.metric, request, file_budget, skipped);
    form_ = request.form.value_or(Form::ax_lambda_bx);
    if (b_->rows == size()) return;
    impl::fail(ErrorCode::invalid_argument, b_->name, ": the metric is ", b_->rows, " x ", b_->rows,
               ", and the matrix is ", size(), " x ", size());
  }

  [[nodiscard]] Index size() const { return a_->rows; }
  [[nodiscard]] std::optional<Form> form() const { return form_; }
  // Returns the narrowest precision that holds both matrices.
  [[nodiscard]] io::Precision precision() const {
    const io::Precision a = a_->precision, b = b_ ? b_->precision : a;
    return io::make_precision(io::is_single(a) && io::is_single(b), io::is_complex(a) || io::is_complex(b));
  }

  [[nodiscard]] Triangle triangle() const { return triangle_of_lines(*a_, triangle_); }

  // Counts the copies that read() would make against the FileBudget, without making them.
  void count_copies() const {
    for (const io::MatrixFile* file : {a_.get(), b_.get()}) {
      if (file == nullptr) continue;
      io::FileBudget& budget = *file->file_budget;
      const Index bytes = file->copy_bytes();
      (bytes <= budget.memory_left() ? budget.memory_taken : budget.disk_taken) += bytes;
    }
  }

  // Reads the matrices. It may be called only once.
  template <Scalar T>
  Input<T> read() {
    const Input<T> a = hermitian_input<T>(*a_, triangle_);
    return form_ ? a.with_metric(hermitian_input<T>(*b_, triangle_), *form_) : a;
  }

 private:
  static std::unique_ptr<io::MatrixFile> open(const std::string& path, const Request& request,
                                              const std::shared_ptr<io::FileBudget>& file_budget,
                                              Notes& skipped) {
    io::TableOptions table = request.table;
    table.triangle = request.settings.triangle;
    std::unique_ptr<io::MatrixFile> file =
        open_input(path, request, table, request.binary, file_budget, skipped);
    if (table.size > 0 && (file->rows != table.size || file->columns != table.size)) {
      impl::fail(ErrorCode::invalid_argument, file->title(), ": the matrix is ", file->rows, " x ",
                 file->columns, ", and --size is ", table.size);
    }
    io::require_square(*file);
    if (request.settings.precision) io::require_readable_as(*file, *request.settings.precision);
    return file;
  }

  std::optional<Triangle> triangle_;
  std::optional<Form> form_;
  std::unique_ptr<io::MatrixFile> a_, b_;
};

}  // namespace eig::cli
