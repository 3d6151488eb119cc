// The generalized problem through the public interface.
#include <algorithm>
#include <array>
#include <cmath>

#include "solve/harness.hpp"

namespace eig::solve_test {

namespace {

constexpr std::array kForms{Form::ax_lambda_bx, Form::abx_lambda_x, Form::bax_lambda_x};
Form form_of(int turn) { return static_cast<Form>(1 + turn % 3); }

// Dense, with a condition number near 4.
Dense mild_metric(Index n) {
  const double shift = 3 * std::sqrt(static_cast<double>(n));
  return hermitian(n, [&](Index i, Index j) { return random_entry(i, j, 2) + (i == j ? shift : 0); });
}

double along(Index i, Index n) {
  return static_cast<double>(i) / static_cast<double>(std::max<Index>(n - 1, 1));
}

// Two that are ill conditioned in dense directions, and two graded ones.
std::vector<Dense> hard_metrics(Index n, Precision precision) {
  const double condition = is_single(precision) ? 1e4 : 1e12;
  std::vector<double> spread, one_large;
  for (Index i = 0; i < n; ++i) {
    spread.push_back(std::pow(condition, -along(i, n)));
    one_large.push_back(i == n / 2 ? 1 : 1 / condition);
  }
  const Dense mild = mild_metric(n);
  const auto graded = [&](double ratio) {
    return hermitian(
        n, [&](Index i, Index j) { return mild(i, j) * std::pow(ratio, (along(i, n) + along(j, n)) / 2); });
  };
  return {with_phases(with_spectrum(spread), precision), with_phases(with_spectrum(one_large), precision),
          graded(condition), graded(1 / condition)};
}

Dense times(Dense a, double factor) {
  for (Entry& x : a.entries) x *= factor;
  return a;
}

Pairs some_of(const Pairs& all, Index first, Index last) {
  Pairs some{{all.values.begin() + first, all.values.begin() + last}, Dense(all.u.rows, last - first), {}};
  std::copy_n(all.u.entries.begin() + first * all.u.rows, some.u.entries.size(), some.u.entries.begin());
  return some;
}

bool says(const Error& error, const std::string& part) {
  return std::string(error.what()).find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("each form in each precision", "[generalized]") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned().check(true));
  const Dense a = random_hermitian(kSmall), b = mild_metric(kSmall);
  for (const Form form : kForms) {
    CAPTURE(form);
    for (const Precision precision : kPrecisions) {
      verify(solve(solver, a, {.precision = precision, .metric = {.b = &b, .form = form}}));
    }
  }
}

TEST_CASE("generalized problems of awkward orders", "[generalized]") {
  const Form form = GENERATE(from_range(kForms));
  CAPTURE(form);
  const auto run = [&](const Options& options, std::initializer_list<Index> orders) {
    Solver solver(Options(options).check(true));
    for (const Index n : orders) {
      const Dense b = mild_metric(n);
      verify(
          solve(solver, random_hermitian(n),
                {.precision = kPrecisions[n % 4], .metric = {.b = &b, .form = form, .factor = Place::host}}));
    }
  };
  run(Setup{Reduction::two_stage, 4}.tuned(), {0, 1, 2, 7, 8, 9, 16});
  run(Setup{Reduction::one_stage, 1}.plain(), {1, 32, 33, 67, 130});  // Several leaves in a diagonal block.
}

TEST_CASE("every placement of B and of its factor", "[generalized]") {
  Solver solver(Setup{Reduction::one_stage, GENERATE(1, 3)}.tuned().check(true));
  const Dense a = random_hermitian(19), b = mild_metric(19);
  const std::pair<Place, Place> placements[] = {
      {Place::host, Place::in_place}, {Place::host, Place::host}, {Place::callback, Place::host}};
  int turn = 0;
  for (const auto& places : placements) {
    for (const Place sink : {Place::in_place, Place::callback, Place::nowhere}) {
      for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
        ++turn;
        verify(solve(solver, a,
                     {.precision = turn % 5 == 0 ? Precision::s : Precision::z,
                      .triangle = turn % 4 < 2 ? Triangle::lower : Triangle::upper,
                      .sink = sink,
                      .metric = {&b, form_of(turn + turn / 6), triangle, places.first, places.second}}));
      }
    }
  }
}

TEST_CASE("subsets of a generalized problem", "[generalized]") {
  const Form form = GENERATE(from_range(kForms));
  const Dense a = random_hermitian(kSmall), b = mild_metric(kSmall);
  const std::vector<double> all = reference_pairs({a, b, form}).values;
  const Call call{.precision = Precision::z, .metric = {.b = &b, .form = form, .factor = Place::host}};
  const auto selecting = [&](const char* name, const std::string& range) {
    Solver solver(Setup{Reduction::two_stage, 3}.tuned().check(true).set(name, range));
    return solve(solver, a, call);
  };
  verify(selecting("irange", "41,41"), 40, 41);
  verify(selecting("vrange",
                   std::to_string((all[4] + all[5]) / 2) + "," + std::to_string((all[29] + all[30]) / 2)),
         5, 30);
  verify(selecting("vrange", "1e9,2e9"), kSmall, kSmall);
}

// Outside checked mode the stages really share their memory.
TEST_CASE("small budgets send B to host memory and to disk", "[generalized]") {
  const Setup setup{GENERATE(Reduction::one_stage, Reduction::two_stage), GENERATE(1, 3)};
  const bool checked = GENERATE(false, true);
  CAPTURE(setup, checked);
  const Index n = 120;
  const Dense a = random_hermitian(n), b = mild_metric(n);
  Options options = checked ? setup.tuned({.leaf_size = 16, .slab_width = 30, .tile = 16}) : setup.plain();
  const auto run = [&](const Options& with, int turn) {
    Solver solver(with);
    return solve(solver, a,
                 {.metric = {&b, form_of(turn + setup.ranks), Triangle::lower, Place::host, Place::host}});
  };
  const auto least = [&](const Options& with, int turn) {
    try {
      run(with, turn);
    } catch (const Error& error) {
      return error.bytes_needed();
    }
    return Index{0};
  };
  const Result in_core = run(options.check(true), 0).result;
  for (const int turn : {0, 1, 2}) {
    const Index fewest = least(Options(options).device_memory(1), turn);
    const Index device = fewest + (in_core.peak_device_bytes() - fewest) * turn * 2 / 5;
    Options tight = Options(options).device_memory(device);
    if (turn < 2) tight.host_memory(least(Options(tight).host_memory(1), turn));
    const Solution solution = run(tight, turn);
    verify(solution);
    CHECK(solution.result.peak_device_bytes() <= device);
    // A GPU's own block columns are so wide that this matrix stays in core.
    if (turn == 0 && (checked || backend_under_test() == Backend::cpu))
      CHECK(solution.result.disk_bytes() >= n * n * 2);
  }
}

TEST_CASE("a generalized solve reports its stages, and can be cancelled in each", "[generalized]") {
  const std::string stage = GENERATE("cholesky", "standard_form", "metric_vectors");
  const Dense b = mild_metric(19);
  Solver solver(Setup{Reduction::two_stage, 2}.tuned().progress(
      [&](const Progress& now) { return now.stage() != stage; }));
  const Error error = failure_of(solver, random_hermitian(19),
                                 {.sink = Place::in_place, .metric = {.b = &b, .factor = Place::in_place}});
  CHECK(error.code() == ErrorCode::cancelled);
  CHECK_FALSE(error.input_overwritten());
}

TEST_CASE("ill-conditioned metrics, and special matrices beside them", "[generalized]") {
  const Precision precision = GENERATE(Precision::s, Precision::z);
  Solver solver(Setup{Reduction::two_stage, 2}.tuned().check(true));
  const Index n = 27;
  for (const Form form : kForms) {
    CAPTURE(form);
    for (const Dense& b : hard_metrics(n, precision)) {
      for (const Dense& a : {random_hermitian(n), b, Dense(n, n)}) {
        verify(solve(solver, a, {.precision = precision, .metric = {.b = &b, .form = form}}));
      }
    }
  }
}

TEST_CASE("A and B may each have any scale", "[generalized]") {
  const Precision precision = GENERATE(Precision::c, Precision::d);
  const Form form = GENERATE(from_range(kForms));
  CAPTURE(form);
  Solver solver(Setup{Reduction::one_stage, 2}.tuned().check(true));
  const Dense a = random_hermitian(19), b = mild_metric(19);
  const auto solve_scaled = [&](int of_a, int of_b) {
    const Dense scaled = times(b, std::ldexp(1.0, of_b));
    return solve(solver, times(a, std::ldexp(1.0, of_a)),
                 {.precision = precision, .metric = {.b = &scaled, .form = form}});
  };
  verify(solve_scaled(3, 1));

  // Powers of four change no digit.
  const Solution plain = solve_scaled(0, 0);
  const int far = is_single(precision) ? 100 : 980, sign = form == Form::ax_lambda_bx ? -1 : 1;
  for (const auto& [of_a, of_b] : {std::pair{far, -sign * far}, {-far, sign * far}, {0, far}, {-far, 0}}) {
    const Solution scaled = solve_scaled(of_a, of_b);
    std::vector<double> expected = plain.result.values();
    for (double& value : expected) value = std::ldexp(value, of_a + sign * of_b);
    CHECK(scaled.result.values() == expected);
    CHECK(scaled.u.entries ==
          times(plain.u, std::ldexp(1.0, form == Form::bax_lambda_x ? of_b / 2 : -of_b / 2)).entries);
  }
  CHECK(code_of([&] { solve_scaled(far, sign * far); }) == ErrorCode::overflow);
}

TEST_CASE("a metric that is not positive definite is refused with its minor", "[generalized]") {
  const int ranks = GENERATE(1, 3);
  const Index n = 75;
  const Dense a = random_hermitian(n);
  for (const Options& options :
       {Setup{Reduction::one_stage, ranks}.tuned(), Setup{Reduction::one_stage, ranks}.plain()}) {
    Solver solver(options);
    for (const Index minor : {1, 8, 9, 34, 75}) {
      Dense b = mild_metric(n);
      b(minor - 1, minor - 1) = 0;
      b(n - 1, n - 1) = -1;
      const Error error = failure_of(solver, a,
                                     {.precision = kPrecisions[minor % 4],
                                      .sink = Place::in_place,
                                      .metric = {.b = &b, .factor = Place::in_place}});
      CHECK(error.code() == ErrorCode::not_positive_definite);
      CHECK(error.leading_minor() == minor);
      CHECK(says(error, "minor of order " + std::to_string(minor) + " "));
      CHECK_FALSE(error.input_overwritten());
    }
    const Dense b = mild_metric(n);
    verify(solve(solver, a, {.metric = {.b = &b}}));
  }
}

TEST_CASE("other bad generalized problems", "[generalized]") {
  Solver solver(Setup{Reduction::one_stage, 2}.tuned());
  const Dense a = random_hermitian(19);
  Dense b = mild_metric(19);
  const Pairs pairs = reference_pairs({a, b});
  b(11, 17) = INFINITY;
  const Metric spoiled{.b = &b, .triangle = Triangle::upper};
  const Error error = failure_of(solver, a, {.metric = spoiled});
  CHECK(error.code() == ErrorCode::not_finite);
  CHECK(says(error, "B holds a NaN or an infinity at row 11, column 17"));
  CHECK_THROWS_WITH(check(solver, a, pairs.values, pairs.u, Precision::z, spoiled), error.what());

  b = hermitian(19, [](Index i, Index j) { return i != j ? 0 : i == 9 ? 1e-42 : 1; });
  CHECK(failure_of(solver, a, {.precision = Precision::s, .metric = {.b = &b}}).code() ==
        ErrorCode::overflow);

  std::vector<double> x{2, 0, 0, 2}, y = x;
  const auto two = Input<double>::host(x.data(), 2, 2), pencil = two.with_metric(two);
  const auto out = Output<double>::host(y.data(), 2, 2), none = Output<double>();
  const std::function<void()> mistakes[] = {
      [&] { static_cast<void>(two.with_metric(Input<double>::host(x.data(), 1, 1))); },
      [&] { static_cast<void>(two.with_metric(two, Form{4})); },
      [&] { static_cast<void>(two.with_metric(pencil)); },
      [&] { static_cast<void>(two.with_original(pencil)); },
      [&] { static_cast<void>(out.with_factor(none)); },
      [&] { solver.solve(two, none.with_factor(out)); },
      [&] { solver.solve(pencil, out.with_factor(out)); },
      [&] { solver.solve(pencil, none.with_factor(Output<double>::host(y.data(), 1, 2))); },
      [&] { solver.solve(pencil, none.with_factor(Output<double>::host(y.data(), 2, 1))); }};
  for (const auto& mistake : mistakes) CHECK(code_of(mistake) == ErrorCode::invalid_argument);
  CHECK(x == y);
}

TEST_CASE("the generalized check passes LAPACK's eigenpairs", "[generalized]") {
  const Precision precision = GENERATE(Precision::s, Precision::d, Precision::c, Precision::z);
  Solver solver(Setup{Reduction::one_stage, is_single(precision) ? 1 : 3}.tuned());
  for (const Form form : kForms) {
    for (const Index n : {1, 2, 3, 30}) {
      for (const Dense& b : hard_metrics(n, precision)) {
        const Pencil pencil{rounded(random_hermitian(n), precision), rounded(b, precision), form};
        const Pairs all = reference_pairs(pencil, precision);
        const Accuracy found = check(solver, pencil.a, all.values, all.u, precision, {.b = &b, .form = form});
        CAPTURE(precision, form, n, found.residual, found.orthogonality, found.worst_pair,
                found.worst_overlap);
        CHECK(found.ok);
      }
    }
  }
}

TEST_CASE("the generalized check measures spoiled eigenpairs as the formulas say", "[generalized]") {
  const Precision precision = GENERATE(Precision::s, Precision::z);
  const Form form = GENERATE(from_range(kForms));
  const Index n = 30;
  const Dense b = rounded(mild_metric(n), precision);
  const Pencil pencil{rounded(random_hermitian(n), precision), b, form};
  const Pairs all = reference_pairs(pencil, precision);
  const double most = std::max(-all.values.front(), all.values.back()), error = 2e4 * epsilon(precision);
  const Metric metric{
      .b = &b, .form = form, .triangle = is_single(precision) ? Triangle::upper : Triangle::lower};
  const auto for_rows = [&](const std::function<void(Index)>& action) {
    for (Index i = 0; i < n; ++i) action(i);
  };
  const std::function<void(Pairs&)> damages[] = {
      [&](Pairs& p) { p.u(4, 1) += error * std::abs(p.u(4, 1)) + error * std::abs(p.u(5, 1)); },
      [&](Pairs& p) { p.values[1] += error * most; },
      [&](Pairs& p) { for_rows([&](Index i) { p.u(i, 1) *= 1 + error; }); },
      [&](Pairs& p) {
        for_rows([&](Index i) { p.u(i, 2) = p.u(i, 1); });
        p.values[2] = p.values[1];
      },
      [&](Pairs& p) { for_rows([&](Index i) { p.u(i, 1) = 0; }); },
      [&](Pairs& p) { p.u(3, 1) = NAN; },
      [&](Pairs& p) { p.values[1] = NAN; }};

  // The budget makes several rounds of several chunks.
  for (const Options& options :
       {Setup{Reduction::one_stage, 1}.tuned(),
        Setup{Reduction::one_stage, 2}.tuned().device_memory(is_single(precision) ? 12000 : 22000)}) {
    Solver solver(options);
    for (const Pairs& sound : {all, some_of(all, 0, 11)}) {
      CHECK(check(solver, pencil.a, sound.values, sound.u, precision, metric).ok);
      for (const auto& damage : damages) {
        CAPTURE(precision, form, sound.values.size(), &damage - damages);
        Pairs pairs = sound;
        damage(pairs);
        const Accuracy found = check(solver, pencil.a, pairs.values, pairs.u, precision, metric);
        const Accuracy exact = measure(pencil, most, pairs.values, pairs.u, precision);
        CHECK_FALSE(found.ok);
        for (const auto figure : {&Accuracy::residual, &Accuracy::orthogonality, &Accuracy::worst_pair,
                                  &Accuracy::worst_overlap}) {
          if (!std::isfinite(exact.*figure) || exact.*figure < 10 * epsilon(precision)) continue;
          CHECK(found.*figure > 0.9 * exact.*figure);
          CHECK(found.*figure < 1.8 * exact.*figure);  // Its 2-norms are lower bounds.
        }
      }
    }
  }
}

}  // namespace eig::solve_test
