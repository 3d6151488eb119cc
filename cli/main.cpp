// eigmg: eigenpairs of a matrix in a file.
#include <csignal>
#include <iostream>

#include "commands.hpp"
#include "common/flags.hpp"

namespace eig::cli {
namespace {

using namespace program;

void add_file(CLI::App& command, const std::string& name, std::optional<std::string>& path,
              const std::string& help) {
  const auto keep = [&path](const std::string& text) { path = text; };
  command.add_option_function<std::string>(name, keep, help)
      ->type_name("FILE")
      ->required(name.front() != '-');
}

Status run(int argc, const char* const* argv) {
  CLI::App app("Eigenpairs of dense symmetric and Hermitian matrices. See docs/programs.md.", kProgram);
  app.set_version_flag("--version", "eigmg " + std::string(version()));
  app.require_subcommand(1);
  Request request;
  const std::string formats = "The matrix: .npy or Matrix Market, gzipped or not";

  CLI::App& solving = *app.add_subcommand("solve", "Solve the matrix in a file");
  solving.add_option("matrix", request.matrix, formats)->type_name("FILE")->required();
  add_file(solving, "--values", request.values, "Write the eigenvalues as .npy, and do not list them");
  add_file(solving, "--vectors", request.vectors, "Compute the eigenvectors, and write them as .npy");
  add_solve_flags(solving, request.settings);

  CLI::App& checking = *app.add_subcommand("check", "Run the full check on eigenpairs from any solver");
  checking.add_option("matrix", request.matrix, formats)->type_name("FILE")->required();
  add_file(checking, "values", request.values, "The eigenvalues");
  add_file(checking, "vectors", request.vectors, "The eigenvectors, as columns");
  add_common_flags(checking, request.settings);

  app.add_subcommand("info", "Show the version, the libraries, the GPUs and the memory");

  if (const std::optional<Status> status = parse(app, argc, argv)) return *status;
  if (solving.parsed()) return solve(request);
  if (checking.parsed()) return check(request);
  const std::string system = describe_system();
  std::cout << system << (system.ends_with('\n') ? "" : "\n");
  return kSuccess;
}

}  // namespace
}  // namespace eig::cli

int main(int argc, char** argv) {
  using namespace eig::cli;
  // A limit on file size then fails the write, and the partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  Status status = kSuccess;
  const auto failure = attempt(kProgram, [&] { status = run(argc, argv); });
  return finish(kProgram, failure ? failure->status : status);
}
