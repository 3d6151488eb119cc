// Loading a caller's matrix into block columns of the lower triangle, and scaling it.
#pragma once

#include "access/matrix_access.hpp"
#include "storage/profile.hpp"

namespace eig::impl {

// All ranks make all calls. A profile is of the matrix in the units that `shifts` give, which may be empty.
template <class T>
class Loader {
 public:
  Loader(Arena& arena, const Distribution& dist, bool upper);

  // Fills `a` with the matrix as it is stored; a factor is zero above its diagonal. All ranks throw
  // not_finite for a NaN or an infinity.
  Profile load(Rank& rank, MatrixAccess& from, const LowerTriangle<T>& a, Vector<int> shifts = {}) const;

  // Returns the profile of what is in `a`.
  Profile survey(Rank& rank, const LowerTriangle<T>& a) const;

 private:
  Matrix<T> block_row_;  // A block of the upper triangle, before it is transposed.
  Profiler profiler_;
};

// Multiplies entry (i, j) by 2^(exponent + shifts[i] + shifts[j]).
template <class T>
void rescale(Queue& queue, const LowerTriangle<T>& a, int exponent, Vector<int> shifts = {}) {
  if (exponent == 0 && shifts.size == 0) return;
  a.for_each_from(0, Access::write, [&](Range columns, Matrix<T> block) {
    rescale_block(queue, block, columns.begin, exponent, shifts);
  });
}

// A matrix whose small entries matter is scaled so that its largest has this exponent, which is as high as
// the squares of its norms allow. The reductions then see entries down to 28 decades below the largest in
// single precision, and 260 in double.
template <class T>
constexpr int kHighExponent = kIsSingle<T> ? 40 : 400;

// Applies the shifts with which the profile was taken, and divides by the 2^e that gives the largest real or
// imaginary part the exponent `target`. Returns e.
template <class T>
int normalize(Queue& queue, const LowerTriangle<T>& a, const Profile& profile, int target,
              Vector<int> shifts = {}) {
  const int exponent = profile.exponent == kNoExponent ? 0 : profile.exponent - target;
  rescale(queue, a, -exponent, shifts);
  return exponent;
}

}  // namespace eig::impl
