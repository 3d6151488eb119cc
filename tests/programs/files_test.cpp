// eigmg from file to file: budgets, formats, plots, progress and signals.
#include <numbers>

#include "core/error.hpp"
#include "io/npy.hpp"
#include "programs/run.hpp"

namespace eig::test {
namespace {

using impl::concatenate;
using Z = std::complex<double>;

// D M D^H, where M(i, j) = min(i, j) + 1 and D holds phases if T is complex.
template <class T>
T entry(Index i, Index j) {
  const Z x = std::polar(static_cast<double>(std::min(i, j) + 1), static_cast<double>(i - j));
  return io::is_complex(io::kPrecision<T>) ? io::make_scalar<T>(x.real(), x.imag())
                                           : static_cast<double>(std::min(i, j) + 1);
}

double eigenvalue(Index n, Index k) {
  const double angle =
      std::numbers::pi * static_cast<double>(2 * (n - k) - 1) / static_cast<double>(4 * n + 2);
  return 0.25 / std::pow(std::sin(angle), 2);
}

enum class Order { fortran, c };

// `spoiled` is added above the diagonal.
template <class T>
void write_matrix(const std::filesystem::path& path, Index n, Order order, double spoiled = 0) {
  std::string header = io::npy_header(io::kPrecision<T>, n, n);
  if (order == Order::c) header.replace(header.find("True,"), 6, "False,");
  std::ofstream file(path, std::ios::binary);
  file << header;
  for (Index k = 0; k < n * n; ++k) {
    const Index i = order == Order::c ? k / n : k % n, j = order == Order::c ? k % n : k / n;
    const T x = entry<T>(i, j) + (i < j ? spoiled : 0);
    file.write(reinterpret_cast<const char*>(&x), sizeof x);
  }
}

// Judges w.npy, and one column of u.npy, without the library.
template <class T>
void check_pairs(const Scratch& folder, Index n, Index first, Index count) {
  const auto w = io::read_matrix<double>(*io::open_matrix(folder / "w.npy"));
  const auto u = io::read_matrix<T>(*io::open_matrix(folder / "u.npy"));
  REQUIRE(std::tuple(w.rows(), u.rows(), u.columns()) == std::tuple(count, n, count));
  double worst = 0, squares = 0;
  for (Index k = 0; k < count; ++k) worst = std::max(worst, std::abs(w(k, 0) - eigenvalue(n, first + k)));
  for (Index i = 0, last = count - 1; i < n; ++i) {
    T residual = -w(last, 0) * u(i, last);
    for (Index j = 0; j < n; ++j) residual += entry<T>(i, j) * u(j, last);
    worst = std::max(worst, std::abs(residual));
    squares += std::norm(u(i, last));
  }
  CHECK(worst < 1e-13 * eigenvalue(n, n - 1));
  CHECK(std::abs(squares - 1) < 1e-12);
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

const std::string kOutputs = " --values w.npy --vectors u.npy ";

// The peak resident bytes of a checked solve. They are read while it waits to write to a pipe, since CUDA's
// libraries touch enough pages at exit to hide them.
Index solve_within_32_mebibytes(const Scratch& folder, Index n) {
  write_matrix<double>(folder / "a.npy", n, Order::c);
  const nlohmann::json solved = succeeds(
                                    "mkfifo values plot; (exec <values; cat >w.npy; awk '/VmHWM/ {print $2}' "
                                    "/proc/$(cat pid)/status >peak; exec <plot; cat >p.svg) & "
                                    "OPENBLAS_NUM_THREADS=2 sh -c 'echo $$ >pid; exec eigmg solve a.npy "
                                    "--vectors u.npy --values values --plot plot "
                                    "--device-memory 16MiB --host-memory 16MiB --scratch . --json "
                                    "--noprogress' || { kill $!; exit 1; }; wait",
                                    folder)
                                    .object();
  CHECK(solved.at("residual").is_number());
  CHECK(folder.file_count() == 8);
  check_pairs<double>(folder, n, 0, n);
  return std::stol(file_content(folder / "peak")) * 1024;
}

TEST_CASE("a solve from file to file holds neither matrix", "[cpu]") {
  const Index n = 4000;
  const Index baseline = solve_within_32_mebibytes(Scratch(), 10);
  const Index growth = solve_within_32_mebibytes(Scratch(), n) - baseline;
  CHECK(growth > 8 << 20);
  CHECK(growth < n * n * 8 / 2);
}

TEST_CASE("a complex matrix gives its own eigenvectors in either storage order") {
  const Scratch folder;
  const Index n = 70;
  for (const Order order : {Order::fortran, Order::c}) {
    write_matrix<Z>(folder / "a.npy", n, order);
    succeeds("eigmg solve a.npy --block-width 16 --slab-width 9" + kOutputs + (on_gpu() ? "" : "--ranks 3"),
             folder);
    check_pairs<Z>(folder, n, 0, n);
    write_matrix<Z>(folder / "a.npy", n, order, 1);
    succeeds("gzip <a.npy | eigmg solve /dev/stdin -L --vrange 1.01,1e9" + kOutputs, folder);
    check_pairs<Z>(folder, n, 47, 23);
    fails("eigmg check a.npy w.npy u.npy -U", 1, "the check failed", folder);
  }
}

TEST_CASE("what must be read in sequence goes to a scratch file when the budget is small", "[cpu]") {
  const Scratch folder;
  write_matrix<double>(folder / "a.npy", 400, Order::fortran);
  const std::string command =
      "gzip -1 <a.npy | eigmg solve /dev/stdin --host-memory 4MiB --check --json --scratch ";
  const nlohmann::json solved = succeeds(command + ".", folder).object();
  CHECK(solved.at("residual").is_number());
  CHECK(solved.at("disk_bytes") >= 2 * 400 * 400 * 8);
  CHECK(solved.at("peak_host_bytes") <= 4 << 20);
  CHECK(folder.file_count() == 1);
  fails(command + "absent", 2, "absent", folder);
}

TEST_CASE("a job that cannot be done is refused before its matrix is read", "[cpu]") {
  const Scratch folder;
  const std::string banner = "%%MatrixMarket matrix coordinate real symmetric\n";
  folder.write("a.mtx", banner + "300 300 1\n1 1 unread\n");
  folder.write("huge.mtx", banner + "90000000 90000000 1\n1 1 unread\n");
  fails("ulimit -f 500; eigmg solve a.mtx --vectors u.npy", 3, "u.npy", folder);
  fails("eigmg solve a.mtx --device-memory 1KiB", 3, "needed", folder);
  fails("eigmg solve huge.mtx", 3, "needed", folder);
  fails("eigmg solve a.mtx --vectors u.mtx", 2, "written as .npy", folder);
  fails("eigmg solve a.mtx --plot a.mtx", 2, "replace the input", folder);
  CHECK(folder.file_count() == 2);
}

TEST_CASE("eigmg plan foresees the bytes of eigmg solve", "[cpu]") {
  const Scratch folder;
  write_matrix<double>(folder / "a.npy", 500, Order::fortran);
  const std::string budgets = " --device-memory 2MiB --host-memory 2MiB --json";
  const nlohmann::json plan = succeeds("eigmg plan -N 500" + budgets).object();
  const nlohmann::json solved = succeeds("eigmg solve a.npy --vectors u.npy" + budgets, folder).object();
  for (const char* key : {"peak_device_bytes", "peak_host_bytes", "disk_bytes", "reduction"})
    CHECK(plan.at(key) == solved.at(key));
  CHECK(plan.at("vector_bytes") == 500 * 500 * 8);
  CHECK(succeeds("eigmg plan -N 500 -JN" + budgets).object().at("seconds") < plan.at("seconds"));
  CHECK(contains(succeeds("eigmg plan -N 1024 --precision z --irange 1,64").out, "vectors: 1.0 MiB"));
  fails("eigmg plan -N 110000 --device-memory 1KiB", 3, "needed");
}

TEST_CASE("eigmg plan takes the size, the type and the copies from a file", "[cpu]") {
  const Scratch folder;
  write_matrix<Z>(folder / "a.npy", 200, Order::c);
  folder.write("b.mtx", "%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 2\n");
  folder.write("c.txt", "2 1\n1 2\n");
  succeeds("gzip -k1 a.npy", folder);
  for (const std::string input : {"a.npy", "a.npy.gz", "b.mtx --metric b.mtx", "c.txt"}) {
    const std::string arguments = input + " --device-memory 2MiB --host-memory 2MiB --json";
    const nlohmann::json plan = succeeds("eigmg plan " + arguments, folder).object();
    const nlohmann::json solved = succeeds("eigmg solve --vectors u.npy " + arguments, folder).object();
    for (const char* key : {"n", "precision", "peak_device_bytes", "peak_host_bytes", "disk_bytes"}) {
      CAPTURE(input, key);
      CHECK(plan.at(key) == solved.at(key));
    }
  }
  fails("eigmg plan", 2, "A file or -N is required");
  fails("eigmg plan a.npy -N 5", 2, "excludes", folder);
  fails("eigmg plan absent", 2, "cannot open");
}

TEST_CASE("eigenvectors as text are those of .npy, to the last bit", "[cpu]") {
  const Scratch folder;
  const auto entries = [&](const std::string& name) {
    const auto u = io::read_matrix<Z>(
        *io::open_matrix(folder / name, std::make_shared<io::FileBudget>(), {.square = false}));
    return std::pair(u.rows(), std::vector(u.data(), u.data() + u.rows() * u.columns()));
  };
  write_matrix<double>(folder / "d.npy", 30, Order::fortran);
  write_matrix<Z>(folder / "z.npy", 30, Order::fortran);
  for (const std::string input : {"d.npy", "z.npy"}) {
    const std::string command = "eigmg solve " + input + " --irange 3,9 --values w.tsv --vectors ";
    succeeds(command + "u.npy", folder);
    for (const std::string name : {"u.txt", "u.csv", "u.tsv"}) {
      succeeds(command + name, folder);
      CHECK(entries(name) == entries("u.npy"));
    }
    CHECK(occurrences(file_content(folder / "u.csv"), ",") == std::size_t{30} * 6);
    succeeds("eigmg check " + input + " w.tsv u.txt", folder);
  }
  fails("eigmg solve d.npy --vectors v.txt --tol 1e-9", 1, "the check failed", folder);
  CHECK(folder.file_count() == 7);
}

TEST_CASE("progress is a bar on a terminal, and plain lines in a log", "[cpu]") {
  const Scratch folder;
  write_matrix<double>(folder / "a.npy", 50, Order::fortran);
  for (const std::string program : {"eigmg solve a.npy --check", "bench_syevd -N 50 --nowarmup"}) {
    const std::string command = program + " --progress 0 --json";
    const Outcome logged = run(command, folder);
    CHECK(logged.object().at("ok") == true);
    CHECK(occurrences(logged.err, "progress: ") == occurrences(logged.err, "\n"));
    CHECK(contains(logged.err, " left: "));
    CHECK(contains(logged.err, ": check\n"));
    CHECK_FALSE(contains(logged.err, "\r"));

    const std::string screen =
        succeeds("TERM=xterm script -qec '" + command + "' /dev/null </dev/null", folder).out;
    CHECK(contains(screen, "\r\033[K[##"));
    CHECK(contains(screen, "\r\033[K{\"n\":50"));
  }
}

TEST_CASE("a signal ends a solve, and leaves every file as it was", "[cpu]") {
  const Scratch folder;
  folder.write("a.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n6000 6000 1\n2 1\n");
  folder.write("u.npy", "old");
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    // The signal is sent once the solver has loaded the matrix. A shell's background job would ignore SIGINT.
    const Outcome outcome =
        run(concatenate("log=$(mktemp); env --default-signal=INT eigmg solve a.mtx --device-memory 32MiB "
                        "--host-memory 32MiB --scratch . --progress 0",
                        kOutputs,
                        "2>$log & until grep -q ': load' $log || ! kill -0 $!; do sleep 0.05; done; kill -",
                        signal, " $!; wait $!; status=$?; cat $log >&2; rm $log; exit $status"),
            folder);
    CHECK(outcome.status == 128 + signal);
    CHECK(contains(outcome.err, "eigmg: interrupted") == (signal != SIGKILL));
    CHECK(outcome.out.empty());
    CHECK(folder.file_count() == 2);
    CHECK(file_content(folder / "u.npy") == "old");
  }
}

TEST_CASE("eigenvalues are written as text or CSV, and eigenvectors to a pipe", "[cpu]") {
  const Scratch folder;
  folder.write("a.csv", "0.1,0,0\n0,5,0\n0,0,-2\n");
  succeeds("eigmg solve a.csv --irange 2,3 --values w.txt --precision s", folder);
  CHECK(file_content(folder / "w.txt") == "0.1\n5\n");
  succeeds("eigmg solve a.csv --irange 2,3 --values w.CSV --vectors /dev/fd/3 3>&1 >/dev/null | cat >u.npy",
           folder);
  CHECK(file_content(folder / "w.CSV") == "index,eigenvalue\n2,0.1\n3,5\n");
  succeeds("eigmg check a.csv w.CSV u.npy", folder);
  succeeds("eigmg check a.csv w.txt u.npy", folder);
  folder.write("u.txt", "1 0\n0 1\n0 0\n");
  succeeds("eigmg check a.csv w.txt u.txt", folder);

  folder.write("log", "earlier\n");
  CHECK(run("eigmg solve a.csv --plot /dev/stdout >>log", folder).err.ends_with("# ok\n"));
  CHECK(file_content(folder / "log").starts_with("earlier\n<svg"));
  CHECK(file_content(folder / "log").ends_with("</svg>\n"));
}

TEST_CASE("an output's name must not promise another format", "[cpu]") {
  const Scratch folder;
  for (const std::string name :
       {"x.nc", "x.npy:/a", "x.MTX", "x.npz", "x.npy.gz", "x.xlsx", "x.json", "x.png"}) {
    fails("eigmg solve absent --values " + name, 2, "written as .npy, .txt or .csv", folder);
    fails("eigmg solve absent --vectors " + name, 2, "written as .npy", folder);
    fails("eigmg solve absent --plot " + name, 2, "written as .svg", folder);
  }
  fails("eigmg solve absent --values w.svg", 2, "written as", folder);
  fails("eigmg solve absent --plot p.h5", 2, "written as", folder);
  fails("eigmg solve absent --plot p.npy", 2, "written as", folder);
  CHECK(folder.file_count() == 0);
  succeeds("echo 7 | eigmg solve - --values w.run1 --vectors u", folder);
  CHECK(file_content(folder / "w.run1").starts_with(io::kNpyMagic));
}

TEST_CASE("a flag is not taken for a name that was forgotten", "[cpu]") {
  const Scratch folder;
  folder.write("a", "7\n");
  for (const std::string flag : {"--values", "--vectors", "--plot", "--metric", "--scratch"}) {
    fails("eigmg solve a " + flag + " --check", 2, flag + ": a name is needed, and '--check'", folder);
    fails("eigmg solve a " + flag + " -L", 2, "looks like a flag", folder);
  }
  fails("bench_syevd -N 1 --scratch --json", 2, "looks like a flag", folder);
  CHECK(folder.file_count() == 1);
  succeeds("eigmg solve a --values ./-w.txt", folder);
  CHECK(file_content(folder / "-w.txt") == "7\n");
}

TEST_CASE("a dash means standard input or output", "[cpu]") {
  const Scratch folder;
  folder.write("a", "3 0\n0 2\n");
  const Outcome listed = run("gzip <a | eigmg solve - --values -", folder);
  CHECK(listed.status == 0);
  CHECK(listed.out == "2\n3\n");
  CHECK(listed.err.starts_with("# matrix: standard input, N = 2"));
  CHECK(listed.err.ends_with("# ok\n"));

  write_matrix<double>(folder / "a.npy", 20, Order::fortran);
  succeeds("eigmg solve - --values w.npy --vectors - <a.npy >u.npy 2>log", folder);
  CHECK(file_content(folder / "u.npy").size() == 128 + 20 * 20 * 8);
  check_pairs<double>(folder, 20, 0, 20);
  succeeds("cat u.npy | eigmg check a.npy w.npy -", folder);
  succeeds("{ echo first; cat a.npy; } >both; { read -r line; eigmg check - w.npy u.npy; } <both", folder);
  succeeds("eigmg solve a --values /dev/null --json >/dev/null", folder);

  for (const std::string name : {"-", "/dev/stdout"}) {
    const Outcome refused =
        fails("eigmg solve a --json --values " + name, 2, "--values and --json cannot both", folder);
    CHECK(refused.object().at("ok") == false);
    fails("eigmg solve a --plot - --vectors " + name, 2, "--vectors and --plot cannot both", folder);
  }
  fails("eigmg solve a --values w.npy --vectors - >&-", 4, "standard output is closed", folder);
  fails("eigmg solve - --metric - <a", 2, "only one input", folder);
  fails("eigmg check a - - <a", 2, "only one input", folder);
  fails("eigmg solve - --values a <a", 2, "replace the input", folder);
  CHECK(fails("echo 1 2 | eigmg solve - --values -", 2, "standard input: the matrix is 1 x 2", folder)
            .out.empty());
  CHECK_FALSE(std::filesystem::exists(folder / "-"));
}

TEST_CASE("an input that changes during a solve is an error, and no output is replaced", "[cpu]") {
  const Scratch folder;
  folder.write("w.npy", "old");
  for (const std::string input : {"a.npy", "b.npy"}) {
    write_matrix<double>(folder / "a.npy", 1000, Order::fortran);
    write_matrix<double>(folder / "b.npy", 1000, Order::fortran);
    // The program is stopped once the solver runs, and goes on when the first entry has been overwritten.
    const Outcome outcome =
        run(concatenate("rm -f log; eigmg solve a.npy --metric b.npy --progress 0", kOutputs,
                        "2>log & until grep -qs ': load' log || ! kill -0 $!; do sleep 0.01; done; ",
                        "kill -STOP $!; printf '\\1' | dd bs=1 seek=128 conv=notrunc status=none of=", input,
                        "; kill -CONT $!; wait $!"),
            folder);
    CHECK(outcome.status == 4);
    CHECK(contains(file_content(folder / "log"), input + ": the file changed while it was in use"));
    CHECK_FALSE(contains(outcome.out, " ok\n"));
    CHECK(file_content(folder / "w.npy") == "old");
    CHECK(folder.file_count() == 4);
  }
  // The check has read its matrix by the time that it opens the pipe.
  folder.write("a", "7\n");
  folder.write("u", "1\n");
  fails("mkfifo w; (exec >w; echo 8.0 >a; echo 7) & eigmg check a w u", 4, "a: the file changed", folder);
}

TEST_CASE("the report says what was skipped, and flags settle an ambiguous table", "[cpu]") {
  const Scratch folder;
  folder.write("a.csv", "Title\n,x,y\nx,3,0\ny,0,2\n");
  CHECK(contains(succeeds("eigmg solve a.csv", folder).out,
                 "# skipped: a.csv: the text down to line 2\n# skipped: a.csv: the labels from 'x' on\n"));
  CHECK(succeeds("eigmg solve a.csv --json", folder).object().at("skipped") ==
        "a.csv: the text down to line 2; a.csv: the labels from 'x' on");
  CHECK(succeeds("echo 1 | eigmg solve - --json").object().at("skipped").is_null());

  folder.write("b.csv", "2019;2020\n1.000\n0;2,5\n");
  succeeds("eigmg solve b.csv -L --size 2 --decimal comma --separator semicolon --values w.txt", folder);
  CHECK(file_content(folder / "w.txt") == "2.5\n1000\n");
  fails("echo 1 | eigmg solve - --size 2", 2, "1 x 1, and --size is 2");
  fails("eigmg solve b.csv --decimal dot", 2, "point", folder);
}

TEST_CASE("equal duplicates are added only on request", "[cpu]") {
  const Scratch folder;
  folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 2\n1 1 4\n1 1 4\n");
  fails("eigmg solve a.mtx", 2, "line 4", folder);
  CHECK(contains(succeeds("eigmg solve a.mtx --sum-duplicates", folder).out, "\n8\n"));
}

TEST_CASE("the plot shows each eigenvalue, and a file's name stays text", "[cpu]") {
  const Scratch folder;
  folder.write("<b>&\"\n\xFF.txt", "1 0 0\n0 2 0\n0 0 4\n");
  CHECK(
      contains(succeeds("eigmg solve *.txt --plot p.svg", folder).out, "# matrix: <b>&\"?\uFFFD.txt, N = 3"));
  const std::string svg = file_content(folder / "p.svg");
  CHECK(contains(svg, ">&lt;b&gt;&amp;\"?\uFFFD.txt</text>"));
  CHECK_FALSE(contains(svg, "<b>"));
  std::vector<double> heights;
  for (std::size_t at = 0; (at = svg.find("cy=\"", at)) != std::string::npos;)
    heights.push_back(std::stod(svg.substr(at += 4)));
  REQUIRE(heights.size() == 3);
  CHECK(heights[1] < heights[0]);
  CHECK(std::abs((heights[2] - heights[1]) / (heights[1] - heights[0]) - 2) < 0.01);
  const std::string error =
      fails("eigmg check *.txt *.txt *.txt --json", 2, "vector", folder).object().at("error");
  CHECK(error.starts_with("<b>&\"\n\uFFFD.txt: "));

  for (const char* matrix :
       {"0", "3 0\n0 3", "1e308 0\n0 -1e308", "1e-320 0\n0 0", "1 0 0\n0 2 0\n0 0 1e9"}) {
    folder.write("a", matrix);
    succeeds("eigmg solve a --plot p.svg", folder);
    const std::string drawn = file_content(folder / "p.svg");
    CAPTURE(matrix);
    CHECK(contains(drawn, "<polyline"));
    CHECK_FALSE((contains(drawn, "nan") || contains(drawn, "inf")));
    CHECK(contains(drawn, "per decade") == contains(matrix, "1e9"));
  }
  succeeds("eigmg solve a --plot p.svg --vrange 5,6", folder);
  CHECK(contains(file_content(folder / "p.svg"), "no eigenvalue"));
}

TEST_CASE("eigmg solves and checks the three generalized problems") {
  const Scratch folder;
  // The sum and the product of the eigenvalues are the trace and the determinant of B^-1 A, or of A B.
  folder.write("a.txt", "14 7j\n-7j 5.5\n");
  folder.write("b.txt", "4 2j\n-2j 2\n");
  for (const int itype : {1, 2, 3}) {
    const std::string metric = concatenate(" --metric b.txt --itype ", itype);
    succeeds(concatenate("eigmg solve a.txt", metric, kOutputs), folder);
    const auto w = io::read_matrix<double>(*io::open_matrix(folder / "w.npy"));
    CHECK(std::abs(w(0, 0) + w(1, 0) - (itype == 1 ? 5.5 : 95)) < 1e-12);
    CHECK(std::abs(w(0, 0) * w(1, 0) - (itype == 1 ? 7 : 112)) < 1e-11);
    succeeds("eigmg check a.txt w.npy u.npy" + metric, folder);
    fails(concatenate("eigmg check a.txt w.npy u.npy --metric b.txt --itype ", itype % 3 + 1), 1,
          "the check failed", folder);
  }
  folder.write("indefinite.txt", "1 2\n2 1\n");
  folder.write("small.txt", "1\n");
  fails("eigmg solve a.txt --metric indefinite.txt", 2, "positive definite", folder);

  folder.write("close.txt", "1 0.8\n0.8 1\n");
  const auto report =
      nlohmann::json::parse(succeeds("eigmg solve close.txt --metric close.txt --json", folder).out);
  CHECK(std::abs(report["metric_condition"].get<double>() - 9) < 0.01);
  folder.write("singular.txt", "1 1\n1 1.0000000000000002\n");
  fails("eigmg solve close.txt --metric singular.txt", 2, "singular to working precision", folder);
  fails("eigmg solve a.txt --metric small.txt", 2, "the metric is 1 x 1", folder);
  fails("eigmg solve a.txt --metric b.txt --values b.txt", 2, "replace the input", folder);
  fails("eigmg solve a.txt --itype 2", 2, "--metric", folder);
}

}  // namespace
}  // namespace eig::test
