#include "io/npy.hpp"
#include "programs/run.hpp"

namespace eig::test {
namespace {

using namespace std::string_literals;

// Its eigenvalues are 1, 3 and 5.
constexpr const char* kHermitian =
    "%%MatrixMarket matrix coordinate complex hermitian\n3 3 4\n1 1 2 0\n2 1 0.6 0.8\n2 2 2 0\n3 3 5 0\n";
// Its lower triangle has the eigenvalues -1 and 1, and its upper triangle -3 and 3.
constexpr const char* kUnsymmetric = "%%MatrixMarket matrix array real general\n2 2\n0\n1\n3\n0\n";

void check_listed_values(const Outcome& outcome, const std::vector<double>& expected) {
  CAPTURE(outcome.out);
  std::vector<double> values;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) values.push_back(std::stod(line));
  }
  REQUIRE(values.size() == expected.size());
  for (std::size_t k = 0; k < values.size(); ++k) CHECK(std::abs(values[k] - expected[k]) < 1e-14);
  CHECK(outcome.out.ends_with("# ok\n"));
}

TEST_CASE("bench_syevd prints one JSON object for each solve") {
  const auto rows =
      succeeds("bench_syevd -N 0 -n 9 --range 30:10:-20 --niter 2 --precision z --json").objects();
  std::vector<int> sizes;
  for (const nlohmann::json& row : rows) {
    sizes.push_back(row.at("n"));
    CHECK(row.at("ok") == true);
  }
  REQUIRE(sizes == std::vector{0, 0, 9, 9, 30, 30, 10, 10});

  const nlohmann::json& row = rows[4];
  CHECK(row.at("precision") == "z");
  CHECK(row.at("backend") == (on_gpu() ? "cuda" : "cpu"));
  CHECK(row.at("handed_off") == on_gpu());
  CHECK(row.at("stages").contains("check"));
  for (const char* key : {"ranks", "seconds", "residual", "orthogonality", "worst_pair", "worst_overlap",
                          "peak_device_bytes", "peak_host_bytes", "disk_bytes", "communicated_bytes"}) {
    CAPTURE(key);
    CHECK(row.at(key).is_number());
  }
  CHECK(row.at("value_error").is_null());
  CHECK(row.at("residual") == rows[5].at("residual"));
}

TEST_CASE("bench_syevd solves each generalized problem as LAPACK does") {
  for (const char* flags :
       {"1 --precision d", "2 --precision c -U", "3 --precision z", "1 --precision s -JN"}) {
    const nlohmann::json row = succeeds("bench_syevd -N 40 -l --json --itype "s + flags).objects().at(0);
    CHECK(row.at("itype") == flags[0] - '0');
    CHECK(row.at("stages").contains("cholesky"));
    CHECK(row.at("value_error") < 1e-6);
  }
}

TEST_CASE("bench_syevd prints MAGMA's columns", "[cpu]") {
  std::istringstream lines(succeeds("bench_syevd -N 40 -JV -L -l -c --version 1").out);
  std::string line, verdict;
  while (std::getline(lines, line) && line.starts_with('%')) {
  }
  double n = 0, cpu = 0, gpu = 0, values = 1, residual = 1, orthogonality = 1;
  std::istringstream(line) >> n >> cpu >> gpu >> values >> residual >> orthogonality >> verdict;
  CHECK(n == 40);
  CHECK(std::max({values, residual, orthogonality}) < 1e-15);
  CHECK(verdict == "ok");
}

TEST_CASE("bench_syevd passes its flags and the environment on", "[cpu]") {
  const auto bench = [](const std::string& flags) {
    return succeeds("bench_syevd -N 40 --json " + flags).object();
  };
  const nlohmann::json tuned = bench("--ranks 3 --reduction two-stage --bandwidth 4 --block-width 8 -U");
  CHECK(tuned.at("ranks") == 3);
  CHECK(tuned.at("reduction") == "two-stage");
  CHECK(bench("--irange 3,7 --matrix heev_arith").at("pairs") == 5);
  CHECK(bench("--vrange -2,0.5 --matrix poev_arith --cond 40").at("pairs") == 20);
  CHECK(bench("--fraction 0.5,1 --lda 5000000000").at("pairs") == 20);
  CHECK(bench("--nocheck").at("residual").is_null());
  CHECK(bench("-JN").at("residual").is_null());
  CHECK(bench("--seed 2").at("residual") != bench("").at("residual"));
  CHECK(succeeds("EIGMG_RANKS=2 bench_syevd -N 9 --json").object().at("ranks") == 2);
  CHECK(succeeds("EIGMG_RANKS=2 bench_syevd -N 9 --json --ranks 4").object().at("ranks") == 4);
  for (const std::string precision : {"s", "d", "c", "z"}) {
    CHECK(bench("-l -U --precision " + precision).at("value_error").is_number());
  }
}

TEST_CASE("bench_syevd streams a matrix, and makes a density matrix") {
  const std::string bench = "bench_syevd -N 600 --matrix heev_arith --fraction 0,0.5 --json --slab-width 64 ";
  for (const std::string flags : {"--streamed", "--streamed --itype 1 --lapack", "--density-matrix"}) {
    const auto plain = succeeds(bench + flags).object(),
               checked = succeeds(bench + flags + " --check").object();
    CAPTURE(flags);
    CHECK(plain["pairs"] == 300);
    CHECK(plain["value_error"] < 1e-14);
    CHECK(plain["residual"].is_null());
    CHECK(plain["stages"].contains("function") == (flags == "--density-matrix"));
    CHECK(checked["worst_pair"] < 1e-13);
  }
  // No address space has room for this array, so only a streamed matrix gets as far as the solver's plan.
  fails("bench_syevd -N 100000000 --streamed --nowarmup --host-memory 1GiB", 3,
        "1.00 GiB (1073741824 bytes) available");
}

TEST_CASE("the generated matrices have the spectra that they claim", "[cpu]") {
  for (const std::string name : {"zero", "ones_large", "identity", "diag_geo", "poev", "poev_cluster0",
                                 "heev_cluster1", "heev_logrand_small", "heev_arith"}) {
    for (const char* flags : {" --precision s", " --precision z -U"}) {
      for (const nlohmann::json& row :
           succeeds("bench_syevd -N 1 -N 2 -N 50 --json --matrix " + name + flags).objects()) {
        CHECK(row.at("value_error") < (row.at("precision") == "s" ? 1e-6 : 2e-15));
      }
    }
  }
}

TEST_CASE("bench_syevd compares with cuSOLVER", "[gpu]") {
  for (const char* flags :
       {"--resident --precision c -U", "--lda 300", "--itype 1", "--itype 3 --resident --precision c"}) {
    const nlohmann::json row =
        succeeds("bench_syevd -N 150 --compare cusolver --hand-off never --json "s + flags).object();
    CHECK(row.at("handed_off") == false);
    const double limit = 30 * (row.at("precision") == "c" ? 0x1p-24 : 0x1p-53);
    CHECK(row.at("peer_seconds").is_number());
    for (const char* key : {"peer_residual", "peer_orthogonality", "value_error"})
      CHECK(row.at(key).get<double>() < limit);
  }
}

TEST_CASE("each failure of bench_syevd has its exit status", "[cpu]") {
  fails("bench_syevd -N 30 --tol 1e-9", 1, "check");
  fails("bench_syevd -N 30 -JN --matrix heev --tol 1e-9", 1, "differ from the reference");
  fails("bench_syevd --no-such-flag", 2, "--no-such-flag");
  fails("bench_syevd -N 1:9", 2, "start:end:step");
  fails("bench_syevd -N 9:1:2", 2, "step");
  fails("bench_syevd --matrix rands_geo", 2, "unknown matrix");
  fails("bench_syevd -N 10 --lda 9", 2, "--lda");
  fails("bench_syevd -N 40000 -l", 2, "32-bit");
  fails("bench_syevd --device-memory lots", 2, "lots");
  fails("bench_syevd --resident", 2, "--backend cpu");
  fails("bench_syevd -N 50000000", 3, "20000000000000000 bytes");
  fails("bench_syevd -N 500 --device-memory 1KiB", 3, "needed");
  fails("bench_syevd -N 5 --backend cuda --ngpu 99", 3, "GPU");
  fails("bench_syevd -N 5 >&-", 4, "standard output");

  const nlohmann::json refused = fails("bench_syevd -N 30 --tol 1e-9 --json", 1, "check").object();
  CHECK(refused.at("residual") > 0);
  CHECK(refused.at("error").is_string());
}

TEST_CASE("eigmg check accepts what eigmg solve wrote") {
  const Scratch folder;
  folder.write("a.mtx", kHermitian);
  const nlohmann::json solved =
      succeeds("eigmg solve a.mtx --values w.npy --vectors u.npy --json", folder).object();
  CHECK(solved.at("precision") == "z");
  CHECK(solved.at("residual").is_number());
  CHECK(folder.file_count() == 3);
  CHECK(succeeds("eigmg check a.mtx w.npy u.npy --json", folder).object().at("ok") == true);

  // A u = 1 u for the first column, judged without the library.
  const auto u = io::read_matrix<std::complex<double>>(*io::open_matrix(folder / "u.npy"));
  CHECK(std::abs(std::complex(0.6, 0.8) * u(0, 0) + u(1, 0)) < 1e-14);
  CHECK(std::abs(std::norm(u(0, 0)) - 0.5) < 1e-14);
}

TEST_CASE("eigmg check takes subsets, and refuses what is wrong", "[cpu]") {
  const Scratch folder;
  folder.write("a.mtx", kHermitian);
  succeeds("eigmg solve a.mtx --values w.npy --vectors u.npy --irange 2,3 --precision c --nocheck", folder);
  const nlohmann::json checked = succeeds("eigmg check a.mtx w.npy u.npy --json", folder).object();
  CHECK(checked.at("precision") == "c");
  CHECK(checked.at("pairs") == 2);

  folder.write("off.mtx", "%%MatrixMarket matrix array real general\n2 1\n3\n5.01\n");
  fails("eigmg check a.mtx off.mtx u.npy", 1, "the check failed", folder);
  fails("eigmg check a.mtx w.npy a.mtx", 2, "3 x 2", folder);
  fails("eigmg check a.mtx u.npy w.npy", 2, "real vector", folder);
}

TEST_CASE("eigmg solve lists the eigenvalues of the triangle that it is told to read", "[cpu]") {
  const Scratch folder;
  folder.write("a.mtx", kHermitian);
  folder.write("b.mtx", kUnsymmetric);
  check_listed_values(succeeds("cat a.mtx | eigmg solve /dev/stdin", folder), {1, 3, 5});
  check_listed_values(succeeds("eigmg solve b.mtx -L", folder), {-1, 1});
  check_listed_values(succeeds("eigmg solve b.mtx -U --vrange -4,0", folder), {-3});
  fails("eigmg solve b.mtx", 2, "the largest asymmetry is 2", folder);
  CHECK(succeeds("eigmg solve a.mtx --json", folder).object().at("residual").is_null());
  CHECK(succeeds("eigmg solve a.mtx --json -c", folder).object().at("residual").is_number());
}

TEST_CASE("a failure of eigmg solve leaves every file as it was", "[cpu]") {
  const Scratch folder;
  folder.write("a.mtx", kHermitian);
  folder.write("nan.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\nnan\n1\n");
  folder.write("big.mtx", "%%MatrixMarket matrix coordinate real symmetric\n100 100 1\n2 1 1\n");
  folder.write("w.npy", "old");
  fails("eigmg solve absent.mtx --values w.npy", 2, "absent.mtx", folder);
  fails("eigmg solve nan.mtx --values w.npy", 2, "(2, 1)", folder);
  fails("eigmg solve a.mtx --values w.npy --vectors absent/u.npy", 2, "absent/u.npy", folder);
  fails("eigmg solve a.mtx --vectors ./a.mtx", 2, "replace the input", folder);
  fails("eigmg solve a.mtx --values w.npy --vectors w.npy", 2, "the same file", folder);
  fails("eigmg solve a.mtx --values w.npy --irange 1,9 --json", 2, "3", folder);
  fails("ulimit -f 8; eigmg solve big.mtx --values w.npy --vectors u.npy", 3, "u.npy", folder);
  CHECK(file_content(folder / "a.mtx") == kHermitian);
  CHECK(file_content(folder / "w.npy") == "old");
  CHECK(folder.file_count() == 4);
}

TEST_CASE("the time of eigmg plan covers the check that eigmg solve would run", "[cpu]") {
  // The second has no room for a copy of U, which eigmg solve does not need. The third is a projection.
  const std::string plan =
      GENERATE("eigmg plan -N 2000"s, "ulimit -f 1024; eigmg plan -N 2000 --host-memory 16MiB"s,
               "eigmg plan -N 110000 --backend auto --ngpu 64"s);
  CAPTURE(plan);
  const nlohmann::json checked = succeeds(plan + " --json").object();
  const double solving = checked.at("solve_seconds"), checking = checked.at("check_seconds");
  double stages = 0;
  for (const double seconds : checked.at("stages")) stages += seconds;
  CHECK(checking > 0);
  CHECK(checked.at("stages").at("check") == checking);
  CHECK(checked.at("seconds") == solving + checking);
  CHECK(std::abs(stages / (solving + checking) - 1) < 1e-12);
  CHECK(succeeds(plan + " --json --nocheck").object().at("seconds") == solving);
  CHECK(succeeds(plan + " --json -JN").object().at("check_seconds") == 0);

  const auto headline = [&](const std::string& flags) {
    const std::string text = succeeds(plan + flags).out;
    CHECK(contains(text, "for the full check") == flags.empty());
    const std::size_t start = text.find("time:");
    return text.substr(start, text.find('\n', start) - start);
  };
  if (checking >= 1) CHECK(headline("") != headline(" --nocheck"));
}

TEST_CASE("a scratch directory that is missing is named as missing", "[cpu]") {
  const Scratch folder;
  folder.write("file", "");
  const std::string small = " -N 700 --device-memory 2MiB --host-memory 1MiB";
  for (const std::string& command : {"bench_syevd" + small, "eigmg plan" + small}) {
    fails("TMPDIR=absent " + command, 2, "absent (from $TMPDIR) cannot be used: No such file", folder);
    fails("TMPDIR=file " + command, 2, "file (from $TMPDIR) cannot be used: Not a directory", folder);
    fails(command + " --scratch absent", 2, "absent cannot be used: No such file", folder);
    succeeds("TMPDIR=absent " + command + " --scratch .", folder);
  }
  succeeds("TMPDIR=absent bench_syevd -N 50", folder);  // It needs no scratch file.
}

TEST_CASE("eigmg info names the version") {
  const std::string version = succeeds("eigmg --version").out.substr(std::string("eigmg ").size());
  CHECK(contains(succeeds("eigmg info").out, version.substr(0, version.find('\n'))));
  fails("eigmg", 2, "subcommand");
}

}  // namespace
}  // namespace eig::test
