// One timed solve, and the references that it is compared with.
#include <algorithm>
#include <utility>

#include "common/launch.hpp"
#include "common/signals.hpp"
#include "core/error.hpp"
#include "io/host_array.hpp"
#include "job.hpp"
#include "lapack.hpp"
#include "simulation/simulate.hpp"

namespace eig::bench {

using namespace impl;

namespace {

// The warm-up is large enough to load the kernels of a large solve. The CPU has only threads to start.
constexpr Index kGpuWarmUpSize = 4096, kCpuWarmUpSize = 64;
constexpr Index kDeviceAlignment = 32;
constexpr Index kSmallPage = 4096;
constexpr double kUsualTolerance = 30;

bool is_memory_error(const Error& error) {
  return error.code() == ErrorCode::device_memory || error.code() == ErrorCode::host_memory;
}

// Returns the launched processes as a grid that is as square as can be.
std::optional<BlockCyclic> launched_grid() {
  constexpr Index kBlock = 64;
  if (!program::launched()) return std::nullopt;
  const int rank = program::launched()->rank(), size = program::launched()->size();
  int rows = static_cast<int>(std::sqrt(size));
  while (size % rows != 0) --rows;
  return BlockCyclic{{kBlock, rows, rank % rows}, {kBlock, size / rows, rank / rows}};
}

// The array that a solve overwrites: on `card`, or on the host if that is null. Launched processes each have
// a part.
template <Scalar T>
class Placement {
 public:
  Placement(Index n, Index lda, Card* card, int ordinal) : n_(n), card_(card), where_{ordinal, nullptr} {
    if (card == nullptr) {
      const io::HostArray<T>& array =
          host_.emplace(grid_ ? io::Shape{grid_->rows.held(n), grid_->columns.held(n)} : io::Shape{n, n, lda},
                        "the matrix");
      data_ = array.data();
      ld_ = array.ld();
      return;
    }
    ld_ = lda > 0 ? lda : round_up(greater(n, 1), kDeviceAlignment);
    Index bytes = 0;
    if (__builtin_mul_overflow(ld_, n * kBytes<T>, &bytes)) bytes = std::numeric_limits<Index>::max();
    device_ = card->allocate(bytes, "the matrix");
    data_ = static_cast<T*>(device_.get());
  }

  void fill(const Generator<T>& generator) const {
    if (grid_) return fill_part(generator, grid_->rows, grid_->columns);
    if (card_ == nullptr) return generator.fill({data_, 0, 0, n_, n_, ld_});
    card_->upload(array(), generator.triangle(),
                  [&](void* panel, Index i, Index j, Index rows, Index columns) {
                    generator.fill({static_cast<T*>(panel), i, j, rows, columns, rows});
                  });
  }

  // A caller's array has its pages already, so their first touch is no part of the time.
  void touch() const {
    if (card_ != nullptr) return;
    io::for_columns(host_->rows(), host_->columns(), [this](Index first, Index last) {
      for (Index j = first; j < last; ++j) {
        for (Index i = 0; i < host_->rows(); i += kSmallPage / kBytes<T>) (*host_)(i, j) = T{};
      }
    });
  }

  [[nodiscard]] Array array() const { return {data_, n_, ld_, io::kPrecision<T>}; }
  [[nodiscard]] Input<T> input(Triangle triangle) const {
    if (grid_) return Input<T>::block_cyclic(data_, n_, ld_, *grid_, triangle);
    return host_ ? Input<T>::host(data_, n_, ld_, triangle)
                 : Input<T>::device(data_, n_, ld_, where_, triangle);
  }
  [[nodiscard]] Output<T> output() const {
    if (grid_) return Output<T>::block_cyclic(data_, n_, ld_, *grid_);
    return host_ ? Output<T>::host(data_, n_, ld_) : Output<T>::device(data_, n_, ld_, where_);
  }

 private:
  void fill_part(const Generator<T>& generator, const Cyclic& rows, const Cyclic& columns) const {
    for (Index j = 0; j < host_->columns(); j += columns.block) {
      for (Index i = 0; i < host_->rows(); i += rows.block) {
        generator.fill({&(*host_)(i, j), rows.global(i), columns.global(j),
                        lesser(rows.block, host_->rows() - i), lesser(columns.block, host_->columns() - j),
                        ld_});
      }
    }
  }

  std::optional<BlockCyclic> grid_ = launched_grid();
  Index n_, ld_ = 1;
  Card* card_;
  DeviceStream where_;
  std::optional<io::HostArray<T>> host_;
  std::shared_ptr<void> device_;
  T* data_ = nullptr;
};

// The matrices of one solve, and their arrays.
template <Scalar T>
class Problem {
 public:
  Problem(const Job& job, const Recipe& of_a, const Recipe& of_b, Index n, Index lda, Card* card, int ordinal)
      : job_(job), form_(job.form.value_or(Form{})), a_(job, of_a, n, lda, card, ordinal) {
    if (job.form) b_.emplace(job, of_b, n, lda, card, ordinal);
  }

  Result solve(Solver& solver) const {
    if (job_.vectors && a_.place) a_.place->touch();
    if (a_.place) fill();
    Input<T> input = a_.input();
    if (b_) input = input.with_metric(b_->input(), form_);
    if (!job_.vectors) return solver.solve(input);
    const Output<T> output = a_.place ? a_.place->output() : Output<T>::callback([](const auto&, auto) {});
    const auto ones = [](auto /*values*/, std::span<double> weights) { std::ranges::fill(weights, 1); };
    return solver.solve(input.with_original(a_.generator.as_input()),
                        job_.density_matrix ? Output<T>().with_function(ones, output) : output);
  }

  PeerResult solve_with_cusolver(Card& card) const {
    fill();
    const std::optional<Metric> metric = b_ ? std::optional(Metric{b_->place->array(), form_}) : std::nullopt;
    return card.cusolver(a_.place->array(), metric, job_.resident, job_.triangle(), job_.vectors);
  }

  [[nodiscard]] PeerResult solve_with_lapack() const {
    return bench::solve_with_lapack(a_.generator, b_ ? &b_->generator : nullptr, form_, job_.vectors);
  }

  // Runs the full check of the eigenvectors that are in A's array.
  Accuracy check(Solver& solver, const std::vector<double>& values) const {
    const Input<T> a = a_.generator.as_input();
    return solver.check<T>(b_ ? a.with_metric(b_->generator.as_input(), form_) : a, values, a_.input());
  }

  [[nodiscard]] std::optional<std::vector<double>> spectrum() const {
    return b_ ? std::nullopt : a_.generator.spectrum();
  }

  // Returns B's condition number, by which B may magnify the rounding errors in the eigenvalues.
  [[nodiscard]] double sensitivity() const {
    const std::optional<std::vector<double>> of_b = b_ ? b_->generator.spectrum() : std::nullopt;
    return of_b && !of_b->empty() ? of_b->back() / of_b->front() : 1;
  }

 private:
  struct Part {
    Part(const Job& job, const Recipe& recipe, Index n, Index lda, Card* card, int ordinal)
        : place(job.streamed ? nullptr : std::make_unique<Placement<T>>(n, lda, card, ordinal)),
          generator(recipe, n, job.triangle()) {}
    [[nodiscard]] Input<T> input() const {
      return place ? place->input(generator.triangle()) : generator.as_input();
    }

    std::unique_ptr<Placement<T>> place;  // A streamed matrix has none.
    Generator<T> generator;
  };

  void fill() const {
    a_.place->fill(a_.generator);
    if (b_) b_->place->fill(b_->generator);
  }

  const Job& job_;
  Form form_;
  Part a_;
  std::optional<Part> b_;
};

// `reference` is the whole spectrum. NaN on either side gives infinity.
double value_error(const Result& result, const std::vector<double>& reference) {
  double norm = std::numeric_limits<double>::min(), most = 0;
  for (const double value : reference) norm = std::max(norm, std::abs(value));
  auto k = static_cast<std::size_t>(result.first_index());
  for (const double value : result.values()) {
    const double distance = std::abs(value - reference.at(k++));
    most = std::isnan(distance) ? INFINITY : std::max(most, distance);
  }
  return most / norm / static_cast<double>(greater(std::ssize(reference), 1));
}

}  // namespace

Row Runner::run(Index n) {
  Row row;
  row.report.n = n;
  row.report.precision = job_.precision();
  row.report.is_simulated = job_.simulated_ranks.has_value();
  row.report.attempt(kProgram, [&] {
    if (job_.simulated_ranks) return simulate(n, row);
    if (!solver_) start();
    io::with_type(job_.precision(), [&](auto zero) { measure<decltype(zero)>(n, row); });
  });
  return row;
}

void Runner::simulate(Index n, Row& row) {
  const auto run = [&](const Options& options, Index size) {
    return bench::simulate(options, job_.precision(), size, job_.vectors, job_.simulated_ranks.value());
  };
  if (job_.warm_up && n > kGpuWarmUpSize && std::exchange(warm_size_, kGpuWarmUpSize) == 0) {
    Options usual;
    for (const char* name : {"backend", "devices"}) {
      if (const std::string value = job_.settings.options().get(name); !value.empty()) usual.set(name, value);
    }
    // The plan may choose either route for the timed size.
    for (const char* route : {"reflectors", "inverse-iteration"})
      run(usual.set("eigenvectors", route), kGpuWarmUpSize);
  }
  row.report.costs = run(job_.settings.options(), n);
}

void Runner::start() {
  Solver solver(job_.settings.options(), program::processes());
  if (job_.resident || job_.compare) {
    // The solver has accepted the list, which starts with the first rank's card.
    ordinal_ =
        job_.settings.given.contains("ngpu") ? 0 : std::stoi(job_.settings.find("devices").value_or("0"));
    card_ = open_card(ordinal_);
  }
  solver_ = std::move(solver);
}

// Pays for what happens once in a process: contexts, handles, communicators, pinned buffers and the loading
// of kernels.
template <Scalar T>
void Runner::warm_up(Index n) {
  Options options =
      job_.settings.options().select_all().checkpoint("").set("tol", concatenate(kUsualTolerance));
  const auto solve_once = [&](Index size, bool with_peer) -> std::optional<Result> {
    try {
      const Recipe definite{.kind = Recipe::Kind::poev, .spectrum = Recipe::Spectrum::arith, .condition = 2};
      const Problem<T> problem(job_, Recipe{}, definite, size, 0, job_.resident ? card_.get() : nullptr,
                               ordinal_);
      solver_->configure(options);
      const Result result = problem.solve(*solver_);
      if (with_peer) problem.solve_with_cusolver(*card_);
      return result;
    } catch (const Error& error) {
      if (is_memory_error(error)) return std::nullopt;  // The timed solve will give its own figures.
      throw Error(error.code(), concatenate("in the warm-up solve of size ", size, ": ", error.what()));
    }
  };

  const std::optional<Result> small = solve_once(lesser(n, kCpuWarmUpSize), job_.compare);
  const Index size = lesser(n, kGpuWarmUpSize);
  if (small && small->backend() == Backend::cuda) {
    const std::optional<Result> large = solve_once(size, job_.compare);
    // The plan may choose another route or the other reduction for the timed size.
    if (!large || size == n || options.get("eigenvectors") != "auto") return;
    if (options.get("reduction") != "one-stage" && options.get("bandwidth").empty()) {
      options.set("eigenvectors", "inverse-iteration");
      solve_once(size, false);
      options.set("eigenvectors", "auto");
    }
    if (options.get("reduction") == "auto") {
      options.reduction(large->reduction() == Reduction::one_stage ? Reduction::two_stage
                                                                   : Reduction::one_stage);
      solve_once(size, false);
    }
  }
}

template <Scalar T>
void Runner::measure(Index n, Row& row) {
  const Problem<T> problem(job_, job_.recipe, job_.metric_recipe, n, job_.lda,
                           job_.resident ? card_.get() : nullptr, ordinal_);
  // Sizes up to the largest warm-up size each get their own, since they may take different paths.
  if (const Index size = lesser(n, kGpuWarmUpSize + 1); job_.warm_up && size != warm_size_) {
    warm_up<T>(n);
    warm_size_ = size;
  }
  solver_->configure(job_.settings.options());
  const Result result = [&] {
    const program::OrderlyStop orderly(job_.settings.has_checkpoint());
    return problem.solve(*solver_);
  }();
  row.report.take(result);

  std::optional<std::vector<double>> reference = problem.spectrum();
  if (job_.lapack) {
    const PeerResult lapack = problem.solve_with_lapack();
    row.lapack_seconds = lapack.seconds;
    if (!reference) reference = lapack.values;
  }
  if (job_.compare) {
    row.peer.version = card_->cusolver_version();
    try {
      const PeerResult peer = problem.solve_with_cusolver(*card_);
      row.peer.seconds = peer.seconds;
      if (!reference) reference = peer.values;
      if (result.accuracy()) row.peer.accuracy = problem.check(*solver_, peer.values);
    } catch (const Error& error) {
      if (!is_memory_error(error) && error.code() != ErrorCode::no_convergence) throw;
      row.peer.error = error.what();
    }
  }
  if (!reference) return;

  row.value_error = value_error(result, *reference);
  const std::optional<std::string> tolerance = job_.settings.find("tol");
  const double limit = (tolerance ? std::stod(*tolerance) : kUsualTolerance) *
                       io::unit_roundoff(job_.precision()) * problem.sensitivity();
  if (!(*row.value_error <= limit)) {
    fail(ErrorCode::check_failed, "the eigenvalues differ from the reference: |S-S_ref| = ", *row.value_error,
         ", and the limit is ", limit);
  }
}

}  // namespace eig::bench
