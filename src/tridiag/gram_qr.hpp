// The Householder QR of a tall leaf from its Gram matrix, with one sum over the rows in place of one a
// column.
//
// If A^H A = R^H R and the signs S avoid cancellation, then A - [S R; 0] = V K is an LU factorization, whose
// V holds the reflectors. So the rows under the top block take only a triangular solve, and T = -K (S R)^-1
// V1^-H.
//
// This is as accurate as Householder's own method only while the columns are far from dependent. Otherwise a
// second pass does the same for A R^-1, whose columns usually are (Cholesky QR twice). If they are not, A is
// left as it was. The device makes these choices, so the host never waits.
#pragma once

#include "tridiag/leaf.hpp"

namespace eig::impl {

enum class GramVerdict : int { refused, again, done };

// A triangle that rows are solved with. It is stored by rows, has the reciprocals on its diagonal, and is
// padded with zeros to a multiple of this many columns.
constexpr int kTriangleUnit = 32;

template <class T>
struct GramPass {
  enum Triangle { kFirstR, kK, kSignedR, kAdjointV, kTriangles };

  int number;  // It is 0 or 1.
  Leaf<T> leaf;
  Matrix<T> gram;  // That of source().
  Vector<T> triangles;
  Vector<GramVerdict> verdicts;  // Each pass sets its own.
  int owner = gram.owner;

  static constexpr EIG_HD int padded_width(Index width) {
    return static_cast<int>(round_up(width, kTriangleUnit));
  }
  static Index triangles_size(Index width) {
    return Index{kTriangles} * padded_width(width) * padded_width(width);
  }
  // Returns the entries of the two matrices that FactorGram works in.
  static constexpr EIG_HD Index work_size(Index width) { return 2 * width * (padded_width(width) + 1); }

  [[nodiscard]] EIG_HD int width() const { return static_cast<int>(leaf.a.columns); }
  [[nodiscard]] EIG_HD int edge() const { return padded_width(width()); }
  [[nodiscard]] EIG_HD T* triangle(Triangle which) const {
    return triangles.data + Index{which} * edge() * edge();
  }
  [[nodiscard]] EIG_HD Matrix<T> source() const { return number == 0 ? leaf.a : leaf.v; }
  [[nodiscard]] EIG_HD bool is_needed() const { return number == 0 || verdicts[0] == GramVerdict::again; }
};

// Gives the verdict and the triangles. If the verdict is `done`, it also sets the top blocks and the taus,
// and t = -K.
template <class T>
struct FactorGram {
  GramPass<T> pass;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

// Finishes v, a and t if the verdict is `done`. If it is `again`, v becomes A R^-1.
template <class T>
struct SolveRows {
  GramPass<T> pass;

  void cpu() const;
  void gpu(const Gpu& gpu) const;
};

}  // namespace eig::impl
