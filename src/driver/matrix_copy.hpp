// A matrix that a solve keeps for the full check, in host memory or in a scratch file.
#pragma once

#include "backend/entrywise.hpp"
#include "backend/host.hpp"
#include "driver/endpoint.hpp"
#include "storage/scratch_file.hpp"

namespace eig::impl {

template <class T>
class MatrixCopy {
 public:
  MatrixCopy(Index rows, Index columns)
      : memory_(allocate_host(rows * columns * kBytes<T>)),
        array_{reinterpret_cast<T*>(memory_.get()), rows, columns, rows} {}
  MatrixCopy(Index rows, Index columns, const ScratchDirectory& directory)
      : file_(std::in_place, directory, rows * columns * kBytes<T>), array_{nullptr, rows, columns, rows} {}

  // Of a copy in host memory.
  [[nodiscard]] Matrix<T> array() const { return array_; }

  // Takes a block in host memory.
  void keep(Index row, Index column, Matrix<T> from) const {
    if (!file_) return run_on_cpu(Copy<T>{from, block_like(array_, row, column, from)});
    for (Index j = 0; j < from.columns; ++j)
      file_->write(offset(row, column + j), from.column(j).template as<std::byte>());
  }

  // With `spread`, this is one process's part of the copy.
  [[nodiscard]] Endpoint<T> endpoint(bool upper, const std::optional<Spread>& spread) const {
    Endpoint<T> end = whole(upper);
    end.spread = spread;
    end.local = access_to(array_);
    if (!file_) return end;
    end.local = [this, fill = end.fill](Queue&, Redistribution::Way way, Index row, Index column,
                                        Matrix<T> message) {
      way == Redistribution::Way::from_array ? fill(row, column, message) : keep(row, column, message);
    };
    return end;
  }

 private:
  [[nodiscard]] Endpoint<T> whole(bool upper) const {
    if (!file_) return {.place = Place::host, .array = array_, .upper = upper};
    return {.place = Place::callback, .upper = upper, .fill = [this](Index row, Index column, Matrix<T> to) {
              for (Index j = 0; j < to.columns; ++j)
                file_->read(offset(row, column + j), to.column(j).template as<std::byte>());
            }};
  }

  [[nodiscard]] Index offset(Index row, Index column) const { return (row + column * array_.ld) * kBytes<T>; }

  Memory memory_;
  std::optional<ScratchFile> file_;
  Matrix<T> array_;
};

// Delivers to a copy that is spread over the processes, and then to the caller.
template <class T>
class CopyingSink final : public Sink<T> {
 public:
  CopyingSink(std::unique_ptr<Sink<T>> copy, std::unique_ptr<Sink<T>> caller)
      : copy_(std::move(copy)), caller_(std::move(caller)) {}

  void write(Rank& rank, Index column, Matrix<T> from, std::span<const double> values) override {
    copy_->write(rank, column, from, values);
    caller_->write(rank, column, from, values);
  }

 private:
  std::unique_ptr<Sink<T>> copy_, caller_;
};

}  // namespace eig::impl
