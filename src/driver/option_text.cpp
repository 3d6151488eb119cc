// Options from text: flags and environment variables.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "core/error.hpp"
#include "driver/details.hpp"
#include "tridiag/bulge_chase.hpp"

namespace eig {

namespace {

using impl::Tuning;

constexpr Index kLargestSize = Index{1} << 27;

struct TuningName {
  std::string_view name;
  std::optional<Index> Tuning::*field;
  Index most = kLargestSize;
};

constexpr std::array kTuningNames{TuningName{"block-width", &Tuning::block_width},
                                  TuningName{"bandwidth", &Tuning::bandwidth, impl::kWidestBand},
                                  TuningName{"deferred-columns", &Tuning::deferred_columns},
                                  TuningName{"group-width", &Tuning::group_width},
                                  TuningName{"leaf-size", &Tuning::leaf_size},
                                  TuningName{"slab-width", &Tuning::slab_width},
                                  TuningName{"tile", &Tuning::tile}};

constexpr std::array kOtherNames{
    "backend",   "ngpu",       "devices",  "ranks",    "reduction",   "device-memory", "host-memory",
    "irange",    "vrange",     "fraction", "check",    "tol",         "checked",       "reflector-kernel",
    "transport", "link-speed", "scratch",  "hand-off", "split-single"};

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::string in_case(std::string_view text, char from, char to) {
  std::string changed(text);
  for (char& c : changed) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return changed;
}

// One option's value.
struct Text {
  std::string_view name, value;

  [[noreturn]] void refuse(const std::string& wanted) const {
    impl::fail(ErrorCode::invalid_argument, name, " takes ", wanted, ", not \"", value, '"');
  }

  // `count` numbers between commas; any number of them if it is 0.
  template <class Number>
  [[nodiscard]] std::vector<Number> numbers(std::size_t count, const std::string& wanted) const {
    std::vector<Number> found;
    for (std::size_t begin = 0; begin <= value.size();) {
      const std::size_t end = std::min(value.find(',', begin), value.size());
      std::string_view word = trimmed(value.substr(begin, end - begin));
      if (word.starts_with('+')) word.remove_prefix(1);
      const auto read = std::from_chars(word.data(), word.data() + word.size(), found.emplace_back());
      if (read.ec != std::errc() || read.ptr != word.data() + word.size()) refuse(wanted);
      begin = end + 1;
    }
    if (count != 0 && found.size() != count) refuse(wanted);
    return found;
  }

  template <class Number>
  [[nodiscard]] Number whole() const {
    return numbers<Number>(1, "a whole number").front();
  }

  // The place of the value among `words`.
  [[nodiscard]] int choice(std::initializer_list<std::string_view> words) const {
    const auto* const found = std::find(words.begin(), words.end(), value);
    if (found != words.end()) return static_cast<int>(found - words.begin());
    std::string wanted;
    for (const std::string_view word : words) wanted.append(wanted.empty() ? "" : " or ").append(word);
    refuse(wanted);
  }

  // Nothing for "auto".
  [[nodiscard]] std::optional<bool> forced(std::string_view yes, std::string_view no) const {
    const int chosen = choice({"auto", yes, no});
    return chosen == 0 ? std::nullopt : std::optional(chosen == 1);
  }

  // KB, MB... are powers of 1000. KiB, MiB... and a bare K, M... are powers of 1024.
  [[nodiscard]] Index bytes() const {
    double amount = 0;
    const auto read = std::from_chars(value.data(), value.data() + value.size(), amount);
    const std::string unit = in_case(trimmed({read.ptr, value.data() + value.size()}), 'A', 'a');
    if (!unit.empty() && unit != "b") {
      const std::size_t power = std::string_view("kmgtp").find(unit.front()) + 1;
      const std::string rest = unit.substr(1);
      amount *= std::pow(rest == "b" ? 1000 : 1024, power);
      if (power == 0 || !(rest.empty() || rest == "b" || rest == "ib")) amount = 0;
    }
    if (read.ec != std::errc() || !(amount >= 1 && amount < 0x1p62)) refuse("a size such as 8GiB or 500MB");
    return static_cast<Index>(amount);
  }
};

}  // namespace

Options& Options::set(std::string_view name, std::string_view value) {
  const Text text{name, trimmed(value)};
  if (name == "backend") return backend(static_cast<Backend>(text.choice({"auto", "cuda", "cpu"})));
  if (name == "ngpu") return gpus(text.whole<int>());
  if (name == "devices") return devices(text.numbers<int>(0, "a list such as 0,0,1"));
  if (name == "ranks") return ranks(text.whole<int>());
  if (name == "reduction")
    return reduction(static_cast<Reduction>(text.choice({"auto", "one-stage", "two-stage"})));
  if (name == "device-memory") return device_memory(text.bytes());
  if (name == "host-memory") return host_memory(text.bytes());
  if (name == "scratch") return scratch(std::string(value));
  if (name == "check") return check(text.choice({"off", "on", "0", "1"}) % 2 == 1);
  if (name == "irange") {
    const std::string wanted = "lo,hi with 1 <= lo <= hi";
    const auto ends = text.numbers<Index>(2, wanted);
    if (ends[0] < 1 || ends[1] < ends[0]) text.refuse(wanted);
    return select_indices(ends[0] - 1, ends[1]);
  }
  if (name == "vrange" || name == "fraction") {
    const auto ends = text.numbers<double>(2, "two numbers, lo,hi");
    if (name == "vrange" && !(ends[0] < ends[1])) text.refuse("lo,hi with lo < hi");
    return name == "vrange" ? select_values(ends[0], ends[1]) : select_fraction(ends[0], ends[1]);
  }

  const auto* const size = std::find_if(kTuningNames.begin(), kTuningNames.end(),
                                        [&](const TuningName& known) { return known.name == name; });
  if (size != kTuningNames.end()) {
    const auto number = text.whole<Index>();
    if (number < 1 || number > size->most) text.refuse(impl::concatenate("a number from 1 to ", size->most));
    edit().tuning.*size->field = number;
  } else if (name == "tol") {
    const double tolerance = text.numbers<double>(1, "a positive number").front();
    if (!(tolerance > 0 && std::isfinite(tolerance))) text.refuse("a positive number");
    edit().tolerance = tolerance;
  } else if (name == "checked") {
    edit().checked_seed = text.whole<std::uint64_t>();
  } else if (name == "transport") {
    edit().over_nccl = text.forced("nccl", "mpi");
  } else if (name == "hand-off") {
    edit().hand_off = static_cast<impl::HandOffRule>(text.choice({"auto", "always", "never"}));
  } else if (name == "link-speed") {
    edit().link_speed = text.bytes();
  } else if (name == "split-single") {
    edit().tuning.split_single = text.forced("on", "off");
  } else if (name == "reflector-kernel") {
    edit().tuning.portable_reflectors = text.choice({"auto", "portable"}) == 1;
  } else {
    impl::fail(ErrorCode::invalid_argument, "there is no option \"", name, '"');
  }
  return *this;
}

Options Options::from_environment() {
  Options options;
  const auto read = [&](std::string_view name) {
    std::string variable = "EIGMG_" + in_case(name, 'a', 'A');
    std::replace(variable.begin(), variable.end(), '-', '_');
    const char* const value = std::getenv(variable.c_str());
    try {
      if (value != nullptr && *value != '\0') options.set(name, value);
    } catch (const Error& error) {
      impl::fail(error.code(), variable, ": ", error.what());
    }
  };
  for (const char* name : kOtherNames) read(name);
  for (const TuningName& size : kTuningNames) read(size.name);
  return options;
}

}  // namespace eig
