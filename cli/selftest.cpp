// eigmg selftest: tries the links and every way to solve, and prints one report.
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "commands.hpp"
#include "common/launch.hpp"
#include "core/error.hpp"
#include "watchdog.hpp"

namespace eig::cli {

namespace {

using namespace program;
using Changes = std::vector<std::pair<const char*, std::string>>;

// The library gives up a collective first, since it can say more. With the start of MPI, all stays within two
// minutes.
constexpr const char* kTimeLimit = "40";
constexpr std::chrono::seconds kGrace{2}, kWholeLimit{110};
constexpr Index kGpuOrder = 1501, kCpuOrder = 301;
// With so many block columns on each rank, its part of the triangle is larger than the slots that replace it.
constexpr Index kBlocksToSpill = 12;

// A Hermitian matrix with entries of about 1, and `shift` added to its diagonal.
template <Scalar T>
Input<T> test_matrix(Index n, double shift) {
  return Input<T>::callback(n, [shift](const Block<T>& block) {
    for (Index j = 0; j < block.columns; ++j) {
      for (Index i = 0; i < block.rows; ++i) {
        const auto row = static_cast<double>(block.first_row + i),
                   column = static_cast<double>(block.first_column + j);
        const double re = std::sin((row + 1) * (column + 1)) + (row == column ? shift : 0);
        if constexpr (io::is_complex(io::kPrecision<T>)) {
          block(i, j) = static_cast<T>(std::complex(re, std::sin(row * row - column * column)));
        } else {
          block(i, j) = static_cast<T>(re);
        }
      }
    }
  });
}

template <Scalar T>
Output<T> nowhere() {
  return Output<T>::callback([](const Block<const T>&, std::span<const double>) {});
}

template <Scalar T>
std::string label(const char* route, Index n) {
  return fmt::format("{} {}, N={}", static_cast<char>(io::kPrecision<T>), route, n);
}

void say(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

[[noreturn]] void give_up(const std::string& step) {
  // The first process prints, and the launcher would end it if another went first.
  if (!is_first_process()) std::this_thread::sleep_for(kGrace);
  say(fmt::format(
      "FAILED  {}: stalled. A link or a rank has most likely stopped; try another --transport, or "
      "NCCL_P2P_DISABLE=1\nThe selftest FAILED.",
      step));
  _exit(kFault);
}

class Selftest {
 public:
  explicit Selftest(const Options& options)
      : options_(options),
        watchdog_(std::chrono::ceil<Watchdog::Clock::duration>(
                      std::chrono::duration<double>(std::stod(options.get("time-limit")))) +
                      kGrace,
                  kWholeLimit, give_up) {}

  Status run() {
    fmt::print("{}", describe_system());
    step("connecting", [&] { return connect(); });
    if (!solver_) return status_;
    const int ranks = solver_->ranks();
    for (int root = 0; root < ranks && ranks > 1; ++root)
      step(fmt::format("links from rank {}", root), [&] { return test_links(root); });
    if (ranks > 1) step("sum over all ranks", [&] { return test_links(std::nullopt); });
    // No solve can be trusted over a bad link.
    if (status_ != kSuccess) return status_;
    for (const io::Precision precision :
         {io::Precision::s, io::Precision::d, io::Precision::c, io::Precision::z})
      io::with_type(precision, [&](auto zero) { solve_all<decltype(zero)>(ranks); });
    return status_;
  }

 private:
  // Prints a line with what `work` returns or throws. After a fault nothing more is tried.
  void step(const std::string& name, const std::function<std::string()>& work) {
    if (has_fault_) return;
    watchdog_.begin(name);
    std::string found;
    const std::optional<Failure> failure = attempt(kProgram, [&] { found = work(); });
    say(fmt::format("{:<7} {}: {}", failure ? "FAILED" : "ok", name, failure ? failure->cause : found));
    if (failure && status_ == kSuccess) status_ = failure->status;
    has_fault_ = failure && failure->status == kFault;
  }

  std::string connect() {
    Solver solver(options_, processes());
    on_gpu_ = solver.plan<double>(1).backend() == Backend::cuda;
    solver_ = std::move(solver);
    return fmt::format("{} rank{} on {}, transport {}", solver_->ranks(), solver_->ranks() == 1 ? "" : "s",
                       on_gpu_ ? "GPUs" : "the CPU", solver_->transport());
  }

  std::string test_links(std::optional<int> root) {
    std::string rates, faults;
    for (const LinkTest& link : solver_.value().test_links(root)) {
      rates += fmt::format("{}{:.1f} GB/s to rank {}", rates.empty() ? "" : ", ", link.bytes_per_second / 1e9,
                           link.rank);
      if (link.wrong == 0) continue;
      faults += fmt::format("{}the link {}to rank {} changed {} of the numbers", faults.empty() ? "" : "; ",
                            root ? fmt::format("from rank {} ", *root) : "", link.rank, link.wrong);
    }
    if (!faults.empty()) impl::fail(ErrorCode::check_failed, faults);
    return rates;
  }

  template <Scalar T>
  void solve_all(int ranks) {
    const Index n = on_gpu_ ? kGpuOrder : kCpuOrder;
    const Input<T> a = test_matrix<T>(n, 0);
    // Narrow blocks give every rank several, and narrow slabs give it several rounds.
    const Changes narrow{{"block-width", on_gpu_ ? "128" : "32"},
                         {"slab-width", std::to_string(n / ranks / 2 + 1)}};
    const auto by = [&](const char* option, const char* route) {
      Changes changes = narrow;
      changes.emplace_back(option, route);
      if (std::string_view(option) == "eigenvectors") changes.emplace_back("reduction", "two-stage");
      solve_with(route, a, changes);
    };
    by("reduction", "one-stage");
    by("eigenvectors", "reflectors");
    by("eigenvectors", "inverse-iteration");
    solve_with("generalized", a.with_metric(test_matrix<T>(n, 2 * static_cast<double>(n))), narrow);
    if (on_gpu_ && ranks == 1) solve_with("hand-off", a, {{"hand-off", "always"}});
    spill<T>(n, ranks);
  }

  // With all sizes given, the least budget is that of the plan which keeps no block column on the device.
  template <Scalar T>
  void spill(Index order, int ranks) {
    const Index width = on_gpu_ ? 32 : 8, n = std::max(order, kBlocksToSpill * width * ranks);
    Options options = options_;
    for (const char* size : {"block-width", "bandwidth", "deferred-columns"})
      options.set(size, std::to_string(width));
    options.set("tile", std::to_string(8 * width)).set("slab-width", std::to_string(n / ranks / 2 + 1));
    options.reduction(Reduction::two_stage).set("eigenvectors", "reflectors").set("hand-off", "never");
    step(label<T>("spill", n), [&] {
      const Input<T> a = test_matrix<T>(n, 0);
      const auto plan = [&](const Options& tried) {
        solver_.value().configure(tried);
        return solver_.value().plan(a, nowhere<T>());
      };
      const Index in_core = plan(options).peak_host_bytes();
      try {
        plan(Options(options).device_memory(1));
      } catch (const Error& refusal) {
        if (refusal.code() != ErrorCode::device_memory) throw;
        options.device_memory(refusal.bytes_needed());
      }
      const Estimate tight = plan(options);
      const Index spilled = tight.peak_host_bytes() + tight.disk_bytes() - in_core;
      if (spilled <= 0) impl::fail(ErrorCode::check_failed, "the least budget spills nothing");
      return solve(a, options) + ", " + binary_units(spilled) + " off the device";
    });
  }

  template <Scalar T>
  void solve_with(const char* name, const Input<T>& a, const Changes& changes) {
    Options options = options_;
    for (const auto& [option, value] : changes) options.set(option, value);
    step(label<T>(name, a.size()), [&] { return solve(a, options); });
  }

  template <Scalar T>
  std::string solve(const Input<T>& a, const Options& options) {
    solver_.value().configure(options);
    const Result result = solver_.value().solve(a, nowhere<T>());
    const Accuracy accuracy = result.accuracy().value();
    return fmt::format("residual {:.1e}, orthogonality {:.1e}, {:.2f} s", accuracy.residual,
                       accuracy.orthogonality, result.seconds());
  }

  Options options_;
  Watchdog watchdog_;
  std::optional<Solver> solver_;
  Status status_ = kSuccess;
  bool on_gpu_ = false, has_fault_ = false;
};

}  // namespace

Status selftest(const Request& request) {
  const Settings& settings = request.settings;
  Options options = settings.options().select_all().check(true).progress(nullptr).checkpoint("");
  if (!settings.find("time-limit")) options.set("time-limit", kTimeLimit);
  const bool is_placed =
      launched() || settings.find("ngpu") || settings.find("devices") || settings.find("ranks");
  if (!is_placed && options.get("backend") != "cpu" && gpu_count() > 0) options.gpus(gpu_count());
  const Status status = Selftest(options).run();
  say(status == kSuccess ? "The selftest passed." : "The selftest FAILED.");
  return status;
}

}  // namespace eig::cli
