#include "compat/solve.hpp"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "eig/eig.hpp"
#include "plan/settings.hpp"

namespace eig::compat {

namespace {

constexpr Index kDefaultLeastOrder = 1024;

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Returns EIGMG_MIN_N or its default, or nothing if it is malformed.
std::optional<Index> least_order() {
  const std::string_view text = variable("EIGMG_MIN_N");
  if (text.empty()) return kDefaultLeastOrder;
  Index order = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), order);
  if (read.ec != std::errc() || read.ptr != text.data() + text.size() || order < 0) return std::nullopt;
  return order;
}

void place(Options& options, const Gpus& gpus) {
  if (gpus.count < 1 || gpus.count > std::numeric_limits<int>::max()) {
    throw Error(ErrorCode::invalid_argument, "ngpu cannot be " + std::to_string(gpus.count));
  }
  for (const char* name : {"EIGMG_NGPU", "EIGMG_DEVICES", "EIGMG_RANKS"}) {
    if (!variable(name).empty()) return;
  }
  if (variable("EIGMG_BACKEND") == "cpu") {
    options.ranks(static_cast<int>(gpus.count));
  } else if (gpus.count > 1) {
    options.gpus(static_cast<int>(gpus.count));
  } else if (gpus.only != 0) {
    options.devices({gpus.only});
  }
}

Options options_for(const Call& call, const Gpus& gpus) {
  Options options = environment_options();
  place(options, gpus);
  if (call.range == 'V') options.select_values(call.vl, call.vu);
  if (call.range == 'I') options.select_indices(call.il - 1, call.iu);
  return options;
}

// The solver is never destroyed, since CUDA may shut down first at exit.
struct Shared {
  std::mutex turn;
  Solver* solver = nullptr;
};
constinit Shared shared;

// A forked child has none of its parent's threads, so it starts afresh.
[[gnu::constructor]] void reset_in_children() {
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&shared); });
}

template <Scalar T>
Index solve_on(Solver& solver, const Call& call, const Arrays<T>& arrays) {
  const Triangle triangle = call.uplo == 'U' ? Triangle::upper : Triangle::lower;
  Input<T> a = Input<T>::host(arrays.a, call.n, call.lda, triangle);
  Output<T> u;
  if (call.vectors()) {
    const Index columns = call.range == 'I' ? call.iu - call.il + 1 : call.n;
    u = call.driver == Driver::syevr ? Output<T>::host(arrays.z, columns, call.ldz)
                                     : Output<T>::host(arrays.a, columns, call.lda);
  }
  if (call.driver == Driver::sygvd) {
    a = a.with_metric(Input<T>::host(arrays.b, call.n, call.ldb, triangle), static_cast<Form>(call.itype));
    u = u.with_factor(Output<T>::host(arrays.b, call.n, call.ldb));
  }
  const std::vector<double> values = solver.solve(a, u).values();
  std::copy(values.begin(), values.end(), arrays.w);
  return std::ssize(values);
}

Outcome failed(const char* routine, const Call& call, ErrorCode code, const char* cause) {
  std::fprintf(stderr, "eigmg: %s failed: %s\n", routine, cause);
  // Only a call for the whole spectrum is sure to have space for more than one eigenvalue.
  const Index entries = call.range == 'A' ? call.n : 1;
  std::visit(
      [&](const auto& arrays) { std::fill_n(arrays.w, entries, std::numeric_limits<float>::quiet_NaN()); },
      call.arrays);
  return {.failure = code};
}

}  // namespace

Options environment_options() {
  if (!least_order()) {
    throw Error(ErrorCode::invalid_argument, "EIGMG_MIN_N takes a whole number from 0, not \"" +
                                                 std::string(variable("EIGMG_MIN_N")) + '"');
  }
  Options::Details details = Options::from_environment().select_all().details();
  details.accepts_singular_metric = true;
  return Options(details);
}

bool is_small(Index n) noexcept { return std::max<Index>(n, 0) < least_order().value_or(0); }

Outcome solve(const char* routine, const Call& call, const Gpus& gpus) noexcept {
  if (call.n == 0) return {};
  try {
    const Options options = options_for(call, gpus);
    const std::scoped_lock turn(shared.turn);
    Solver*& solver = shared.solver;
    if (solver != nullptr) {
      solver->configure(options);
    } else {
      solver = new Solver(options);
    }
    return {std::visit([&](const auto& arrays) { return solve_on(*solver, call, arrays); }, call.arrays)};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_positive_definite) return {0, error.code(), error.leading_minor()};
    return failed(routine, call, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failed(routine, call, ErrorCode::host_memory, "not enough memory on the host");
  } catch (const std::exception& error) {
    return failed(routine, call, ErrorCode::internal, error.what());
  }
}

}  // namespace eig::compat
