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

// Adds a flag for each option of the library's group. "check" has switches of its own instead.
inline void add_option_group(CLI::App& app, Settings& settings, const std::string& group) {
  for (const OptionInfo& option : Options::list()) {
    const std::string name(option.name);
    if (option.group != group || name == "check") continue;
    const auto keep = [&settings, name](const std::string& text) { settings.given[name] = text; };
    CLI::Option* const flag =
        app.add_option_function<std::string>("--" + name, keep, std::string(option.help));
    flag->type_name(std::string(option.form))->group(group);
    if (option.form == "DIR") flag->check(check_path);
  }
}

// Adds the flags that bear on a check as well as on a solve.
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
  add_option_group(app, settings, "Check");
  add_option_group(app, settings, "Machine");
  app.get_option("--devices")->excludes("--ngpu");
}

inline void add_solve_flags(CLI::App& app, Settings& settings) {
  add_common_flags(app, settings);
  auto* check = app.add_flag_callback(
      "-c,--check", [&settings] { settings.given["check"] = "on"; },
      "Run the full check (the default with eigenvectors)");
  auto* nocheck = app.add_flag_callback(
      "--nocheck", [&settings] { settings.given["check"] = "off"; }, "Rely on the certificate alone");
  check->excludes(nocheck);

  add_option_group(app, settings, "Subsets");
  const auto subsets =
      app.get_options([](const CLI::Option* flag) { return flag->get_group() == "Subsets"; });
  for (auto flag = subsets.begin(); flag != subsets.end(); ++flag) {
    for (auto other = subsets.begin(); other != flag; ++other) (*other)->excludes(*flag);
  }
  add_option_group(app, settings, "Checkpoint");
  add_option_group(app, settings, "Tuning");
}

// Returns the exit status if the program is to stop here: after --help, or on bad usage.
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
