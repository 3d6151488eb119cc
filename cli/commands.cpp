#include "commands.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "io/npy.hpp"

namespace eig::cli {

using impl::fail;
using namespace program;

namespace {

constexpr Index kHeaderBytes = 128;

// Made before the work, so that a file that cannot be written costs no solve.
struct Outputs {
  std::optional<io::OutputFile> values, vectors;

  explicit Outputs(const Request& request) {
    if (request.values) values.emplace(*request.values);
    if (request.vectors) vectors.emplace(*request.vectors);
    if ((values && values->replaces(request.matrix)) || (vectors && vectors->replaces(request.matrix))) {
      fail(ErrorCode::invalid_argument, "an output would replace the input ", request.matrix);
    }
    if (values && vectors && values->replaces(*request.vectors)) {
      fail(ErrorCode::invalid_argument, "--values and --vectors name the same file, ", *request.values);
    }
  }

  // Neither is renamed until both are on the disk.
  template <Scalar T>
  void write(const Result& result, const io::HostArray<T>& u) {
    std::vector<io::RealOf<T>> w;
    for (const double value : result.values()) w.push_back(static_cast<io::RealOf<T>>(value));
    if (values) {
      io::write_npy(*values, w.data(), io::kPrecision<io::RealOf<T>>, std::ssize(w), std::nullopt);
      values->close();
    }
    if (vectors) {
      io::write_npy(*vectors, u.data(), io::kPrecision<T>, u.rows(), std::ssize(w));
      vectors->commit();
    }
    if (values) values->commit();
  }
};

template <Scalar T>
Input<T> as_input(const io::HostArray<T>& a, const Settings& settings) {
  return Input<T>::host(a.data(), a.rows(), a.ld(), settings.triangle.value_or(Triangle::lower));
}

template <Scalar T>
void solve_file(const Settings& settings, Solver& solver, io::MatrixFile& file, Outputs& outputs,
                Report& report) {
  const std::optional<std::string> check = settings.find("check");
  const bool unchecked = check == "off" || check == "0";
  const bool vectors = outputs.vectors || (check && !unchecked);
  const bool subset = settings.find("irange") || settings.find("vrange") || settings.find("fraction");
  const Index n = file.rows;
  const io::HostArray<T> a = io::read_hermitian<T>(file, settings.triangle);
  if (outputs.vectors) outputs.vectors->require_room(kHeaderBytes + (subset ? 0 : n * n * Index{sizeof(T)}));

  // The full check reads A after U is delivered. The solver counts the pages of U that it will write.
  const bool in_place = !vectors || unchecked;
  const io::HostArray<T> u =
      in_place ? a : io::HostArray<T>({n, n}, "the eigenvectors", subset ? io::Use::later : io::Use::all);
  report.take(
      solver.solve(as_input(a, settings), vectors ? Output<T>::host(u.data(), n, u.ld()) : Output<T>()));
  outputs.write(*report.result, u);
}

template <Scalar T>
Accuracy check_files(const Settings& settings, Solver& solver, io::MatrixFile& matrix, io::MatrixFile& values,
                     io::MatrixFile& vectors) {
  const io::HostArray<T> a = io::read_hermitian<T>(matrix, settings.triangle);
  const io::HostArray<double> w = io::read_matrix<double>(values);
  const io::HostArray<T> u = io::read_matrix<T>(vectors);
  return solver.check<T>(as_input(a, settings), {w.data(), static_cast<std::size_t>(u.columns())},
                         Input<T>::host(u.data(), u.rows(), u.ld()));
}

void require_matching(const io::MatrixFile& a, const io::MatrixFile& w, const io::MatrixFile& u) {
  io::require_square(a);
  if ((w.rows != 1 && w.columns != 1) || io::is_complex(w.precision)) {
    fail(ErrorCode::invalid_argument, w.name, ": the eigenvalues must be a real vector, and this is a ",
         io::is_complex(w.precision) ? "complex " : "", w.rows, " x ", w.columns, " array");
  }
  if (const Index count = w.rows * w.columns; u.rows != a.rows || u.columns != count) {
    fail(ErrorCode::invalid_argument, u.name, ": ", count, " eigenvectors of a matrix of size ", a.rows,
         " must be the columns of a ", a.rows, " x ", count, " array, and this one is ", u.rows, " x ",
         u.columns);
  }
}

// Every line but an eigenvalue starts with '#', so that the output can be loaded as a column of numbers.
void print_text(const Request& request, const Report& report) {
  if (!report.result && !report.accuracy) return;
  fmt::print("# matrix: {}, N = {}, precision {}\n", request.matrix, *report.n,
             static_cast<char>(*report.precision));
  if (const std::optional<Result>& result = report.result) {
    fmt::print("# ran on: {}, in {:.3f} s\n# stages: {}\n# memory: {}\n", describe_run(*result),
               result->seconds(), describe_stages(*result), describe_memory(*result));
  }
  if (report.accuracy) fmt::print("# check:  {}\n", describe_accuracy(*report.accuracy));
  if (report.result && !report.failure) {
    const std::vector<double> values = report.result->values();
    const auto text = [&](double x) {
      return io::is_single(*report.precision) ? fmt::format("{}", static_cast<float>(x))
                                              : fmt::format("{}", x);
    };
    fmt::print(
        "# values: {}{}\n", values.size(),
        values.empty() ? "" : fmt::format(", from {} to {}", text(values.front()), text(values.back())));
    if (!request.values) {
      for (const double value : values) fmt::print("{}\n", text(value));
    }
  }
  fmt::print("# {}\n", report.verdict());
}

Status print(const Request& request, const Report& report) {
  request.settings.json ? fmt::print("{}\n", to_json(report)) : print_text(request, report);
  return report.status();
}

}  // namespace

Status solve(const Request& request) {
  const Settings& settings = request.settings;
  Report report;
  report.attempt(kProgram, [&] {
    const Options options = settings.options();
    const std::unique_ptr<io::MatrixFile> file = io::open_matrix(request.matrix);
    io::require_square(*file);
    report.n = file->rows;
    report.precision = settings.precision.value_or(file->precision);
    Outputs outputs(request);
    Solver solver(options);
    io::with_type(*report.precision,
                  [&](auto zero) { solve_file<decltype(zero)>(settings, solver, *file, outputs, report); });
  });
  return print(request, report);
}

Status check(const Request& request) {
  const Settings& settings = request.settings;
  Report report;
  report.attempt(kProgram, [&] {
    const Options options = settings.options();
    const auto a = io::open_matrix(request.matrix);
    const auto w = io::open_matrix(request.values.value());
    const auto u = io::open_matrix(request.vectors.value());
    require_matching(*a, *w, *u);
    report.n = a->rows;
    report.more.emplace_back("pairs", u->columns);
    // The eigenvectors' type tells the precision that they were computed in.
    report.precision = settings.precision.value_or(io::make_precision(
        io::is_single(u->precision), io::is_complex(a->precision) || io::is_complex(u->precision)));
    Solver solver(options);
    report.accuracy = io::with_type(*report.precision, [&](auto zero) {
      return check_files<decltype(zero)>(settings, solver, *a, *w, *u);
    });
    if (!report.accuracy->ok)
      fail(ErrorCode::check_failed, "the check failed: ", describe_accuracy(*report.accuracy));
  });
  return print(request, report);
}

}  // namespace eig::cli
