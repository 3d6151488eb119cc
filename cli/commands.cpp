#include "commands.hpp"

#include <fmt/core.h>

#include "common/signals.hpp"
#include "inputs.hpp"
#include "outputs.hpp"

namespace eig::cli {

using impl::fail;
using namespace program;

namespace {

template <Scalar T>
Output<T> outline_of_output(bool vectors) {
  return vectors ? Output<T>::callback([](const Block<const T>&, std::span<const double>) {}) : Output<T>();
}

template <Scalar T>
Output<T> with_density(const Output<T>& u, const Output<T>& density) {
  return u.with_function([](auto /*values*/, std::span<double> weights) { std::ranges::fill(weights, 1); },
                         density);
}

void require_ok(const Accuracy& accuracy) {
  if (!accuracy.ok) fail(ErrorCode::check_failed, "the check failed: ", describe_accuracy(accuracy));
}

// Adds what the files' copies take to what the solver takes.
void add_copies(const io::FileBudget& file_budget, Costs& costs) {
  costs.host_bytes += file_budget.memory_taken * file_budget.ranks;
  costs.disk_bytes += file_budget.disk_taken * file_budget.ranks;
}

// The solver's own full check would keep a copy of U. Here it reads the file instead, which covers the
// writing too.
template <Scalar T>
Result solve_files(const Request& request, Problem& problem, Outputs& outputs,
                   const std::shared_ptr<io::FileBudget>& file_budget, Report& report) {
  Options options = request.settings.options();
  const bool check = options.get("check") == "on";
  const bool vectors = request.vectors || (check && request.settings.find("check"));
  // Launched processes can see one another's eigenvectors only in that file. And only the solve knows the
  // very directions that it has dropped.
  const bool may_drop = request.metric && options.get("metric-threshold") != "0";
  // A checkpoint covers the solver's check, which then reads the very file that becomes the output.
  const bool saves = request.settings.has_checkpoint();
  const bool solver_checks = check && vectors && (saves || may_drop || (launched() && !request.vectors));
  Solver solver(options.check(solver_checks).keep_checkpoint(saves), processes());
  // A job that cannot be done is refused before the matrix is read.
  const Index n = problem.size();
  Output<T> planned = outline_of_output<T>(vectors);
  if (request.density_matrix) planned = with_density(planned, outline_of_output<T>(true));
  static_cast<void>(solver.plan(outline<T>(n, problem.form()), planned));
  const std::optional<Index> count = options.selected_count(n);
  outputs.prepare(io::kPrecision<T>, n, count, request.vectors || (vectors && !solver_checks), file_budget);

  const Input<T> a = problem.read<T>();
  file_budget->require_inputs_unchanged();
  // The rest is the solver's, for as long as it exists.
  const Index files_share = std::exchange(file_budget->memory, file_budget->memory_taken);
  solver.configure(beside(*file_budget, options));
  MatrixOutput* const u = outputs.vectors();
  MatrixOutput* const density = outputs.density();
  const Output<T> to = u != nullptr ? u->sink<T>() : outline_of_output<T>(solver_checks);
  Result result = [&] {
    const OrderlyStop orderly(saves);
    return solver.solve(a, density != nullptr ? with_density(to, density->sink<T>()) : to);
  }();
  const std::vector<double> values = result.values();
  if (u != nullptr) u->publish(std::ssize(values));
  if (density != nullptr) density->publish(n);
  report.take(result);
  Costs& costs = report.costs.value();
  add_copies(*file_budget, costs);

  if (u != nullptr && check && !solver_checks) {
    const auto start = std::chrono::steady_clock::now();
    const Accuracy accuracy = solver.check<T>(a, values, columns_of<T>(u->matrix()));
    report.accuracy = accuracy;
    costs.stages.push_back(
        {"check", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()});
    require_ok(accuracy);
  }
  file_budget->memory = files_share;
  return result;
}

template <Scalar T>
Accuracy check_files(const Options& options, Problem& problem, io::MatrixFile& values,
                     io::MatrixFile& vectors) {
  io::require_readable_as(vectors, io::kPrecision<T>);
  Solver solver(options, processes());
  const io::HostArray<double> w = io::read_matrix<double>(values);
  const Input<T> a = problem.read<T>();
  const io::StoredMatrix u = io::StoredMatrix(vectors).by_columns();
  solver.configure(beside(*u.file_budget, options));
  return solver.check<T>(a, {w.data(), static_cast<std::size_t>(u.columns)}, columns_of<T>(u));
}

// What a plan needs to know of a problem.
struct Sketch {
  Index n;
  io::Precision precision;
  std::optional<Form> form;
  Triangle triangle;
  std::shared_ptr<io::FileBudget> copies = std::make_shared<io::FileBudget>();
};

Sketch sketch_of_size(const Request& request, Index n) {
  return {n, request.settings.precision.value_or(io::Precision::d), request.form,
          request.settings.triangle.value_or(Triangle::lower)};
}

Sketch sketch_of_files(const Request& request) {
  check_standard_input({request.matrix, request.metric});
  const std::shared_ptr<io::FileBudget> file_budget = make_file_budget(request.settings.options());
  Notes skipped;
  const Problem problem(request, file_budget, skipped);
  problem.count_copies();
  // The copy of a table is given back when its file is closed, so the counts are taken now.
  const auto copies = std::make_shared<io::FileBudget>(std::move(*file_budget));
  return {problem.size(), request.settings.precision.value_or(problem.precision()),
          request.metric ? problem.form() : request.form, problem.triangle(), copies};
}

// As in solve_files(), the check keeps no copy of U.
template <Scalar T>
Estimate plan_files(Options options, const Sketch& sketch, bool vectors) {
  const Input<T> a = outline<T>(sketch.n, sketch.form, sketch.triangle);
  return Solver(options.check(false), processes()).plan(a, outline_of_output<T>(vectors));
}

// Returns whether --ngpu asks for GPUs that are not here.
bool needs_projection(const Settings& settings) {
  if (launched() || !settings.find("ngpu")) return false;
  try {
    const Solver solver(settings.options());
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_device) throw;
    return true;
  }
}

void require_matching(Index n, const io::MatrixFile& w, const io::MatrixFile& u) {
  if ((w.rows != 1 && w.columns != 1) || io::is_complex(w.precision)) {
    fail(ErrorCode::invalid_argument, w.name, ": the eigenvalues must be a real vector, and this is a ",
         io::is_complex(w.precision) ? "complex " : "", w.rows, " x ", w.columns, " array");
  }
  if (const Index count = w.rows * w.columns; u.rows != n || u.columns != count) {
    fail(ErrorCode::invalid_argument, u.name, ": ", count, " eigenvectors of a matrix of size ", n,
         " must be the columns of a ", n, " x ", count, " array, and this one is ", u.rows, " x ", u.columns);
  }
}

void print_matrix(const Request& request, const Report& report, const char* label, std::FILE* to) {
  fmt::print(to, "{}{}, N = {}, precision {}\n", label, printable(io::input_name(request.matrix)),
             report.n.value(), static_cast<char>(report.precision.value()));
}

// Every line but an eigenvalue starts with '#', so that the output can be loaded as a column of numbers.
void print_text(const Request& request, const Report& report, const Notes& skipped, std::FILE* to) {
  if (!report.result && !report.accuracy) return;
  const io::Precision precision = report.precision.value();
  print_matrix(request, report, "# matrix: ", to);
  if (request.metric) {
    const std::optional<double> condition = report.metric_condition();
    fmt::print(to, "# metric: {}, type {}{}\n", printable(io::input_name(*request.metric)),
               static_cast<int>(request.form.value_or(Form::ax_lambda_bx)),
               condition ? fmt::format(", condition number about {:.1e}", *condition) : "");
    if (report.result && report.result->dropped() > 0)
      fmt::print(to, "# dropped: {} of its directions, below the threshold\n", report.result->dropped());
  }
  for (const std::string& note : skipped) fmt::print(to, "# skipped: {}\n", printable(note));
  if (const std::optional<Costs>& costs = report.costs) {
    fmt::print(to, "# ran on: {}, in {:.3f} s\n# stages: {}\n# memory: {}\n", describe_run(*costs),
               costs->seconds, describe_stages(*costs), describe_memory(*costs));
  }
  if (report.accuracy) fmt::print(to, "# check:  {}\n", describe_accuracy(*report.accuracy));
  if (report.result && !report.failure) {
    const std::vector<double> values = report.result->values();
    const auto text = [&](double x) { return value_text(x, precision); };
    fmt::print(
        to, "# values: {}{}\n", values.size(),
        values.empty() ? "" : fmt::format(", from {} to {}", text(values.front()), text(values.back())));
    if (const std::optional<double> below = report.result->value_below())
      fmt::print(to, "# next below: {}\n", text(*below));
    if (const std::optional<double> above = report.result->value_above())
      fmt::print(to, "# next above: {}\n", text(*above));
    if (report.result->splits_level())
      fmt::print(to, "# warning: the subset splits a degenerate level, and takes an arbitrary part of it\n");
    if (!request.values) {
      for (const double value : values) fmt::print(to, "{}\n", text(value));
    }
  }
  fmt::print(to, "# {}\n", report.verdict());
}

// `to` takes the report as text. JSON always goes to standard output.
Status print(const Request& request, Report report, const Notes& skipped, std::FILE* to) {
  std::optional<std::string> all;
  for (const std::string& note : skipped) all = all ? *all + "; " + note : note;
  report.more.emplace_back("skipped", figure(all));
  if (request.settings.json) {
    fmt::print("{}\n", to_json(report));
  } else if (is_first_process()) {
    print_text(request, report, skipped, to);
  }
  return report.status();
}

// The eigenvalues may be nowhere but on standard output. A checkpoint that cannot be removed spoils no
// result.
void remove_once_printed(const Settings& settings) {
  attempt(kProgram, [&] {
    const bool is_printed = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    if (!processes().share(is_printed ? "yes" : "").empty() && !settings.keeps_checkpoint())
      remove_checkpoint(settings.options(), processes());
  });
}

void print_plan(const Costs& costs, std::optional<Index> vector_bytes, double check_seconds) {
  fmt::print("runs on: {}\ndevice:  {} per rank\nhost:    {}\nscratch: {}\n", describe_run(costs),
             binary_units(costs.device_bytes), binary_units(costs.host_bytes),
             binary_units(costs.disk_bytes));
  if (costs.ranks > 1)
    fmt::print("traffic: {} over all ranks\n", binary_units(costs.communicated_bytes.value_or(0)));
  if (vector_bytes)
    fmt::print("vectors: {} more, in their file or in the caller's array\n", binary_units(*vector_bytes));
  fmt::print("time:    about {}, from a model and not from a measurement\n", clock_time(costs.seconds));
  if (check_seconds > 0) {
    fmt::print("parts:   {} to solve, and {} for the full check, which --nocheck leaves out\n",
               clock_time(costs.seconds - check_seconds), clock_time(check_seconds));
  }
  fmt::print("stages:  {}\n", describe_stages(costs));
}

}  // namespace

Status solve(const Request& request) {
  Report report;
  Notes skipped;
  report.attempt(kProgram, [&] {
    check_standard_input({request.matrix, request.metric});
    const std::shared_ptr<io::FileBudget> file_budget = make_file_budget(request.settings.options());
    Outputs outputs(request);
    blaming_changed_inputs(*file_budget, [&] {
      Problem problem(request, file_budget, skipped);
      report.n = problem.size();
      report.precision = request.settings.precision.value_or(problem.precision());
      outputs.commit(io::with_type(*report.precision, [&]<class T>(T) {
        return solve_files<T>(request, problem, outputs, file_budget, report);
      }));
    });
  });
  const Status status =
      print(request, report, skipped, on_standard_output(request).empty() ? stdout : stderr);
  if (status == kSuccess && request.settings.has_checkpoint()) remove_once_printed(request.settings);
  return status;
}

Status check(const Request& request) {
  Report report;
  Notes skipped;
  report.attempt(kProgram, [&] {
    check_standard_input({request.matrix, request.metric, request.values, request.vectors});
    const Options options = request.settings.options();
    const std::shared_ptr<io::FileBudget> file_budget = make_file_budget(options);
    blaming_changed_inputs(*file_budget, [&] {
      Problem problem(request, file_budget, skipped);
      const io::TableOptions table{
          .square = false, .decimal = request.table.decimal, .separator = request.table.separator};
      const auto w = open_input(request.values.value(), request, table, {.usual_dataset = "/values"},
                                file_budget, skipped);
      const auto u = open_input(request.vectors.value(), request, table, {.usual_dataset = "/vectors"},
                                file_budget, skipped);
      require_matching(problem.size(), *w, *u);
      report.n = problem.size();
      report.more.emplace_back("pairs", u->columns);
      // The eigenvectors' type tells the precision that they were computed in.
      report.precision = request.settings.precision.value_or(io::make_precision(
          io::is_single(u->precision), io::is_complex(problem.precision()) || io::is_complex(u->precision)));
      report.accuracy = io::with_type(*report.precision,
                                      [&]<class T>(T) { return check_files<T>(options, problem, *w, *u); });
      require_ok(*report.accuracy);
    });
    file_budget->require_inputs_unchanged();
  });
  return print(request, report, skipped, stdout);
}

Status plan(const Request& request, std::optional<Index> size, bool vectors) {
  Report report;
  std::optional<Index> vector_bytes;
  std::optional<double> solve_seconds, check_seconds;
  std::optional<std::string> assumed;
  report.attempt(kProgram, [&] {
    const Sketch sketch = size ? sketch_of_size(request, *size) : sketch_of_files(request);
    const Index n = report.n.emplace(sketch.n);
    const io::Precision precision = report.precision.emplace(sketch.precision);
    const Options options = beside(*sketch.copies, request.settings.options());
    if (needs_projection(request.settings)) {
      const int gpus = std::stoi(options.get("ngpu"));
      assumed = fmt::format("{} x {}, {} in a host, with links of {:g} GB/s", gpus, ProjectedMachine::kCard,
                            std::min(gpus, ProjectedMachine::kCardsInHost),
                            std::stod(options.get("link-speed")) / 1e9);
    }
    const Estimate estimate = io::with_type(precision, [&]<class T>(T) {
      if (assumed) return project<T>(options, n, vectors, sketch.form);
      return plan_files<T>(options, sketch, vectors);
    });
    // A job's time limit is taken from `seconds`, so here it covers the check too.
    Costs& costs = report.costs.emplace(estimate);
    add_copies(*sketch.copies, costs);
    solve_seconds = estimate.seconds();
    check_seconds = options.get("check") == "on" ? estimate.check_seconds() : 0;
    costs.seconds += *check_seconds;
    if (*check_seconds > 0) costs.stages.push_back({"check", *check_seconds});
    const Index count = options.selected_count(n).value_or(n);
    if (vectors) vector_bytes = n * count * io::dtype_of(precision).bytes;
  });
  report.more.emplace_back("solve_seconds", figure(solve_seconds));
  report.more.emplace_back("check_seconds", figure(check_seconds));
  report.more.emplace_back("vector_bytes", figure(vector_bytes));
  report.more.emplace_back("projected_for", figure(assumed));
  if (request.settings.json) {
    fmt::print("{}\n", to_json(report));
  } else if (report.costs) {
    if (!size) print_matrix(request, report, "matrix:  ", stdout);
    if (assumed) fmt::print("A projection for GPUs that this machine does not have: {}\n", *assumed);
    print_plan(*report.costs, vector_bytes, check_seconds.value_or(0));
  }
  return report.status();
}

}  // namespace eig::cli
