#include "call/agreement.hpp"

#include "access/redistribution.hpp"
#include "device/blas_environment.hpp"

namespace eig::impl {

namespace {

struct Argument {
  std::string label;
  const MatrixRef& matrix;
  bool is_output;
};

std::string describe(const Cyclic& cyclic) {
  return concatenate("in blocks of ", cyclic.block, " on ", cyclic.processes, " processes from process ",
                     cyclic.first, ", at offset ", cyclic.offset);
}

// Whether an array is on the host or on a device may differ among the processes.
std::string describe(const Argument& argument) {
  const auto& [label, matrix, is_output] = argument;
  if (!matrix.exists()) return label + " = none\n";
  const char* kind = matrix.layout ? "block-cyclic" : "an array";
  std::string lines = concatenate(label, " = ", matrix.is_array() ? kind : "a callback", "\nsize of ", label,
                                  " = ", matrix.rows, " x ", matrix.columns, '\n');
  if (!is_output) lines += concatenate("triangle of ", label, " = ", matrix.upper ? "upper" : "lower", '\n');
  if (!matrix.layout) return lines;
  return concatenate(lines, "rows of ", label, ' ', describe(matrix.layout->rows), "\ncolumns of ", label,
                     ' ', describe(matrix.layout->columns), '\n');
}

void check_argument(HostGroup& group, const Argument& argument) {
  const auto& [label, matrix, is_output] = argument;
  if (!matrix.is_array()) return;
  group.require_reachable(label, matrix.layout.has_value(), is_output);
  check_order(matrix.rows, "n");
  check_order(matrix.columns, "the number of columns of " + label);
  if (matrix.layout) check_layout(group, *matrix.layout, label);
  matrix.check_array(label);
}

void check_factor(const Operands& operands) {
  const MatrixRef& factor = operands.factor;
  if (!operands.form)
    fail(ErrorCode::invalid_argument, "the factor of B is asked for, but the problem has no B");
  if (factor.columns < factor.rows)
    fail(ErrorCode::invalid_argument, "B's factor has ", factor.rows, " columns, but room for ",
         factor.columns);
  if (factor.overlaps(operands.u) && factor.data == operands.u.data)
    fail(ErrorCode::invalid_argument, "U and B's factor cannot share an array");
}

}  // namespace

void admit(const std::string& name, const Call& call) {
  const Operands& operands = call.operands;
  const std::string b = operands.form ? concatenate("B of form ", static_cast<int>(*operands.form)) : "B";
  const std::array<Argument, 6> arguments{{{"A", operands.a, false},
                                           {"the original of A", operands.original_a, false},
                                           {b, operands.b, false},
                                           {"the original of " + b, operands.original_b, false},
                                           {"U", operands.u, name != "check"},
                                           {"B's factor", operands.factor, true}}};
  std::string lines = concatenate("call = ", name, "\nprecision = ", call.type.choose('s', 'd', 'c', 'z'),
                                  "\nn = ", call.n(), '\n');
  for (const Argument& argument : arguments) lines += describe(argument);
  call.context.group().require_same(lines);
  for (const Argument& argument : arguments) check_argument(call.context.group(), argument);
  if (operands.factor.exists()) check_factor(operands);
  if (call.context.on_gpu()) require_full_precision(call.type.choose(true, false, true, false));
}

}  // namespace eig::impl
