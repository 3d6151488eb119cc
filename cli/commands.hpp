// The subcommands of eigmg.
#pragma once

#include "common/report.hpp"
#include "io/matrix_file.hpp"

namespace eig::cli {

constexpr const char* kProgram = "eigmg";

struct Request {
  program::Settings settings;
  std::string matrix;
  // Outputs of a solve, and inputs of a check.
  std::optional<std::string> values, vectors;
  std::optional<std::string> metric, plot, density_matrix;
  std::optional<Form> form;
  bool sum_duplicates = false;
  io::TableOptions table;
  io::BinaryOptions binary;
};

// Each prints its result or its failure.
program::Status solve(const Request& request);
program::Status check(const Request& request);
// Plans for the order `n`, or if there is none, for the request's files.
program::Status plan(const Request& request, std::optional<Index> n, bool vectors);
program::Status selftest(const Request& request);

// Takes the arguments from "run" on, and returns only if the program cannot be started.
program::Status run(int argc, const char* const* argv);

}  // namespace eig::cli
