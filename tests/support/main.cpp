// Every test program takes --backend cpu|cuda. Cases tagged [cpu] or [gpu] run on that backend alone.
// docs/dev/testing.md lists the environment variables.
#define CATCH_CONFIG_RUNNER
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <iostream>

#include "device/cuda/cuda_device.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace {

#if CATCH_VERSION_MAJOR >= 3
using Catch::Clara::Opt;
using Listener = Catch::EventListenerBase;
#else
using Catch::clara::Opt;
using Listener = Catch::TestEventListenerBase;
#endif
using Clock = std::chrono::steady_clock;

constexpr int kSkipped = 77;
// Variables that tell a restarted program how many cases are over, and that one of them failed.
constexpr const char *kCasesOver = "EIGMG_TEST_CASES_OVER", *kHasFailed = "EIGMG_TEST_HAS_FAILED";

std::string backend = "cpu";
bool forbids_growth = false;

struct Run {
  char** arguments = nullptr;
  std::size_t cases = 0, over = 0;
  bool has_failed = false, wants_restart = false;
} run;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

[[noreturn]] void restart() {
  std::cout << "A new process takes the other cases." << std::endl;
  setenv(kCasesOver, std::to_string(run.over).c_str(), 1);
  if (run.has_failed) setenv(kHasFailed, "1", 1);
  execv("/proc/self/exe", run.arguments);
  std::perror("execv");
  _exit(1);
}

class Watcher final : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    name_ = info.name;
    eig::test::reset_peaks();
    held_ = eig::test::usage().device_bytes;
    start_ = Clock::now();
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const eig::test::Usage used = eig::test::usage();
    if (!variable("EIGMG_TEST_MEASURE").empty()) {
      std::printf("MEASURED: %8.2f %9.1f %10.1f  %s\n",
                  std::chrono::duration<double>(Clock::now() - start_).count(),
                  static_cast<double>(used.peak_host_bytes) * 0x1p-20,
                  static_cast<double>(used.peak_device_bytes - held_) * 0x1p-20, name_.c_str());
    }
    if (stats.totals.assertions.failed > 0) run.has_failed = true;
    if (forbids_growth && used.device_bytes > held_)
      fail(eig::impl::concatenate("kept ", used.device_bytes - held_, " bytes on the GPU"));
    if (!run.wants_restart && eig::test::on_gpu() && eig::test::gpu_is_lost()) {
      fail("ended the CUDA context");
      run.wants_restart = true;
    }
    if (++run.over < run.cases && run.wants_restart && !stats.aborting) restart();
  }

 private:
  void fail(const std::string& why) const {
    std::cout << "FAILED: \"" << name_ << "\" " << why << '\n';
    run.has_failed = true;
  }

  std::string name_;
  std::int64_t held_ = 0;
  Clock::time_point start_;
};

// Returns a filter that selects, by name, the cases that are not over.
std::string count_cases(const Catch::Config& config) {
  std::string rest;
  for (const auto& selected :
       Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config)) {
    if (run.cases++ < run.over) continue;
    if (!rest.empty()) rest += ',';
    for (const char c : selected.getTestCaseInfo().name) {
      if (std::string_view("\\,[]\"~").find(c) != std::string_view::npos) rest += '\\';
      rest += c;
    }
  }
  return rest;
}

}  // namespace

CATCH_REGISTER_LISTENER(Watcher)

bool eig::test::on_gpu() { return backend == "cuda"; }
void eig::test::restart_after_this_case() { run.wants_restart = true; }

int main(int argc, char** argv) {
  Catch::Session session;
  session.cli(session.cli() | Opt(backend, "cpu|cuda")["--backend"]("the backend under test") |
              Opt(forbids_growth)["--no-growth"]("fail a case that keeps device memory"));
  if (const int status = session.applyCommandLine(argc, argv)) return status;
  if (backend != "cpu" && backend != "cuda") {
    std::cerr << "--backend must be cpu or cuda\n";
    return 2;
  }
  if (const auto gpus = eig::impl::count_gpus(); eig::test::on_gpu() && gpus.count == 0) {
    std::cout << "skipped: " << gpus.why_none << '\n';
    return kSkipped;
  }

  const std::string over = variable(kCasesOver), free_gb = variable("EIGMG_TEST_FREE_GB");
  run = {.arguments = argv,
         .over = over.empty() ? 0 : std::stoul(over),
         .has_failed = !variable(kHasFailed).empty()};
  for (const char* name : {kCasesOver, kHasFailed}) unsetenv(name);  // A case may start this program.
  if (eig::test::on_gpu() && !free_gb.empty())
    eig::test::leave_free_on_gpu(std::stoll(free_gb) * 1'000'000'000);

  Catch::ConfigData config = session.configData();
  if (config.testsOrTags.empty()) config.testsOrTags = {eig::test::on_gpu() ? "~[cpu]~[.]" : "~[gpu]~[.]"};
  if (!variable("EIGMG_TEST_QUICKFAIL").empty()) config.abortAfter = 1;
  session.useConfigData(config);
  if (const std::string rest = count_cases(session.config()); run.over > 0) {
    config.testsOrTags = {rest};
    session.useConfigData(config);
  }
  return session.run() == 0 && !run.has_failed ? 0 : 1;
}
