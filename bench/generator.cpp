#include "generator.hpp"

#include <algorithm>
#include <string_view>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/views.hpp"
#include "host/resources.hpp"

namespace eig::bench {

using namespace impl;

namespace {

using Kind = Recipe::Kind;

// A block is filled in so many tasks for each thread, unless those would have fewer entries than this.
constexpr Index kTasksPerThread = 8, kLeastTask = Index{1} << 15;

// Columns of the table of random numbers that no entry of a matrix uses.
enum Stream : Index { kMagnitudes = -1, kSigns = -2, kOrder = -3, kFirstReflector = -4 };

// Removes from the front of `text` the word of `words` that stands there, and returns its place in the list.
std::optional<int> take_word(std::string_view& text, std::initializer_list<std::string_view> words) {
  const std::string_view word = text.substr(0, text.find('_', 1));
  const auto* found = std::find(words.begin(), words.end(), word);
  if (found == words.end()) return std::nullopt;
  text.remove_prefix(word.size());
  return static_cast<int>(found - words.begin());
}

bool has_prescribed_spectrum(Kind kind) {
  return kind == Kind::diag || kind == Kind::poev || kind == Kind::heev;
}

double magnitude(const Recipe& recipe, double condition, Index i, Index n) {
  const double place = static_cast<double>(i) / static_cast<double>(greater(n - 1, 1));
  const double random = uniform(random_bits(recipe.seed, i, kMagnitudes));
  switch (recipe.spectrum) {
    case Recipe::Spectrum::arith:
      return (1 - place) + place / condition;
    case Recipe::Spectrum::geo:
      return std::pow(condition, -place);
    case Recipe::Spectrum::logrand:
      return std::pow(condition, -random);
    case Recipe::Spectrum::cluster0:
      return i == 0 ? 1 : 1 / condition;
    case Recipe::Spectrum::cluster1:
      return place < 1 ? 1 : 1 / condition;
    default:
      return random;
  }
}

// Returns the eigenvalues in random order.
std::vector<double> prescribed_eigenvalues(const Recipe& recipe, double condition, Index n) {
  std::vector<double> values;
  for (Index i = 0; i < n; ++i) {
    const bool negative = recipe.kind == Kind::heev && uniform(random_bits(recipe.seed, i, kSigns)) < 0.5;
    values.push_back((negative ? -1 : 1) * magnitude(recipe, condition, i, n));
    std::swap(values.back(), values[random_bits(recipe.seed, i, kOrder) % values.size()]);
  }
  return values;
}

template <class R>
double scale_factor(Recipe::Scale scale) {
  if (scale == Recipe::Scale::unit) return 1;
  const R edge =
      scale == Recipe::Scale::small ? std::numeric_limits<R>::min() : std::numeric_limits<R>::max();
  return std::sqrt(static_cast<double>(edge));
}

// Sums term(i) over [first, last) pairwise, so that the error does not grow with the length.
template <class Term>
auto pairwise_sum(std::size_t first, std::size_t last, const Term& term) -> decltype(term(first)) {
  if (last - first == 1) return term(first);
  const std::size_t middle = first + (last - first) / 2;
  return pairwise_sum(first, middle, term) + pairwise_sum(middle, last, term);
}

// Makes one draw for each part of a number.
template <class Wide, class Draw>
Wide draw_parts(std::uint64_t bits, Draw draw) {
  return from_parts<Wide>(draw(bits), kIsComplex<Wide> ? draw(mix(~bits)) : 0);
}

}  // namespace

void Recipe::set_name(const std::string& name) {
  std::string_view rest = name;
  const std::optional<int> first =
      take_word(rest, {"zero", "ones", "identity", "rand", "rands", "randn", "diag", "poev", "heev"});
  kind = static_cast<Kind>(first.value_or(0));
  if (has_prescribed_spectrum(kind)) {
    spectrum = static_cast<Spectrum>(
        take_word(rest, {"_rand", "_arith", "_geo", "_logrand", "_cluster0", "_cluster1"}).value_or(0));
  }
  scale = static_cast<Scale>(take_word(rest, {"", "_small", "_large"}).value_or(0));
  if (!first || !rest.empty()) {
    fail(ErrorCode::invalid_argument, "unknown matrix '", name,
         "': the names are zero, ones, identity, rand, rands and randn, or diag, poev and heev followed by "
         "_arith, _geo, _logrand, _cluster0 or _cluster1; any may end in _small or _large");
  }
}

template <Scalar T>
Generator<T>::Generator(const Recipe& recipe, Index n, Triangle triangle)
    : recipe_(recipe),
      n_(n),
      triangle_(triangle),
      scale_(scale_factor<io::RealOf<T>>(recipe.scale)),
      pool_(std::make_unique<ThreadPool>(usable_threads())) {
  const auto length = static_cast<std::size_t>(n);
  if (recipe.kind == Kind::zero || recipe.kind == Kind::identity) {
    diagonal_.assign(length, recipe.kind == Kind::identity ? 1 : 0);
  } else if (has_prescribed_spectrum(recipe.kind)) {
    const double usual = 1 / std::sqrt(2 * io::unit_roundoff(io::kPrecision<T>));
    diagonal_ = prescribed_eigenvalues(recipe, recipe.condition.value_or(usual), n);
  }
  if (n > 0 && (recipe.kind == Kind::poev || recipe.kind == Kind::heev)) {
    factors_.resize(length);
    for (std::size_t k = 0; k < kReflectors; ++k) apply_reflector(k);
  }
}

// With H = I - 2 v v^H and p = A v, H A H = A + v w^H + w v^H for w = 2 (v^H p) v - 2 p.
template <Scalar T>
void Generator<T>::apply_reflector(std::size_t k) {
  const std::size_t n = factors_.size();
  std::vector<Wide> v(n), p(n);
  for (std::size_t i = 0; i < n; ++i) {
    const Index stream = kFirstReflector - static_cast<Index>(k);
    v[i] = draw_parts<Wide>(random_bits(recipe_.seed, static_cast<Index>(i), stream), gaussian);
  }
  const double norm = std::sqrt(pairwise_sum(0, n, [&](std::size_t i) { return abs2(v[i]); }));
  for (std::size_t i = 0; i < n; ++i) {
    v[i] = v[i] / norm;
    p[i] = diagonal_[i] * v[i];
  }
  for (std::size_t m = 0; m < k; ++m) {
    const Wide on_v = pairwise_sum(0, n, [&](std::size_t i) { return conj(factors_[i].v[m]) * v[i]; });
    const Wide on_w = pairwise_sum(0, n, [&](std::size_t i) { return conj(factors_[i].w[m]) * v[i]; });
    for (std::size_t i = 0; i < n; ++i) p[i] += factors_[i].v[m] * on_w + factors_[i].w[m] * on_v;
  }
  const double quotient = pairwise_sum(0, n, [&](std::size_t i) { return real(conj(v[i]) * p[i]); });
  for (std::size_t i = 0; i < n; ++i) {
    factors_[i].v[k] = v[i];
    factors_[i].w[k] = 2.0 * (quotient * v[i] - p[i]);
  }
}

// entry(i, j), for i >= j, is the matrix before scaling and before its diagonal is added.
template <Scalar T>
template <class Entry>
void Generator<T>::fill_with(const Block<T>& block, Entry entry) const {
  const Index tasks =
      std::clamp<Index>(block.rows * block.columns / kLeastTask, 1, kTasksPerThread * pool_->threads());
  const Index across = std::clamp<Index>(block.columns, 1, tasks), down = ceil_div(tasks, across);
  pool_->run(across * down, [&](Index k) {
    const Range rows = Range{0, block.rows}.share(k % down, down),
                columns = Range{0, block.columns}.share(k / down, across);
    const auto store = [scale = scale_](Wide x) {
      return io::make_scalar<T>(scale * real(x), scale * imag(x));
    };
    const Index top = block.first_row + rows.begin, bottom = top + rows.size();
    for (Index c = columns.begin; c < columns.end; ++c) {
      const Index j = block.first_column + c;
      T* column = &block(rows.begin, c);
      if (triangle_ == Triangle::lower) {
        for (Index i = greater(j + 1, top); i < bottom; ++i) column[i - top] = store(entry(i, j));
      } else {
        for (Index i = top; i < lesser(j, bottom); ++i) column[i - top] = store(conj(entry(j, i)));
      }
      if (top <= j && j < bottom) {
        const double shift = diagonal_.empty() ? 0 : diagonal_[static_cast<std::size_t>(j)];
        column[j - top] = store(real(entry(j, j)) + shift);
      }
    }
  });
}

template <Scalar T>
void Generator<T>::fill(const Block<T>& block) const {
  const auto random = [seed = recipe_.seed](auto draw) {
    return [seed, draw](Index i, Index j) { return draw_parts<Wide>(random_bits(seed, i, j), draw); };
  };
  switch (recipe_.kind) {
    case Kind::rand:
      return fill_with(block, random([](std::uint64_t bits) { return uniform(bits); }));
    case Kind::rands:
      return fill_with(block, random([](std::uint64_t bits) { return 2 * uniform(bits) - 1; }));
    case Kind::randn:
      return fill_with(block, random([](std::uint64_t bits) { return gaussian(bits); }));
    case Kind::poev:
    case Kind::heev:
      return fill_with(block, [rows = factors_.data()](Index i, Index j) {
        Wide sum = 0;
        for (std::size_t k = 0; k < kReflectors; ++k) {
          sum += rows[i].v[k] * conj(rows[j].w[k]) + rows[i].w[k] * conj(rows[j].v[k]);
        }
        return sum;
      });
    default:
      return fill_with(block, [all = Wide(recipe_.kind == Kind::ones ? 1 : 0)](Index, Index) { return all; });
  }
}

template <Scalar T>
std::optional<std::vector<double>> Generator<T>::spectrum() const {
  std::vector<double> values = diagonal_;
  if (recipe_.kind == Kind::ones && n_ > 0) {
    values.resize(static_cast<std::size_t>(n_));
    values.back() = static_cast<double>(n_);
  }
  if (std::ssize(values) != n_) return std::nullopt;
  for (double& value : values) value *= scale_;
  std::sort(values.begin(), values.end());
  return values;
}

template class Generator<float>;
template class Generator<double>;
template class Generator<std::complex<float>>;
template class Generator<std::complex<double>>;

}  // namespace eig::bench
