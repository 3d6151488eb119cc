// eigmg: eigenpairs of a matrix in a file.
#include <iostream>

#include "commands.hpp"
#include "common/flags.hpp"

namespace eig::cli {
namespace {

using namespace program;

// Up to this order, the bytes of a matrix can still be counted.
constexpr Index kLargestSize = Index{1} << 27;

CLI::Option* add_file(CLI::App& command, const std::string& name, std::optional<std::string>& path,
                      const std::string& help) {
  const auto keep = [&path](const std::string& text) { path = text; };
  CLI::Option* const option = command.add_option_function<std::string>(name, keep, help)->type_name("FILE");
  return option->get_positional() ? option->required() : option->check(check_path);
}

// Adds a flag that takes the name of a character.
void add_character(CLI::App& command, const std::string& name, char& character,
                   const std::vector<std::pair<std::string, char>>& choices, const std::string& help) {
  const auto keep = [&character, choices](const std::string& text) {
    character = std::ranges::find(choices, text, &std::pair<std::string, char>::first)->second;
  };
  command.add_option_function<std::string>(name, keep, help)->check(CLI::IsMember(choices))->group("Tables");
}

void add_form(CLI::App& command, Request& request) {
  const auto keep = [&request](int itype) { request.form = Form{itype}; };
  command
      .add_option_function<int>("--itype", keep,
                                "1: A x = w B x (the default); 2: A B x = w x; 3: B A x = w x")
      ->check(CLI::Range(1, 3));
}

void add_raw(CLI::App& command, io::BinaryOptions& binary) {
  std::vector<std::string> types;
  for (const io::Dtype& dtype : io::all_dtypes()) types.emplace_back(dtype.name);
  const auto keep_type = [&binary](const std::string& text) {
    binary.raw = *std::ranges::find(io::all_dtypes(), text, &io::Dtype::name);
  };
  CLI::Option* const raw =
      command
          .add_option_function<std::string>("--raw", keep_type, "Read a square binary array with no header")
          ->type_name("TYPE")
          ->check(CLI::IsMember(types));
  const auto keep_order = [&binary](const std::string& text) { binary.raw_by_rows = text == "rows"; };
  command
      .add_option_function<std::string>("--raw-order", keep_order,
                                        "rows, as NumPy and C write (the default); columns, as Fortran does")
      ->check(CLI::IsMember({"rows", "columns"}))
      ->needs(raw);
}

void add_matrices(CLI::App& command, Request& request) {
  command
      .add_option("matrix", request.matrix,
                  "The matrix: .npy, A.h5:/name, .grm.bin, .rel.bin, Matrix Market, text or CSV, gzipped or "
                  "not; - is standard input")
      ->type_name("FILE");
  add_file(command, "--metric", request.metric, "The positive definite B of a generalized problem");
  add_form(command, request);
  add_raw(command, request.binary);
  command.add_flag("--sum-duplicates", request.sum_duplicates,
                   "Add Matrix Market entries that repeat with the same value");
  command.add_option("--size", request.table.size, "The matrix is a table's last N rows and columns")
      ->type_name("N")
      ->check(CLI::Range(Index{1}, kLargestSize))
      ->group("Tables");
  add_character(command, "--decimal", request.table.decimal, {{"point", '.'}, {"comma", ','}},
                "The decimal mark; the other mark may group thousands");
  add_character(command, "--separator", request.table.separator,
                {{"tab", '\t'}, {"semicolon", ';'}, {"comma", ','}, {"blank", ' '}},
                "What separates fields; blank is any run of spaces and tabs");
}

Status dispatch(int argc, const char* const* argv) {
  CLI::App app("Eigenpairs of dense symmetric and Hermitian matrices. See docs/guide/program.md.", kProgram);
  app.set_version_flag("--version", "eigmg " + std::string(version()));
  app.require_subcommand(1);
  Request request;

  CLI::App& solving = *app.add_subcommand("solve", "Solve the matrix in a file");
  add_matrices(solving, request);
  add_file(
      solving, "--values", request.values,
      "Write the eigenvalues as .npy, .txt, .csv or F.h5:/name, and do not list them; - is standard output");
  add_file(solving, "--vectors", request.vectors,
           "Compute the eigenvectors, and write them as .npy, .txt, .csv or F.h5:/name");
  add_file(solving, "--density-matrix", request.density_matrix,
           "Write U U^H over the selected eigenvectors, in the same formats");
  add_file(solving, "--plot", request.plot, "Draw the spectrum and the density of states as SVG");
  add_solve_flags(solving, request.settings);

  CLI::App& checking = *app.add_subcommand("check", "Run the full check on eigenpairs from any solver");
  add_matrices(checking, request);
  add_file(checking, "values", request.values, "The eigenvalues");
  add_file(checking, "vectors", request.vectors, "The eigenvectors, as columns");
  add_common_flags(checking, request.settings);

  for (CLI::App* command : {&solving, &checking}) {
    command->get_option("matrix")->required();
    add_option_group(*command, request.settings, "Metric");
    for (const char* flag : {"--itype", "--metric-threshold"}) command->get_option(flag)->needs("--metric");
  }

  CLI::App& planning = *app.add_subcommand("plan", "Show the memory and the time that a solve would take");
  Index n = 0;
  std::string job = "V";
  add_matrices(planning, request);
  const CLI::Option* const size =
      planning.add_option("-N,-n", n, "The size of the matrix, in place of a file")
          ->check(CLI::Range(Index{0}, kLargestSize))
          ->excludes("matrix", "--metric", "--raw");
  planning.callback([&] {
    if (size->empty() && planning.count("matrix") == 0) throw CLI::RequiredError("A file or -N");
  });
  planning.add_option("-J", job, "-JV for eigenvectors (the default), -JN for eigenvalues alone")
      ->check(CLI::IsMember({"V", "N"}));
  planning.get_option("--itype")->description("Plan a generalized problem of this type");
  add_solve_flags(planning, request.settings);
  add_option_group(planning, request.settings, "Metric");
  add_option_group(planning, request.settings, "Model");

  CLI::App& testing = *app.add_subcommand("selftest", "Try the links and every way to solve, on all GPUs");
  add_option_group(testing, request.settings, "Machine");
  testing.get_option("--devices")->excludes("--ngpu");

  app.add_subcommand("run", "Start another program with its eigensolvers replaced");
  app.add_subcommand("info", "Show the version, the libraries, the GPUs and the memory");

  if (const std::optional<Status> status = parse(app, argc, argv)) return *status;
  if (solving.parsed()) return solve(request);
  if (checking.parsed()) return check(request);
  if (planning.parsed()) return plan(request, size->empty() ? std::nullopt : std::optional(n), job == "V");
  if (testing.parsed()) return selftest(request);
  const std::string system = describe_system();
  std::cout << system << (system.ends_with('\n') ? "" : "\n");
  return kSuccess;
}

}  // namespace
}  // namespace eig::cli

int main(int argc, char** argv) {
  using namespace eig::cli;
  // The other program starts MPI and handles signals by itself.
  if (argc > 1 && std::string_view(argv[1]) == "run") return run(argc - 1, argv + 1);
  return run_program(kProgram, argc, argv, [&] { return dispatch(argc, argv); });
}
