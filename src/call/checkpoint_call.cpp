#include "call/checkpoint_call.hpp"

#include <iomanip>

#include "call/metric_call.hpp"
#include "checkpoint/column_file.hpp"
#include "solve/stage_runner.hpp"

namespace eig::impl {

namespace {

template <class... Parts>
std::string exactly(const Parts&... parts) {
  return concatenate(std::setprecision(std::numeric_limits<double>::max_digits10), parts...);
}

struct DescribeSelection {
  std::string operator()(std::monostate /*all*/) const { return "all"; }
  std::string operator()(IndexSelection s) const { return exactly("irange ", s.first + 1, ',', s.last); }
  std::string operator()(ValueSelection s) const { return exactly("vrange ", s.low, ',', s.high); }
  std::string operator()(FractionSelection s) const { return exactly("fraction ", s.low, ',', s.high); }
  std::string operator()(EndSelection s) const {
    return exactly(s.is_largest ? "largest " : "smallest ", s.count);
  }
};

// These lines are part of the stored format. The matrices are compared as they are loaded.
std::string describe_problem(const Call& call) {
  const Settings& settings = call.settings;
  const Operands& operands = call.operands;
  constexpr std::array kReductions{"auto", "one-stage", "two-stage"},
      kRoutes{"auto", "reflectors", "inverse-iteration"};
  const char* const metric = !operands.form ? "none" : operands.b.is_factor ? "a factor" : "a matrix";
  return exactly(
      "n = ", call.n(), "\nprecision = ", call.type.choose('s', 'd', 'c', 'z'), "\nmetric = ", metric,
      "\nitype = ", static_cast<int>(operands.form.value_or(Form::ax_lambda_bx)),
      "\nmetric-threshold = ", operands.form ? settings.metric_threshold : 0,
      "\nselection = ", std::visit(DescribeSelection{}, settings.selection),
      "\nvectors = ", saves_vectors(call) ? "yes" : "no", "\nfunctions = ", operands.functions.size(),
      "\nreduction = ", kReductions.at(static_cast<std::size_t>(settings.reduction)),
      "\neigenvectors = ", kRoutes.at(static_cast<std::size_t>(settings.route)),
      "\nbandwidth = ", settings.sizes.bandwidth ? std::to_string(*settings.sizes.bandwidth) : "auto", '\n');
}

// While a matrix that changes is saved, its last copy is still there. A selection by value counts as no
// vectors.
Index most_disk_bytes(const Call& call) {
  const Index n = call.n(), column = n * call.type.bytes(), triangle = (n + 1) * column / 2;
  const std::optional<Range> selected = selected_in_advance(call.settings.selection, n);
  const Index vectors = saves_vectors(call) && selected ? selected->size() * column : 0;
  const Index afterwards = vectors + 2 * std::ssize(call.operands.functions) * triangle;
  return (call.operands.form ? 2 : 1) * triangle + greater(triangle, afterwards);
}

}  // namespace

bool saves_vectors(const Call& call) {
  return call.operands.u.exists() || (call.settings.check && !call.operands.functions.empty());
}

// The state that was read, the next one and its encoding each hold the certificates' probes and some lists.
Index checkpoint_host_bytes(const Call& call) {
  if (call.settings.checkpoint.empty()) return 0;
  constexpr Index kCopies = 3, kColumns = 44, kColumnsOfMetric = 26, kColumnsOfFunction = 9;
  const Index columns = kColumns + (call.operands.form ? kColumnsOfMetric : 0) +
                        kColumnsOfFunction * std::ssize(call.operands.functions);
  return kCopies * columns * call.n() * ScalarType{false, call.type.is_complex}.bytes();
}

std::optional<SavedMethod> saved_method(const Call& call) {
  if (call.checkpoint == nullptr || !call.checkpoint->has("reduction.columns")) return std::nullopt;
  const auto number = [&](const char* record) { return call.checkpoint->value<Index>(record); };
  // A solve in one stage may have gone on in two.
  const bool has_slabs = call.checkpoint->has("slabs.made");
  const bool two_stage = number(has_slabs ? "slabs.two_stage" : "reduction.two_stage") == 1;
  SavedMethod method{two_stage ? Reduction::two_stage : Reduction::one_stage, number("reduction.bandwidth")};
  if (has_slabs) method.route = {number("slabs.iterates") == 1, number("slabs.leaf_size")};
  return method;
}

Result solve_with_checkpoint(const Call& call) {
  if (call.settings.checkpoint.empty()) return solve_under_threshold(call);
  HostGroup& group = call.context.group();
  CheckpointFolder folder(call.settings.checkpoint, group);
  folder.open(describe_problem(call));
  if (!folder.has(kSolvedRecord)) folder.require_room(most_disk_bytes(call));
  Call saving = call;
  saving.checkpoint = &folder;
  std::optional<Result> result;
  group.run_collectively([&] { result = solve_under_threshold(saving); });
  if (!call.settings.keeps_checkpoint) folder.remove();
  return *result;
}

void remove_checkpoint(HostGroup& group, const Settings& settings) {
  if (settings.checkpoint.empty()) return;
  CheckpointFolder(settings.checkpoint, group).remove();
}

}  // namespace eig::impl
