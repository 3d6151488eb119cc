// A whole matrix from a file, judged as the program judges its input.
#pragma once

#include "io/hermitian.hpp"

namespace eig::test {

template <Scalar T>
io::HostArray<T> read_hermitian(io::MatrixFile& file, std::optional<Triangle> triangle = std::nullopt) {
  io::require_square(file);
  io::HostArray<T> a({file.rows, file.columns}, file.name);
  const io::StoredMatrix stored(file);
  io::require_hermitian(stored, io::kPrecision<T>, triangle);
  stored.read(Block<T>{a.data(), 0, 0, a.rows(), a.columns(), a.ld()});
  return a;
}

}  // namespace eig::test
