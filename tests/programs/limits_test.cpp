// Solves under `ulimit -v` and `ulimit -d`. Each must succeed, or refuse at once and name a limit that will
// do.
#include <regex>

#include "programs/run.hpp"

namespace eig::test {
namespace {

constexpr Index kMiB = Index{1} << 20;

struct Limit {
  std::string flag;
  std::string blas_threads;  // Empty for the default.

  [[nodiscard]] Outcome run(Index bytes, const std::string& command,
                            const Scratch& folder = Scratch()) const {
    return test::run(
        concatenate("unset OPENBLAS_NUM_THREADS; ulimit -s 8192; ulimit ", flag, ' ', bytes / 1024, "; ",
                    blas_threads.empty() ? "" : "OPENBLAS_NUM_THREADS=" + blas_threads,
                    " timeout -s KILL 30 env ", command),
        folder);
  }

  // A little more than the loader needs for the program and its libraries.
  [[nodiscard]] Index floor(const std::string& program) const {
    Index low = 0, high = 8192 * kMiB;
    while (high - low > kMiB) {
      const Index middle = (low + high) / 2;
      (run(middle, program + " --help").status == 0 ? high : low) = middle;
    }
    return high + 4 * kMiB;
  }
};

// The limit that a refusal asks for. It must give the one in force as what is available.
Index limit_named_by(const Outcome& refusal, const Limit& limit, Index bytes) {
  std::smatch figures;
  const std::regex form("ulimit " + limit.flag +
                        R"(\): .*\((\d+) bytes\) needed, .*\((\d+) bytes\) available)");
  REQUIRE(std::regex_search(refusal.err, figures, form));
  CHECK(std::stoll(figures[2]) == bytes / 1024 * 1024);
  CHECK(std::stoll(figures[1]) > bytes);
  return std::stoll(figures[1]);
}

TEST_CASE("under any limit, a program solves or names the limit that it needs", "[cpu]") {
  const Limit limit{GENERATE("-v", "-d"), GENERATE("", "1")};
  const Index floor = limit.floor("bench_syevd");
  for (const int ranks : {1, 3}) {
    const std::string command = concatenate("bench_syevd -N 200 --nowarmup --ranks ", ranks);
    Index needed = 0;
    for (Index bytes = floor; bytes < floor + 1500 * kMiB; bytes += 40 * kMiB + (bytes - floor) / 4) {
      const Outcome outcome = limit.run(bytes, command);
      CAPTURE(limit.flag, limit.blas_threads, command, bytes, outcome.err);
      if (outcome.status == 0) {
        CHECK(bytes > needed - 16 * kMiB);  // So the figure was not much too large.
        continue;
      }
      REQUIRE(outcome.status == 3);
      REQUIRE((needed == 0 || bytes < needed));
      needed = limit_named_by(outcome, limit, bytes);
      CHECK(needed < floor + 500 * kMiB);
    }
    CAPTURE(limit.flag, limit.blas_threads, command, needed);
    REQUIRE(needed > 0);
    CHECK(limit.run(needed, command).status == 0);
  }
}

TEST_CASE("a limit that is too small for a solve in core makes it take less", "[cpu]") {
  const Limit limit{"-v", ""};
  const Scratch folder;
  std::string path = "%%MatrixMarket matrix coordinate real symmetric\n1200 1200 1199\n";
  for (int i = 1; i < 1200; ++i) path += concatenate(i + 1, ' ', i, " 1\n");
  folder.write("a.mtx", path);
  const Index floor = limit.floor("eigmg");
  const Index needed = limit_named_by(limit.run(floor, "eigmg plan -N 1200"), limit, floor);
  const Index in_core = succeeds("eigmg plan -N 1200 --json").object().at("peak_device_bytes");

  const Outcome outcome =
      limit.run(needed, "eigmg solve a.mtx --values w.npy --vectors u.npy --json", folder);
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.object().at("peak_device_bytes") < in_core);
  CHECK(outcome.object().at("residual").is_number());
}

// Such a program starts with all of OpenBLAS's threads, whether or not they have room for their buffers.
TEST_CASE("under any limit, another program's call of the library ends, and so does that program", "[cpu]") {
  if (!std::filesystem::exists(EIGMG_BIN_DIR "/calls_dsyevd")) {
    std::puts("SKIPPED: a limit on another program, because the drop-ins are not built");
    return;
  }
  const Limit limit{GENERATE("-v", "-d"), "2"};
  const std::string command = "EIGMG_MIN_N=0 calls_dsyevd 200";
  const Index floor = limit.floor("eigmg") + 16 * kMiB;  // With the stack of the second thread.
  int solved = 0, refused = 0;
  for (Index bytes = floor; bytes < floor + 400 * kMiB; bytes += 50 * kMiB) {
    const Outcome outcome = limit.run(bytes, command);
    CAPTURE(limit.flag, bytes, outcome.err);
    // The query opens the solver, which may leave too little for the program's own workspace.
    if (outcome.err.starts_with("no memory for")) continue;
    ++(outcome.status == 0 ? solved : refused);
    if (outcome.status == 0) continue;
    REQUIRE(outcome.status == 1);
    CHECK(limit.run(limit_named_by(outcome, limit, bytes), command).status == 0);
  }
  CHECK(solved > 0);
  CHECK(refused > 0);
}

}  // namespace
}  // namespace eig::test
