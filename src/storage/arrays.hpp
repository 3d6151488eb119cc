// The caller's arrays as sources and sinks. Each rank has an object of its own over the one array.
#pragma once

#include "storage/source.hpp"
#include "storage/staging.hpp"

namespace eig::impl {

// The block of `array` that starts at (row, column) and has the shape of `like`.
template <class T>
Matrix<T> block_like(Matrix<T> array, Index row, Index column, Matrix<T> like) {
  expect(row >= 0 && column >= 0 && row + like.rows <= array.rows && column + like.columns <= array.columns,
         "a block lies within the caller's array");
  return array.block({row, row + like.rows}, {column, column + like.columns});
}

// In pageable host memory.
template <class T>
class HostArray final : public Source<T>, public Sink<T> {
 public:
  HostArray(Staging& staging, Matrix<T> array) : staging_(staging), array_(array) {}

  void read(Rank& rank, Index row, Index column, Matrix<T> to) override {
    if (to.empty()) return;
    const Matrix<T> from = block_like(array_, row, column, to);
    staging_.upload<T>(rank.queue, to, [&](Range rows, Range columns, Matrix<T> slot) {
      staging_.pool().copy(from.block(rows, columns), slot);
    });
  }

  void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> /*values*/) override {
    if (from.empty()) return;
    const Matrix<T> to = block_like(array_, 0, column, from);
    staging_.download<T>(rank.queue, from, [&](Range rows, Range columns, Matrix<T> slot) {
      staging_.pool().copy(slot, to.block(rows, columns));
    });
  }

 private:
  Staging& staging_;
  Matrix<T> array_;
};

// On any GPU, which need not be the rank's; so only transfers touch it.
template <class T>
class DeviceArray final : public Source<T>, public Sink<T> {
 public:
  explicit DeviceArray(Matrix<T> array) : array_(array) {}

  void read(Rank& rank, Index row, Index column, Matrix<T> to) override {
    if (!to.empty()) rank.queue.transfer(block_like(array_, row, column, to), to);
  }

  void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> /*values*/) override {
    if (from.empty()) return;
    rank.queue.transfer(from, block_like(array_, 0, column, from));
    rank.queue.synchronize();
  }

 private:
  Matrix<T> array_;
};

}  // namespace eig::impl
