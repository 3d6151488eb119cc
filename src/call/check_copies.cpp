#include "call/check_copies.hpp"

#include "access/own_matrix.hpp"

namespace eig::impl {

namespace {

bool is_replaced(const MatrixRef& input, const Operands& operands) {
  return std::ranges::any_of(operands.outputs(),
                             [&](const MatrixRef* output) { return input.overlaps(*output); });
}

}  // namespace

CheckCopies::CheckCopies(const Call& call, Index most_vectors, bool checking)
    : operands{.a = call.operands.checked_a(),
               .b = call.operands.checked_b(),
               .form = call.operands.form,
               .dropped = call.operands.dropped,
               .u = call.operands.u},
      call_(call),
      copies_a_(checking && is_replaced(operands.a, call.operands)),
      copies_b_(checking && is_replaced(operands.b, call.operands)),
      copies_u_(checking && !operands.u.is_array() && !call.settings.keeps_vectors()) {
  if (copies_u_) operands.u = dealt_matrix(call.context.group(), call.n(), most_vectors, call.type.bytes());
}

Index CheckCopies::input_bytes() const {
  return (copies_a_ ? operands.a.local_bytes() : 0) + (copies_b_ ? operands.b.local_bytes() : 0);
}

// All processes give the size of the largest part.
Index CheckCopies::u_bytes() const { return copies_u_ ? dealt_bytes(call_.context.group(), operands.u) : 0; }

void CheckCopies::make(Queue& queue, bool u_on_disk) {
  for (const auto& [matrix, is_copied] :
       {std::pair(&operands.a, copies_a_), std::pair(&operands.b, copies_b_)}) {
    if (!is_copied) continue;
    const Matrix<std::byte> original = matrix->array();
    *matrix = placed_in_memory(*matrix);
    queue.transfer(original, matrix->array());
  }
  if (!copies_u_) return;
  operands.u = u_on_disk ? placed_on_disk(operands.u, ScratchDirectory(call_.settings.scratch), Reserve::all)
                         : placed_in_memory(operands.u);
}

}  // namespace eig::impl
