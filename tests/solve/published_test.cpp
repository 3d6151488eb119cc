// Public matrices against their published eigenvalues, with the library's own tuning and full check.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "io/input_file.hpp"
#include "io/matrix_file.hpp"
#include "solve/arrays.hpp"
#include "solve/harness.hpp"
#include "support/data.hpp"
#include "support/hermitian_file.hpp"

namespace eig::solve_test {

namespace {

using Path = std::filesystem::path;

// Fortran drops the E of a three-digit exponent: 1.5-101.
double fortran_number(std::string word) {
  const std::size_t sign = word.find_first_of("+-", 1);
  if (sign != std::string::npos && word[sign - 1] != 'e' && word[sign - 1] != 'E') word.insert(sign, "e");
  char* end = nullptr;
  const double value = std::strtod(word.c_str(), &end);
  if (*end != '\0') FAIL(word << " is not a number");
  return value;
}

std::vector<double> read_numbers(const Path& path) {
  io::InputFile file(path);
  std::vector<double> numbers;
  while (const auto line = file.next_line()) {
    std::istringstream words{std::string(*line)};
    for (std::string word; words >> word;) numbers.push_back(fortran_number(word));
  }
  return numbers;
}

// A count, then that many values in any order.
std::vector<double> read_spectrum(const Path& path) {
  std::vector<double> values = read_numbers(path);
  REQUIRE(values.at(0) == static_cast<double>(values.size() - 1));
  values.erase(values.begin());
  std::sort(values.begin(), values.end());
  return values;
}

// Lines of "i value".
std::vector<double> read_numbered(const Path& path) {
  const std::vector<double> numbers = read_numbers(path);
  std::vector<double> values;
  for (std::size_t k = 1; k < numbers.size(); k += 2) values.push_back(numbers[k]);
  return values;
}

Dense read_dense(const Path& path) {
  const auto a = test::read_hermitian<double>(*io::open_matrix(path));
  return hermitian(a.rows(), [&](Index i, Index j) { return a(i, j); });
}

// n, then n times "i d_i e_i".
io::HostArray<double> read_tridiagonal(const Path& path) {
  const std::vector<double> numbers = read_numbers(path);
  const auto n = static_cast<Index>(numbers.at(0));
  io::HostArray<double> a({n, n}, path.string());
  for (Index i = 0; i < n; ++i) {
    const auto line = static_cast<std::size_t>(1 + 3 * i);
    a(i, i) = numbers.at(line + 1);
    if (i + 1 < n) a(i + 1, i) = numbers.at(line + 2);
  }
  return a;
}

// n, then the upper triangle row by row.
Dense read_packed(const Path& path) {
  const std::vector<double> numbers = read_numbers(path);
  const auto n = static_cast<Index>(numbers.at(0));
  return hermitian(n, [&](Index i, Index j) {
    return numbers.at(static_cast<std::size_t>(1 + j * n - j * (j + 1) / 2 + i));
  });
}

// Overwrites a.
template <class T>
std::vector<double> checked_values(Solver& solver, const io::HostArray<T>& a) {
  const Result result =
      solver.solve(Input<T>::host(a.data(), a.rows(), a.ld()), Output<T>::host(a.data(), a.rows(), a.ld()));
  std::vector<double> values = result.values();
  CHECK(result.accuracy().value().ok);
  CHECK(std::is_sorted(values.begin(), values.end()));
  REQUIRE(std::ssize(values) == a.rows());
  return values;
}

// Of A u = lambda B u.
std::vector<double> checked_values(Options options, const Dense& a, const Dense& b,
                                   Precision precision = Precision::d) {
  Solver solver(options.check(true));
  const Result result = solve(solver, a, {.precision = precision, .metric = {.b = &b}}).result;
  CHECK(result.accuracy().value().ok);
  return result.values();
}

// The lowest values against published ones that are good to `tolerance`.
void expect_match(const std::vector<double>& values, const std::vector<double>& published, double tolerance) {
  REQUIRE(published.size() <= values.size());
  REQUIRE_FALSE(published.empty());
  const auto close = [=](double a, double b) { return std::abs(a - b) <= tolerance; };
  const auto [want, got] = std::mismatch(published.begin(), published.end(), values.begin(), close);
  if (want != published.end()) {
    FAIL_CHECK("eigenvalue " << want - published.begin() << ", " << *want << ", is off by " << *got - *want);
  }
}

// The collection's eigenvalues are good to 1e-13 of the norm.
void expect_collection_match(const std::vector<double>& values, const Path& path) {
  const std::vector<double> published = read_spectrum(path);
  REQUIRE(published.size() == values.size());
  expect_match(values, published, 1e-13 * std::max(-published.front(), published.back()));
}

// Solves the STCollection's `count` matrices with least <= n <= most.
void solve_collection(Index least, Index most, int count) {
  const auto folder = test::find_data("stcollection");
  if (!folder) return;
  EIG_FOR_EACH_SETUP(1);
  Solver solver(setup.plain().check(true));
  io::InputFile index(*folder / "INDEX.tsv");
  index.next_line();  // The headings.
  int solved = 0;
  while (const auto line = index.next_line()) {
    const std::string name(line->substr(0, line->find('\t')));
    const Index n = std::stoll(std::string(line->substr(name.size())));
    if (n < least || n > most) continue;
    CAPTURE(name);
    const std::vector<double> values = checked_values(solver, read_tridiagonal(*folder / (name + ".dat.gz")));
    if (line->find("no eig") == std::string_view::npos)
      expect_collection_match(values, *folder / (name + ".eig.gz"));
    ++solved;
  }
  CHECK(solved == count);
}

}  // namespace

TEST_CASE("the STCollection up to order 1000", "[published]") { solve_collection(0, 1000, 68); }

TEST_CASE("the rest of the STCollection", "[published][.large]") { solve_collection(1001, 3000, 32); }

TEST_CASE("the power network 1138_bus", "[published]") {
  const auto matrix = test::find_data("mtx/1138_bus.mtx");
  const auto spectrum = test::find_data("stcollection/T_1138_bus.eig.gz");
  if (!matrix || !spectrum) return;
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.plain().check(true));
  expect_collection_match(checked_values(solver, test::read_hermitian<double>(*io::open_matrix(*matrix))),
                          *spectrum);
}

TEST_CASE("the carbon nanotube VCNT400", "[published]") {
  const auto folder = test::find_data("dft/elses");
  if (!folder) return;
  EIG_FOR_EACH_SETUP(1, 3);
  const std::vector<double> published = read_numbered(*folder / "ELSES_MATRIX_VCNT400std_E.txt");
  REQUIRE(published.size() == 400);
  Solver solver(setup.plain().check(true));
  const auto a = test::read_hermitian<double>(*io::open_matrix(*folder / "ELSES_MATRIX_VCNT400std_A.mtx.gz"));
  expect_match(checked_values(solver, a), published, 1e-12);  // Twelve decimals were printed.
}

TEST_CASE("the highly degenerate spectrum of Si64", "[published][generalized]") {
  const auto folder = test::find_data("dft/abacus");
  if (!folder) return;
  const Dense h = read_packed(*folder / "H-GammaOnly-Si64.dat.gz"),
              s = read_packed(*folder / "S-GammaOnly-Si64.dat.gz");
  for (const Setup& setup : setups({3})) {
    CAPTURE(setup);
    expect_match(checked_values(setup.plain(), h, s), read_spectrum(*folder / "GammaOnly-Si64-Solution.dat"),
                 1e-5);
  }

  // The 128 occupied pairs end at the band gap, and one fewer ends within a level.
  const Square<double> in(h), metric(s);
  Square<double> u(h.rows), p(h.rows);
  const auto ones = [](auto, std::span<double> weights) { std::ranges::fill(weights, 1); };
  const Input<double> input = in.input().with_metric(metric.input());
  CHECK(Solver(one_rank().select_smallest(127)).solve(input).splits_level());
  CHECK_FALSE(Solver(one_rank().select_smallest(128).check(true))
                  .solve(input, u.output().with_function(ones, p.output()))
                  .splits_level());
  CHECK(distance(p.first(h.rows), outer_sum(u.first(128), [](Index) { return 1; })) < 1e-13);
}

TEST_CASE("the band energy of the ELSI pair, real and with phases", "[published][generalized]") {
  const auto folder = test::find_data("dft/elsi");
  if (!folder) return;
  EIG_FOR_EACH_SETUP(2);
  const Dense h = read_dense(*folder / "H_real.npy.gz"), s = read_dense(*folder / "S_real.npy.gz");
  for (const Precision precision : {Precision::d, Precision::z}) {
    const std::vector<double> occupied =
        checked_values(setup.plain().select_indices(0, 112), with_phases(h, precision),
                       with_phases(s, precision), precision);
    CHECK(std::abs(2 * std::accumulate(occupied.begin(), occupied.end(), 0.0) + 2622.88214509316) < 1e-8);
  }
}

TEST_CASE("the benzene molecule BNZ30", "[published][generalized]") {
  const auto folder = test::find_data("dft/elses");
  if (!folder) return;
  EIG_FOR_EACH_SETUP(1, 3);
  const std::vector<double> published = read_numbered(*folder / "ELSES_MATRIX_BNZ30_ev.txt");
  REQUIRE(published.size() == 30);
  expect_match(checked_values(setup.tuned(), read_dense(*folder / "ELSES_MATRIX_BNZ30_A.mtx"),
                              read_dense(*folder / "ELSES_MATRIX_BNZ30_B.mtx")),
               published, 1e-13);
}

TEST_CASE("hydrogen chains in a nearly dependent basis", "[published][metric]") {
  const auto folder = test::find_data("dft/hydrogen");
  if (!folder) return;
  EIG_FOR_EACH_SETUP(1, 3);
  expect_match(checked_values(setup.plain(), read_dense(*folder / "h10_H.npy.gz"),
                              read_dense(*folder / "h10_S.npy.gz")),
               {-4.6785}, 1e-4);

  Solver solver(setup.plain());
  const Dense s = read_dense(*folder / "h12_S.npy.gz");
  const Error error = failure_of(solver, read_dense(*folder / "h12_H.npy.gz"), {.metric = {.b = &s}});
  CHECK(error.code() == ErrorCode::not_positive_definite);
  CHECK_THAT(error.what(), contains("singular to working precision"));

  solver.configure(setup.plain().metric_threshold(1e-7).check(true));
  const Square<double> h(read_dense(*folder / "h12_H.npy.gz")), overlaps(s);
  Square<double> u(s.rows);
  const Result result = solver.solve(h.input().with_metric(overlaps.input()), u.output());
  const Index kept = s.rows - result.dropped();
  CHECK(std::abs(result.values().at(0) + 5.443641) < 1e-6);
  CHECK(distance(adjoint(u.first(kept)) * s * u.first(kept), unit_matrix(kept)) < 1e-6);
}

TEST_CASE("the 61 normal modes of NM1", "[published][generalized][.large]") {
  const auto folder = test::find_data("mtx");
  if (!folder) return;
  const Options options = Setup{Reduction::automatic, 2}.plain().select_values(3.947842e-07, 3.947842e-05);
  CHECK(checked_values(options, read_dense(*folder / "NM1A.mtx.gz"), read_dense(*folder / "NM1B.mtx.gz"))
            .size() == 61);
}

TEST_CASE("the singular mass matrix bcsstm13 is no metric", "[published][generalized]") {
  const auto folder = test::find_data("mtx");
  if (!folder) return;
  const auto k = test::read_hermitian<double>(*io::open_matrix(*folder / "bcsstk13.mtx.gz"));
  const auto m = test::read_hermitian<double>(*io::open_matrix(*folder / "bcsstm13.mtx.gz"));
  const auto input = [](const io::HostArray<double>& a) {
    return Input<double>::host(a.data(), a.rows(), a.ld());
  };
  Solver solver(Setup{Reduction::automatic, 2}.plain());
  CHECK(code_of([&] { solver.solve(input(k).with_metric(input(m))); }) == ErrorCode::not_positive_definite);
}

TEST_CASE("the singular mass matrix bcsstm13 in single precision", "[published][.large]") {
  const auto matrix = test::find_data("mtx/bcsstm13.mtx.gz");
  if (!matrix) return;
  EIG_FOR_EACH_SETUP(2);
  Solver solver(setup.plain().check(true));
  const std::vector<double> values =
      checked_values(solver, test::read_hermitian<float>(*io::open_matrix(*matrix)));
  const std::vector<double> zero_rows(762);
  expect_match(values, zero_rows, 30 * epsilon(Precision::s) * values.back());
}

}  // namespace eig::solve_test
