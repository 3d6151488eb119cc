// The work of SolveSecular for one position, for both backends.
//
// `Lanes` are the threads that share it: lane index() of kCount takes every kCount-th pole, and sum() and
// product() give all lanes the same bits, so that they branch alike.
#pragma once

#include "divide/secular.hpp"

namespace eig::impl {

// The sums of w / t, |w / t|, w / t^2 and w / t^3 over some poles, with w = z^2 and t = pole - x.
struct PoleSums {
  double value = 0, magnitude = 0, slope = 0, bend = 0;

  EIG_HD void add(double z, double distance) {
    const double inverse = 1 / distance, term = z * z * inverse, derivative = term * inverse;
    value += term;
    magnitude += std::fabs(term);
    slope += derivative;
    bend += derivative * inverse;
  }
};

// Sums over all poles but j and j + 1, at origin + offset. Near poles, whose terms are largest, come last.
template <class Lanes>
EIG_HD PoleSums sum_outer_poles(const Secular& s, Range poles, Index j, double origin, double offset) {
  PoleSums below, above;
  for (Index i = poles.begin + Lanes::index(); i < j; i += Lanes::kCount) {
    below.add(s.at(Secular::kZ, i), (s.at(Secular::kPole, i) - origin) - offset);
  }
  for (Index i = poles.end - 1 - Lanes::index(); i > j + 1; i -= Lanes::kCount) {
    above.add(s.at(Secular::kZ, i), (s.at(Secular::kPole, i) - origin) - offset);
  }
  return {Lanes::sum(below.value + above.value), Lanes::sum(above.value - below.value),
          Lanes::sum(below.slope + above.slope), Lanes::sum(below.bend + above.bend)};
}

// Returns the t > 0 with rest + slope (t - x) / (1 - curve (t - x)) = weight / t. If there is none, the
// result is negative, infinite or NaN.
EIG_HD inline double root_of_model(double x, double weight, double rest, double slope, double curve) {
  const double at_origin = 1 + curve * x;
  const double a = slope - rest * curve, b = rest * at_origin - slope * x + weight * curve;
  const double c = weight * at_origin, radical = std::sqrt(b * b + 4 * a * c);
  return b > 0 ? 2 * c / (b + radical) : (radical - b) / (2 * a);
}

struct Root {
  double origin, offset;
};

// Iterates on x = |offset|. The origin's term of f is kept exact, and all others are modelled by a constant
// and one free pole that match their value and two derivatives. That converges cubically. A step that leaves
// the bracket is replaced by bisection, as is every other step of a slow iteration.
template <class Lanes>
EIG_HD Root find_root(const Secular& s, Range poles, Index j) {
  constexpr int kMostSteps = 200, kPatience = 12;
  // After a relative step this small the model's error, which is its cube, is far below rounding.
  constexpr double kLastStep = 0x1p-20;
  constexpr double kNoise = 4 * kEpsilon<double>;

  // The last root is at most |z|^2 above its pole. Any other starts halfway to the next pole.
  const bool is_last = j + 1 == poles.end;
  double x = 0;
  if (is_last) {
    for (Index i = poles.begin + Lanes::index(); i < poles.end; i += Lanes::kCount) {
      x += abs2(s.at(Secular::kZ, i));
    }
    x = Lanes::sum(x);
  } else {
    x = (s.at(Secular::kPole, j + 1) - s.at(Secular::kPole, j)) / 2;
  }
  double low = 0, high = is_last ? 2 * x : x, side = 1;
  Index near = j, far = j + 1;

  for (int step = 0; step < kMostSteps; ++step) {
    PoleSums others = sum_outer_poles<Lanes>(s, poles, j, s.at(Secular::kPole, near), side * x);
    if (step == 0 && !is_last &&
        1 + others.value + (abs2(s.at(Secular::kZ, far)) - abs2(s.at(Secular::kZ, near))) / x < 0) {
      near = j + 1;
      far = j;
      side = -1;
    }
    const double origin = s.at(Secular::kPole, near), weight = abs2(s.at(Secular::kZ, near));
    if (!is_last) others.add(s.at(Secular::kZ, far), (s.at(Secular::kPole, far) - origin) - side * x);

    // side f = rest - weight / x increases with x.
    const double rest = side * (1 + others.value), f = rest - weight / x;
    const double curve = others.slope > 0 ? side * others.bend / others.slope : 0;
    const double next = root_of_model(x, weight, rest, others.slope, curve);
    if (std::fabs(next - x) <= kLastStep * x) return {origin, side * next};
    (f < 0 ? low : high) = x;
    if (std::fabs(f) <= kNoise * (1 + others.magnitude + weight / x) || high - low <= kNoise * high) {
      return {origin, side * x};
    }
    if (low < next && next < high && (step < kPatience || step % 2 == 0)) {
      x = next;
    } else {
      x = low > 0 ? std::sqrt(low * high) : high / 16;  // An offset can be many decades below the gap.
    }
  }
  return {s.at(Secular::kPole, near), NAN};
}

// weight[i]^2 = product(root[j] - d[i]) / product(d[j] - d[i], j != i). The roots interlace the poles, so no
// partial product of these ratios leaves the range of a double.
template <class Lanes>
EIG_HD double find_weight(const Secular& s, Range poles, Index i) {
  const double pole = s.at(Secular::kPole, i);
  double square = 1;
  for (Index j = poles.begin + Lanes::index(); j < poles.end; j += Lanes::kCount) {
    square *= s.distance(i, j) / (j == i ? -1 : pole - s.at(Secular::kPole, j));
  }
  return std::copysign(std::sqrt(Lanes::product(square)), s.at(Secular::kZ, i));
}

struct VectorSummary {
  double scale, first, last;
};

// The sums over some entries u of an unscaled eigenvector, of u^2 and of u times the basis' two rows.
struct VectorSums {
  double square = 0, first = 0, last = 0;

  EIG_HD void add(const Secular& s, Index i, Index j) {
    const double entry = s.at(Secular::kWeight, i) / s.distance(i, j);
    square += entry * entry;
    first += entry * s.at(Secular::kFirstIn, i);
    last += entry * s.at(Secular::kLastIn, i);
  }
};

template <class Lanes>
EIG_HD VectorSummary summarize_vector(const Secular& s, Range poles, Index j) {
  VectorSums below, above;
  for (Index i = poles.begin + Lanes::index(); i <= j; i += Lanes::kCount) below.add(s, i, j);
  for (Index i = poles.end - 1 - Lanes::index(); i > j; i -= Lanes::kCount) above.add(s, i, j);
  const double scale = 1 / std::sqrt(Lanes::sum(below.square + above.square));
  return {scale, scale * Lanes::sum(below.first + above.first), scale * Lanes::sum(below.last + above.last)};
}

template <class Lanes, SecularStep kStep>
EIG_HD void solve_position(const Secular& s, RoundRobin turn, Index position) {
  const Range poles = s.kept_positions(s.level.node_of(position));
  const bool wanted = position < poles.end && turn.takes(position), writes = Lanes::index() == 0;
  if constexpr (kStep == SecularStep::roots) {
    const Root root = wanted ? find_root<Lanes>(s, poles, position) : Root{};
    if (!writes) return;
    s.at(Secular::kOrigin, position) = root.origin;
    s.at(Secular::kOffset, position) = root.offset;
  } else if constexpr (kStep == SecularStep::weights) {
    const double weight = wanted ? find_weight<Lanes>(s, poles, position) : 0;
    if (writes) s.at(Secular::kWeight, position) = weight;
  } else {
    const VectorSummary vector = wanted ? summarize_vector<Lanes>(s, poles, position) : VectorSummary{};
    if (!writes) return;
    s.at(Secular::kScale, position) = vector.scale;
    s.at(Secular::kFirstOut, position) = vector.first;
    s.at(Secular::kLastOut, position) = vector.last;
  }
}

}  // namespace eig::impl
