#include "verify/generalized_check.hpp"

#include "blas/gemm.hpp"
#include "generalized/metric_units.hpp"
#include "verify/check_rounds.hpp"
#include "verify/norm_estimate.hpp"
#include "verify/panels.hpp"

namespace eig::impl::verify {

namespace {

constexpr Index kPowerVectors = 4;

// A or B, which is read in the units of MetricUnits and divided by 2^exponent. The norms are of that.
template <class T>
struct Scaled {
  MatrixAccess& stored;
  Vector<int> shifts = {};
  int exponent = 0;
  double norm1 = 0, norm2 = 0;
};

template <class T, class W>
class GeneralizedCheck final : public FullCheck<T>::Method {
 public:
  GeneralizedCheck(Arena& arena, const CheckShape& shape)
      : n_(shape.n),
        m_(shape.m),
        form_(shape.form.value()),
        units_(arena, n_, form_),
        profiler_(arena, n_, shape.block_width),
        reader_(arena, n_ * shape.block_width),
        chunk_(arena.matrix<W>(n_, shape.block_width)),
        u_(arena.matrix<W>(n_, lesser(shape.block_width * shape.panel_blocks, ceil_div(m_, shape.ranks)))),
        v_(arena.matrix<W>(n_, u_.columns)),
        w_(arena.matrix<W>(n_, u_.columns)),
        overlaps_(arena.matrix<W>(shape.block_width, greater(u_.columns, kPowerVectors))),
        power_(arena.vector<W>(n_ * 2 * kPowerVectors).as_matrix(n_, 2 * kPowerVectors, n_)),
        values_(arena.vector<double>(m_)),
        weights_(arena.vector<double>(m_)),
        roots_(arena.vector<double>(n_)),
        inverse_roots_(arena.vector<double>(n_)),
        column_norms_(arena, greater(n_, kPowerVectors)),
        overlap_norms_(arena, m_) {}

  Accuracy run(Rank& rank, MatrixAccess& stored_a, CheckedMetric metric, MatrixAccess& u,
               std::span<const double> values, std::optional<double> largest_value,
               double tolerance) override {
    expect(metric.b != nullptr && std::ssize(values) == m_,
           "the full check runs on the shape it was made for");
    if (m_ == 0) return {.ok = true};
    Queue& queue = rank.queue;
    reader_.start(queue);
    steps_done_ = 0;
    const std::vector<double> of_b = diagonal_of(rank, *metric.b);
    units_.choose(queue, of_b);
    if (metric.dropped != nullptr) take_roots(queue, units_.converted(metric.directions->diagonal));
    const Profile of_a = profile(rank, stored_a, units_.of_a());
    const int exponent = std::max(of_a.exponent, std::ilogb(kSmallestNormal));
    const Scaled<T> a = with_norms(rank, {stored_a, units_.of_a(), exponent}),
                    b = with_norms(rank, {*metric.b, units_.of_b()});

    const int to_scaled = -exponent;
    std::vector<double> scaled_values;
    for (const double value : values) scaled_values.push_back(std::ldexp(value, to_scaled));
    queue.upload(scaled_values, values_);
    weigh_vectors(rank, u);

    // What the residuals are measured against: `size2` in the 2-norm, and `size1` in the 1-norm.
    const double smallest = std::ldexp(kSmallestNormal, to_scaled);
    const double product2 = std::max(a.norm2 * b.norm2, smallest);
    double size2 = product2, size1 = std::max(a.norm1 * b.norm1, smallest);
    if (form_ == Form::ax_lambda_bx) {
      const double most = largest_value ? *largest_value : least_largest_value(of_a.diagonal(), of_b, values);
      const double scaled_most = std::max(std::ldexp(most, to_scaled), smallest);
      size2 = a.norm2 + scaled_most * b.norm2;
      size1 = a.norm1 + scaled_most * b.norm1;
    } else {
      const double more = form_ == Form::abx_lambda_x ? b.norm2 : std::sqrt(b.norm2);
      size2 *= more;
      size1 *= more;
    }

    column_norms_.clear(queue);
    overlap_norms_.clear(queue);
    const bool by_completeness = form_ == Form::bax_lambda_x && m_ == n_;
    const auto keep_sums = [&](Archive& archive) {
      column_norms_.keep(archive, "residuals");
      overlap_norms_.keep(archive, "overlaps");
    };
    run_rounds(rank, this->checkpoint, {"pairs", m_, u_.columns * rank.count, 1, true, keep_sums},
               [&](Index round) {
                 const Range own = Range{0, m_}.piece(round * rank.count + rank.index, u_.columns);
                 read_vectors(rank, u, own, u_);
                 const Matrix<W> residuals = multiply_out(rank, a, b, own);
                 if (metric.dropped != nullptr) keep_to_basis(rank, *metric.dropped, own, b.norm2, residuals);
                 queue.run<ScaleColumns<W>>(residuals, residuals, weights_.slice(own), 1 / size2);
                 column_norms_.add_columns(queue, residuals, own.begin);
                 by_completeness ? add_completeness(rank, b, u, own) : add_overlaps(rank, u, own);
               });
    const Norms pairs = column_norms_.combine(rank), overlaps = overlap_norms_.combine(rank);

    const double overlap_size = form_ == Form::bax_lambda_x && !by_completeness ? product2 : b.norm2;
    const auto n = static_cast<double>(n_);
    return judged<T>({.residual = worst(pairs.sums) * (size2 / size1) / n,
                      .orthogonality = worst(overlaps.sums) / overlap_size / n,
                      .worst_pair = std::sqrt(worst(pairs.squares)),
                      .worst_overlap = overlaps.largest / overlap_size},
                     n_, tolerance);
  }

  [[nodiscard]] Matrix<T> spare() const override { return reader_.landing(n_); }

 private:
  static constexpr double kSmallestNormal = std::numeric_limits<Real<T>>::min();

  [[nodiscard]] Index rounds(const Rank& rank) const { return ceil_div(m_, u_.columns * rank.count); }

  // Calls visit(columns) for this rank's share of the chunks, and with an empty range where it has none.
  template <class Visit>
  void for_own_chunks(const Rank& rank, Index columns, Visit visit) const {
    for (Index round = 0; round < ceil_div(columns, chunk_.columns * rank.count); ++round) {
      visit(Range{0, columns}.piece(round * rank.count + rank.index, chunk_.columns));
      rank.progress(0);
    }
  }

  // Calls visit(columns) for all the chunks; with an empty range each time unless they are `wanted`.
  template <class Visit>
  void for_all_chunks(Index columns, bool wanted, Visit visit) const {
    for (Index k = 0; k < ceil_div(columns, chunk_.columns); ++k) {
      visit(wanted ? Range{0, columns}.piece(k, chunk_.columns) : Range{});
    }
  }

  // Reads some columns of h, or of its factor, from the diagonal down.
  Matrix<W> read_lower(Rank& rank, const Scaled<T>& h, Range columns) {
    const Matrix<W> block = chunk_.top_left(n_ - columns.begin, columns.size());
    reader_.read(rank, h.stored, columns.begin, columns.begin, block, h.stored.matrix.upper);
    rank.queue.run<Mirror<W>>(block.top_left(block.columns, block.columns));
    if (h.stored.matrix.is_factor) {
      rank.queue.run<ClearUpper<W>>(block.top_left(block.columns, block.columns));
      if (h.shifts.size > 0) rank.queue.run<Rescale<W>>(block, 0, h.shifts.from(columns.begin));
    } else {
      rescale_block(rank.queue, block, columns.begin, -h.exponent, h.shifts);
    }
    return block;
  }

  Matrix<W> read_vectors(Rank& rank, MatrixAccess& u, Range columns, Matrix<W> room) {
    for_all_chunks(room.columns, true, [&](Range place) {
      place = {lesser(place.begin, columns.size()), lesser(place.end, columns.size())};
      reader_.read(rank, u, 0, columns.begin + place.begin, room.column_range(place));
    });
    const Matrix<W> vectors = room.column_range({0, columns.size()});
    rank.queue.run<Rescale<W>>(vectors, 0, units_.of_u());
    return vectors;
  }

  // y += the part of h x that some columns of h's lower triangle stand for.
  void add_part(Rank& rank, const Scaled<T>& h, Range columns, Matrix<W> x, Matrix<W> y) {
    const Matrix<W> block = read_lower(rank, h, columns);
    if (h.stored.matrix.is_factor) {
      const Matrix<W> inner = overlaps_.top_left(block.columns, x.columns);
      gemm(rank.queue, 1, adjoint(block), x.rows_from(columns.begin), 0, inner);
      return gemm(rank.queue, 1, block, inner, 1, y.rows_from(columns.begin));
    }
    gemm(rank.queue, 1, block, x.row_range(columns), 1, y.rows_from(columns.begin));
    gemm(rank.queue, 1, adjoint(block.rows_from(block.columns)), x.rows_from(columns.end), 1,
         y.row_range(columns));
  }

  // y += h x.
  void add_product(Rank& rank, const Scaled<T>& h, Matrix<W> x, Matrix<W> y) {
    const Index steps = rounds(rank) * (form_ == Form::abx_lambda_x ? 3 : 2) * ceil_div(n_, chunk_.columns);
    for_all_chunks(n_, !x.empty(), [&](Range columns) {
      add_part(rank, h, columns, x, y);
      rank.progress(share_of(++steps_done_, steps));
    });
  }

  // Refuses an entry that is not finite.
  Profile profile(Rank& rank, MatrixAccess& stored, Vector<int> shifts) {
    profiler_.start(rank.queue);
    for_own_chunks(rank, n_, [&](Range columns) {
      profiler_.add(rank.queue, read_lower(rank, {stored}, columns), shifts);
      profiler_.require_finite(rank, columns, stored.matrix.name, stored.matrix.upper);
    });
    return profiler_.finish(rank);
  }

  std::vector<double> diagonal_of(Rank& rank, MatrixAccess& b) {
    const Profile of_entries = profile(rank, b, {});
    if (!b.matrix.is_factor) return of_entries.diagonal();
    column_norms_.clear(rank.queue);
    for_own_chunks(rank, n_, [&](Range columns) {
      column_norms_.add_rows(rank.queue, read_lower(rank, {b}, columns), columns.begin);
    });
    std::vector<double> diagonal = column_norms_.combine(rank).squares;
    diagonal.resize(static_cast<std::size_t>(n_));
    if (std::isinf(worst(diagonal))) fail(ErrorCode::overflow, "the product of B's factors overflows");
    return diagonal;
  }

  void take_roots(Queue& queue, std::vector<double> diagonal) {
    for (double& entry : diagonal) entry = std::sqrt(entry);
    queue.upload(diagonal, roots_);
    for (double& entry : diagonal) entry = 1 / entry;
    queue.upload(diagonal, inverse_roots_);
  }

  // With directions V dropped, a residual need only vanish on the basis that is kept, so this projects it.
  // In return each vector must lie in that basis, and its part outside counts among its residual. Both happen
  // at a unit diagonal, where V is orthonormal.
  void keep_to_basis(Rank& rank, MatrixAccess& dropped, Range own, double norm_of_b, Matrix<W> residuals) {
    Queue& queue = rank.queue;
    const Matrix<W> u = u_.column_range({0, own.size()});
    queue.run<Weigh<W>>(u, u, roots_, weights_.slice(own));
    queue.run<Weigh<W>>(residuals, residuals, inverse_roots_, Vector<double>{});
    for_all_chunks(dropped.matrix.columns, !own.empty(), [&](Range columns) {
      const Matrix<W> v = chunk_.column_range({0, columns.size()}),
                      inner = overlaps_.top_left(v.columns, u.columns);
      reader_.read(rank, dropped, 0, columns.begin, v);
      gemm(queue, 1, adjoint(v), residuals, 0, inner);
      gemm(queue, -1, v, inner, 1, residuals);
      gemm(queue, 1 / norm_of_b, adjoint(v), u, 0, inner);
      column_norms_.add_columns(queue, inner, own.begin);
    });
    queue.run<Weigh<W>>(residuals, residuals, roots_, Vector<double>{});
  }

  Scaled<T> with_norms(Rank& rank, Scaled<T> h) {
    Queue& queue = rank.queue;
    column_norms_.clear(queue);
    for_own_chunks(rank, n_, [&](Range columns) {
      const Matrix<W> block = read_lower(rank, h, columns);
      column_norms_.add_columns(queue, block, columns.begin);
      column_norms_.add_rows(queue, block.rows_from(block.columns), columns.end);
    });
    h.norm1 = worse(worst(column_norms_.combine(rank).sums), kLeastNorm);

    const auto multiply = [&](Matrix<W> x, Matrix<W> y) {
      fill(queue, y, W{});
      for_own_chunks(rank, n_, [&](Range columns) { add_part(rank, h, columns, x, y); });
      rank.communicator.all_reduce(queue, y.storage());
    };
    h.norm2 = estimate_norm2(rank, column_norms_, power_.column_range({0, kPowerVectors}),
                             power_.column_range({kPowerVectors, 2 * kPowerVectors}), multiply);
    // A factor does not show B's 1-norm. The 2-norm is no greater, so it makes the check no weaker.
    if (h.stored.matrix.is_factor) h.norm1 = h.norm2;
    return h;
  }

  // Returns a lower bound on the largest |eigenvalue| of type 1. Each a_ii / b_ii is a Rayleigh quotient.
  static double least_largest_value(const std::vector<double>& a, const std::vector<double>& b,
                                    std::span<const double> values) {
    double most = 0;
    const auto consider = [&](double x) { most = std::isfinite(x) ? std::max(most, std::abs(x)) : most; };
    for (const double value : values) consider(value);
    for (std::size_t i = 0; i < a.size(); ++i) consider(a[i] / b[i]);
    return most;
  }

  // The weights are 1 / |u|; in type 3 they are 1.
  void weigh_vectors(Rank& rank, MatrixAccess& u) {
    if (form_ == Form::bax_lambda_x) return fill(rank.queue, weights_, 1.0);
    overlap_norms_.clear(rank.queue);
    for_own_chunks(rank, m_, [&](Range columns) {
      overlap_norms_.add_columns(rank.queue, read_vectors(rank, u, columns, chunk_), columns.begin);
    });
    std::vector<double> weights = overlap_norms_.combine(rank).squares;
    for (double& weight : weights) weight = std::isfinite(weight) ? 1 / std::sqrt(weight) : weight;
    rank.queue.upload(weights, weights_);
  }

  // Returns A u - lambda B u, B (A B u - lambda u) or B A u - lambda u, for the vectors in u_. Leaves B u in
  // v_; in type 3, A u.
  Matrix<W> multiply_out(Rank& rank, const Scaled<T>& a, const Scaled<T>& b, Range own) {
    Queue& queue = rank.queue;
    const Range used{0, own.size()};
    const Matrix<W> u = u_.column_range(used), v = v_.column_range(used), w = w_.column_range(used);
    const bool divided = form_ == Form::ax_lambda_bx, a_first = form_ == Form::bax_lambda_x;
    fill(queue, v, W{});
    add_product(rank, a_first ? a : b, u, v);
    queue.run<ScaleColumns<W>>(divided ? v : u, w, values_.slice(own), -1.0);
    add_product(rank, a_first ? b : a, divided ? u : v, w);
    if (form_ != Form::abx_lambda_x) return w;
    fill(queue, u, W{});
    add_product(rank, b, w, u);
    return u;
  }

  // Adds the norms of some columns of U^H B U - I, weighted; in type 3, of U^H A U - S.
  void add_overlaps(Rank& rank, MatrixAccess& u, Range own) {
    for_all_chunks(m_, !own.empty(), [&](Range rows) {
      const Matrix<W> overlaps = overlaps_.top_left(rows.size(), own.size());
      gemm(rank.queue, 1, adjoint(read_vectors(rank, u, rows, chunk_)), v_.column_range({0, own.size()}), 0,
           overlaps);
      rank.queue.run<WeighOverlaps<W>>(overlaps, rows.begin, own.begin, weights_,
                                       form_ == Form::bax_lambda_x ? values_ : Vector<double>{});
      overlap_norms_.add_columns(rank.queue, overlaps, own.begin);
    });
  }

  // Adds the norms of some columns of B - U U^H, which is zero exactly if U^H B^-1 U = I.
  void add_completeness(Rank& rank, const Scaled<T>& b, MatrixAccess& u, Range own) {
    const Matrix<W> remainder = v_.column_range({0, own.size()});
    if (b.stored.matrix.is_factor) {
      const Matrix<W> unit = u_.column_range({0, own.size()});
      fill(rank.queue, unit, W{});
      rank.queue.run<Fill<W>>(unit.row_range(own), W{}, W{1});
      fill(rank.queue, remainder, W{});
      for_all_chunks(n_, !own.empty(), [&](Range columns) { add_part(rank, b, columns, unit, remainder); });
    } else {
      for_all_chunks(v_.columns, true, [&](Range place) {
        place = {lesser(place.begin, own.size()), lesser(place.end, own.size())};
        reader_.read_hermitian(rank, b.stored, place.shifted(own.begin), v_.column_range(place));
      });
      rank.queue.run<Rescale<W>>(remainder, 0, b.shifts, b.shifts.slice(own));
    }
    for_all_chunks(m_, !own.empty(), [&](Range columns) {
      const Matrix<W> chunk = read_vectors(rank, u, columns, chunk_);
      gemm(rank.queue, -1, chunk, adjoint(chunk.row_range(own)), 1, remainder);
    });
    overlap_norms_.add_columns(rank.queue, remainder, own.begin);
  }

  Index n_, m_;
  Form form_;
  MetricUnits units_;
  Profiler profiler_;
  BlockReader<T, W> reader_;
  Matrix<W> chunk_;      // One block's width of A, B or U.
  Matrix<W> u_, v_, w_;  // This round's vectors, and two products of them.
  Matrix<W> overlaps_, power_;
  Vector<double> values_, weights_;
  Vector<double> roots_, inverse_roots_;  // Those of B's diagonal, if directions are dropped.
  ColumnNorms column_norms_, overlap_norms_;
  Index steps_done_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<typename FullCheck<T>::Method> make_generalized_check(Arena& arena, const CheckShape& shape) {
  if (shape.wide) return std::make_unique<GeneralizedCheck<T, Wide<T>>>(arena, shape);
  return std::make_unique<GeneralizedCheck<T, T>>(arena, shape);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot be parenthesized here.
#define EIG_PENCIL_CHECK_FOR(T) \
  template std::unique_ptr<FullCheck<T>::Method> make_generalized_check<T>(Arena&, const CheckShape&);
EIG_FOR_EACH_SCALAR(EIG_PENCIL_CHECK_FOR)

}  // namespace eig::impl::verify
