// Test matrices, and the judge of every solve. It shares no code with the library's own checks.
#pragma once

#include <complex>
#include <functional>
#include <optional>
#include <ostream>
#include <vector>

#include "eig/eig.hpp"

namespace eig::solve_test {

enum class Precision : char { s = 's', d = 'd', c = 'c', z = 'z' };
constexpr Precision kPrecisions[] = {Precision::s, Precision::d, Precision::c, Precision::z};

inline std::ostream& operator<<(std::ostream& out, Precision p) { return out << static_cast<char>(p); }
inline bool is_single(Precision p) { return p == Precision::s || p == Precision::c; }
inline bool is_complex(Precision p) { return p == Precision::c || p == Precision::z; }
inline double epsilon(Precision p) { return is_single(p) ? 0x1p-24 : 0x1p-53; }

using Entry = std::complex<double>;

template <class T>
T narrowed(Entry x) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(x.real());
  } else {
    return T(x);
  }
}

template <class Body>
auto in_precision(Precision precision, const Body& body) {
  if (precision == Precision::s) return body(float{});
  if (precision == Precision::d) return body(double{});
  if (precision == Precision::c) return body(std::complex<float>{});
  return body(std::complex<double>{});
}

// A matrix of any of the four types, widened.
struct Dense {
  Index rows = 0, columns = 0;
  std::vector<Entry> entries;

  Dense() = default;
  Dense(Index m, Index n) : rows(m), columns(n), entries(static_cast<std::size_t>(m * n)) {}
  Entry& operator()(Index i, Index j) { return entries[static_cast<std::size_t>(i + j * rows)]; }
  Entry operator()(Index i, Index j) const { return entries[static_cast<std::size_t>(i + j * rows)]; }
};

// Real and imaginary parts in (-1, 1).
Entry random_entry(Index i, Index j, std::uint64_t seed = 1);

// The Hermitian matrix whose entry (i, j), i >= j, is lower(i, j).
Dense hermitian(Index n, const std::function<Entry(Index, Index)>& lower);
Dense random_hermitian(Index n, std::uint64_t seed = 1);

// H diag(values) H for one real reflector H.
Dense with_spectrum(const std::vector<double>& values);

// D a D^H for a diagonal D of random phases if the precision is complex, else a.
Dense with_phases(const Dense& a, Precision precision);

// What an array of that precision would hold. A real one drops the imaginary parts.
Dense rounded(Dense a, Precision precision);

// Ascending, by LAPACK in double precision.
std::vector<double> reference_values(const Dense& a);

// A generalized problem.
struct Pencil {
  Dense a, b;
  Form form = Form::ax_lambda_bx;
};

struct Pairs {
  std::vector<double> values;
  Dense u;
  Dense factor;  // L, with B = L L^H.
};

// By LAPACK's hegvd, in single or double precision.
Pairs reference_pairs(const Pencil& pencil, Precision precision = Precision::z);

// The four figures of a generalized problem and their verdict. `most` is its largest |eigenvalue|.
Accuracy measure(const Pencil& pencil, double most, const std::vector<double>& values, const Dense& u,
                 Precision precision);

// The four figures of docs/reference/accuracy.md and their verdict. `norm` is the 2-norm of a.
Accuracy measure(const Dense& a, double norm, const std::vector<double>& values, const Dense& u,
                 Precision precision);

struct Solution {
  Precision precision;
  Dense a;  // As the solver was given it.
  Result result;
  bool has_vectors;
  Dense u;
  std::optional<Pencil> pencil = std::nullopt;  // As the solver was given it.
  Dense factor = {};                            // In the lower triangle, if it was asked for.
};

// Asserts that the solution is eigenpairs first <= i < last of its matrix.
void verify(const Solution& solution, Index first, Index last);
inline void verify(const Solution& solution) { verify(solution, 0, solution.a.rows); }

}  // namespace eig::solve_test
