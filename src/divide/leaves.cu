// A warp takes a leaf, and a lane one row of its eigenvector matrix. Every lane runs the same implicit QL
// iteration on its own copy of the leaf, so they exchange nothing. The latency of the chain of rotations
// bounds it.
#include "backend/cuda/launch.cuh"
#include "backend/cuda/warp.cuh"
#include "divide/leaves.hpp"

namespace eig::impl {

namespace {

static_assert(kLargestLeaf <= kWarp);
constexpr int kSweepsPerRow = 30;
// An off-diagonal entry this small beside the largest entry of T is dropped. No square underflows above it.
constexpr double kNegligible = kEpsilon<double> / 8;

struct Leaf {
  double d[kLargestLeaf], e[kLargestLeaf];
  double z[kLargestLeaf];  // One row of the product of all rotations.
};

// One QL step with Wilkinson's shift on the unreduced rows top to bottom.
__device__ void sweep(Leaf& leaf, int top, int bottom) {
  auto& [d, e, z] = leaf;
  const double ratio = (d[top + 1] - d[top]) / (2 * e[top]);
  const double shift = d[top] - e[top] / (ratio + copysign(sqrt(ratio * ratio + 1), ratio));
  double pivot = d[bottom] - shift, sine = 1, cosine = 1, moved = 0;
  for (int i = bottom - 1; i >= top; --i) {
    const double bulge = sine * e[i], coupling = cosine * e[i];
    const double length = sqrt(bulge * bulge + pivot * pivot);
    e[i + 1] = length;
    sine = bulge / length;
    cosine = pivot / length;
    const double lower = d[i + 1] - moved, mixed = (d[i] - lower) * sine + 2 * cosine * coupling;
    moved = sine * mixed;
    d[i + 1] = lower + moved;
    pivot = cosine * mixed - coupling;

    const double left = z[i], right = z[i + 1];
    z[i] = cosine * left - sine * right;
    z[i + 1] = sine * left + cosine * right;
  }
  d[top] -= moved;
  e[top] = pivot;
  e[bottom] = 0;
}

// A shift cannot resolve what is below the rounding of the entry's neighbours, so that is dropped too.
__device__ bool couples(const Leaf& leaf, int i) {
  return fabs(leaf.e[i]) > fmax(kNegligible, kEpsilon<double> * (fabs(leaf.d[i]) + fabs(leaf.d[i + 1])));
}

__device__ bool diagonalize(Leaf& leaf, int size) {
  int sweeps_left = kSweepsPerRow * size;
  for (int top = 0; top < size;) {
    int bottom = top;
    while (bottom + 1 < size && couples(leaf, bottom)) ++bottom;
    if (bottom == top) {
      ++top;
    } else {
      if (sweeps_left-- == 0) return false;
      sweep(leaf, top, bottom);
    }
  }
  return true;
}

__global__ void __launch_bounds__(kWarp) leaves_kernel(Leaves leaves, Turn turn) {
  const Index node = blockIdx.x;
  const Range rows = leaves.level.rows(node);
  const int size = static_cast<int>(rows.size()), row = lane_index();
  if (!turn.takes(node) || row >= size) return;

  Leaf leaf;
  for (int j = 0; j < size; ++j) {
    leaf.d[j] = leaves.tridiagonal(rows.begin + j, 0);
    leaf.e[j] = leaves.tridiagonal(rows.begin + j, 1);
    leaf.z[j] = j == row ? 1 : 0;
  }
  const bool converged = diagonalize(leaf, size);

  const Matrix<double> pairs = leaves.pairs.row_range(rows);
  for (int j = 0; j < size; ++j) {
    int place = 0;
    for (int k = 0; k < size; ++k) {
      if (leaf.d[k] < leaf.d[j] || (leaf.d[k] == leaf.d[j] && k < j)) ++place;
    }
    leaves.vectors(node * leaves.level.stride() + row, place) = leaf.z[j];
    if (row == 0) {
      pairs(place, 0) = converged ? leaf.d[j] : NAN;
      pairs(place, 1) = leaf.z[j];
    }
    if (row == size - 1) pairs(place, 2) = leaf.z[j];
  }
}

}  // namespace

void SolveLeaves::gpu(const Gpu& gpu) const {
  launch(gpu, leaves_kernel, {leaves.level.nodes(), kWarp}, leaves, turn);
}

}  // namespace eig::impl
