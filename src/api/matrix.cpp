#include "api/matrix.hpp"

#include "core/error.hpp"

namespace eig {

namespace {

using impl::fail;
using impl::MatrixRef;
using impl::Place;

template <class T>
MatrixRef array_ref(const T* data, Index rows, Index columns, Index ld, std::optional<DeviceStream> where,
                    std::optional<BlockCyclic> layout = std::nullopt) {
  return {.place = where ? Place::device : Place::host,
          .entry_bytes = sizeof(T),
          .rows = rows,
          .columns = columns,
          .data = data,
          .ld = ld,
          .where = where.value_or(DeviceStream{}),
          .layout = layout};
}

// All copies of the result call the one `function`, so a function with a state keeps it.
template <class T, class Function>
MatrixRef::Callback on_blocks(Function function) {
  return [shared = std::make_shared<Function>(std::move(function))](
             Index row, Index column, impl::Matrix<std::byte> bytes, std::span<const double> values) {
    const impl::Matrix<T> entries = impl::as_entries<T>(bytes);
    (*shared)(Block<T>{entries.data, row, column, entries.rows, entries.columns, entries.ld}, values);
  };
}

// A block-cyclic array is checked in the call instead, so that all ranks learn of a mistake.
impl::Operands as_input(MatrixRef a, Triangle triangle) {
  a.upper = triangle == Triangle::upper;
  if (!a.layout) impl::check_order(a.rows, "n");
  if (!a.layout && a.is_array()) a.check_array("A");
  return {.a = std::move(a)};
}

impl::Operands as_output(MatrixRef u) {
  if (!u.layout) impl::check_order(u.columns, "the number of columns of U");
  if (!u.layout && u.is_array()) u.check_array("U");
  return {.u = std::move(u)};
}

impl::Operands as_metric(const impl::Operands& input) {
  if (input.form) fail(ErrorCode::invalid_argument, "B cannot have a metric of its own");
  impl::Operands metric{.b = input.a, .original_b = input.original_a};
  metric.b.name = metric.original_b.name = "B";
  return metric;
}

// Returns `metric` with the A of `input`.
impl::Operands generalized(const impl::Operands& input, impl::Operands metric, Form form) {
  if (metric.b.rows != input.a.rows)
    fail(ErrorCode::invalid_argument, "A has order ", input.a.rows, ", but B has order ", metric.b.rows);
  if (form < Form::ax_lambda_bx || form > Form::bax_lambda_x) {
    fail(ErrorCode::invalid_argument, "the form of a generalized problem must be 1, 2 or 3, not ",
         static_cast<int>(form));
  }
  metric.a = input.a;
  metric.original_a = input.original_a;
  metric.form = form;
  return metric;
}

}  // namespace

template <Scalar T>
FactoredMetric<T>::FactoredMetric(const Details& details)
    : details_(std::make_shared<const Details>(details)) {}

template <Scalar T>
Index FactoredMetric<T>::size() const noexcept {
  return details_->b.rows;
}

template <Scalar T>
Index FactoredMetric<T>::dropped() const noexcept {
  return details_->dropped.vectors.columns;
}

template <Scalar T>
double FactoredMetric<T>::condition() const noexcept {
  return details_->metric_condition.value_or(1);
}

template <Scalar T>
Input<T>::Input(const Details& details) : details_(std::make_shared<const Details>(details)) {}

template <Scalar T>
Input<T> Input<T>::host(const T* a, Index n, Index lda, Triangle triangle) {
  return Input(Details{as_input(array_ref(a, n, n, lda, std::nullopt), triangle)});
}

template <Scalar T>
Input<T> Input<T>::device(const T* a, Index n, Index lda, DeviceStream where, Triangle triangle) {
  return Input(Details{as_input(array_ref(a, n, n, lda, where), triangle)});
}

template <Scalar T>
Input<T> Input<T>::callback(Index n, Fill fill, Triangle triangle) {
  if (!fill) fail(ErrorCode::invalid_argument, "the callback for A is empty");
  auto without_values = [fill = std::move(fill)](const Block<T>& block, std::span<const double>) {
    fill(block);
  };
  return Input(Details{as_input({.place = Place::callback,
                                 .entry_bytes = sizeof(T),
                                 .rows = n,
                                 .columns = n,
                                 .fill = on_blocks<T>(std::move(without_values))},
                                triangle)});
}

template <Scalar T>
Input<T> Input<T>::block_cyclic(const T* local, Index n, Index ld, const BlockCyclic& layout,
                                Triangle triangle, std::optional<DeviceStream> where) {
  return Input(Details{as_input(array_ref(local, n, n, ld, where, layout), triangle)});
}

template <Scalar T>
Input<T> Input<T>::with_original(const Input& original) const {
  if (original.details().form)
    fail(ErrorCode::invalid_argument, "an original cannot have a metric; give B an original of its own");
  if (original.size() != size())
    fail(ErrorCode::invalid_argument, "the original has order ", original.size(), ", not ", size());
  Details details = *details_;
  details.original_a = original.details().a;
  return Input(details);
}

template <Scalar T>
Input<T> Input<T>::with_metric(const Input& b, Form form) const {
  return Input(Details{generalized(*details_, as_metric(b.details()), form)});
}

template <Scalar T>
Input<T> Input<T>::with_metric(const FactoredMetric<T>& b, Form form) const {
  return Input(Details{generalized(*details_, b.details(), form)});
}

template <Scalar T>
Input<T> Input<T>::with_metric_factor(const Input& factor, Form form) const {
  impl::Operands metric = as_metric(factor.details());
  metric.b.is_factor = metric.original_b.is_factor = true;
  metric.b.name = metric.original_b.name = "B's factor";
  return Input(Details{generalized(*details_, metric, form)});
}

template <Scalar T>
Index Input<T>::size() const noexcept {
  return details_->a.rows;
}

template <Scalar T>
Output<T>::Output(const Details& details) : details_(std::make_shared<const Details>(details)) {}

template <Scalar T>
Output<T>::Output() : Output(Details{}) {}

template <Scalar T>
Output<T> Output<T>::host(T* u, Index columns, Index ldu) {
  return Output(Details{as_output(array_ref(u, 0, columns, ldu, std::nullopt))});
}

template <Scalar T>
Output<T> Output<T>::device(T* u, Index columns, Index ldu, DeviceStream where) {
  return Output(Details{as_output(array_ref(u, 0, columns, ldu, where))});
}

template <Scalar T>
Output<T> Output<T>::callback(Take take) {
  if (!take) fail(ErrorCode::invalid_argument, "the callback for U is empty");
  return Output(Details{as_output(
      {.place = Place::callback, .entry_bytes = sizeof(T), .take = on_blocks<const T>(std::move(take))})});
}

template <Scalar T>
Output<T> Output<T>::block_cyclic(T* local, Index columns, Index ld, const BlockCyclic& layout,
                                  std::optional<DeviceStream> where) {
  return Output(Details{as_output(array_ref(local, 0, columns, ld, where, layout))});
}

template <Scalar T>
Output<T> Output<T>::with_factor(const Output& array) const {
  if (!array.details().u.is_array() || array.details().factor.exists())
    fail(ErrorCode::invalid_argument, "the factor of B needs a host, device or block-cyclic array");
  Details details = *details_;
  details.factor = array.details().u;
  return Output(details);
}

template <Scalar T>
Output<T> Output<T>::with_function(Function f, const Output& matrix) const {
  if (!f) fail(ErrorCode::invalid_argument, "the function of the matrix is empty");
  const Details& to = matrix.details();
  if (!to.u.exists() || to.factor.exists() || !to.functions.empty())
    fail(ErrorCode::invalid_argument, "a function of the matrix needs one array or one callback");
  // All copies of the result call the one `f`, so a function with a state keeps it.
  auto call = [shared = std::make_shared<Function>(std::move(f))](auto values, auto weights) {
    (*shared)(values, weights);
  };
  Details details = *details_;
  details.functions.push_back({std::move(call), to.u});
  return Output(details);
}

#define EIG_MATRIX_FOR(T)           \
  template class FactoredMetric<T>; \
  template class Input<T>;          \
  template class Output<T>;
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_MATRIX_FOR)

}  // namespace eig
