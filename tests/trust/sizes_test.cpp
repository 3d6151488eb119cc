// Orders too large for LAPACK as a judge. The matrix is never stored, so these fit wherever the solver does.
#include "trust/trials.hpp"

namespace eig::solve_test {

namespace {

// A = H D H for H = I - 2 v v^H with |v| = 1, and D = diag(1, ..., n). That is D - v w^H - w v^H.
template <class T>
class Reflected {
 public:
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, Entry>;

  explicit Reflected(Index n) {
    double squares = 0, weighted = 0;
    for (Index i = 0; i < n; ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        v_.push_back(random_entry(i, 0).real());
      } else {
        v_.push_back(random_entry(i, 0));
      }
      squares += std::norm(v_.back());
      weighted += d(i) * std::norm(v_.back());
    }
    for (Wide& x : v_) x /= std::sqrt(squares);
    for (const Wide x : v_) w_.push_back(2 * (d(std::ssize(w_)) - weighted / squares) * x);
  }

  static double d(Index i) { return static_cast<double>(i + 1); }

  void fill(const Block<T>& block) const {
    const Wide *v = v_.data(), *w = w_.data();
    for (Index j = block.first_column; j < block.first_column + block.columns; ++j) {
      for (Index i = block.first_row; i < block.first_row + block.rows; ++i) {
        block(i - block.first_row, j - block.first_column) =
            static_cast<T>((i == j ? d(i) : 0) - v[i] * conjugate(w[j]) - w[i] * conjugate(v[j]));
      }
    }
  }

  // The larger of |A u - value u| / |A| and ||u|^2 - 1|.
  [[nodiscard]] double error(const T* u, double value) const {
    const Wide *v = v_.data(), *w = w_.data();
    const Index n = std::ssize(v_);
    Wide along_v = 0, along_w = 0;
    double length = 0, squares = 0;
    for (Index i = 0; i < n; ++i) {
      along_v += conjugate(v[i]) * Wide(u[i]);
      along_w += conjugate(w[i]) * Wide(u[i]);
      length += std::norm(Wide(u[i]));
    }
    for (Index i = 0; i < n; ++i)
      squares += std::norm((d(i) - value) * Wide(u[i]) - v[i] * along_w - w[i] * along_v);
    return std::max(std::sqrt(squares) / d(n - 1), std::abs(length - 1));
  }

 private:
  static double conjugate(double x) { return x; }
  static Entry conjugate(Entry x) { return std::conj(x); }

  std::vector<Wide> v_, w_;
};

// Every eigenvalue is judged, and about a thousand eigenvectors, the last among them.
template <class T>
std::optional<Result> solve_reflected(const Options& options, Index n) {
  CAPTURE(n);
  const Reflected<T> a(n);
  const double limit =
      15 * std::sqrt(static_cast<double>(n)) * std::numeric_limits<decltype(std::abs(T{}))>::epsilon();
  Index delivered = 0, wrong_vectors = 0, wrong_values = 0;
  const auto take = [&](const Block<const T>& slab, std::span<const double> values) {
    for (Index j = 0; j < slab.columns; ++j, ++delivered) {
      if ((n - 1 - slab.first_column - j) % (1 + n / 1000) != 0) continue;
      if (!(a.error(&slab(0, j), values[static_cast<std::size_t>(j)]) <= limit)) ++wrong_vectors;
    }
  };
  const auto input = Input<T>::callback(n, [&](const Block<T>& block) { a.fill(block); });
  Solver solver(options);
  try {
    solver.plan(input, Output<T>::callback(take));
  } catch (const Error& error) {
    if (error.bytes_needed() == 0) throw;
    report_skip("order " + std::to_string(n), error.what());
    return std::nullopt;
  }
  const Result result = solver.solve(input, Output<T>::callback(take));
  Index i = 0;
  for (const double value : result.values())
    wrong_values += !(std::abs(value - a.d(i++)) <= limit * a.d(n - 1));
  CHECK(i == n);
  CHECK(delivered == n);
  CHECK(wrong_values == 0);
  CHECK(wrong_vectors == 0);
  return result;
}

}  // namespace

TEST_CASE("a device budget of a quarter of the matrix", "[hard]") {
  const Index n = on_card() ? 4000 : 1400, budget = n * n * 8 / 4;
  const std::optional<Result> result = solve_reflected<double>(one_rank().device_memory(budget), n);
  REQUIRE(result);
  CHECK(result->peak_device_bytes() <= budget);
}

TEST_CASE("complex eigenvectors of order 20", "[hard]") {
  EIG_FOR_EACH_SETUP(1);
  solve_reflected<Entry>(setup.plain(), 20);
  solve_reflected<std::complex<float>>(setup.plain(), 20);
}

TEST_CASE("complex eigenvectors of order 2112", "[hard][.large]") {
  EIG_FOR_EACH_SETUP(1, 3);
  solve_reflected<Entry>(setup.plain(), 2112);
  solve_reflected<std::complex<float>>(setup.plain(), 2112);
}

// Past these orders a count of bytes, of entries or of thread blocks no longer fits 32 or 16 bits.
TEST_CASE("orders at which counts overflow", "[hard][.large]") {
  if (!on_card()) return report_skip("orders above 16,000", "they need a GPU");
  SECTION("16384") { solve_reflected<Entry>(one_rank(), 16384); }
  SECTION("32767") { solve_reflected<double>(one_rank(), 32767); }
  SECTION("46341") { solve_reflected<double>(one_rank(), 46341); }
  SECTION("65537") { solve_reflected<double>(one_rank(), 65537); }
  SECTION("92673") {
    Options options = Setup{Reduction::one_stage, 4}.plain();
    if (!code_of([&] { const Solver probe(Options(options).gpus(4)); })) options.gpus(4);
    solve_reflected<float>(options, 92673);
  }
}

}  // namespace eig::solve_test
