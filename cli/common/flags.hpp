// The flags that both programs take. Their text goes to Options::set, which parses and judges it.
#pragma once

#include <CLI/CLI.hpp>

#include "common/progress.hpp"
#include "common/settings.hpp"

namespace eig::program {

// Refuses a path that looks like a flag, since the path was then most likely forgotten.
inline std::string check_path(const std::string& text) {
  if (text.size() < 2 || text.front() != '-') return "";
  return "a name is needed, and '" + text + "' looks like a flag; write ./" + text + " if it is the name";
}

inline CLI::Option* add_forwarded(CLI::App& app, Settings& settings, const std::string& group,
                                  const std::string& name, const std::string& form, const std::string& help) {
  const auto keep = [&settings, name](const std::string& text) { settings.given[name] = text; };
  return app.add_option_function<std::string>("--" + name, keep, help)->type_name(form)->group(group);
}

// The flags that bear on a check as well as on a solve.
inline void add_common_flags(CLI::App& app, Settings& settings) {
  const auto precision = [&settings](const std::string& p) { settings.precision = io::Precision{p.front()}; };
  app.add_option_function<std::string>("--precision", precision, "float, double, complex float or double")
      ->check(CLI::IsMember({"s", "d", "c", "z"}));
  auto* lower = app.add_flag_callback(
      "-L", [&settings] { settings.triangle = Triangle::lower; }, "Read the lower triangle");
  auto* upper = app.add_flag_callback(
      "-U", [&settings] { settings.triangle = Triangle::upper; }, "Read the upper triangle");
  lower->excludes(upper);
  app.add_flag("--json", settings.json, "Print one JSON object for each result, and nothing else");
  app.add_option_function<double>(
         "--progress", [](double seconds) { progress_display().set_interval(seconds); },
         "Seconds between reports of progress on standard error")
      ->type_name("SECONDS")
      ->check(CLI::NonNegativeNumber);
  app.add_flag_callback(
      "--noprogress", [] { progress_display().set_interval(INFINITY); }, "Report no progress");
  add_forwarded(app, settings, "Options", "tol", "X", "The factor in the check's limits (30)");

  const std::string group = "Machine";
  add_forwarded(app, settings, group, "backend", "auto|cuda|cpu", "auto is CUDA if a GPU answers");
  auto* count = add_forwarded(app, settings, group, "ngpu", "P", "One rank on each of the first P GPUs");
  add_forwarded(app, settings, group, "devices", "0,0,1", "One rank for each entry")->excludes(count);
  add_forwarded(app, settings, group, "ranks", "P", "Ranks on the CPU backend");
  add_forwarded(app, settings, group, "transport", "auto|nccl|mpi", "What carries the data under mpirun");
  add_forwarded(app, settings, group, "device-memory", "8GiB", "The most that a rank takes on its device");
  add_forwarded(app, settings, group, "host-memory", "100GiB", "The most host memory, beside the matrix");
  add_forwarded(app, settings, group, "scratch", "DIR", "The folder for what fits neither budget")
      ->check(check_path);
}

inline void add_solve_flags(CLI::App& app, Settings& settings) {
  add_common_flags(app, settings);
  auto* check = app.add_flag_callback(
      "-c,--check", [&settings] { settings.given["check"] = "on"; },
      "Run the full check (the default with eigenvectors)");
  auto* nocheck = app.add_flag_callback(
      "--nocheck", [&settings] { settings.given["check"] = "off"; }, "Rely on the certificate alone");
  check->excludes(nocheck);

  std::string group = "Subsets";
  auto* indices = add_forwarded(app, settings, group, "irange", "LO,HI", "Pairs LO to HI, counted from 1");
  auto* values = add_forwarded(app, settings, group, "vrange", "LO,HI", "Pairs with LO < value <= HI");
  auto* fraction = add_forwarded(app, settings, group, "fraction", "LO,HI", "That part of the spectrum");
  indices->excludes(values)->excludes(fraction);
  values->excludes(fraction);

  group = "Tuning";
  add_forwarded(app, settings, group, "reduction", "auto|one-stage|two-stage", "The way to tridiagonal form");
  add_forwarded(app, settings, group, "hand-off", "auto|always|never", "Whether one GPU tries cuSOLVER");
  add_forwarded(app, settings, group, "block-width", "K", "Columns in a block column");
  add_forwarded(app, settings, group, "bandwidth", "K", "Width of the two-stage reduction's band");
  add_forwarded(app, settings, group, "deferred-columns", "K", "Columns between trailing updates");
  add_forwarded(app, settings, group, "group-width", "K", "Reflectors applied together to a slab");
  add_forwarded(app, settings, group, "leaf-size", "K", "Size of a leaf in divide and conquer");
  add_forwarded(app, settings, group, "slab-width", "K", "Eigenvectors built at a time");
  add_forwarded(app, settings, group, "tile", "K", "Edge of a tile of a merge's matrix");
  add_forwarded(app, settings, group, "reflector-kernel", "auto|portable", "Kernel for the bulge reflectors");
  add_forwarded(app, settings, group, "split-single", "auto|on|off", "Single precision on tensor cores");
  add_forwarded(app, settings, group, "checked", "SEED", "Checked mode, which looks for faults among ranks");
}

// The exit status if the program is to stop here: after --help, or on bad usage.
inline std::optional<Status> parse(CLI::App& app, int argc, const char* const* argv) {
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return failed->get_name() + ": " + error.what() + "\nRun with --help for the flags.\n";
  });
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
}

}  // namespace eig::program
