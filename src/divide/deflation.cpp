#include "divide/deflation.hpp"

#include <algorithm>
#include <span>

namespace eig::impl {

namespace {

struct Pole {
  Eigenpair pair;
  double z;
  Route route;
  double root = root_scale();

  // Returns the square root of the pole's scale. Scales themselves could underflow in a product.
  [[nodiscard]] double root_scale() const { return std::max(std::sqrt(std::abs(pair.value)), std::abs(z)); }
};

// Multiplies by 2^exponent as scalbn() does, which takes several times as long.
class PowerOfTwo {
 public:
  explicit PowerOfTwo(int exponent = 0) : exponent_(exponent), factor_(std::scalbn(1.0, exponent)) {}
  double operator()(double x) const {
    return std::isnormal(factor_) ? x * factor_ : std::scalbn(x, exponent_);
  }

 private:
  int exponent_;
  double factor_;
};

// In a merge scaled to order 1, no root scale counts as less. That keeps the secular equation within range.
constexpr double kLeastRootScale = 0x1p-150;

// Deflates one merge. Kept poles fill its positions from the front, and deflated ones from the back.
class Deflator {
 public:
  Deflator(Range rows, double tolerance, DeflatedLevel& out)
      : free_(rows), tolerance_(tolerance), out_(out) {}

  void run(const std::vector<Pole>& poles) {
    for (const Pole& pole : poles) relative_norm_ += pole.z == 0 ? 0 : abs2(pole.z / pole.root);
    relative_norm_ = std::sqrt(relative_norm_);
    double largest = 0;
    for (const Pole& pole : poles) largest = is_uncoupled(pole) ? largest : std::max(largest, pole.root);
    const int exponent = largest > 0 ? std::ilogb(largest) : 0;
    floor_ = std::scalbn(kLeastRootScale, exponent);
    scale_value_ = PowerOfTwo(-2 * exponent);
    scale_z_ = PowerOfTwo(-exponent);

    const Index first = free_.begin;
    for (const Pole& pole : poles) add(pole);
    if (waiting_.z != 0) keep(waiting_);
    out_.kept.push_back(free_.begin - first);
    out_.exponents.push_back(exponent);
  }

 private:
  [[nodiscard]] double floored(const Pole& pole) const { return std::max(pole.root, floor_); }

  // Returns whether all of the pole's row of z z^T is negligible.
  [[nodiscard]] bool is_uncoupled(const Pole& pole) const {
    return std::abs(pole.z) * relative_norm_ <= tolerance_ * floored(pole);
  }

  // Poles come in ascending order. The latest kept pole waits, as the next one may still deflate it.
  void add(Pole pole) {
    if (is_uncoupled(pole)) return place(--free_.end, pole, Route::Kind::deflated);
    if (waiting_.z != 0 && !deflate_waiting(pole)) keep(waiting_);
    waiting_ = pole;
  }

  // A rotation that moves all of z to this pole leaves gap cosine sine off the diagonal. It is made if that
  // is negligible.
  bool deflate_waiting(Pole& pole) {
    const double gap = pole.pair.value - waiting_.pair.value,
                 limit = tolerance_ * floored(pole) * floored(waiting_);
    // Most pairs are so far from that as to need no square root or division.
    const double own = std::abs(pole.z), other = std::abs(waiting_.z);
    if (gap * std::min(own, other) > 4 * limit * std::max(own, other)) return false;
    const double length = std::hypot(own, other), cosine = pole.z / length, sine = waiting_.z / length;
    if (std::abs(gap * cosine * sine) > limit) return false;
    rotate(waiting_, pole, cosine, sine);
    pole.z = length;
    pole.root = pole.root_scale();
    place(--free_.end, waiting_, Route::Kind::partner);
    pole.route.partner = free_.end;
    return true;
  }

  static void rotate(Pole& lower, Pole& upper, double cosine, double sine) {
    const Eigenpair a = lower.pair, b = upper.pair;
    // Each new value is a small step from the nearer old one, so a small value is not lost in a large one.
    const bool swaps = std::abs(sine) > std::abs(cosine);
    const double step = abs2(swaps ? cosine : sine) * (b.value - a.value);
    lower.pair = {swaps ? b.value - step : a.value + step, cosine * a.first - sine * b.first,
                  cosine * a.last - sine * b.last, 0};
    upper.pair = {swaps ? a.value + step : b.value - step, sine * a.first + cosine * b.first,
                  sine * a.last + cosine * b.last, 0};
    upper.route.cosine = cosine;
    upper.route.sine = sine;
  }

  void keep(Pole pole) {
    pole.pair.value = scale_value_(pole.pair.value);
    pole.z = scale_z_(pole.z);
    place(free_.begin++, pole, Route::Kind::kept);
  }

  void place(Index position, Pole pole, Route::Kind kind) {
    pole.pair.position = pole.route.from = position;
    pole.route.kind = kind;
    host_view(out_.pairs)[position] = pole.pair;
    host_view(out_.z)[position] = pole.z;
    host_view(out_.routes)[position] = pole.route;
  }

  Range free_;
  double tolerance_;
  DeflatedLevel& out_;
  double relative_norm_ = 0;  // The norm of z, with each entry divided by its root scale.
  double floor_ = 0;
  PowerOfTwo scale_value_, scale_z_;
  Pole waiting_{};  // Its z is 0 until a pole has been kept.
};

}  // namespace

Tear tear_at(const Tridiagonal& t, Index row) {
  const double b = host_view(t.off_diagonal)[row], size = std::abs(b);
  const double above = std::abs(host_view(t.diagonal)[row]), below = std::abs(host_view(t.diagonal)[row + 1]);
  if (size <= kEpsilon<double> * std::sqrt(above) * std::sqrt(below)) return {};
  // Both neighbours give up the same share of themselves, but the larger gives no more than itself or b.
  const double larger = std::sqrt(std::max({above, below, size})),
               smaller = std::sqrt(std::min(above, below));
  const double small =
      std::min(std::sqrt(size), std::max(std::sqrt(size) * std::sqrt(smaller / larger), size / larger));
  const double first = above < below ? small : size / small;
  return {first, b / first};
}

void deflate(Level level, const std::vector<Eigenpair>& children, const Tridiagonal& t, double tolerance,
             DeflatedLevel& out) {
  out.kept.clear();
  out.exponents.clear();
  out.pairs.resize(children.size());
  out.z.resize(children.size());
  out.routes.resize(children.size());
  const auto pairs = host_view(children);
  const Level below{level.n, level.depth + 1};
  std::vector<Pole> poles;
  poles.reserve(static_cast<std::size_t>(level.largest()));
  for (Index node = 0; node < level.nodes(); ++node) {
    Range left = below.rows(2 * node), right = below.rows(2 * node + 1);
    const bool only_child = left.empty() || right.empty();
    // z = (above times the last row of Z1, below times the first row of Z2).
    const Tear tear = only_child ? Tear{} : tear_at(t, left.end - 1);
    poles.clear();
    while (!left.empty() || !right.empty()) {
      if (right.empty() || (!left.empty() && pairs[left.begin].value <= pairs[right.begin].value)) {
        const Eigenpair& pair = pairs[left.begin++];
        poles.push_back({{pair.value, pair.first, only_child ? pair.last : 0, 0},
                         tear.above * pair.last,
                         {.to = pair.position}});
      } else {
        const Eigenpair& pair = pairs[right.begin++];
        poles.push_back({{pair.value, only_child ? pair.first : 0, pair.last, 0},
                         tear.below * pair.first,
                         {.to = pair.position}});
      }
    }
    Deflator(level.rows(node), tolerance, out).run(poles);
  }
}

void sort_pairs(Level level, DeflatedLevel& deflated, std::vector<Eigenpair>& sorted) {
  const auto by_value = [](const Eigenpair& a, const Eigenpair& b) { return a.value < b.value; };
  sorted.resize(deflated.pairs.size());
  for (Index node = 0; node < level.nodes(); ++node) {
    const Range rows = level.rows(node);
    const auto begin = deflated.pairs.begin() + rows.begin, end = begin + rows.size();
    const auto middle = begin + host_view(deflated.kept)[node];
    const PowerOfTwo unscale(2 * host_view(deflated.exponents)[node]);
    for (Eigenpair& pair : std::span(begin, middle)) pair.value = unscale(pair.value);
    // The deflated values came in ascending order, but for those that waited or were rotated.
    std::reverse(middle, end);
    if (!std::is_sorted(middle, end, by_value)) std::stable_sort(middle, end, by_value);
    std::merge(begin, middle, middle, end, sorted.begin() + rows.begin, by_value);
  }
}

}  // namespace eig::impl
