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
  if (matrix.is_factor) lines += label + " is factored\n";
  if (!matrix.layout) return lines;
  return concatenate(lines, "rows of ", label, ' ', describe(matrix.layout->rows), "\ncolumns of ", label,
                     ' ', describe(matrix.layout->columns), '\n');
}

void check_argument(HostGroup& group, const Argument& argument) {
  const auto& [label, matrix, is_output] = argument;
  if (!matrix.is_array() && !matrix.layout) return;
  group.require_reachable(label, matrix.layout.has_value(), is_output);
  check_order(matrix.rows, "n");
  check_order(matrix.columns, "the number of columns of " + label);
  if (matrix.layout) check_layout(group, *matrix.layout, label);
  if (matrix.is_array()) matrix.check_array(label);
}

// Refuses what cannot go with a basis from which directions may be dropped.
void check_threshold(const Call& call) {
  const Operands& operands = call.operands;
  // A FactoredMetric has had its own threshold.
  const bool drops =
      operands.metric_condition ? operands.dropped.vectors.exists() : call.settings.metric_threshold > 0;
  if (!operands.form || !drops) return;
  if (operands.form != Form::ax_lambda_bx)
    fail(ErrorCode::invalid_argument, "metric-threshold serves only A u = lambda B u, which is form 1");
  if (operands.factor.exists())
    fail(ErrorCode::invalid_argument,
         "B's factor cannot be written under metric-threshold, as B may have none");
  if (operands.b.is_factor && !operands.metric_condition)
    fail(ErrorCode::invalid_argument, "metric-threshold needs B itself, not its factor");
}

void check_outputs(const std::vector<Argument>& arguments) {
  for (auto one = arguments.begin(); one != arguments.end(); ++one) {
    const auto& [label, matrix, is_output] = *one;
    if (!is_output || !matrix.is_array()) continue;
    if (label != "U" && matrix.columns < matrix.rows)
      fail(ErrorCode::invalid_argument, label, " has ", matrix.rows, " columns, but room for ",
           matrix.columns);
    for (auto other = arguments.begin(); other != one; ++other) {
      if (other->is_output && matrix.overlaps(other->matrix) && matrix.data == other->matrix.data)
        fail(ErrorCode::invalid_argument, other->label, " and ", label, " cannot share an array");
    }
  }
}

}  // namespace

void admit(const std::string& name, const Call& call) {
  const Operands& operands = call.operands;
  const std::string b = operands.form ? concatenate("B of form ", static_cast<int>(*operands.form)) : "B";
  std::vector<Argument> arguments{{name == "factor" ? "B" : "A", operands.a, false},
                                  {"the original of A", operands.original_a, false},
                                  {b, operands.b, false},
                                  {"the original of " + b, operands.original_b, false},
                                  {"the dropped directions", operands.dropped.vectors, false},
                                  {"U", operands.u, name != "check"},
                                  {"B's factor", operands.factor, true}};
  for (const MatrixFunction& function : operands.functions)
    arguments.push_back({"the function of the matrix", function.matrix, true});
  std::string lines = concatenate("call = ", name, "\nprecision = ", call.type.choose('s', 'd', 'c', 'z'),
                                  "\nn = ", call.n(), "\nfunctions = ", operands.functions.size(), '\n');
  for (const Argument& argument : arguments) lines += describe(argument);
  call.context.group().require_same(lines);
  for (const Argument& argument : arguments) check_argument(call.context.group(), argument);
  if (operands.factor.exists() && !operands.form && name != "factor")
    fail(ErrorCode::invalid_argument, "the factor of B is asked for, but the problem has no B");
  check_outputs(arguments);
  check_threshold(call);
  if (call.context.on_gpu()) require_full_precision(call.type.choose(true, false, true, false));
}

}  // namespace eig::impl
