#include "solve/harness.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iostream>
#include <thread>

#include "support/backend.hpp"

namespace eig::solve_test {

namespace {

constexpr Index kWatchedPadding = 3;  // Rows below each column in which a stray write is noticed.

std::size_t count(Index n) { return static_cast<std::size_t>(n); }

// Pages that are never touched cost nothing. Null if refused.
std::shared_ptr<void> map_sparse(std::size_t bytes) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, bytes, MADV_NOHUGEPAGE);
  return {start, [bytes](void* p) { munmap(p, bytes); }};
}

bool is_read(Index i, Index j, Triangle triangle) { return triangle == Triangle::lower ? i >= j : i <= j; }

// Entry (i, j) as the solver gets it: NaN wherever it must not look.
Entry disguised(const Dense& a, Index i, Index j, Triangle triangle) {
  if (i >= a.rows || !is_read(i, j, triangle)) return {NAN, NAN};
  return i == j ? Entry(a(i, j).real(), NAN) : a(i, j);
}

// A caller's array on the host or on a card, which remembers what it held at first.
template <class T>
class Array {
 public:
  Array(Index rows, Index columns, Index padding, const Card* card,
        const std::function<Entry(Index, Index)>& entry)
      : columns_(columns),
        ld_(std::max<Index>(rows + padding, 1)),
        height_(rows + std::min(padding, kWatchedPadding)),
        card_(card) {
    const std::size_t bytes = count(ld_ * std::max<Index>(columns - 1, 0) + height_ + 1) * sizeof(T);
    memory_ = card != nullptr ? card->allocate(bytes) : map_sparse(bytes);
    REQUIRE(memory_);
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < height_; ++i) before_.push_back(narrowed<T>(entry(i, j)));
      copy_column(data() + j * ld_, before_.data() + j * height_);
    }
  }

  [[nodiscard]] Input<T> input(Index n, Triangle triangle) const {
    return card_ != nullptr ? Input<T>::device(data(), n, ld_, card_->where, triangle)
                            : Input<T>::host(data(), n, ld_, triangle);
  }
  [[nodiscard]] Output<T> output(Index room) const {
    return card_ != nullptr ? Output<T>::device(data(), room, ld_, card_->where)
                            : Output<T>::host(data(), room, ld_);
  }

  // The top left corner. Asserts that everything else kept its bits.
  [[nodiscard]] Dense written(Index rows, Index columns) const {
    REQUIRE(columns <= columns_);
    Dense corner(rows, columns);
    std::vector<T> column(count(height_) + 1);
    Index spoiled_columns = 0;
    for (Index j = 0; j < columns_ && height_ > 0; ++j) {
      copy_column(column.data(), data() + j * ld_);
      const Index top = j < columns ? rows : 0;
      for (Index i = 0; i < top; ++i) corner(i, j) = column[count(i)];
      const T* before = before_.data() + j * height_;
      if (std::memcmp(column.data() + top, before + top, count(height_ - top) * sizeof(T)) != 0) {
        ++spoiled_columns;
      }
    }
    CHECK(spoiled_columns == 0);
    return corner;
  }
  // That triangle, as a lower one. Asserts that everything else kept its bits.
  [[nodiscard]] Dense written(Triangle triangle) const {
    Dense lower(columns_, columns_);
    std::vector<T> column(count(height_) + 1);
    Index spoiled_entries = 0;
    for (Index j = 0; j < columns_; ++j) {
      copy_column(column.data(), data() + j * ld_);
      for (Index i = 0; i < height_; ++i) {
        const T* entry = &column[count(i)];
        if (i >= columns_ || !is_read(i, j, triangle)) {
          const void *now = entry, *before = &before_[count(i + j * height_)];
          if (std::memcmp(now, before, sizeof(T)) != 0) ++spoiled_entries;
        } else if (triangle == Triangle::lower) {
          lower(i, j) = *entry;
        } else {
          lower(j, i) = std::conj(Entry(*entry));
        }
      }
    }
    CHECK(spoiled_entries == 0);
    return lower;
  }
  void expect_untouched() const { static_cast<void>(written(0, 0)); }

 private:
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  void copy_column(T* to, const T* from) const {
    if (card_ != nullptr) return card_->copy(to, from, count(height_) * sizeof(T));
    std::copy_n(from, height_, to);
  }

  Index columns_, ld_, height_;
  const Card* card_;
  std::shared_ptr<void> memory_;
  std::vector<T> before_;
};

// Callbacks that watch how they are called.
class Callbacks {
 public:
  explicit Callbacks(Index n) : u_(n, n), values_(count(n)), deliveries_(count(n)) {}

  template <class T>
  Input<T> source(const Dense& a, Triangle triangle) {
    const auto fill = [this, &a, triangle](const Block<T>& block) {
      if (!enter(block)) return;
      for (Index j = 0; j < block.columns; ++j) {
        for (Index i = 0; i < block.rows; ++i) {
          block(i, j) = narrowed<T>(disguised(a, block.first_row + i, block.first_column + j, triangle));
        }
      }
      busy_ = false;
    };
    return Input<T>::callback(a.rows, fill, triangle);
  }

  template <class T>
  Output<T> sink() {
    return Output<T>::callback([this](const Block<const T>& slab, std::span<const double> values) {
      if (slab.rows != u_.rows || std::ssize(values) != slab.columns) ++misshapen_;
      if (!enter(slab)) return;
      for (Index j = 0; j < slab.columns; ++j) {
        const Index column = slab.first_column + j;
        for (Index i = 0; i < slab.rows; ++i) u_(i, column) = slab(i, j);
        values_[count(column)] = values[count(j)];
        ++deliveries_[count(column)];
      }
      busy_ = false;
    });
  }

  void expect_orderly() const {
    CHECK(out_of_turn_.load() == 0);
    CHECK(misshapen_.load() == 0);
  }

  Dense delivered(const std::vector<double>& values) {
    std::vector<int> once(values.size(), 1);
    once.resize(deliveries_.size());
    CHECK(deliveries_ == once);
    CHECK(std::equal(values.begin(), values.end(), values_.begin()));
    Dense u(u_.rows, std::ssize(values));
    std::copy_n(u_.entries.begin(), u.entries.size(), u.entries.begin());
    return u;
  }

 private:
  template <class T>
  bool enter(const Block<T>& block) {
    if (busy_.exchange(true) || std::this_thread::get_id() != caller_) ++out_of_turn_;
    const auto fits = [&](Index first, Index size) { return first >= 0 && first + size <= u_.rows; };
    if (!fits(block.first_row, block.rows) || !fits(block.first_column, block.columns)) ++misshapen_;
    return misshapen_ == 0;
  }

  Dense u_;
  std::vector<double> values_;
  std::vector<int> deliveries_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> busy_ = false;
  std::atomic<int> out_of_turn_ = 0, misshapen_ = 0;
};

template <class T>
Solution solve_as(Solver& solver, const Dense& a, const Call& call) {
  const Index n = a.rows, room = call.room.value_or(n);
  const auto card_for = [&](Place place) { return place == Place::device ? call.card : nullptr; };
  const bool has_output_array = call.sink == Place::host || call.sink == Place::device;
  const Array<T> in(n, n, call.padding, card_for(call.source),
                    [&](Index i, Index j) { return disguised(a, i, j, call.triangle); });
  const Array<T> out(n, has_output_array ? room : 0, call.padding, card_for(call.sink),
                     [](Index, Index) { return Entry(NAN, NAN); });
  const Array<T>& target = call.sink == Place::in_place ? in : out;
  Callbacks callbacks(n);

  Input<T> input =
      call.source == Place::callback ? callbacks.source<T>(a, call.triangle) : in.input(n, call.triangle);
  if (call.original != nullptr)
    input = input.with_original(callbacks.source<T>(*call.original, call.triangle));

  const Metric& metric = call.metric;
  const bool has_factor_array = metric.factor == Place::host || metric.factor == Place::device;
  const Array<T> b(n, metric.b != nullptr ? n : 0, call.padding, card_for(metric.source),
                   [&](Index i, Index j) { return disguised(*metric.b, i, j, metric.triangle); });
  const Array<T> factor(n, has_factor_array ? n : 0, call.padding, card_for(metric.factor),
                        [](Index, Index) { return Entry(NAN, NAN); });
  const Array<T>& factor_target = has_factor_array ? factor : b;
  if (metric.b != nullptr) {
    input =
        input.with_metric(metric.source == Place::callback ? callbacks.source<T>(*metric.b, metric.triangle)
                                                           : b.input(n, metric.triangle),
                          metric.form);
  }

  const auto run = [&] {
    try {
      Output<T> output;
      if (call.sink != Place::nowhere)
        output = call.sink == Place::callback ? callbacks.sink<T>() : target.output(room);
      if (metric.factor != Place::nowhere)
        return solver.solve(input, output.with_factor(factor_target.output(n)));
      return call.sink == Place::nowhere ? solver.solve(input) : solver.solve(input, output);
    } catch (const Error& error) {
      CHECK((call.sink == Place::in_place || metric.factor == Place::in_place || !error.input_overwritten()));
      if (!error.input_overwritten()) {
        in.expect_untouched();
        b.expect_untouched();
      }
      if (error.code() != ErrorCode::check_failed) out.expect_untouched();
      throw;
    }
  };

  Solution solution{call.precision, rounded(a, call.precision), run(), call.sink != Place::nowhere, {}};
  const std::vector<double> values = solution.result.values();
  callbacks.expect_orderly();
  if (call.sink != Place::in_place) in.expect_untouched();
  if (metric.factor != Place::in_place) b.expect_untouched();
  if (metric.b != nullptr) solution.pencil = {solution.a, rounded(*metric.b, call.precision), metric.form};
  if (metric.factor != Place::nowhere) solution.factor = factor_target.written(metric.triangle);
  if (call.sink == Place::callback) {
    solution.u = callbacks.delivered(values);
  } else if (solution.has_vectors) {
    solution.u = target.written(n, std::ssize(values));
  }
  return solution;
}

}  // namespace

Backend backend_under_test() { return test::on_gpu() ? Backend::cuda : Backend::cpu; }

Options Setup::plain() const {
  Options options;
  options.reduction(reduction);
  if (iterates) options.set("eigenvectors", "inverse-iteration");
  if (test::on_gpu()) return options.backend(Backend::cuda).devices(std::vector<int>(count(ranks), 0));
  return options.backend(Backend::cpu).ranks(ranks);
}

Options Setup::tuned(const Tuning& tuning) const {
  return plain()
      .set("checked", std::to_string(ranks))
      .set("block-width", std::to_string(tuning.block_width))
      .set("bandwidth", std::to_string(iterates ? std::min<Index>(tuning.bandwidth, 32) : tuning.bandwidth))
      .set("deferred-columns", std::to_string(tuning.deferred_columns))
      .set("leaf-size", std::to_string(tuning.leaf_size))
      .set("slab-width", std::to_string(tuning.slab_width))
      .set("tile", std::to_string(tuning.tile))
      .set("group-width", std::to_string(tuning.group_width));
}

std::ostream& operator<<(std::ostream& out, const Setup& setup) {
  return out << (setup.reduction == Reduction::one_stage ? "one" : "two") << "-stage"
             << (setup.iterates ? ", iterated" : "") << ", ranks: " << setup.ranks;
}

std::vector<Setup> setups(const std::vector<int>& rank_counts) {
  std::vector<Setup> all;
  for (const int ranks : rank_counts) {
    all.push_back({Reduction::one_stage, ranks});
    all.push_back({Reduction::two_stage, ranks});
    all.push_back({Reduction::two_stage, ranks, true});
  }
  return all;
}

Solution solve(Solver& solver, const Dense& a, const Call& call) {
  CAPTURE(a.rows, call.precision, call.triangle, call.source, call.sink);
  return in_precision(call.precision, [&](auto zero) { return solve_as<decltype(zero)>(solver, a, call); });
}

// Catch2 keeps for good what was captured in a scope that an exception has left.
std::variant<Solution, Error> outcome_of(Solver& solver, const Dense& a, const Call& call) {
  CAPTURE(a.rows, call.precision, call.triangle, call.source, call.sink);
  try {
    return in_precision(call.precision, [&](auto zero) { return solve_as<decltype(zero)>(solver, a, call); });
  } catch (const Error& error) {
    return error;
  }
}

Error failure_of(Solver& solver, const Dense& a, const Call& call) {
  const auto outcome = outcome_of(solver, a, call);
  if (const Error* error = std::get_if<Error>(&outcome)) return *error;
  throw std::logic_error("a solve that had to fail succeeded");
}

Accuracy check(Solver& solver, const Dense& a, const std::vector<double>& values, const Dense& u,
               Precision precision, const Metric& metric) {
  return in_precision(precision, [&](auto zero) {
    using T = decltype(zero);
    const Index n = a.rows;
    const Array<T> matrix(n, n, 0, nullptr,
                          [&](Index i, Index j) { return disguised(a, i, j, Triangle::upper); });
    const Array<T> vectors(n, u.columns, 0, nullptr, [&](Index i, Index j) { return u(i, j); });
    const Array<T> b(n, metric.b != nullptr ? n : 0, 0, nullptr,
                     [&](Index i, Index j) { return disguised(*metric.b, i, j, metric.triangle); });
    Input<T> input = matrix.input(n, Triangle::upper);
    if (metric.b != nullptr) input = input.with_metric(b.input(n, metric.triangle), metric.form);
    return solver.check(input, values, vectors.input(n, Triangle::lower));
  });
}

std::optional<ErrorCode> code_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

bool can_map(Index bytes) { return map_sparse(count(bytes)) != nullptr; }

void report_skip(const std::string& what, const std::string& why) {
  std::cout << "SKIPPED: " << what << ": " << why << '\n';
}

}  // namespace eig::solve_test
