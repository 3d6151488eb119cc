#include "io/hermitian.hpp"

#include <mutex>

namespace eig::io {

using impl::concatenate;
using impl::fail;
using impl::lesser;

namespace {

// Rounding may leave an asymmetry of kAsymmetry sqrt(N) epsilon times the scale of the entries.
constexpr double kAsymmetry = 16;
// Strips this wide keep both (i, j) and (j, i) in the cache.
constexpr Index kStrip = 16;

// Returns a norm that cannot overflow. It is infinite for a NaN.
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

// Each peak is taken over i >= j.
struct Findings {
  Peak lower, upper;  // The peaks of A(i, j), and of A(j, i).
  Peak gap;           // The peak of A(i, j) - conj(A(j, i)).
  Peak twice;         // It is not 0 where a file with a symmetry holds both entries.
  Peak excess;        // This is the gap divided by what its own row and column allow.

  void keep(const Findings& other) {
    lower.keep(other.lower);
    upper.keep(other.upper);
    gap.keep(other.gap);
    twice.keep(other.twice);
    excess.keep(other.excess);
  }
};

// The scale of row i and column i: the size of their largest entry, and of the diagonal entry.
struct Scale {
  double largest = 0, diagonal = 0;

  void keep(const Scale& other) {
    largest = std::max(largest, other.largest);
    diagonal = std::max(diagonal, other.diagonal);
  }
};

struct Rounding {
  double epsilon, relative;

  Rounding(Index n, double unit)
      : epsilon(unit), relative(kAsymmetry * std::sqrt(static_cast<double>(n)) * unit) {}

  // Returns the asymmetry that is allowed between a row and a column. Cancellation in a product such as X^H A
  // X leaves more than the first bound, so a pair may also differ by half the digits of the smaller diagonal
  // entry.
  [[nodiscard]] double allowed(const Scale& x, const Scale& y) const {
    return std::max(relative * std::sqrt(x.largest) * std::sqrt(y.largest),
                    std::sqrt(epsilon) * std::min(x.diagonal, y.diagonal));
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
        above_(below_.size()),
        scales_(static_cast<std::size_t>(a.rows)) {}

  // Finds the peaks and the scales.
  Findings measure() {
    const Findings found = run();
    const std::size_t bytes = scales_.size() * sizeof(Scale);
    std::vector<Scale> theirs(scales_.size());
    for (int root = 0; root < a_.file_budget->ranks; ++root) {
      a_.file_budget->share({reinterpret_cast<const char*>(scales_.data()), bytes}, root)
          .copy(reinterpret_cast<char*>(theirs.data()), bytes);
      for (std::size_t i = 0; i < theirs.size(); ++i) scales_[i].keep(theirs[i]);
    }
    return found;
  }

  // After measure(), finds the pair that is the most asymmetric for its scale. The matrix is read again only
  // if the largest gap would be too large for the smallest scale.
  Peak find_excess(const Rounding& rounding) {
    Scale least{INFINITY, INFINITY};
    for (const Scale& scale : scales_) {
      if (scale.largest > 0)
        least = {std::min(least.largest, scale.largest), std::min(least.diagonal, scale.diagonal)};
    }
    if (found_.gap.size <= rounding.allowed(least, least)) return {};
    rounding_ = rounding;
    return run().excess;
  }

 private:
  Findings run() {
    const Range all{0, a_.rows};
    const FileBudget& file_budget = *a_.file_budget;
    for (Index k = 0, turn = 0; !all.piece(k, edge_).empty(); ++k) {
      const double left = 1 - static_cast<double>(k * edge_) / static_cast<double>(a_.rows);
      file_budget.report("inspecting " + a_.name, 1 - left * left);
      for (Index m = k; !all.piece(m, edge_).empty(); ++m) {
        if (turn++ % file_budget.ranks == file_budget.rank)
          visit_tiles(all.piece(m, edge_), all.piece(k, edge_));
      }
    }
    for (int root = 0; root < file_budget.ranks; ++root) {
      Findings theirs;
      file_budget.share({reinterpret_cast<const char*>(&found_), sizeof found_}, root)
          .copy(reinterpret_cast<char*>(&theirs), sizeof theirs);
      found_.keep(theirs);
    }
    return found_;
  }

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
      std::vector<Scale> row_scales(static_cast<std::size_t>(below.rows)),
          column_scales(static_cast<std::size_t>(last - first));
      for (Index left = first; left < last; left += kStrip) {
        for (Index i = 0; i < below.rows; ++i) {
          const Index end = std::min({left + kStrip, last, rows.begin + i + 1 - columns.begin});
          for (Index j = left; j < end; ++j) {
            const double size = visit(rows.begin + i, columns.begin + j, below(i, j), above(j, i), own);
            row_scales.begin()[i].keep({size, rows.begin + i == columns.begin + j ? size : 0});
            column_scales.begin()[j - first].keep({size, 0});
          }
        }
      }
      const std::lock_guard lock(mutex_);
      found_.keep(own);
      if (rounding_) return;
      for (Index i = rows.begin; const Scale& scale : row_scales) scales_.begin()[i++].keep(scale);
      for (Index j = columns.begin + first; const Scale& scale : column_scales)
        scales_.begin()[j++].keep(scale);
    });
  }

  // Returns the size of the larger entry of the pair.
  double visit(Index i, Index j, T x, T y, Findings& own) const {
    if (x == T{} && y == T{}) return 0;
    if (a_.by_rows) std::swap(x, y);
    if (i == j) {
      if (triangle_) x = std::real(x), y = std::real(y);
    } else if (a_.symmetry != Symmetry::general) {
      if (x != T{} && y != T{}) own.twice.keep({1, i, j});
      if (x == T{}) x = a_.mirror(y);
      if (y == T{}) y = a_.mirror(x);
    }
    const std::complex<double> p = x, q = y;
    const double lower = larger_part(p.real(), p.imag()), upper = larger_part(q.real(), q.imag());
    const double gap = larger_part(p.real() - q.real(), p.imag() + q.imag());
    own.lower.keep({lower, i, j});
    own.upper.keep({upper, i, j});
    own.gap.keep({gap, i, j});
    if (rounding_ && gap > 0)
      own.excess.keep({gap / rounding_->allowed(scales_.begin()[i], scales_.begin()[j]), i, j});
    return std::max(lower, upper);
  }

  const StoredMatrix& a_;
  Index edge_;
  std::optional<Triangle> triangle_;
  std::vector<T> below_, above_;
  std::vector<Scale> scales_;
  std::optional<Rounding> rounding_;  // It is set for the second pass, which leaves the scales as they are.
  std::mutex mutex_;
  Findings found_;
};

std::string position(Index i, Index j) { return concatenate("(", i + 1, ", ", j + 1, ")"); }

std::complex<double> entry(const StoredMatrix& a, Index i, Index j) {
  std::complex<double> x;
  a.read(Block<std::complex<double>>{&x, i, j, 1, 1, 1});
  return x;
}

// Returns text such as "(2, 1) = 0.5".
std::string show(const StoredMatrix& a, Index i, Index j) {
  const std::complex<double> x = entry(a, i, j);
  return concatenate(position(i, j), " = ", is_complex(a.precision) ? concatenate(x) : concatenate(x.real()));
}

template <class T>
void judge(const StoredMatrix& a, Precision precision, std::optional<Triangle> triangle) {
  Survey<T> survey(a, triangle);
  const Findings found = survey.measure();

  if (const Peak twice = found.twice; twice.size > 0 && !triangle) {
    a.refuse_at(std::max(a.first_line_below, a.first_line_above),
                "the header says that one triangle is stored, but here the other begins, and both ",
                position(twice.i, twice.j), " and ", position(twice.j, twice.i),
                " are given; give -L or -U to read one triangle, or change the symmetry to 'general'");
  }
  const bool lower = triangle ? triangle == Triangle::lower : found.lower.size >= found.upper.size;
  const Peak largest = lower ? found.lower : Peak{found.upper.size, found.upper.j, found.upper.i};
  if (!std::isfinite(largest.size)) {
    const bool other_will_do = !triangle && std::isfinite((lower ? found.upper : found.lower).size);
    fail(ErrorCode::not_finite, a.title(), ": entry ", show(a, largest.i, largest.j),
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
  if (triangle) return;
  const auto refuse = [&](const Peak& pair, const std::string& asymmetry) {
    fail(ErrorCode::invalid_argument, a.title(), ": the matrix is not ",
         is_complex(a.precision) ? "Hermitian" : "symmetric", ": ", asymmetry, ", between ",
         show(a, pair.i, pair.j), " and ", show(a, pair.j, pair.i),
         ", counted from 1; give -L or -U to read only the lower or the upper triangle");
  };
  const Rounding rounding(a.rows, std::max(unit_roundoff(a.precision), unit_roundoff(precision)));
  if (found.gap.size > rounding.relative * largest.size)
    refuse(found.gap, concatenate("the largest asymmetry is ", found.gap.size));
  if (const Peak excess = survey.find_excess(rounding); excess.size > 1)
    refuse(excess, "an asymmetry is too large for its own row and column");
}

}  // namespace

void require_hermitian(const StoredMatrix& a, Precision precision, std::optional<Triangle> triangle) {
  require_square(a);
  require_readable_as(a, precision);
  with_type(a.precision, [&]<class T>(T) { judge<T>(a, precision, triangle); });
}

}  // namespace eig::io
