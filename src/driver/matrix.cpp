#include "core/error.hpp"
#include "driver/details.hpp"

namespace eig {

namespace {

using impl::check_array;
using impl::check_order;
using impl::fail;
using impl::kBytes;
using impl::Place;

// No machine holds this, and below it no byte count can overflow.
constexpr Index kLargestOrder = Index{1} << 27;

}  // namespace

void impl::check_order(Index n, const char* name) {
  if (n < 0 || n > kLargestOrder) {
    fail(ErrorCode::invalid_argument, name, " must be from 0 to ", kLargestOrder, ", not ", n);
  }
}

void impl::check_array(const void* data, Index entry_bytes, Index rows, Index columns, Index ld,
                       const char* name) {
  if (data == nullptr && rows > 0 && columns > 0)
    fail(ErrorCode::invalid_argument, "the array of ", name, " is null");
  if (ld < rows) {
    fail(ErrorCode::invalid_argument, "the leading dimension of ", name, " is ", ld,
         ", but must be at least ", rows);
  }
  if (ld > std::numeric_limits<Index>::max() / entry_bytes / impl::greater(columns, 1)) {
    fail(ErrorCode::invalid_argument, "the leading dimension of ", name, ", ", ld,
         ", passes any address space");
  }
}

template <Scalar T>
Input<T>::Input(const Details& details) : details_(std::make_shared<const Details>(details)) {
  if (details.original && details.original->size() != details.n) {
    fail(ErrorCode::invalid_argument, "the original has order ", details.original->size(), ", not ",
         details.n);
  }
  if (details.layout) return;
  check_order(details.n, "n");
  if (details.place != Place::callback) {
    check_array(details.data, kBytes<T>, details.n, details.n, details.ld, "A");
  } else if (!details.fill) {
    fail(ErrorCode::invalid_argument, "the callback for A is empty");
  }
}

template <Scalar T>
Input<T> Input<T>::host(const T* a, Index n, Index lda, Triangle triangle) {
  return Input({.place = Place::host, .n = n, .triangle = triangle, .data = a, .ld = lda});
}

template <Scalar T>
Input<T> Input<T>::device(const T* a, Index n, Index lda, DeviceStream where, Triangle triangle) {
  return Input({.place = Place::device, .n = n, .triangle = triangle, .data = a, .ld = lda, .where = where});
}

template <Scalar T>
Input<T> Input<T>::callback(Index n, Fill fill, Triangle triangle) {
  return Input({.place = Place::callback, .n = n, .triangle = triangle, .fill = std::move(fill)});
}

template <Scalar T>
Input<T> Input<T>::block_cyclic(const T* local, Index n, Index ld, const BlockCyclic& layout,
                                Triangle triangle, std::optional<DeviceStream> where) {
  return Input({.place = where ? Place::device : Place::host,
                .n = n,
                .triangle = triangle,
                .data = local,
                .ld = ld,
                .where = where.value_or(DeviceStream{}),
                .layout = layout});
}

template <Scalar T>
Input<T> Input<T>::with_original(const Input& original) const {
  Details details = *details_;
  if (original.details().metric)
    fail(ErrorCode::invalid_argument, "an original cannot have a metric; give B an original of its own");
  details.original = original;
  return Input(details);
}

template <Scalar T>
Input<T> Input<T>::with_metric(const Input& b, Form form) const {
  if (b.size() != size())
    fail(ErrorCode::invalid_argument, "A has order ", size(), ", but B has order ", b.size());
  if (b.details().metric) fail(ErrorCode::invalid_argument, "B cannot have a metric of its own");
  if (form < Form::ax_lambda_bx || form > Form::bax_lambda_x) {
    fail(ErrorCode::invalid_argument, "the form of a generalized problem must be 1, 2 or 3, not ",
         static_cast<int>(form));
  }
  Details details = *details_;
  details.metric = b;
  details.form = form;
  return Input(details);
}

template <Scalar T>
Index Input<T>::size() const noexcept {
  return details_->n;
}

template <Scalar T>
Output<T>::Output(const Details& details) : details_(std::make_shared<const Details>(details)) {
  if (details.layout) return;
  check_order(details.columns, "the number of columns of U");
  check_array(details.data, kBytes<T>, 0, details.columns, details.ld, "U");
  if (details.place == Place::callback && !details.take) {
    fail(ErrorCode::invalid_argument, "the callback for U is empty");
  }
}

template <Scalar T>
Output<T>::Output() : Output(Details{.place = Place::nowhere}) {}

template <Scalar T>
Output<T> Output<T>::host(T* u, Index columns, Index ldu) {
  return Output({.place = Place::host, .data = u, .columns = columns, .ld = ldu});
}

template <Scalar T>
Output<T> Output<T>::device(T* u, Index columns, Index ldu, DeviceStream where) {
  return Output({.place = Place::device, .data = u, .columns = columns, .ld = ldu, .where = where});
}

template <Scalar T>
Output<T> Output<T>::callback(Take take) {
  return Output({.place = Place::callback, .take = std::move(take)});
}

template <Scalar T>
Output<T> Output<T>::block_cyclic(T* local, Index columns, Index ld, const BlockCyclic& layout,
                                  std::optional<DeviceStream> where) {
  return Output({.place = where ? Place::device : Place::host,
                 .data = local,
                 .columns = columns,
                 .ld = ld,
                 .where = where.value_or(DeviceStream{}),
                 .layout = layout});
}

template <Scalar T>
Output<T> Output<T>::with_factor(const Output& array) const {
  const Details& factor = array.details();
  if ((factor.place != Place::host && factor.place != Place::device) || factor.factor || factor.layout)
    fail(ErrorCode::invalid_argument, "the factor of B needs a plain host or device array");
  Details details = *details_;
  details.factor = array;
  return Output(details);
}

#define EIG_MATRIX_FOR(T)  \
  template class Input<T>; \
  template class Output<T>;
EIG_FOR_EACH_PUBLIC_SCALAR(EIG_MATRIX_FOR)

}  // namespace eig
