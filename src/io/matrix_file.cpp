#include "io/matrix_file.hpp"

#include <mutex>

#include "io/input_file.hpp"
#include "io/matrix_market.hpp"
#include "io/npy.hpp"

namespace eig::io {

using impl::concatenate;
using impl::fail;

namespace {

// Hermitian to rounding: max |A - A^H| <= kAsymmetry sqrt(N) epsilon max |A|, part by part.
constexpr double kAsymmetry = 16;
constexpr Index kTile = 32;

// A norm that cannot overflow. It is infinite for a NaN.
double larger_part(std::complex<double> x) {
  const bool is_nan = std::isnan(x.real()) || std::isnan(x.imag());
  return is_nan ? INFINITY : std::max(std::abs(x.real()), std::abs(x.imag()));
}

template <class T>
class ArrayEntries final : public Entries {
 public:
  explicit ArrayEntries(const HostArray<T>& a) : a_(a) {}

  void add(Index i, Index j, std::complex<double> value) override { a_(i, j) += rounded(value); }

  void set_lines(bool by_rows, Index first, std::span<const std::complex<double>> values) override {
    const Index length = by_rows ? a_.columns() : a_.rows(), lines = std::ssize(values) / length;
    const std::complex<double>* from = values.data();
    for (Index j = 0; j < (by_rows ? length : lines); ++j) {
      if (by_rows) {
        for (Index i = 0; i < lines; ++i) a_(first + i, j) = rounded(from[i * length + j]);
      } else {
        for (Index i = 0; i < length; ++i) a_(i, first + j) = rounded(from[j * length + i]);
      }
    }
  }

  // Of the finite entries, before rounding.
  [[nodiscard]] double largest() const { return largest_; }

 private:
  T rounded(std::complex<double> value) {
    if (const double size = larger_part(value); size > largest_ && std::isfinite(size)) largest_ = size;
    return make_scalar<T>(value.real(), value.imag());
  }

  const HostArray<T>& a_;
  double largest_ = 0;
};

struct Peak {
  double size = 0;
  Index i = 0, j = 0;

  // Ties go to the first column, so that threads do not change the answer.
  void keep(const Peak& other) {
    if (other.size > size || (other.size == size && std::pair(other.j, other.i) < std::pair(j, i)))
      *this = other;
  }
};

// The largest visit(i, j) over i >= j. Tiles keep both (i, j) and (j, i) in the cache.
template <class Visit>
Peak over_pairs(Index n, Visit visit) {
  Peak peak;
  std::mutex mutex;
  for_columns(n, n, [&](Index first, Index last) {
    Peak own;
    for (Index left = first; left < last; left += kTile) {
      for (Index i = left; i < n; ++i) {
        for (Index j = left; j < std::min({left + kTile, last, i + 1}); ++j) own.keep({visit(i, j), i, j});
      }
    }
    const std::lock_guard lock(mutex);
    peak.keep(own);
  });
  return peak;
}

std::string position(Index i, Index j) { return concatenate("(", i + 1, ", ", j + 1, ")"); }

template <class T>
void fill_by_symmetry(const MatrixFile& file, const HostArray<T>& a, bool one_triangle) {
  const Peak twice = over_pairs(
      a.rows(), [&](Index i, Index j) { return i != j && a(i, j) != T{} && a(j, i) != T{} ? 1.0 : 0.0; });
  if (twice.size > 0 && one_triangle) return;
  if (twice.size > 0) {
    fail(ErrorCode::invalid_argument, file.name, ": the header says that one triangle is stored, but both ",
         position(twice.i, twice.j), " and ", position(twice.j, twice.i),
         " are; give -L or -U to read one triangle, or change the symmetry to 'general'");
  }
  const auto mirror = [symmetry = file.symmetry](T x) {
    return symmetry == Symmetry::skew ? -x : symmetry == Symmetry::hermitian ? conjugate(x) : x;
  };
  over_pairs(a.rows(), [&](Index i, Index j) {
    if (i != j && a(i, j) != T{}) {
      a(j, i) = mirror(a(i, j));
    } else if (i != j && a(j, i) != T{}) {
      a(i, j) = mirror(a(j, i));
    }
    return 0.0;
  });
}

template <class T>
void require_hermitian(const MatrixFile& file, const HostArray<T>& a) {
  const Index n = a.rows();
  const Peak largest =
      over_pairs(n, [&](Index i, Index j) { return std::max(larger_part(a(i, j)), larger_part(a(j, i))); });
  if (!std::isfinite(largest.size)) {
    const bool below = !std::isfinite(larger_part(a(largest.i, largest.j)));
    const Index i = below ? largest.i : largest.j, j = below ? largest.j : largest.i;
    fail(ErrorCode::not_finite, file.name, ": entry ", position(i, j),
         ", counted from 1, is not finite: ", a(i, j),
         std::isfinite(larger_part(a(j, i)))
             ? below ? "; -U reads the other triangle" : "; -L reads the other triangle"
             : "");
  }
  const Peak gap = over_pairs(n, [&](Index i, Index j) {
    return larger_part(std::complex<double>(a(i, j)) - std::conj(std::complex<double>(a(j, i))));
  });
  const double epsilon = std::max(unit_roundoff(file.precision), unit_roundoff(kPrecision<T>));
  if (gap.size <= kAsymmetry * std::sqrt(static_cast<double>(n)) * epsilon * largest.size) return;
  fail(ErrorCode::invalid_argument, file.name, ": the matrix is not ",
       is_complex(file.precision) ? "Hermitian" : "symmetric", ": the largest asymmetry is ", gap.size,
       ", between ", position(gap.i, gap.j), " = ", a(gap.i, gap.j), " and ", position(gap.j, gap.i), " = ",
       a(gap.j, gap.i), ", counted from 1; give -L or -U to read only the lower or the upper triangle");
}

}  // namespace

std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path) {
  InputFile file(path);
  const std::string_view start = file.peek(8);
  if (start.empty()) file.refuse("the file is empty");
  if (start.starts_with(kNpyMagic)) return open_npy(std::move(file));
  if (start.starts_with("PK\x03\x04")) file.refuse("this is a zip or .npz archive; unzip it first");
  if (start.starts_with("BZh")) file.refuse("this is compressed with bzip2; only gzip is read");
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    file.refuse("this is UTF-16 text; save it as ASCII or UTF-8");
  }
  return open_matrix_market(std::move(file));
}

void require_square(const MatrixFile& file) {
  if (file.rows == file.columns) return;
  fail(ErrorCode::invalid_argument, file.name, ": the matrix is ", file.rows, " x ", file.columns,
       ", not square");
}

template <Scalar T>
HostArray<T> read_matrix(MatrixFile& file, std::optional<Triangle> triangle) {
  if (is_complex(file.precision) && !is_complex(kPrecision<T>)) {
    fail(ErrorCode::invalid_argument, file.name,
         ": the entries are complex, and a real precision was asked for");
  }
  HostArray<T> a({file.rows, file.columns}, file.name);
  ArrayEntries<T> entries(a);
  file.read(entries);

  using Limits = std::numeric_limits<RealOf<T>>;
  const bool narrowed = is_single(kPrecision<T>) && !is_single(file.precision);
  if (const double largest = entries.largest();
      narrowed && largest > 0 && (largest > Limits::max() || largest < Limits::min())) {
    fail(ErrorCode::invalid_argument, file.name, ": the largest entry, ", largest,
         ", is outside the range of single precision");
  }
  if (file.symmetry != Symmetry::general) fill_by_symmetry(file, a, triangle.has_value());
  return a;
}

template <Scalar T>
HostArray<T> read_hermitian(MatrixFile& file, std::optional<Triangle> triangle) {
  require_square(file);
  HostArray<T> a = read_matrix<T>(file, triangle);
  if (!triangle) require_hermitian(file, a);
  return a;
}

#define EIG_READERS(T)                                                     \
  template HostArray<T> read_matrix(MatrixFile&, std::optional<Triangle>); \
  template HostArray<T> read_hermitian(MatrixFile&, std::optional<Triangle>);
EIG_READERS(float)
EIG_READERS(double)
EIG_READERS(std::complex<float>)
EIG_READERS(std::complex<double>)

}  // namespace eig::io
