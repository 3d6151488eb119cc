// The caller's Input or Output, as something that each rank can open as a source or a sink.
#pragma once

#include <memory>

#include "backend/cuda/cuda_device.hpp"
#include "driver/details.hpp"
#include "generalized/factor_writer.hpp"
#include "storage/arrays.hpp"
#include "storage/callbacks.hpp"
#include "storage/redistribution.hpp"

namespace eig::impl {

inline int process_count(const Options::Details& options) {
  return options.processes ? options.processes->ranks() : 1;
}

// Of the pieces in which a block-cyclic array moves.
inline Index piece_side(const Options::Details& options, Index n) {
  constexpr Index kLargestSide = 512, kPiecesAcross = 16;
  return std::min({options.tuning.tile.value_or(kLargestSide), kLargestSide, n / kPiecesAcross + 1});
}

template <class T>
struct Endpoint {
  Place place = Place::nowhere;
  Matrix<T> array = {};
  bool upper = false;
  DeviceStream where = {};
  typename CallbackSource<T>::Function fill = nullptr;
  typename CallbackSink<T>::Function take = nullptr;
  Index columns = 0;  // Of the whole array.
  // If the array is spread over the processes, `array` is this one's part, and `local` reaches it.
  std::optional<Spread> spread = std::nullopt;
  Redistribution::Local<T> local = nullptr;

  [[nodiscard]] bool is_array() const { return place == Place::host || place == Place::device; }
  [[nodiscard]] bool is_staged() const {
    return !spread && (place == Place::host || place == Place::callback);
  }

  [[nodiscard]] bool overlaps(const Endpoint& other) const {
    const Vector<T> mine = array.storage(), theirs = other.array.storage();
    const std::less<const T*> before;
    return mine.size > 0 && theirs.size > 0 && before(mine.data, theirs.data + theirs.size) &&
           before(theirs.data, mine.data + mine.size);
  }

  // Refuses a device array that the ranks cannot reach, and waits until it is ready.
  void make_ready(bool on_gpu) const {
    if (place != Place::device) return;
    if (!on_gpu)
      fail(ErrorCode::invalid_argument, "a device array needs the CUDA backend, but the CPU is in use");
    if (!array.empty()) await_caller_array(array.data, where.device, where.stream);
  }

  // `staging` may be null unless is_staged().
  [[nodiscard]] std::unique_ptr<Source<T>> open_source(Staging* staging) const {
    if (spread) return std::make_unique<BlockCyclicArray<T>>(*spread, local);
    if (place == Place::host) return std::make_unique<HostArray<T>>(*staging, array);
    if (place == Place::device) return std::make_unique<DeviceArray<T>>(array);
    return std::make_unique<CallbackSource<T>>(*staging, fill);
  }

  [[nodiscard]] std::unique_ptr<Sink<T>> open_sink(Staging* staging) const {
    if (spread) return std::make_unique<BlockCyclicArray<T>>(*spread, local);
    if (place == Place::host) return std::make_unique<HostArray<T>>(*staging, array);
    if (place == Place::device) return std::make_unique<DeviceArray<T>>(array);
    return place == Place::callback ? std::make_unique<CallbackSink<T>>(*staging, take) : nullptr;
  }

  // Takes `array` for this process's part of a matrix of its shape.
  void spread_over(const Options::Details& options, const BlockCyclic& layout) {
    const Extent held = local_extent(layout, array.rows, array.columns);
    spread = Spread{options.processes.get(), layout, piece_side(options, array.rows)};
    array = array.top_left(held.rows, held.columns);
    local = access_to(array);
  }

  // Of an array.
  [[nodiscard]] FactorArray<T> open_factor(Rank& rank, Staging* staging) const {
    return {.read = [=, this, &rank](Index row, Index column,
                                     Matrix<T> to) { open_source(staging)->read(rank, row, column, to); },
            .write =
                [=, this, &rank](Index row, Index column, Matrix<T> from) {
                  Endpoint{.place = place, .array = array.rows_from(row)}.open_sink(staging)->write(
                      rank, column, from, {});
                },
            .upper = upper};
  }
};

// One rank's way to read B, if the problem has one.
template <class T>
class OpenMetric {
 public:
  OpenMetric(const Endpoint<T>& b, Index n, Staging* staging) {
    if (b.place == Place::nowhere) return;
    source_ = b.open_source(staging);
    hermitian_.emplace(HermitianSource<T>{*source_, n, b.upper, "B"});
  }
  [[nodiscard]] const HermitianSource<T>* get() const { return hermitian_ ? &*hermitian_ : nullptr; }

 private:
  std::unique_ptr<Source<T>> source_;
  std::optional<HermitianSource<T>> hermitian_;
};

// Its first `columns` columns. The Input must outlive the result.
template <Scalar P>
Endpoint<Own<P>> endpoint_of(const Options::Details& options, const Input<P>& input, Index columns) {
  using T = Own<P>;
  const auto& in = input.details();
  Endpoint<T> end{.place = in.place, .upper = in.triangle == Triangle::upper, .where = in.where};
  if (end.is_array())
    end.array = {reinterpret_cast<T*>(const_cast<P*>(in.data)), in.n, columns, greater(in.ld, 1)};
  if (in.layout) end.spread_over(options, *in.layout);
  end.fill = [&in](Index row, Index column, Matrix<T> block) {
    in.fill({reinterpret_cast<P*>(block.data), row, column, block.rows, block.columns, block.ld});
  };
  return end;
}

// The Output must outlive the result.
template <Scalar P>
Endpoint<Own<P>> endpoint_of(const Options::Details& options, const Output<P>& output, Index n,
                             const char* name = "U") {
  using T = Own<P>;
  const auto& out = output.details();
  Endpoint<T> end{.place = out.place, .where = out.where, .columns = out.columns};
  if (end.is_array()) {
    end.array = {reinterpret_cast<T*>(out.data), n, out.columns, greater(out.ld, 1)};
    if (out.layout) end.spread_over(options, *out.layout);
    if (out.ld < end.array.rows) {
      fail(ErrorCode::invalid_argument, "the leading dimension of ", name, " is ", out.ld,
           ", but must be at least ", n);
    }
    if (out.data == nullptr && !end.array.empty())
      fail(ErrorCode::invalid_argument, "the array of ", name, " is null");
  }
  end.take = [&out](Index column, Matrix<T> block, std::span<const double> values) {
    out.take({reinterpret_cast<const P*>(block.data), 0, column, block.rows, block.columns, block.ld},
             values);
  };
  return end;
}

// A matrix that is read, and the way in which the full check reads it.
template <class T>
struct Given {
  Endpoint<T> end, checked;
};

// All the caller's matrices. Those that the problem lacks are nowhere.
template <class T>
struct Endpoints {
  Given<T> a, b = {};
  Endpoint<T> u = {}, factor = {};
  std::optional<Form> form = std::nullopt;
};

// The Input and the Output must outlive the result.
template <Scalar P>
Endpoints<Own<P>> endpoints_of(const Options::Details& options, const Input<P>& a, const Output<P>& u) {
  const Index n = a.size();
  const auto given = [&](const Input<P>& matrix) {
    const std::optional<Input<P>>& original = matrix.details().original;
    return Given<Own<P>>{endpoint_of(options, matrix, n),
                         endpoint_of(options, original ? *original : matrix, n)};
  };
  Endpoints<Own<P>> ends{.a = given(a), .u = endpoint_of(options, u, n)};
  if (const std::optional<Input<P>>& b = a.details().metric) {
    ends.b = given(*b);
    ends.form = a.details().form;
  }
  if (const std::optional<Output<P>>& factor = u.details().factor) {
    if (!ends.form)
      fail(ErrorCode::invalid_argument, "the factor of B is asked for, but the problem has no B");
    ends.factor = endpoint_of(options, *factor, n, "B's factor");
    Matrix<Own<P>>& array = ends.factor.array;
    if (array.columns < n)
      fail(ErrorCode::invalid_argument, "B's factor has ", n, " columns, but room for ", array.columns);
    if (ends.factor.overlaps(ends.u) && array.data == ends.u.array.data)
      fail(ErrorCode::invalid_argument, "U and B's factor cannot share an array");
    array.columns = n;
    ends.factor.upper = ends.b.end.upper;
  }
  return ends;
}

}  // namespace eig::impl
