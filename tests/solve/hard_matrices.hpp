// Matrices that have broken other eigensolvers. Their order must be at least 2.
#pragma once

#include <cmath>
#include <utility>

#include "solve/checker.hpp"

namespace eig::solve_test {

inline Dense banded(Index n, Index width) {
  return hermitian(n, [=](Index i, Index j) { return i - j <= width ? random_entry(i, j) : 0; });
}

// Entries fall, or rise, over 30 decades from one corner to the other.
inline Dense graded(Index n, bool rising) {
  return hermitian(n, [=](Index i, Index j) {
    const double along = static_cast<double>(i + j) / static_cast<double>(2 * n - 2);
    return random_entry(i, j) * std::pow(10.0, -30 * (rising ? 1 - along : along));
  });
}

// g g^T, with |g| from 1e-7 to 0.3.
inline Dense rank_one(Index n) {
  const auto g = [n](Index i) {
    const double along = static_cast<double>(i * 7 % n) / static_cast<double>(n - 1);
    return std::copysign(1e-7 * std::pow(3e6, along), random_entry(i, 0).real());
  };
  return hermitian(n, [&](Index i, Index j) { return g(i) * g(j); });
}

inline std::vector<std::pair<const char*, Dense>> hard_matrices(Index n) {
  const Index half = n / 2;
  const auto twins = [=](Index i, Index j) {
    return i / half == j / half ? random_entry(i % half, j % half) : 0;
  };
  const auto hollow = [](Index i, Index j) { return i % 3 == 0 || j % 3 == 0 ? 0 : random_entry(i, j); };
  const auto wilkinson = [=](Index i, Index j) {
    return static_cast<double>(i == j ? std::abs(i - half) : i == j + 1);
  };
  return {{"zero", Dense(n, n)},
          {"ones", hermitian(n, [](Index, Index) { return 1; })},
          {"identity", hermitian(n, [](Index i, Index j) { return i == j ? 1 : 0; })},
          {"diagonal", banded(n, 0)},
          {"tridiagonal", banded(n, 1)},
          {"narrow band", banded(n, 2)},
          {"falling", graded(n, false)},
          {"rising", graded(n, true)},
          {"equal uncoupled blocks", hermitian(2 * half, twins)},
          {"rank one", rank_one(n)},
          {"zero rows", hermitian(n, hollow)},
          {"arrow", hermitian(n, [=](Index i, Index j) { return i == n - 1 ? random_entry(i, j) : 0; })},
          {"Wilkinson", hermitian(n, wilkinson)}};
}

}  // namespace eig::solve_test
