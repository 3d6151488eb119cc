#include "io/hermitian.hpp"

#include <mutex>

namespace eig::io {

using impl::concatenate;
using impl::fail;
using impl::lesser;

namespace {

// Hermitian to rounding: max |A - A^H| <= kAsymmetry sqrt(N) epsilon max |A|, part by part.
constexpr double kAsymmetry = 16;
// Strips this wide keep both (i, j) and (j, i) in the cache.
constexpr Index kStrip = 16;

// A norm that cannot overflow. It is infinite for a NaN.
double larger_part(double re, double im) {
  return std::isnan(re) || std::isnan(im) ? INFINITY : std::max(std::abs(re), std::abs(im));
}

struct Peak {
  double size = 0;
  Index i = 0, j = 0;

  // Ties go to the first column, so that threads and tiles do not change the answer.
  void keep(const Peak& other) {
    if (other.size > size ||
        (other.size == size && size > 0 && std::pair(other.j, other.i) < std::pair(j, i))) {
      *this = other;
    }
  }
};

// Each over i >= j.
struct Findings {
  Peak lower, upper;  // Of A(i, j), and of A(j, i).
  Peak gap;           // Of A(i, j) - conj(A(j, i)).
  Peak twice;         // Not 0 where a file with a symmetry holds both.

  void keep(const Findings& other) {
    lower.keep(other.lower);
    upper.keep(other.upper);
    gap.keep(other.gap);
    twice.keep(other.twice);
  }
};

template <class T>
class Survey {
 public:
  Survey(const StoredMatrix& a, std::optional<Triangle> triangle)
      : a_(a),
        edge_(lesser(a.tile_edge(), a.rows)),
        triangle_(triangle),
        below_(static_cast<std::size_t>(edge_ * edge_)),
        above_(below_.size()) {}

  Findings run() {
    const Range all{0, a_.rows};
    const Room& room = *a_.room;
    for (Index k = 0, turn = 0; !all.piece(k, edge_).empty(); ++k) {
      const double left = 1 - static_cast<double>(k * edge_) / static_cast<double>(a_.rows);
      room.report("inspecting " + a_.name, 1 - left * left);
      for (Index m = k; !all.piece(m, edge_).empty(); ++m) {
        if (turn++ % room.ranks == room.rank) visit_tiles(all.piece(m, edge_), all.piece(k, edge_));
      }
    }
    for (int root = 0; root < room.ranks; ++root) {
      Findings theirs;
      room.share({reinterpret_cast<const char*>(&found_), sizeof found_}, root)
          .copy(reinterpret_cast<char*>(&theirs), sizeof theirs);
      found_.keep(theirs);
    }
    return found_;
  }

 private:
  // `rows` and `columns` are those of a tile of L on or below its diagonal.
  void visit_tiles(Range rows, Range columns) {
    if (a_.is_blank(columns, rows) && a_.is_blank(rows, columns)) return;
    const Block<T> below{below_.data(), rows.begin, columns.begin, rows.size(), columns.size(), rows.size()};
    const Block<T> above{above_.data(),  columns.begin, rows.begin,
                         columns.size(), rows.size(),   columns.size()};
    const bool both = !triangle_ || a_.symmetry != Symmetry::general;
    const bool only_below = (triangle_ == Triangle::lower) != a_.by_rows;
    if (both || only_below) a_.read_held(below);
    if (both || !only_below) a_.read_held(above);
    for_columns(below.rows, below.columns, [&](Index first, Index last) {
      Findings own;
      for (Index left = first; left < last; left += kStrip) {
        for (Index i = 0; i < below.rows; ++i) {
          const Index end = std::min({left + kStrip, last, rows.begin + i + 1 - columns.begin});
          for (Index j = left; j < end; ++j)
            visit(rows.begin + i, columns.begin + j, below(i, j), above(j, i), own);
        }
      }
      const std::lock_guard lock(mutex_);
      found_.keep(own);
    });
  }

  void visit(Index i, Index j, T x, T y, Findings& own) const {
    if (x == T{} && y == T{}) return;
    if (a_.by_rows) std::swap(x, y);
    if (i == j) {
      if (triangle_) x = std::real(x), y = std::real(y);
    } else if (a_.symmetry != Symmetry::general) {
      if (x != T{} && y != T{}) own.twice.keep({1, i, j});
      if (x == T{}) x = a_.mirror(y);
      if (y == T{}) y = a_.mirror(x);
    }
    const std::complex<double> p = x, q = y;
    own.lower.keep({larger_part(p.real(), p.imag()), i, j});
    own.upper.keep({larger_part(q.real(), q.imag()), i, j});
    own.gap.keep({larger_part(p.real() - q.real(), p.imag() + q.imag()), i, j});
  }

  const StoredMatrix& a_;
  Index edge_;
  std::optional<Triangle> triangle_;
  std::vector<T> below_, above_;
  std::mutex mutex_;
  Findings found_;
};

std::string position(Index i, Index j) { return concatenate("(", i + 1, ", ", j + 1, ")"); }

std::complex<double> entry(const StoredMatrix& a, Index i, Index j) {
  std::complex<double> x;
  a.read(Block<std::complex<double>>{&x, i, j, 1, 1, 1});
  return x;
}

// "(2, 1) = 0.5".
std::string show(const StoredMatrix& a, Index i, Index j) {
  const std::complex<double> x = entry(a, i, j);
  return concatenate(position(i, j), " = ", is_complex(a.precision) ? concatenate(x) : concatenate(x.real()));
}

}  // namespace

void require_hermitian(const StoredMatrix& a, Precision precision, std::optional<Triangle> triangle) {
  require_square(a);
  require_readable_as(a, precision);
  const Findings found = with_type(a.precision, [&]<class T>(T) { return Survey<T>(a, triangle).run(); });

  if (const Peak twice = found.twice; twice.size > 0 && !triangle) {
    fail(ErrorCode::invalid_argument, a.name, ", line ", std::max(a.first_line_below, a.first_line_above),
         ": the header says that one triangle is stored, but here the other begins, and both ",
         position(twice.i, twice.j), " and ", position(twice.j, twice.i),
         " are given; give -L or -U to read one triangle, or change the symmetry to 'general'");
  }
  const bool lower = triangle ? triangle == Triangle::lower : found.lower.size >= found.upper.size;
  const Peak largest = lower ? found.lower : Peak{found.upper.size, found.upper.j, found.upper.i};
  if (!std::isfinite(largest.size)) {
    const bool other_will_do = !triangle && std::isfinite((lower ? found.upper : found.lower).size);
    fail(ErrorCode::not_finite, a.name, ": entry ", show(a, largest.i, largest.j),
         ", counted from 1, is not finite",
         !other_will_do ? ""
         : lower        ? "; -U reads the other triangle"
                        : "; -L reads the other triangle");
  }
  using Single = std::numeric_limits<float>;
  if (is_single(precision) && !is_single(a.precision) && largest.size > 0 &&
      (largest.size > Single::max() || largest.size < Single::min())) {
    fail(ErrorCode::invalid_argument, a.name, ": the largest entry, ", largest.size,
         ", is outside the range of single precision");
  }
  const Peak gap = found.gap;
  const double epsilon = std::max(unit_roundoff(a.precision), unit_roundoff(precision));
  if (triangle || gap.size <= kAsymmetry * std::sqrt(static_cast<double>(a.rows)) * epsilon * largest.size)
    return;
  fail(ErrorCode::invalid_argument, a.name, ": the matrix is not ",
       is_complex(a.precision) ? "Hermitian" : "symmetric", ": the largest asymmetry is ", gap.size,
       ", between ", show(a, gap.i, gap.j), " and ", show(a, gap.j, gap.i),
       ", counted from 1; give -L or -U to read only the lower or the upper triangle");
}

}  // namespace eig::io
