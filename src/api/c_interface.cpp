// The C interface, over the public C++ one.
#include <algorithm>
#include <cstdio>
#include <limits>
#include <new>

#include "api/c_handle.hpp"
#include "dist/host_group.hpp"

using eig::Error;
using eig::ErrorCode;
using eig::Index;

static_assert(EIGMG_INVALID_ARGUMENT == static_cast<int>(ErrorCode::invalid_argument));
static_assert(EIGMG_INTERNAL == static_cast<int>(ErrorCode::internal));
static_assert(EIGMG_NOT_POSITIVE_DEFINITE == static_cast<int>(ErrorCode::not_positive_definite));

namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorCode::invalid_argument, otherwise);
}

// Runs the body of a C function, and turns what it throws into a status and a message.
template <class Body>
eigmg_status guarded(eigmg_solver* handle, const Body& body) noexcept {
  if (handle == nullptr) return EIGMG_INVALID_ARGUMENT;
  const auto report = [handle](eigmg_status status, const char* message) {
    std::snprintf(handle->message.data(), handle->message.size(), "%s", message);
    return status;
  };
  try {
    body();
    return report(EIGMG_SUCCESS, "");
  } catch (const Error& error) {
    return report(static_cast<eigmg_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(EIGMG_HOST_MEMORY, "not enough memory on the host");
  } catch (const std::exception& error) {
    return report(EIGMG_INTERNAL, error.what());
  } catch (...) {
    return report(EIGMG_INTERNAL, "an exception of an unknown type");
  }
}

void record(eigmg_solver& handle, std::initializer_list<std::pair<std::string_view, Index>> counts) {
  for (const auto& [name, count] : counts) handle.figures[name] = static_cast<double>(count);
}

void record(eigmg_solver& handle, const eig::Result& result) {
  handle.figures["seconds"] = result.seconds();
  handle.figures["resumed_from"] = result.resumed_from();
  record(handle, {{"ranks", result.ranks()},
                  {"handed_off", result.handed_off() ? 1 : 0},
                  {"iterated_vectors", result.iterated_vectors()},
                  {"first_index", result.first_index()},
                  {"splits_level", result.splits_level() ? 1 : 0},
                  {"dropped", result.dropped()},
                  {"peak_device_bytes", result.peak_device_bytes()},
                  {"peak_host_bytes", result.peak_host_bytes()},
                  {"disk_bytes", result.disk_bytes()},
                  {"communicated_bytes", result.communicated_bytes()}});
  for (const auto& [name, figure] : {std::pair("metric_condition", result.metric_condition()),
                                     {"value_below", result.value_below()},
                                     {"value_above", result.value_above()}}) {
    if (figure) handle.figures[name] = *figure;
  }
  if (const std::optional<eig::Accuracy> accuracy = result.accuracy()) {
    handle.figures.insert({{"residual", accuracy->residual},
                           {"orthogonality", accuracy->orthogonality},
                           {"worst_pair", accuracy->worst_pair},
                           {"worst_overlap", accuracy->worst_overlap}});
  }
}

void record(eigmg_solver& handle, const Error& error) {
  if (error.refused() != nullptr) record(handle, *error.refused());
  if (error.metric_condition() > 0) handle.figures["metric_condition"] = error.metric_condition();
  record(handle, {{"input_overwritten", error.input_overwritten()},
                  {"leading_minor", error.leading_minor()},
                  {"bytes_needed", error.bytes_needed()},
                  {"bytes_available", error.bytes_available()}});
}

eig::Solver& configured_solver(eigmg_solver& handle) {
  eig::Options options = handle.options;
  if (handle.progress) options.progress(handle.progress);
  if (!handle.solver) return handle.solver.emplace(options, handle.processes);
  handle.solver->configure(options);
  return *handle.solver;
}

template <class T>
struct Arguments {
  char uplo;
  Index n;
  const T* a;
  Index lda;
  decltype(std::real(T{}))* w;
  T* u;
  Index ldu, capacity;
  Index* count;
  std::optional<int> form = std::nullopt;
  const T* b = nullptr;
  Index ldb = 0;
};

template <class T>
eig::Input<T> array_of(const eigmg_solver& handle, char uplo, Index n, const T* data, Index ld) {
  const std::optional<eig::DeviceStream>& device = handle.device_arrays;
  const bool upper = uplo == 'U' || uplo == 'u';
  require(upper || uplo == 'L' || uplo == 'l', "uplo must be 'L' or 'U'");
  const eig::Triangle triangle = upper ? eig::Triangle::upper : eig::Triangle::lower;
  if (handle.layout) return eig::Input<T>::block_cyclic(data, n, ld, *handle.layout, triangle, device);
  return device ? eig::Input<T>::device(data, n, ld, *device, triangle)
                : eig::Input<T>::host(data, n, ld, triangle);
}

void check_square(const eigmg_solver& handle, const std::string& name, Index n, const void* data, Index ld) {
  require(data != nullptr || n <= 0 || handle.layout, "the array of " + name + " is null");
  require(ld >= n || handle.layout, "the leading dimension of " + name + " is " + std::to_string(ld) +
                                        ", but must be at least " + std::to_string(n));
}

template <class T>
eig::Input<T> input_of(const Arguments<T>& call, const eigmg_solver& handle) {
  eig::Input<T> a = array_of(handle, call.uplo, call.n, call.a, call.lda);
  if (!call.form) return a;
  require(*call.form >= 1 && *call.form <= 3, "form must be 1, 2 or 3, not " + std::to_string(*call.form));
  const auto form = static_cast<eig::Form>(*call.form);
  if (handle.metric) {
    const auto* const factored = std::any_cast<eig::FactoredMetric<T>>(&handle.metric->factored);
    require(factored != nullptr, "the metric was factored in another precision");
    require(call.b == nullptr, "B is given both as an array and as a metric");
    return a.with_metric(*factored, form);
  }
  check_square(handle, "B", call.n, call.b, call.ldb);
  const eig::Input<T> b = array_of(handle, call.uplo, call.n, call.b, call.ldb);
  return handle.b_is_factor ? a.with_metric_factor(b, form) : a.with_metric(b, form);
}

template <class T>
eig::Output<T> output_of(const Arguments<T>& call, const eigmg_solver& handle) {
  const std::optional<eig::DeviceStream>& device = handle.device_arrays;
  if (handle.layout) {
    // A process that holds nothing of U may have no array for it.
    if (handle.processes.details().group->holds_for_all(call.u == nullptr)) return {};
    return eig::Output<T>::block_cyclic(call.u, std::min(call.capacity, call.n), call.ldu, *handle.layout,
                                        device);
  }
  if (call.u == nullptr) return {};
  return device ? eig::Output<T>::device(call.u, call.capacity, call.ldu, *device)
                : eig::Output<T>::host(call.u, call.capacity, call.ldu);
}

template <class T>
void solve_and_store(eigmg_solver& handle, const Arguments<T>& call) {
  const eig::Input<T> a = input_of(call, handle);
  require(call.capacity >= 0, "capacity must not be negative");
  require(call.w != nullptr || call.capacity == 0, "the array of eigenvalues is null");
  const eig::Output<T> u = output_of(call, handle);
  const eig::Result result = configured_solver(handle).solve(a, u);

  const std::vector<double> values = result.values();
  require(std::ssize(values) <= call.capacity, std::to_string(values.size()) +
                                                   " eigenvalues are selected, but w has room for " +
                                                   std::to_string(call.capacity));
  std::copy(values.begin(), values.end(), call.w);
  if (call.count != nullptr) *call.count = std::ssize(values);
  record(handle, result);
}

// Runs what all ranks of a solver do together.
eigmg_status collectively(eigmg_solver* handle, const std::function<void()>& body) {
  return guarded(handle, [&] {
    handle->figures.clear();
    try {
      handle->processes.run_collectively(body);
    } catch (const Error& error) {
      record(*handle, error);
      throw;
    }
  });
}

template <class T>
eigmg_status solve(eigmg_solver* handle, const Arguments<T>& call) {
  const eigmg_status status = collectively(handle, [&] { solve_and_store(*handle, call); });
  if (status != EIGMG_SUCCESS && call.count != nullptr) *call.count = 0;
  return status;
}

template <class T>
eigmg_status factor(eigmg_solver* handle, char uplo, Index n, const T* b, Index ldb, eigmg_metric** metric) {
  if (metric != nullptr) *metric = nullptr;
  return collectively(handle, [&] {
    require(metric != nullptr, "the place for the metric is null");
    require(!handle->b_is_factor, "b is a Cholesky factor already, which needs no metric");
    check_square(*handle, "B", n, b, ldb);
    const eig::Input<T> input = array_of(*handle, uplo, n, b, ldb);
    const eig::FactoredMetric<T> factored = configured_solver(*handle).factor(input);
    handle->figures["metric_condition"] = factored.condition();
    record(*handle, {{"dropped", factored.dropped()}});
    *metric = new eigmg_metric{factored};
  });
}

// The call's `u` is the array for the result.
template <class T>
eigmg_status funm(eigmg_solver* handle, Arguments<T> call, eigmg_function f, void* context) {
  return collectively(handle, [&] {
    require(f != nullptr, "the function is null");
    check_square(*handle, "the function of the matrix", call.n, call.u, call.ldu);
    // A process that holds nothing of B may have no array for it.
    const bool lacks_b = handle->processes.details().group->holds_for_all(call.b == nullptr);
    if (lacks_b && !handle->metric) call.form.reset();
    const auto weigh = [&](std::span<const double> values, std::span<double> weights) {
      if (f(context, std::ssize(values), values.data(), weights.data()) == 0)
        throw Error(ErrorCode::cancelled, "cancelled by the function of the matrix");
    };
    const eig::Input<T> a = input_of(call, *handle);
    const eig::Output<T> p =
        call.n == 0 ? eig::Output<T>() : eig::Output<T>().with_function(weigh, output_of(call, *handle));
    record(*handle, configured_solver(*handle).solve(a, p));
  });
}

}  // namespace

eigmg_solver* eigmg_create() {
  try {
    return new eigmg_solver;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void eigmg_destroy(eigmg_solver* solver) { delete solver; }

const char* eigmg_message(const eigmg_solver* solver) {
  return solver != nullptr ? solver->message.data() : "the solver is null";
}

const char* eigmg_version() { return EIGMG_VERSION; }

eigmg_status eigmg_set(eigmg_solver* solver, const char* name, const char* value) {
  return guarded(solver, [&] {
    require(name != nullptr && value != nullptr, "an option's name or value is null");
    solver->options.set(name, value);
  });
}

eigmg_status eigmg_read_environment(eigmg_solver* solver) {
  return guarded(solver, [&] { solver->options = eig::Options::from_environment(); });
}

eigmg_status eigmg_select_indices(eigmg_solver* solver, int64_t first, int64_t last) {
  return guarded(solver, [&] { solver->options.select_indices(first, last); });
}

eigmg_status eigmg_select_values(eigmg_solver* solver, double low, double high) {
  return guarded(solver, [&] { solver->options.select_values(low, high); });
}

eigmg_status eigmg_select_smallest(eigmg_solver* solver, int64_t count) {
  return guarded(solver, [&] { solver->options.select_smallest(count); });
}

eigmg_status eigmg_select_largest(eigmg_solver* solver, int64_t count) {
  return guarded(solver, [&] { solver->options.select_largest(count); });
}

eigmg_status eigmg_select_all(eigmg_solver* solver) {
  return guarded(solver, [&] { solver->options.select_all(); });
}

eigmg_status eigmg_use_device_arrays(eigmg_solver* solver, int device, void* stream) {
  return guarded(solver, [&] {
    require(device >= 0, "devices count from 0, so there is no device " + std::to_string(device));
    solver->device_arrays = eig::DeviceStream{device, stream};
  });
}

eigmg_status eigmg_use_host_arrays(eigmg_solver* solver) {
  return guarded(solver, [&] { solver->device_arrays.reset(); });
}

eigmg_status eigmg_use_block_cyclic(eigmg_solver* solver, int64_t mb, int64_t nb, int nprow, int npcol,
                                    int myrow, int mycol, int rsrc, int csrc) {
  return guarded(solver, [&] { solver->layout = {{mb, nprow, myrow, rsrc}, {nb, npcol, mycol, csrc}}; });
}

void eigmg_destroy_metric(eigmg_metric* metric) { delete metric; }

eigmg_status eigmg_use_metric(eigmg_solver* solver, const eigmg_metric* metric) {
  return guarded(solver, [&] { solver->metric = metric != nullptr ? std::optional(*metric) : std::nullopt; });
}

eigmg_status eigmg_use_metric_factor(eigmg_solver* solver, int on) {
  return guarded(solver, [&] { solver->b_is_factor = on != 0; });
}

eigmg_status eigmg_internal_refuse(eigmg_solver* solver, const char* message) {
  return collectively(solver, [&] { require(false, message); });
}

eigmg_status eigmg_set_progress(eigmg_solver* solver, eigmg_progress progress, void* context) {
  return guarded(solver, [&] {
    solver->progress = nullptr;
    if (progress == nullptr) return;
    solver->progress = [=](const eig::Progress& now) {
      return progress(context, std::string(now.stage()).c_str(), now.fraction()) != 0;
    };
  });
}

double eigmg_figure(const eigmg_solver* solver, const char* name) {
  if (solver != nullptr && name != nullptr) {
    const auto found = solver->figures.find(name);
    if (found != solver->figures.end()) return found->second;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be parenthesized here.
#define EIG_STANDARD(name, T, R)                                                                     \
  eigmg_status name(eigmg_solver* solver, char uplo, int64_t n, const T* a, int64_t lda, R* w, T* u, \
                    int64_t ldu, int64_t capacity, int64_t* count) {                                 \
    return solve<T>(solver, {uplo, n, a, lda, w, u, ldu, capacity, count});                          \
  }
#define EIG_GENERALIZED(name, T, R)                                                                       \
  eigmg_status name(eigmg_solver* solver, int form, char uplo, int64_t n, const T* a, int64_t lda,        \
                    const T* b, int64_t ldb, R* w, T* u, int64_t ldu, int64_t capacity, int64_t* count) { \
    return solve<T>(solver, {uplo, n, a, lda, w, u, ldu, capacity, count, form, b, ldb});                 \
  }
#define EIG_FACTOR(name, T)                                                              \
  eigmg_status name(eigmg_solver* solver, char uplo, int64_t n, const T* b, int64_t ldb, \
                    eigmg_metric** metric) {                                             \
    return factor<T>(solver, uplo, n, b, ldb, metric);                                   \
  }
#define EIG_FUNM(name, T)                                                                            \
  eigmg_status name(eigmg_solver* solver, char uplo, int64_t n, const T* a, int64_t lda, const T* b, \
                    int64_t ldb, eigmg_function f, void* context, T* p, int64_t ldp) {               \
    return funm<T>(solver, {uplo, n, a, lda, nullptr, p, ldp, n, nullptr, 1, b, ldb}, f, context);   \
  }
// NOLINTEND(bugprone-macro-parentheses)

EIG_STANDARD(eigmg_ssyev, float, float)
EIG_STANDARD(eigmg_dsyev, double, double)
EIG_STANDARD(eigmg_cheev, eigmg_complex_float, float)
EIG_STANDARD(eigmg_zheev, eigmg_complex_double, double)
EIG_GENERALIZED(eigmg_ssygv, float, float)
EIG_GENERALIZED(eigmg_dsygv, double, double)
EIG_GENERALIZED(eigmg_chegv, eigmg_complex_float, float)
EIG_GENERALIZED(eigmg_zhegv, eigmg_complex_double, double)
EIG_FACTOR(eigmg_sfactor, float)
EIG_FACTOR(eigmg_dfactor, double)
EIG_FACTOR(eigmg_cfactor, eigmg_complex_float)
EIG_FACTOR(eigmg_zfactor, eigmg_complex_double)
EIG_FUNM(eigmg_sfunm, float)
EIG_FUNM(eigmg_dfunm, double)
EIG_FUNM(eigmg_cfunm, eigmg_complex_float)
EIG_FUNM(eigmg_zfunm, eigmg_complex_double)
