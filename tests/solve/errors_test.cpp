// Bad input gets an error that names its cause, and changes nothing of the caller's.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "solve/harness.hpp"
#include "support/environment.hpp"

namespace eig::solve_test {

namespace {

bool is_invalid(const std::function<void()>& action) {
  return code_of(action) == ErrorCode::invalid_argument;
}

// Whether these whole numbers follow one another in the message, with only other text between them.
bool mentions(const Error& error, const std::vector<Index>& wanted) {
  std::vector<Index> found;
  for (const char* at = error.what(); *(at += std::strcspn(at, "0123456789")) != '\0';) {
    char* end = nullptr;
    found.push_back(std::strtoll(at, &end, 10));
    at = end;
  }
  return std::search(found.begin(), found.end(), wanted.begin(), wanted.end()) != found.end();
}

}  // namespace

TEST_CASE("a NaN or an infinity in the triangle that is read is reported with its position") {
  EIG_FOR_EACH_SETUP(1, 3);
  Solver solver(setup.tuned());
  const Dense good = random_hermitian(kSmall);
  for (const Precision precision : kPrecisions) {
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      const auto expect_refusal = [&](Index i, Index j, Entry bad, Place source, Place sink) {
        if (triangle == Triangle::upper) std::swap(i, j);
        Dense a = good;
        a(i, j) = bad;
        const Error error = failure_of(solver, a, {precision, triangle, source, sink});
        CAPTURE(precision, i, j, error.what());
        CHECK(error.code() == ErrorCode::not_finite);
        CHECK(mentions(error, {i, j}));
        CHECK_FALSE(error.input_overwritten());
      };
      expect_refusal(29, 17, NAN, Place::host, Place::in_place);
      expect_refusal(kSmall - 1, kSmall - 1, HUGE_VAL, Place::host, Place::nowhere);
      expect_refusal(kSmall - 1, 0, -HUGE_VAL, Place::callback, Place::host);
      if (is_complex(precision)) expect_refusal(10, 9, {1, NAN}, Place::host, Place::host);
    }
  }
  verify(solve(solver, good));
}

TEST_CASE("a selection that does not fit is refused, and nothing is written") {
  EIG_FOR_EACH_SETUP(1, 3);
  const Dense a = random_hermitian(20);
  const std::vector<double> values = reference_values(rounded(a, Precision::d));
  Solver solver(setup.tuned());
  for (const Options& options : {setup.tuned(), setup.tuned().select_indices(3, 15),
                                 setup.tuned().select_values(-100, (values[11] + values[12]) / 2)}) {
    solver.configure(options);
    for (const Place sink : {Place::host, Place::in_place}) {
      const Error error = failure_of(solver, a, {.sink = sink, .room = 11});
      CAPTURE(error.what());
      CHECK(error.code() == ErrorCode::invalid_argument);
      CHECK(mentions(error, {11}));
      CHECK_FALSE(error.input_overwritten());
    }
  }
  verify(solve(solver, a, {.room = 12}), 0, 12);

  solver.configure(setup.tuned().select_indices(15, 21));
  CHECK(failure_of(solver, a).code() == ErrorCode::invalid_argument);
}

TEST_CASE("a budget that is too small is refused before any callback, with the bytes that suffice") {
  EIG_FOR_EACH_SETUP(1, 3);
  const ErrorCode code = GENERATE(ErrorCode::device_memory, ErrorCode::host_memory);
  const bool on_device = code == ErrorCode::device_memory;
  CAPTURE(on_device);
  const auto within = [&](Index bytes) {
    return on_device ? setup.tuned().device_memory(bytes) : setup.tuned().host_memory(bytes);
  };
  constexpr Index kBudget = 100;
  Solver solver(within(kBudget));
  int calls = 0;
  CHECK(code_of([&] {
          solver.solve(Input<double>::callback(kSmall, [&](const auto&) { ++calls; }),
                       Output<double>::callback([&](const auto&, auto) { ++calls; }));
        }) == code);
  CHECK(calls == 0);

  const Dense a = random_hermitian(kSmall);
  const Call call{.source = Place::callback, .sink = Place::callback};
  const Error error = failure_of(solver, a, call);
  CAPTURE(error.what());
  CHECK(error.bytes_available() == kBudget);
  CHECK(error.bytes_needed() > kBudget);
  CHECK(mentions(error, {error.bytes_needed()}));

  solver.configure(within(error.bytes_needed()));
  const Solution solution = solve(solver, a, call);
  verify(solution);
  const Result& result = solution.result;
  CHECK((on_device ? result.peak_device_bytes() : result.peak_host_bytes()) <= error.bytes_needed());
}

TEST_CASE("a matrix too large for any machine is refused before any callback") {
  EIG_FOR_EACH_SETUP(1);
  const Index n = GENERATE(Index{5'000'000}, Index{1} << 40);
  CAPTURE(n);
  Solver solver(setup.plain());
  int calls = 0;
  const auto code = code_of([&] { solver.solve(Input<double>::callback(n, [&](const auto&) { ++calls; })); });
  const bool for_memory =
      code == ErrorCode::device_memory || code == ErrorCode::host_memory || code == ErrorCode::disk_space;
  const bool bytes_overflow = n > Index{1} << 30;
  CHECK((for_memory || (bytes_overflow && code == ErrorCode::invalid_argument)));
  CHECK(calls == 0);
}

TEST_CASE("bad arguments") {
  EIG_FOR_EACH_SETUP(1);
  Solver solver(setup.tuned().check(true));
  std::vector<double> a(16, 1), u(16, 2);
  const std::vector<double> five_values(5);
  using In = Input<double>;
  using Out = Output<double>;
  const In good = In::host(a.data(), 4, 4);
  CHECK(is_invalid([&] { solver.solve(In::host(a.data(), -1, 4)); }));
  CHECK(is_invalid([&] { solver.solve(In::host(a.data(), 4, 3)); }));
  CHECK(is_invalid([&] { solver.solve(In::host(nullptr, 4, 4)); }));
  CHECK(is_invalid([&] { solver.solve(In::callback(4, nullptr)); }));
  CHECK(is_invalid([&] { solver.solve(In::device(a.data(), 4, 4, {})); }));
  CHECK(is_invalid([&] { solver.solve(good, Out::host(u.data(), 4, 3)); }));
  CHECK(is_invalid([&] { solver.solve(good, Out::host(u.data(), -1, 4)); }));
  CHECK(is_invalid([&] { solver.solve(good, Out::host(nullptr, 4, 4)); }));
  CHECK(is_invalid([&] { solver.solve(good, Out::callback(nullptr)); }));
  CHECK(is_invalid([&] { solver.solve(good, Out::device(u.data(), 4, 4, {})); }));
  CHECK(is_invalid(
      [&] { solver.solve(good.with_original(In::host(a.data(), 3, 4)), Out::host(u.data(), 4, 4)); }));
  CHECK(is_invalid([&] { solver.check(good, five_values, In::host(u.data(), 4, 4)); }));
  CHECK(is_invalid([&] { solver.check(good, std::span(five_values).first(3), In::host(u.data(), 3, 4)); }));
  CHECK(a == std::vector<double>(16, 1));
  CHECK(u == std::vector<double>(16, 2));
  verify(solve(solver, random_hermitian(4)));
}

TEST_CASE("bad options") {
  Options options;
  CHECK(is_invalid([&] { options.gpus(0); }));
  CHECK(is_invalid([&] { options.ranks(0); }));
  CHECK(is_invalid([&] { options.devices({}); }));
  CHECK(is_invalid([&] { options.devices({0, -1}); }));
  CHECK(is_invalid([&] { options.device_memory(-1); }));
  CHECK(is_invalid([&] { options.host_memory(-1); }));
  CHECK(is_invalid([&] { options.select_indices(-1, 2); }));
  CHECK(is_invalid([&] { options.select_indices(3, 2); }));
  CHECK(is_invalid([&] { options.select_values(2, 1); }));
  CHECK(is_invalid([&] { options.select_values(NAN, 1); }));
  CHECK(is_invalid([&] { options.select_fraction(0.5, 1.5); }));
  CHECK(is_invalid([&] { options.select_fraction(0.5, 0.25); }));

  const std::pair<const char*, const char*> texts[] = {{"colour", "blue"},
                                                       {"backend", "tpu"},
                                                       {"reduction", "three-stage"},
                                                       {"ngpu", "two"},
                                                       {"ngpu", "2x"},
                                                       {"ranks", "99999999999999999999"},
                                                       {"devices", "0,,1"},
                                                       {"devices", ""},
                                                       {"device-memory", "8 pints"},
                                                       {"host-memory", "-1GiB"},
                                                       {"host-memory", "99999999999TiB"},
                                                       {"irange", "0,5"},
                                                       {"irange", "5"},
                                                       {"irange", "1,2,3"},
                                                       {"vrange", "nan,1"},
                                                       {"fraction", "0,2"},
                                                       {"bandwidth", "-4"},
                                                       {"hand-off", "maybe"},
                                                       {"reflector-kernel", "magic"}};
  for (const auto& text : texts) {
    CAPTURE(text.first, text.second);
    CHECK(is_invalid([&] { options.set(text.first, text.second); }));
    CHECK_THROWS_WITH(options.set(text.first, text.second), contains(text.first));
  }
}

TEST_CASE("more GPUs than there are") {
  CHECK(code_of([] {
          double a = 1;
          eigh(&a, 1, Options().gpus(100));
        }) == ErrorCode::no_device);
}

TEST_CASE("options come from the environment when they are asked to", "[cpu]") {
  const test::Variable backend("EIGMG_BACKEND", "cpu"), ranks("EIGMG_RANKS", "2"),
      range("EIGMG_IRANGE", "3,5");
  for (const Setup& setup : setups({2})) {
    const test::Variable reduction("EIGMG_REDUCTION",
                                   setup.reduction == Reduction::one_stage ? "one-stage" : "two-stage");
    Solver solver(Options::from_environment());
    const Solution solution = solve(solver, random_hermitian(9));
    verify(solution, 2, 5);
    CHECK(solution.result.ranks() == 2);
    CHECK(solution.result.reduction() == setup.reduction);

    solver.configure(setup.plain());
    verify(solve(solver, random_hermitian(9)));
  }
  const test::Variable budget("EIGMG_DEVICE_MEMORY", "plenty");
  CHECK_THROWS_WITH(Options::from_environment(), contains("EIGMG_DEVICE_MEMORY"));
}

}  // namespace eig::solve_test
