#include "divide/deflation.hpp"

#include <algorithm>

namespace eig::impl {

namespace {

struct Pole {
  Eigenpair pair;
  double z;
  Route route;
};

// Takes one merge's poles in ascending order. Kept ones fill its positions from the front, and deflated ones
// from the back. The latest kept pole waits, as the next one may still deflate it.
class Deflator {
 public:
  Deflator(Range rows, double z_norm, double tolerance, DeflatedLevel& out)
      : free_(rows), z_norm_(z_norm), tolerance_(tolerance), out_(out) {}

  void add(Pole pole) {
    if (std::abs(pole.z) * z_norm_ <= tolerance_) return place(--free_.end, pole, Route::Kind::deflated);
    if (waiting_.z != 0) {
      // A rotation that moves all of z to this pole leaves gap cosine sine off the diagonal.
      const double gap = pole.pair.value - waiting_.pair.value, square = abs2(pole.z) + abs2(waiting_.z);
      if (std::abs(gap * pole.z * waiting_.z) <= tolerance_ * square) {
        rotate(waiting_, pole, gap, std::sqrt(square));
        place(--free_.end, waiting_, Route::Kind::partner);
        pole.route.partner = free_.end;
      } else {
        place(free_.begin++, waiting_, Route::Kind::kept);
      }
    }
    waiting_ = pole;
  }

  // Returns the end of the kept positions.
  Index finish() {
    if (waiting_.z != 0) place(free_.begin++, waiting_, Route::Kind::kept);
    return free_.begin;
  }

 private:
  static void rotate(Pole& lower, Pole& upper, double gap, double length) {
    const double cosine = upper.z / length, sine = lower.z / length, shift = sine * sine * gap;
    const Eigenpair a = lower.pair, b = upper.pair;
    lower.pair = {a.value + shift, cosine * a.first - sine * b.first, cosine * a.last - sine * b.last, 0};
    // Rounding must not take the pole below the one it replaces, nor so toward the kept one before that.
    upper.pair = {std::max(b.value - shift, a.value), sine * a.first + cosine * b.first,
                  sine * a.last + cosine * b.last, 0};
    upper.z = length;
    upper.route.cosine = cosine;
    upper.route.sine = sine;
  }

  void place(Index position, Pole pole, Route::Kind kind) {
    pole.pair.position = pole.route.from = position;
    pole.route.kind = kind;
    host_view(out_.pairs)[position] = pole.pair;
    host_view(out_.z)[position] = pole.z;
    host_view(out_.routes)[position] = pole.route;
  }

  Range free_;
  double z_norm_, tolerance_;
  DeflatedLevel& out_;
  Pole waiting_{};  // Its z is 0 until a pole has been kept.
};

}  // namespace

void deflate(Level level, const std::vector<Eigenpair>& children, const std::vector<double>& off_diagonal,
             double tolerance, DeflatedLevel& out) {
  out.kept.clear();
  out.pairs.resize(children.size());
  out.z.resize(children.size());
  out.routes.resize(children.size());
  const auto pairs = host_view(children);
  const Level below{level.n, level.depth + 1};
  for (Index node = 0; node < level.nodes(); ++node) {
    Range left = below.rows(2 * node), right = below.rows(2 * node + 1);
    const bool only_child = left.empty() || right.empty();
    // z = sqrt|b| (the last row of Z1, sign(b) times the first row of Z2).
    const double b = only_child ? 0 : host_view(off_diagonal)[left.end - 1];
    const double left_factor = std::sqrt(std::abs(b)), right_factor = std::copysign(left_factor, b);
    Deflator deflator(level.rows(node), std::sqrt(2 * std::abs(b)), tolerance, out);
    while (!left.empty() || !right.empty()) {
      if (right.empty() || (!left.empty() && pairs[left.begin].value <= pairs[right.begin].value)) {
        const Eigenpair& pair = pairs[left.begin++];
        deflator.add({{pair.value, pair.first, only_child ? pair.last : 0, 0},
                      left_factor * pair.last,
                      {.to = pair.position}});
      } else {
        const Eigenpair& pair = pairs[right.begin++];
        deflator.add({{pair.value, only_child ? pair.first : 0, pair.last, 0},
                      right_factor * pair.first,
                      {.to = pair.position}});
      }
    }
    out.kept.push_back(deflator.finish() - level.rows(node).begin);
  }
}

void sort_pairs(Level level, DeflatedLevel& deflated, std::vector<Eigenpair>& sorted) {
  const auto by_value = [](const Eigenpair& a, const Eigenpair& b) { return a.value < b.value; };
  sorted.resize(deflated.pairs.size());
  for (Index node = 0; node < level.nodes(); ++node) {
    const Range rows = level.rows(node);
    const auto begin = deflated.pairs.begin() + rows.begin, end = begin + rows.size();
    const auto middle = begin + host_view(deflated.kept)[node];
    // The deflated values came in ascending order, but for those that waited or were rotated.
    std::reverse(middle, end);
    if (!std::is_sorted(middle, end, by_value)) std::stable_sort(middle, end, by_value);
    std::merge(begin, middle, middle, end, sorted.begin() + rows.begin, by_value);
  }
}

}  // namespace eig::impl
