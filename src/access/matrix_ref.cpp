#include "access/matrix_ref.hpp"

#include "device/cuda/cuda_device.hpp"

namespace eig::impl {

void check_order(Index n, const std::string& label) {
  // No machine holds a matrix of this order, and no byte count below it overflows.
  constexpr Index kLargestOrder = Index{1} << 27;
  if (n < 0 || n > kLargestOrder)
    fail(ErrorCode::invalid_argument, label, " must be from 0 to ", kLargestOrder, ", not ", n);
}

Extent MatrixRef::local_extent() const {
  if (!layout) return {rows, columns};
  return {layout->rows.held(layout->rows.offset + rows),
          layout->columns.held(layout->columns.offset + columns)};
}

Matrix<std::byte> MatrixRef::array() const {
  if (!is_array()) return {};
  const Extent held = local_extent();
  return {static_cast<std::byte*>(const_cast<void*>(data)), held.rows * entry_bytes, held.columns,
          greater(ld, 1) * entry_bytes};
}

Matrix<std::byte> MatrixRef::block_like(Index row, Index column, Matrix<std::byte> like) const {
  const Matrix<std::byte> whole = array();
  const Range bytes = Range{0, like.rows}.shifted(row * entry_bytes),
              run = Range{0, like.columns}.shifted(column);
  expect(row >= 0 && column >= 0 && bytes.end <= whole.rows && run.end <= whole.columns,
         "a block lies within the caller's array");
  return whole.block(bytes, run);
}

bool MatrixRef::overlaps(const MatrixRef& other) const {
  const Vector<std::byte> mine = array().storage(), theirs = other.array().storage();
  const std::less<> before;
  return mine.size > 0 && theirs.size > 0 && before(mine.data, theirs.data + theirs.size) &&
         before(theirs.data, mine.data + mine.size);
}

void MatrixRef::check_array(const std::string& label) const {
  const Extent held = local_extent();
  if (data == nullptr && held.rows > 0 && held.columns > 0)
    fail(ErrorCode::invalid_argument, "the array of ", label, " is null");
  if (ld < held.rows)
    fail(ErrorCode::invalid_argument, "the leading dimension of ", label, " is ", ld,
         ", but must be at least ", held.rows);
  if (ld > std::numeric_limits<Index>::max() / entry_bytes / greater(held.columns, 1))
    fail(ErrorCode::invalid_argument, "the leading dimension of ", label, ", ", ld,
         ", passes any address space");
}

void MatrixRef::make_ready(bool on_gpu) const {
  if (place != Place::device) return;
  if (!on_gpu)
    fail(ErrorCode::invalid_argument, "a device array needs the CUDA backend, but the CPU is in use");
  if (!array().empty()) await_caller_array(data, where.device, where.stream);
}

std::vector<const MatrixRef*> Operands::outputs() const {
  std::vector<const MatrixRef*> list{&u, &factor};
  for (const MatrixFunction& function : functions) list.push_back(&function.matrix);
  return list;
}

std::vector<const MatrixRef*> Operands::all() const {
  std::vector<const MatrixRef*> list = outputs();
  list.insert(list.begin(), {&a, &b, &original_a, &original_b, &dropped.vectors});
  return list;
}

}  // namespace eig::impl
