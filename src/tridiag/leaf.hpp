// Up to 64 columns of a panel, which are factored together.
#pragma once

#include "device/queue.hpp"

namespace eig::impl {

constexpr int kLeafColumns = 64;

// a becomes R with the reflectors' tails under it, and Q = I - v t v^H, with v and t written out in full.
// Columns past the last row get tau = 0.
template <class T>
struct Leaf {
  Matrix<T> a, v, t;
  Vector<T> taus;
  int owner = a.owner;
};

}  // namespace eig::impl
