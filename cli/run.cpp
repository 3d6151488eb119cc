// eigmg run: starts another program with the drop-ins preloaded.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "commands.hpp"
#include "common/flags.hpp"
#include "core/error.hpp"

namespace eig::cli {

namespace {

using impl::fail;

// Returns the drop-ins that lie beside libeigmg, as a list for LD_PRELOAD. MAGMA's is left out, because its
// two integer widths have the same names.
std::string drop_ins() {
  Dl_info library{};
  dladdr(version().data(), &library);
  const std::filesystem::path folder = std::filesystem::canonical(library.dli_fname).parent_path();
  if (folder.string().find_first_of(" :") != std::string::npos)
    fail(ErrorCode::invalid_argument, "LD_PRELOAD cannot hold a path with a blank or a colon, such as ",
         folder.string());
  std::string list;
  for (const char* name :
       {"libeigmg_lapack.so", "libeigmg_scalapack.so", "libeigmg_elpa.so", "libeigmg_cusolver.so"}) {
    if (std::filesystem::exists(folder / name))
      list.append(list.empty() ? "" : ":").append((folder / name).string());
  }
  if (list.empty())
    fail(ErrorCode::invalid_argument, "there are no drop-ins in ", folder.string(),
         "; build with EIGMG_DROP_INS");
  return list;
}

[[noreturn]] void start(const program::Settings& settings, std::vector<std::string> command) {
  if (command.empty()) fail(ErrorCode::invalid_argument, "run needs a program to start");
  static_cast<void>(settings.options());  // A bad option stops here, and not in the program's first solve.
  for (const auto& [name, value] : settings.given)
    setenv(program::variable_of(name).c_str(), value.c_str(), 1);
  // What is preloaded already stays first, as a sanitizer or a profiler needs.
  const char* const before = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD",
         ((before != nullptr && *before != '\0' ? before + std::string(":") : "") + drop_ins()).c_str(), 1);
  std::vector<char*> arguments(command.size() + 1, nullptr);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());
  fail(ErrorCode::invalid_argument, "cannot start ", command.front(), ": ", std::strerror(errno));
}

}  // namespace

program::Status run(int argc, const char* const* argv) {
  CLI::App app(
      "Starts PROGRAM with its eigensolvers replaced: eigmg run [OPTIONS] PROGRAM [ARGUMENTS]. "
      "See docs/guide/drop-ins.md.",
      "eigmg run");
  app.prefix_command();
  program::Settings settings;
  app.add_flag_callback(
      "--log", [] { setenv("EIGMG_LOG", "1", 1); }, "Say which calls are taken");
  app.add_option_function<Index>(
         "--min-n", [](Index n) { setenv("EIGMG_MIN_N", std::to_string(n).c_str(), 1); },
         "The least order to take")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber);
  program::add_option_group(app, settings, "Machine");
  if (const std::optional<program::Status> status = program::parse(app, argc, argv)) return *status;
  return program::attempt(kProgram, [&] { start(settings, app.remaining()); }).value().status;
}

}  // namespace eig::cli
