#include "api/option_table.hpp"

#include <cstdlib>

#include "api/option_text.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig {

namespace {

using namespace impl;
using Text = const OptionText&;

// What a row changes. A value that a public setter judges goes through `options`, and any other into
// `settings`.
struct Target {
  Options& options;
  Settings& settings;
};

struct Row {
  OptionInfo info;
  void (*set)(Target to, Text text);
  std::string (*get)(const Settings& from, std::string_view form);
};

// Returns the shortest text that reads back as the same number.
template <class Number>
std::string text_of(Number number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}
template <class Number>
std::string text_of(const std::optional<Number>& number) {
  return number ? text_of(*number) : "";
}
template <class Choice>
std::string word_of(Choice choice, std::string_view form) {
  return std::string(words_of(form).at(static_cast<std::size_t>(choice)));
}

// These serve a form of three words: automatic, yes and no.
std::optional<bool> forced(Text text) {
  return text.choice() == 0 ? std::nullopt : std::optional(text.choice() == 1);
}
std::string word_of(std::optional<bool> forced, std::string_view form) {
  return word_of(forced ? (*forced ? 1 : 2) : 0, form);
}

template <class Interval>
std::string ends_of(const Settings& from, std::string_view /*form*/) {
  const auto* const ends = std::get_if<Interval>(&from.selection);
  if (ends == nullptr) return "";
  const auto [low, high] = *ends;
  return text_of(std::is_same_v<Interval, IndexSelection> ? low + 1 : low) + ',' + text_of(high);
}

void set_indices(Target to, Text text) {
  const std::string wanted = "lo,hi with 1 <= lo <= hi";
  const auto ends = text.numbers<Index>(2, wanted);
  if (ends[0] < 1 || ends[1] < ends[0]) text.refuse(wanted);
  to.options.select_indices(ends[0] - 1, ends[1]);
}

void set_values(Target to, Text text) {
  const auto ends = text.numbers<double>(2, "two numbers, lo,hi");
  if (!(ends[0] < ends[1])) text.refuse("lo,hi with lo < hi");
  to.options.select_values(ends[0], ends[1]);
}

void set_fraction(Target to, Text text) {
  const auto ends = text.numbers<double>(2, "two numbers, lo,hi");
  to.options.select_fraction(ends[0], ends[1]);
}

template <bool IsLargest>
constexpr Row end_row(std::string_view name, std::string_view help) {
  return {{name, "K", "Subsets", help},
          [](Target to, Text text) {
            const auto count = text.whole<Index>();
            IsLargest ? to.options.select_largest(count) : to.options.select_smallest(count);
          },
          [](const Settings& from, auto) {
            const auto* const end = std::get_if<EndSelection>(&from.selection);
            return end != nullptr && end->is_largest == IsLargest ? text_of(end->count) : "";
          }};
}

void set_tolerance(Target to, Text text) {
  const double tolerance = text.numbers<double>(1, "a positive number").front();
  if (!(tolerance > 0 && std::isfinite(tolerance))) text.refuse("a positive number");
  to.settings.tolerance = tolerance;
}

void set_time_limit(Target to, Text text) {
  const std::string wanted = "a number of seconds from 0.001 to 1e9";
  const double seconds = text.numbers<double>(1, wanted).front();
  if (!(seconds >= 1e-3 && seconds <= 1e9)) text.refuse(wanted);
  to.settings.placement.time_limit =
      std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

std::string list_devices(const Settings& from, std::string_view /*form*/) {
  std::string list;
  for (const int ordinal : from.placement.devices)
    list.append(list.empty() ? "" : ",").append(text_of(ordinal));
  return list;
}

template <std::optional<Index> GivenSizes::*Size, Index Most = Index{1} << 27>
constexpr Row size_row(std::string_view name, std::string_view help) {
  return {{name, "K", "Tuning", help},
          [](Target to, Text text) {
            const auto number = text.whole<Index>();
            if (number < 1 || number > Most) text.refuse(concatenate("a number from 1 to ", Most));
            to.settings.sizes.*Size = number;
          },
          [](const Settings& from, auto) { return text_of(from.sizes.*Size); }};
}

// The environment is read in this order. Processes may differ in the group "Machine", apart from the
// transport and its time limit.
constexpr std::array kTable{
    Row{{"backend", "auto|cuda|cpu", "Machine", "auto is CUDA if a GPU answers"},
        [](Target to, Text text) { to.options.backend(static_cast<Backend>(text.choice())); },
        [](const Settings& from, auto form) { return word_of(from.placement.backend, form); }},
    Row{{"ngpu", "P", "Machine", "One rank on each of the first P GPUs"},
        [](Target to, Text text) { to.options.gpus(text.whole<int>()); },
        [](const Settings& from, auto) {
          return from.placement.devices.empty() ? "" : text_of(from.placement.devices.size());
        }},
    Row{{"devices", "0,0,1", "Machine", "One rank for each entry"},
        [](Target to, Text text) { to.options.devices(text.numbers<int>(0, "a list such as 0,0,1")); },
        list_devices},
    Row{{"ranks", "P", "Machine", "Ranks on the CPU backend"},
        [](Target to, Text text) { to.options.ranks(text.whole<int>()); },
        [](const Settings& from, auto) { return text_of(from.placement.ranks); }},
    Row{{"transport", "auto|nccl|mpi|copies", "Machine", "What carries the data among GPUs"},
        [](Target to, Text text) {
          to.settings.placement.transport = static_cast<TransportChoice>(text.choice());
        },
        [](const Settings& from, auto form) { return word_of(from.placement.transport, form); }},
    Row{{"time-limit", "SECONDS", "Machine", "When a stalled collective fails (600)"},
        set_time_limit,
        [](const Settings& from, auto) {
          return text_of(std::chrono::duration<double>(from.placement.time_limit).count());
        }},
    Row{{"device-memory", "8GiB", "Machine", "The most that a rank takes on its device"},
        [](Target to, Text text) { to.options.device_memory(text.bytes()); },
        [](const Settings& from, auto) { return text_of(from.device_memory); }},
    Row{{"host-memory", "100GiB", "Machine", "The most host memory, beside the matrix"},
        [](Target to, Text text) { to.options.host_memory(text.bytes()); },
        [](const Settings& from, auto) { return text_of(from.host_memory); }},
    Row{{"scratch", "DIR", "Machine", "The folder for what fits neither budget"},
        [](Target to, Text text) { to.options.scratch(std::string(text.value)); },
        [](const Settings& from, auto) { return from.scratch; }},

    Row{{"check", "off|on|0|1", "Check", "Run the full check"},
        [](Target to, Text text) { to.options.check(text.choice() % 2 == 1); },
        [](const Settings& from, auto form) { return word_of(from.check, form); }},
    Row{{"tol", "X", "Check", "The factor in the check's limits (30)"},
        set_tolerance,
        [](const Settings& from, auto) { return text_of(from.tolerance); }},

    Row{{"irange", "LO,HI", "Subsets", "Pairs LO to HI, counted from 1"},
        set_indices,
        ends_of<IndexSelection>},
    Row{{"vrange", "LO,HI", "Subsets", "Pairs with LO < value <= HI"}, set_values, ends_of<ValueSelection>},
    Row{{"fraction", "LO,HI", "Subsets", "That part of the spectrum"},
        set_fraction,
        ends_of<FractionSelection>},
    end_row<false>("smallest", "The K lowest pairs"),
    end_row<true>("largest", "The K highest pairs"),

    Row{{"metric-threshold", "X", "Metric", "Drop B's directions below X, at a unit diagonal"},
        [](Target to, Text text) {
          to.options.metric_threshold(text.numbers<double>(1, "a number").front());
        },
        [](const Settings& from, auto) { return text_of(from.metric_threshold); }},

    Row{{"checkpoint", "DIR", "Checkpoint", "Save the solve there, and go on from there"},
        [](Target to, Text text) { to.options.checkpoint(std::string(text.value)); },
        [](const Settings& from, auto) { return from.checkpoint; }},
    Row{{"checkpoint-every", "SECONDS", "Checkpoint", "Time between saves; else they take up to a tenth"},
        [](Target to, Text text) {
          to.options.checkpoint_every(text.numbers<double>(1, "a number of seconds").front());
        },
        [](const Settings& from, auto) { return text_of(from.checkpoint_interval); }},
    Row{{"keep-checkpoint", "off|on|0|1", "Checkpoint", "Leave the finished solve in the checkpoint"},
        [](Target to, Text text) { to.options.keep_checkpoint(text.choice() % 2 == 1); },
        [](const Settings& from, auto form) { return word_of(from.keeps_checkpoint, form); }},

    Row{{"reduction", "auto|one-stage|two-stage", "Tuning", "The way to tridiagonal form"},
        [](Target to, Text text) { to.options.reduction(static_cast<Reduction>(text.choice())); },
        [](const Settings& from, auto form) { return word_of(from.reduction, form); }},
    Row{{"eigenvectors", "auto|reflectors|inverse-iteration", "Tuning", "The way to the band's eigenvectors"},
        [](Target to, Text text) { to.settings.route = static_cast<VectorRoute>(text.choice()); },
        [](const Settings& from, auto form) { return word_of(from.route, form); }},
    Row{{"hand-off", "auto|always|never", "Tuning", "Whether one GPU tries cuSOLVER"},
        [](Target to, Text text) { to.settings.hand_off = static_cast<HandOffRule>(text.choice()); },
        [](const Settings& from, auto form) { return word_of(from.hand_off, form); }},
    size_row<&GivenSizes::block_width>("block-width", "Columns in a block column"),
    size_row<&GivenSizes::bandwidth, kWidestBand>("bandwidth", "Width of the two-stage reduction's band"),
    size_row<&GivenSizes::deferred_columns>("deferred-columns", "Columns between trailing updates"),
    size_row<&GivenSizes::group_width>("group-width", "Reflectors applied together to a slab"),
    size_row<&GivenSizes::leaf_size>("leaf-size", "Size of a leaf in divide and conquer"),
    size_row<&GivenSizes::slab_width>("slab-width", "Eigenvectors built at a time"),
    size_row<&GivenSizes::tile>("tile", "Edge of a tile of a merge's matrix"),
    Row{{"reflector-kernel", "auto|portable", "Tuning", "Kernel for the bulge reflectors"},
        [](Target to, Text text) { to.settings.sizes.portable_reflectors = text.choice() == 1; },
        [](const Settings& from, auto form) { return word_of(from.sizes.portable_reflectors, form); }},
    Row{{"split-single", "auto|on|off", "Tuning", "Single precision on tensor cores"},
        [](Target to, Text text) { to.settings.sizes.split_single = forced(text); },
        [](const Settings& from, auto form) { return word_of(from.sizes.split_single, form); }},
    Row{{"emulate-fp64", "auto|on|off", "Tuning", "Double precision from integer products"},
        [](Target to, Text text) { to.settings.sizes.emulate_fp64 = forced(text); },
        [](const Settings& from, auto form) { return word_of(from.sizes.emulate_fp64, form); }},
    Row{{"checked", "SEED", "Tuning", "Checked mode, which looks for faults among ranks"},
        [](Target to, Text text) { to.settings.placement.checked_seed = text.whole<std::uint64_t>(); },
        [](const Settings& from, auto) { return text_of(from.placement.checked_seed); }},

    Row{{"link-speed", "50GB", "Model", "Bytes a second from one GPU to the next"},
        [](Target to, Text text) { to.settings.link_speed = text.bytes(); },
        [](const Settings& from, auto) { return text_of(from.link_speed); }},
};

const Row& row_of(std::string_view name) {
  for (const Row& row : kTable) {
    if (row.info.name == name) return row;
  }
  fail(ErrorCode::invalid_argument, "there is no option \"", name, '"');
}

}  // namespace

Options& Options::set(std::string_view name, std::string_view value) {
  const Row& row = row_of(name);
  // A directory's name may start or end with a blank.
  row.set({*this, edit()}, {name, row.info.form, row.info.form == "DIR" ? value : trimmed(value)});
  return *this;
}

std::string Options::get(std::string_view name) const {
  const Row& row = row_of(name);
  return row.get(*details_, row.info.form);
}

std::vector<OptionInfo> Options::list() {
  std::vector<OptionInfo> all(kTable.size());
  std::ranges::transform(kTable, all.begin(), &Row::info);
  return all;
}

Options Options::from_environment() {
  Options options;
  for (const Row& row : kTable) {
    std::string variable = "EIGMG_" + in_case(row.info.name, 'a', 'A');
    std::ranges::replace(variable, '-', '_');
    const char* const value = std::getenv(variable.c_str());
    try {
      if (value != nullptr && *value != '\0') options.set(row.info.name, value);
    } catch (const Error& error) {
      fail(error.code(), variable, ": ", error.what());
    }
  }
  return options;
}

std::string impl::describe_shared_options(const Options& options) {
  std::string lines;
  for (const auto& [info, set, get] : kTable) {
    if (info.group == "Machine" && info.name != "transport" && info.name != "time-limit") continue;
    const std::string value = get(options.details(), info.form);
    lines.append(info.name).append(" = ").append(value.empty() ? "not given" : value).append("\n");
  }
  return lines;
}

}  // namespace eig
