// What the full check of a solve reads. It needs a copy of A or B if an output replaces that, and one of U
// if that goes to a callback.
#pragma once

#include "driver/matrix_copy.hpp"
#include "driver/plan.hpp"

namespace eig::impl {

template <class T>
class CheckCopies {
 public:
  // There are none unless `checking`.
  CheckCopies(const Options::Details& options, const Problem& problem, const Endpoints<T>& ends,
              bool checking)
      : options_(options),
        problem_(problem),
        a_{ends.a.checked, checking && is_replaced(ends.a.checked, ends)},
        b_{ends.b.checked, checking && is_replaced(ends.b.checked, ends)},
        u_{ends.u, checking && !ends.u.is_array()} {}

  // After make(), the copies.
  [[nodiscard]] const Endpoint<T>& a() const { return a_.end; }
  [[nodiscard]] const Endpoint<T>& b() const { return b_.end; }
  [[nodiscard]] const Endpoint<T>& u() const { return u_.end; }

  // In this process.
  [[nodiscard]] Index input_bytes() const { return a_.array_bytes() + b_.array_bytes(); }
  [[nodiscard]] Index u_bytes() const { return u_.is_copied ? problem_.n * u_columns() * kBytes<T> : 0; }
  [[nodiscard]] bool copies_input() const { return a_.is_copied || b_.is_copied; }
  [[nodiscard]] bool any() const { return copies_input() || u_.is_copied; }

  // On one rank, before the ranks first meet. U's copy is on disk if the problem has bytes there.
  void make(Queue& queue) {
    for (Kept* matrix : {&a_, &b_}) {
      if (!matrix->is_copied) continue;
      const Endpoint<T>& from = matrix->end;
      queue.transfer(from.array, matrix->copy.emplace(from.array.rows, from.array.columns).array());
      matrix->end = matrix->copy->endpoint(from.upper, from.spread);
    }
    if (!u_.is_copied) return;
    if (problem_.other_disk_bytes > 0) {
      u_.copy.emplace(problem_.n, u_columns(), ScratchDirectory(options_.scratch));
    } else {
      u_.copy.emplace(problem_.n, u_columns());
    }
    std::optional<Spread> spread;
    if (Processes* const all = options_.processes.get())
      spread = {all, {{}, {1, all->ranks(), all->rank()}}, piece_side(options_, problem_.n)};
    u_.end = u_.copy->endpoint(false, spread);
  }

  // A rank's way to deliver to `u`, which fills the copy too.
  [[nodiscard]] std::unique_ptr<Sink<T>> open_sink(Endpoint<T> u, Staging* staging) const {
    if (!u_.is_copied) return u.open_sink(staging);
    if (options_.processes)
      return std::make_unique<CopyingSink<T>>(u_.end.open_sink(nullptr), u.open_sink(staging));
    u.take = [this, take = u.take](Index column, Matrix<T> slab, std::span<const double> values) {
      u_.copy->keep(0, column, slab);
      take(column, slab, values);
    };
    return u.open_sink(staging);
  }

 private:
  struct Kept {
    Endpoint<T> end;
    bool is_copied;
    std::optional<MatrixCopy<T>> copy = std::nullopt;

    [[nodiscard]] Index array_bytes() const {
      return is_copied ? end.array.rows * end.array.columns * kBytes<T> : 0;
    }
  };

  static bool is_replaced(const Endpoint<T>& input, const Endpoints<T>& ends) {
    return input.overlaps(ends.u) || input.overlaps(ends.factor);
  }
  // Processes deal them out one by one.
  [[nodiscard]] Index u_columns() const { return ceil_div(problem_.most_vectors, process_count(options_)); }

  const Options::Details& options_;
  const Problem& problem_;
  Kept a_, b_, u_;
};

}  // namespace eig::impl
