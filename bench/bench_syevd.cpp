// Times and checks the solver, with the flags and the columns of MAGMA's testing_dsyevd.
#include <fmt/core.h>

#include <cstdio>

#include "job.hpp"
#include "lapack.hpp"

namespace eig::bench {
namespace {

using namespace program;

std::optional<double> speedup(const Row& row) {
  if (!row.peer.seconds || !row.report.result) return std::nullopt;
  return *row.peer.seconds / row.report.result->seconds();
}

Index link_speed(const Job& job) { return std::stoll(job.settings.options().get("link-speed")); }

void print_json(const Job& job, const Row& row) {
  Report report = row.report;
  report.more = {{"matrix", job.matrix},
                 {"value_error", figure(row.value_error)},
                 {"lapack_seconds", figure(row.lapack_seconds)}};
  if (job.simulated_ranks) report.more.emplace_back("link_speed", link_speed(job));
  if (job.form) {
    report.more.emplace_back("itype", static_cast<Index>(*job.form));
    report.more.emplace_back("metric", job.metric);
  }
  if (job.compare) {
    report.more.emplace_back("peer_seconds", figure(row.peer.seconds));
    report.more.emplace_back("speedup", figure(speedup(row)));
    report.add_accuracy("peer_", row.peer.accuracy);
    report.more.emplace_back("peer_version", figure(row.peer.version));
    report.more.emplace_back("peer_error", figure(row.peer.error));
  }
  fmt::print("{}\n", to_json(report));
}

void print_heading(const Job& job) {
  fmt::print("% eigmg {}: precision {}, matrix {} {}, {} triangle, {}\n", version(),
             static_cast<char>(job.precision()), job.matrix,
             job.streamed   ? "from a callback"
             : job.resident ? "on the GPU"
                            : "on the host",
             job.triangle() == Triangle::lower ? "lower" : "upper",
             job.density_matrix ? "density matrix"
             : job.vectors      ? "vectors"
                                : "values only");
  if (job.form) {
    fmt::print("% generalized problem of type {}, metric {}; the errors are scaled by B\n",
               static_cast<int>(*job.form), job.metric);
  }
  if (job.simulated_ranks) {
    fmt::print(
        "% SIMULATION of one rank of {}, with links of {:g} GB/s, without loading and delivery; it has no "
        "result\n",
        *job.simulated_ranks, static_cast<double>(link_speed(job)) / 1e9);
  }
  if (job.lapack) fmt::print("% CPU time is LAPACK's: {}\n", describe_lapack());
  fmt::print("%     N   CPU Time (sec)   GPU Time (sec)   |S-S_ref|   |A-USU^H|   |I-U^H U|\n%{:=<85}\n", "");
}

std::string time_cell(std::optional<double> seconds) {
  return seconds ? fmt::format("{:.4f}", *seconds) : "---";
}
std::string error_cell(std::optional<double> error) { return error ? fmt::format("{:.2e}", *error) : "---"; }

void print_row(const Row& row) {
  const Report& report = row.report;
  std::optional<double> seconds, residual, orthogonality;
  if (report.costs) seconds = report.costs->seconds;
  if (report.accuracy) {
    residual = report.accuracy->residual;
    orthogonality = report.accuracy->orthogonality;
  }
  fmt::print("{:>7}   {:>14}   {:>14}   {:>9}   {:>9}   {:>9}   {}\n", report.n.value_or(0),
             time_cell(row.lapack_seconds), time_cell(seconds), error_cell(row.value_error),
             error_cell(residual), error_cell(orthogonality), report.verdict());
  if (!report.costs) return;

  fmt::print("%   {}: {}\n%   stages: {}\n%   memory: {}\n", report.is_simulated ? "simulated" : "ran on",
             describe_run(*report.costs), describe_stages(*report.costs), describe_memory(*report.costs));
  if (report.accuracy) fmt::print("%   check:  {}\n", describe_accuracy(*report.accuracy));
  const Peer& peer = row.peer;
  const std::string name = "%   cuSOLVER " + peer.version.value_or("");
  if (peer.seconds) fmt::print("{}: {:.4f} s, {:.2f} times ours\n", name, *peer.seconds, *speedup(row));
  if (peer.accuracy) fmt::print("{}: {}\n", name, describe_accuracy(*peer.accuracy));
  if (peer.error) fmt::print("{}: {}\n", name, *peer.error);
}

// Returns the status of the first failure. After a fault nothing more is tried.
Status run_all(const Job& job) {
  if (!job.settings.json) print_heading(job);
  Runner runner(job);
  Status first = kSuccess;
  for (const Index n : job.sizes) {
    for (int iteration = 0; iteration < job.iterations; ++iteration) {
      std::fflush(stdout);
      const Row row = runner.run(n);
      job.settings.json ? print_json(job, row) : print_row(row);
      if (first == kSuccess) first = row.report.status();
      if (row.report.status() == kFault) return first;
    }
  }
  return first;
}

}  // namespace
}  // namespace eig::bench

int main(int argc, char** argv) {
  using namespace eig::bench;
  return run_program(kProgram, argc, argv, [&] {
    Job job;
    const std::optional<Status> stop = read_flags(argc, argv, job);
    return stop ? *stop : run_all(job);
  });
}
