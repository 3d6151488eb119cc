// The lengths of the residuals A u - lambda u of all n pairs, without the product A U.
//
// The full check forms R = A - U S U^H and E = U^H U - I for its other figures. With those,
//
//   U^H (A U - U S) = U^H R U + S E + E S E.
//
// U^H keeps lengths to within a factor of 1 +- |E|, and E S E is as small beside S E. R and E are themselves
// errors, so their products need only a few digits, and a GPU forms those many times as fast as A U.
#pragma once

#include "verify/panels.hpp"
#include "verify/rough_gemm.hpp"

namespace eig::impl::verify {

// Every rank keeps R's whole triangle, in single precision. All ranks make all calls but add().
template <class W>
class DerivedPairs {
 public:
  DerivedPairs(Arena& arena, const CheckShape& shape, Index panel_columns)
      : shape_(shape),
        triangle_(arena.vector<Rough<W>>(start_of(blocks()))),
        images_(arena.matrix<Rough<W>>(shape.n, panel_columns)),
        chunk_(arena.matrix<Rough<W>>(shape.n, shape.block_width)),
        product_(arena.matrix<Rough<W>>(shape.block_width, shape.block_width)),
        norms_(arena, shape.n) {}

  // R and S count in multiples of `unit`, which is a power of two near |A|_2.
  void start(Queue& queue, Vector<double> values, double unit) {
    values_ = values;
    unit_ = unit;
    fill(queue, triangle_, Rough<W>{});
    norms_.clear(queue);
  }

  // Takes this rank's blocks of one round. From their diagonal blocks down, they are R over `panel_unit`.
  void keep_remainder(Rank& rank, Index round, Matrix<W> panel, double panel_unit) const {
    for (int owner = 0; owner < rank.count; ++owner) {
      for (const auto& [columns, place] : deal(shape_, shape_.n, owner, round)) {
        if (columns.empty()) continue;
        const Matrix<Rough<W>> kept = remainder(columns.begin / shape_.block_width);
        if (owner == rank.index)
          rank.queue.run<Roughen<W>>(panel.block({columns.begin, shape_.n}, place), kept, panel_unit / unit_);
        rank.communicator.broadcast(rank.queue, kept.storage(), owner);
      }
    }
  }

  // Takes `u`, which is some columns of U, and their `overlaps`. Those are the rows of E for `blocks`, which
  // are this rank's in the current round, up to these columns. The columns of a round come in ascending
  // order.
  void add(Queue& queue, Range columns, Matrix<W> u, std::span<const DealtColumns> blocks,
           Matrix<W> overlaps) const {
    const Matrix<Rough<W>> rough_u = chunk_.column_range({0, u.columns});
    queue.run<Roughen<W>>(u, rough_u, 1.0);
    for (const auto& [rows, place] : blocks) {
      const bool is_diagonal = rows.begin == columns.begin;
      const Matrix<Rough<W>> image = images_.column_range(place),
                             g = product_.top_left(rows.size(), columns.size());
      if (is_diagonal) multiply_by_remainder(queue, rough_u, image);
      const auto add_overlaps = [&, of_rows = values_.slice(rows), e = overlaps.row_range(place)](
                                    double row_sign, double column_sign) {
        queue.run<AddWeighted<W>>(e, g, of_rows, values_.slice(columns), row_sign / unit_,
                                  column_sign / unit_);
      };
      rough_gemm(queue, adjoint(image), rough_u, 0, g);
      add_overlaps(1, 0);
      norms_.add_columns(queue, g, columns.begin);
      if (is_diagonal) continue;
      // The block across the diagonal is the adjoint of that of U^H R U + E S.
      add_overlaps(-1, 1);
      norms_.add_rows(queue, g, rows.begin);
    }
  }

  // Returns the length of the longest residual, over `unit`.
  [[nodiscard]] double longest(Rank& rank) const { return std::sqrt(worst(norms_.combine(rank).squares)); }

 private:
  [[nodiscard]] Index blocks() const { return ceil_div(shape_.n, shape_.block_width); }
  // Each block column is one block shorter than the one before.
  [[nodiscard]] Index ld_of(Index k) const { return padded<Rough<W>>(shape_.n) - k * shape_.block_width; }
  [[nodiscard]] Index start_of(Index k) const {
    return k * (ld_of(0) + ld_of(k - 1)) / 2 * shape_.block_width;
  }
  // Returns block column k of R, from its diagonal block down.
  [[nodiscard]] Matrix<Rough<W>> remainder(Index k) const {
    const Range columns = Range{0, shape_.n}.piece(k, shape_.block_width);
    return triangle_.from(start_of(k)).as_matrix(shape_.n - columns.begin, columns.size(), ld_of(k));
  }

  // y = R x.
  void multiply_by_remainder(Queue& queue, Matrix<Rough<W>> x, Matrix<Rough<W>> y) const {
    for (Index k = 0; k < blocks(); ++k) {
      const Range columns = Range{0, shape_.n}.piece(k, shape_.block_width);
      const Matrix<Rough<W>> block = remainder(k), below = block.rows_from(block.columns);
      rough_gemm(queue, block, x.row_range(columns), k == 0 ? 0 : 1, y.rows_from(columns.begin));
      if (!below.empty())
        rough_gemm(queue, adjoint(below), x.rows_from(columns.end), 1, y.row_range(columns));
    }
  }

  CheckShape shape_;
  Vector<Rough<W>> triangle_;
  Matrix<Rough<W>> images_;  // R times the columns of U that the panel holds.
  Matrix<Rough<W>> chunk_, product_;
  ColumnNorms norms_;
  Vector<double> values_;
  double unit_ = 1;
};

}  // namespace eig::impl::verify
