#include "driver/collective.hpp"

#include <iomanip>

#include "storage/redistribution.hpp"

namespace eig::impl {

namespace {

std::string describe(const Selection& selection) {
  const auto between = [](const char* what, auto low, auto high) {
    return concatenate(std::setprecision(17), what, " from ", low, " to ", high);
  };
  if (const auto* indices = std::get_if<IndexSelection>(&selection))
    return between("indices", indices->first, indices->last);
  if (const auto* values = std::get_if<ValueSelection>(&selection))
    return between("values", values->low, values->high);
  if (const auto* part = std::get_if<FractionSelection>(&selection))
    return between("fraction", part->low, part->high);
  return "all";
}

const char* describe(std::optional<bool> forced, const char* yes, const char* no) {
  if (!forced) return "auto";
  return *forced ? yes : no;
}

// Devices, budgets and scratch directories may differ.
std::string describe(const Options::Details& options) {
  const Tuning& tuning = options.tuning;
  std::string sizes;
  for (const std::optional<Index>& size :
       {tuning.block_width, tuning.bandwidth, tuning.deferred_columns, tuning.group_width, tuning.leaf_size,
        tuning.slab_width, tuning.tile}) {
    sizes += size ? concatenate(*size, ' ') : "- ";
  }
  constexpr std::array kReductions{"auto", "one-stage", "two-stage"};
  return concatenate(
      std::setprecision(17), "reduction = ", kReductions.at(static_cast<std::size_t>(options.reduction)),
      "\nselection = ", describe(options.selection), "\ncheck = ", options.check,
      "\ntol = ", options.tolerance, "\ntuning = ", sizes, tuning.portable_reflectors,
      "\nsplit-single = ", describe(tuning.split_single, "on", "off"),
      "\nchecked = ", options.checked_seed.has_value(), ' ', options.checked_seed.value_or(0),
      "\nlink-speed = ", options.link_speed, "\ntransport = ", describe(options.over_nccl, "nccl", "mpi"));
}

std::string describe(const Cyclic& cyclic) {
  return concatenate("in blocks of ", cyclic.block, " on ", cyclic.processes, " processes from process ",
                     cyclic.first, ", at offset ", cyclic.offset);
}

// Whether an array is on the host or on a device may differ.
std::string describe(const Argument& matrix) {
  const char* kind = matrix.layout ? "block-cyclic" : "an array";
  if (matrix.place == Place::nowhere) kind = "none";
  if (matrix.place == Place::callback) kind = "a callback";
  std::string lines = concatenate(matrix.name, " = ", kind, "\nsize of ", matrix.name, " = ", matrix.rows,
                                  " x ", matrix.columns, '\n');
  if (matrix.triangle)
    lines += concatenate("triangle of ", matrix.name, " = ",
                         matrix.triangle == Triangle::upper ? "upper" : "lower", '\n');
  if (!matrix.layout) return lines;
  return concatenate(lines, "rows of ", matrix.name, ' ', describe(matrix.layout->rows), "\ncolumns of ",
                     matrix.name, ' ', describe(matrix.layout->columns), '\n');
}

void check_local_array(Processes& processes, const Argument& matrix, const BlockCyclic& layout) {
  check_order(matrix.rows, "n");
  check_order(matrix.columns, ("the number of columns of " + matrix.name).c_str());
  check_layout(processes, layout, matrix.name.c_str());
  const Extent held = local_extent(layout, matrix.rows, matrix.columns);
  check_array(matrix.data, kBytes<Complex128>, held.rows, held.columns, matrix.ld, matrix.name.c_str());
}

}  // namespace

void together(const Options::Details& options, const std::function<void()>& work) {
  options.processes ? options.processes->together(work) : work();
}

bool holds_for_all(const Options::Details& options, bool holds) {
  if (!options.processes) return holds;
  const std::vector<int> all = options.processes->all_gather(holds ? 1 : 0);
  return std::count(all.begin(), all.end(), 0) == 0;
}

void require_same_options(const Options::Details& options) {
  options.processes->require_same(describe(options));
}

void Signature::admit(const Options::Details& options) const {
  if (!options.processes) {
    for (const Argument& matrix : arguments_) {
      if (matrix.layout)
        fail(ErrorCode::invalid_argument, matrix.name,
             " is block-cyclic, which needs a solver from mpi_solver or eigmg_mpi_create");
    }
    return;
  }
  if (wants_factor_)
    fail(ErrorCode::invalid_argument, "a solver on an MPI communicator cannot return B's factor");
  std::string lines = lines_;
  for (const Argument& matrix : arguments_) lines += describe(matrix);
  options.processes->require_same(lines);

  for (const Argument& matrix : arguments_) {
    if (matrix.layout) {
      check_local_array(*options.processes, matrix, *matrix.layout);
    } else if (!matrix.triangle && (matrix.place == Place::host || matrix.place == Place::device)) {
      fail(ErrorCode::invalid_argument, "on an MPI communicator, U must be block-cyclic or go to a callback");
    }
  }
}

}  // namespace eig::impl
