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

  // Takes whole columns in host memory.
  void keep(Index column, Matrix<T> from) const {
    if (!file_) return run_on_cpu(Copy<T>{from, array_.column_range({column, column + from.columns})});
    for (Index j = 0; j < from.columns; ++j)
      file_->write(offset(0, column + j), from.column(j).template as<std::byte>());
  }

  [[nodiscard]] Endpoint<T> endpoint(bool upper = false) const {
    if (!file_) return {.place = Place::host, .array = array_, .upper = upper};
    return {.place = Place::callback, .upper = upper, .fill = [this](Index row, Index column, Matrix<T> to) {
              for (Index j = 0; j < to.columns; ++j)
                file_->read(offset(row, column + j), to.column(j).template as<std::byte>());
            }};
  }

 private:
  [[nodiscard]] Index offset(Index row, Index column) const { return (row + column * array_.ld) * kBytes<T>; }

  Memory memory_;
  std::optional<ScratchFile> file_;
  Matrix<T> array_;
};

}  // namespace eig::impl
