// The work of FactorGram and SolveRows, for both backends.
//
// `Lanes` are the threads that share a step: lane index() of count(), which is 1 or a multiple of 64. any()
// is a barrier that tells all lanes whether one of them passed true.
#pragma once

#include "tridiag/gram_qr.hpp"
#include "tridiag/reflector.hpp"

#ifdef __CUDA_ARCH__
#define EIG_PRAGMA(text) _Pragma(#text)
#define EIG_UNROLL(count) EIG_PRAGMA(unroll count)
#else
#define EIG_UNROLL(count)
#endif

namespace eig::impl {

// Factors the Gram matrix and the top block side by side. It lies in a GPU's shared memory, and so has no
// constructor.
template <class T, class Lanes>
class GramFactors {
 public:
  EIG_HD void run(const GramPass<T>& pass, T* work) {
    GramVerdict verdict = GramVerdict::refused;
    if (pass.is_needed()) {
      const Work both{work, work + pass.work_size(pass.width()) / 2, pass.width(), pass.edge()};
      load(pass, both);
      if (eliminate(both)) verdict = judge(both, pass.number);
      if (verdict != GramVerdict::refused) store_triangles(pass, both, verdict);
      if (verdict == GramVerdict::done) store_top(pass, both);
    } else {
      verdict = pass.verdicts[0];
    }
    if (Lanes::index() == 0) pass.verdicts[pass.number] = verdict;
  }

 private:
  using R = Real<T>;
  // The Gram matrix's errors may grow by this factor in the last pass.
  static constexpr R kMostGrowth = 2;

  // The rows of both are updated in place, and scaled only when they are stored. Under its diagonal, g
  // gathers the inverse of its unit lower factor.
  struct Work {
    T *gram, *top;
    int width, edge;

    [[nodiscard]] EIG_HD T& g(int i, int c) const { return gram[i * (edge + 1) + c]; }
    [[nodiscard]] EIG_HD T& a(int i, int c) const { return top[i * (edge + 1) + c]; }
  };

  struct Pivot {
    T scale;          // It turns the column into the reflector.
    R beta, r_scale;  // The second turns the row of g into that of S R.
  };

  // Calls visit(x, first, step) for this lane's x below `edge`. It shares the other index with other lanes,
  // and takes every step-th from `first`.
  template <class Visit>
  EIG_HD static void for_lines(int edge, Visit visit) {
    static_assert(kLeafColumns == 2 * kTriangleUnit);
    const int shift = Lanes::count() == 1 ? 0 : edge == kLeafColumns ? 6 : 5, across = 1 << shift;
    for (int x = Lanes::index() & (across - 1); x < edge; x += across)
      visit(x, Lanes::index() >> shift, Lanes::count() >> shift);
  }

  EIG_HD void load(const GramPass<T>& pass, const Work& work) {
    const Matrix<T> source = pass.source();
    for_lines(work.edge, [&](int i, int first, int step) {
      if (i >= work.width) return;
      EIG_UNROLL(4)
      for (int c = first; c < work.width; c += step) {
        const T entry = pass.gram(i, c);
        work.a(i, c) = source(i, c);
        work.g(i, c) = i <= c ? entry : T{};
        if (i == c) squares_[i] = real(entry);
      }
    });
    Lanes::any(true);
  }

  // Returns whether every pivot is positive.
  EIG_HD bool eliminate(const Work& work) {
    for (int j = 0; j < work.width; ++j) {
      const R square = real(work.g(j, j)), inverse = 1 / square;
      if (!(square > kNegligibleSquares<T> && square > static_cast<R>(kEpsilon<T>) * squares_[j]))
        return false;
      const T head = work.a(j, j);
      const R beta = -std::copysign(std::sqrt(square), real(head));
      const Pivot pivot{reciprocal(head - T(beta)), beta, beta * inverse};
      if (Lanes::index() == 0) pivots_[j] = pivot;
      for_lines(work.edge, [&](int c, int first, int step) {
        if (c >= work.width) return;
        const T g_factor = c == j ? T(-inverse) : -inverse * work.g(j, c);
        const T a_factor = pivot.scale * (pivot.r_scale * work.g(j, c) - work.a(j, c));
        for (int i = j + 1 + first; i < work.width; i += step) {
          const T g_entry = multiply_add(conj(work.g(j, i)), g_factor, work.g(i, c));
          if (c > j) work.a(i, c) = multiply_add(work.a(i, j), a_factor, work.a(i, c));
          if (c <= j || c >= i) work.g(i, c) = g_entry;
        }
      });
      Lanes::any(true);
    }
    return true;
  }

  // The errors grow by the squared length of a column of R^-1, once A's columns have unit length.
  [[nodiscard]] EIG_HD GramVerdict judge(const Work& work, int pass) const {
    bool is_poor = false;
    for (int i = Lanes::index(); i < work.width; i += Lanes::count()) {
      R sum = squares_[i];
      EIG_UNROLL(4)
      for (int c = 0; c < i; ++c) sum += abs2(work.g(i, c)) * squares_[c];
      is_poor = is_poor || !(sum <= kMostGrowth * real(work.g(i, i)));
    }
    if (!Lanes::any(is_poor)) return GramVerdict::done;
    return pass == 0 ? GramVerdict::again : GramVerdict::refused;
  }

  // These three return entries on or above the diagonal, or for V below it.
  [[nodiscard]] EIG_HD T signed_r(const Work& work, int i, int c) const {
    return i == c ? T(pivots_[i].beta) : pivots_[i].r_scale * work.g(i, c);
  }
  [[nodiscard]] EIG_HD T k(const Work& work, int i, int c) const {
    return work.a(i, c) - signed_r(work, i, c);
  }
  [[nodiscard]] EIG_HD T v(const Work& work, int i, int c) const { return pivots_[c].scale * work.a(i, c); }

  EIG_HD void store_triangles(const GramPass<T>& pass, const Work& work, GramVerdict verdict) const {
    using Pass = GramPass<T>;
    for_lines(work.edge, [&](int c, int first, int step) {
      const T r_inverse = c < work.width ? 1 / pivots_[c].beta : 0;
      for (int i = first; i < work.edge; i += step) {
        const bool inside = i <= c && c < work.width;
        const int at = i * work.edge + c;
        pass.triangle(verdict == GramVerdict::again ? Pass::kFirstR : Pass::kSignedR)[at] =
            !inside  ? T{}
            : i == c ? r_inverse
                     : signed_r(work, i, c);
        if (verdict == GramVerdict::again) continue;
        pass.triangle(Pass::kK)[at] = !inside ? T{} : i == c ? pivots_[c].scale : k(work, i, c);
        pass.triangle(Pass::kAdjointV)[at] = !inside ? T{} : i == c ? T(1) : conj(v(work, c, i));
      }
    });
  }

  // After two passes, A's triangle is the product of theirs.
  EIG_HD void store_top(const GramPass<T>& pass, const Work& work) const {
    const Leaf<T>& leaf = pass.leaf;
    const T* const first_r = pass.triangle(GramPass<T>::kFirstR);
    for_lines(work.edge, [&](int i, int first, int step) {
      if (i >= work.width) return;
      for (int c = first; c < work.width; c += step) {
        T entry = i > c ? v(work, i, c) : signed_r(work, i, c);
        if (pass.number > 0 && i <= c) {
          entry = entry / real(first_r[c * work.edge + c]);
          for (int p = i; p < c; ++p)
            entry = multiply_add(signed_r(work, i, p), first_r[p * work.edge + c], entry);
        }
        leaf.a(i, c) = entry;
        leaf.v(i, c) = i > c ? entry : T(i == c ? 1 : 0);
        leaf.t(i, c) = i > c ? T{} : -k(work, i, c);
        if (i == c) leaf.taus[i] = -k(work, i, i) / pivots_[i].beta;
      }
    });
  }

  R squares_[kLeafColumns];  // The Gram matrix's diagonal.
  Pivot pivots_[kLeafColumns];
};

// One of the triangular solves of SolveRows: to = from triangle^-1. `also` gets a copy, unless it is empty.
template <class T>
struct RowSolve {
  const T* triangle;
  Matrix<T> from, to, also;

  // Returns the solve of the leaf's rows, which has none if the pass has nothing to do.
  EIG_HD static RowSolve of_leaf(const GramPass<T>& pass) {
    const GramVerdict verdict = pass.is_needed() ? pass.verdicts[pass.number] : GramVerdict::refused;
    if (verdict == GramVerdict::refused) return {};
    if (verdict == GramVerdict::again) return {pass.triangle(pass.kFirstR), pass.leaf.a, pass.leaf.v, {}};
    const Index top = pass.width();
    return {pass.triangle(pass.kK), pass.source().rows_from(top), pass.leaf.v.rows_from(top),
            pass.leaf.a.rows_from(top)};
  }
  // Returns the first or the second solve of t. They are due if the leaf's has a copy.
  EIG_HD static RowSolve of_t(const GramPass<T>& pass, int which) {
    return {pass.triangle(which == 0 ? pass.kSignedR : pass.kAdjointV), pass.leaf.t, pass.leaf.t, {}};
  }

  // It takes as many columns at once as fit in a GPU's registers.
  EIG_HD void solve(Index i) const {
    constexpr int kAtOnce = kTriangleUnit / kParts<T>;
    const int width = static_cast<int>(to.columns), edge = GramPass<T>::padded_width(width);
    for (int left = 0; left < width; left += kAtOnce) {
      T x[kAtOnce];
      EIG_UNROLL(32)
      for (int c = 0; c < kAtOnce; ++c) x[c] = left + c < width ? from(i, left + c) : T{};
      EIG_UNROLL(8)
      for (int j = 0; j < left; ++j) {
        const T known = -to(i, j);
        EIG_UNROLL(32)
        for (int c = 0; c < kAtOnce; ++c) x[c] = multiply_add(known, triangle[j * edge + left + c], x[c]);
      }
      EIG_UNROLL(32)
      for (int j = 0; j < kAtOnce; ++j) {
        const T* const row = triangle + ((left + j) * edge + left);
        x[j] = x[j] * row[j];
        EIG_UNROLL(32)
        for (int c = j + 1; c < kAtOnce; ++c) x[c] = multiply_add(-x[j], row[c], x[c]);
      }
      EIG_UNROLL(32)
      for (int c = 0; c < kAtOnce; ++c) {
        if (left + c < width) to(i, left + c) = x[c];
        if (left + c < also.columns) also(i, left + c) = x[c];
      }
    }
  }
};

}  // namespace eig::impl

#undef EIG_UNROLL
#undef EIG_PRAGMA
