#include "call/check_copies.hpp"

namespace eig::impl {

namespace {

bool is_replaced(const MatrixRef& input, const Operands& operands) {
  return input.overlaps(operands.u) || input.overlaps(operands.factor);
}

Index local_bytes(const MatrixRef& matrix) {
  const Extent held = matrix.local_extent();
  return held.rows * held.columns * matrix.entry_bytes;
}

}  // namespace

CheckCopies::CheckCopies(const Call& call, Index most_vectors, bool checking)
    : operands{.a = call.operands.checked_a(),
               .b = call.operands.checked_b(),
               .form = call.operands.form,
               .u = call.operands.u},
      call_(call),
      copies_a_(checking && is_replaced(operands.a, call.operands)),
      copies_b_(checking && is_replaced(operands.b, call.operands)),
      copies_u_(checking && !operands.u.is_array()) {
  if (!copies_u_) return;
  operands.u.columns = most_vectors;
  // Several processes take the columns of the copy in turn.
  const HostGroup& group = call.context.group();
  if (group.processes() > 1) operands.u.layout = BlockCyclic{{}, {1, group.processes(), group.process()}};
}

Index CheckCopies::input_bytes() const {
  return (copies_a_ ? local_bytes(operands.a) : 0) + (copies_b_ ? local_bytes(operands.b) : 0);
}

// All processes give the size of the largest part.
Index CheckCopies::u_bytes() const {
  const MatrixRef& u = operands.u;
  return copies_u_ ? u.rows * ceil_div(u.columns, call_.context.group().processes()) * u.entry_bytes : 0;
}

void CheckCopies::make(Queue& queue, bool u_on_disk) {
  for (const auto& [matrix, is_copied] :
       {std::pair(&operands.a, copies_a_), std::pair(&operands.b, copies_b_)}) {
    if (!is_copied) continue;
    const Matrix<std::byte> original = matrix->array();
    move_to_memory(*matrix);
    queue.transfer(original, matrix->array());
  }
  if (copies_u_) u_on_disk ? move_to_disk(operands.u) : move_to_memory(operands.u);
}

void CheckCopies::move_to_memory(MatrixRef& matrix) {
  matrix.place = Place::host;
  matrix.data = memory_.emplace_back(allocate_host(local_bytes(matrix))).get();
  matrix.ld = matrix.local_extent().rows;
}

void CheckCopies::move_to_disk(MatrixRef& matrix) {
  const ScratchFile& file = file_.emplace(ScratchDirectory(call_.settings.scratch), u_bytes());
  const auto by_columns = [&](auto move) {
    return [&file, move, rows = matrix.rows, bytes = matrix.entry_bytes](
               Index row, Index column, Matrix<std::byte> block, std::span<const double>) {
      for (Index j = 0; j < block.columns; ++j)
        (file.*move)((row + (column + j) * rows) * bytes, block.column(j));
    };
  };
  matrix.fill = by_columns(&ScratchFile::read);
  matrix.take = by_columns(&ScratchFile::write);
}

}  // namespace eig::impl
