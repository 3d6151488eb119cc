// The table of options, and what else of the interface needs no matrix of any size.
#include <map>

#include "eig/eig.hpp"
#include "support/catch.hpp"

using namespace eig;

TEST_CASE("every option reads back as it was set") {
  const std::map<std::string_view, std::string> examples{
      {"8GiB", "1024"},   {"100GiB", "2048"}, {"50GB", "1000"},    {"P", "3"},
      {"K", "5"},         {"SEED", "7"},      {"SECONDS", "1.5"},  {"X", "0.5"},
      {"0,0,1", "0,0,1"}, {"DIR", "/a b "},   {"off|on|0|1", "on"}};
  for (const OptionInfo& option : Options::list()) {
    CAPTURE(option.name);
    std::string value(option.form.substr(option.form.rfind('|') + 1));
    if (examples.contains(option.form)) value = examples.at(option.form);
    if (option.form == "LO,HI") value = option.name == "irange" ? "2,9" : "0.25,0.5";
    const Options before;
    Options changed = before;
    CHECK(changed.set(option.name, value).get(option.name) == value);
    CHECK(before.get(option.name) != value);
  }
  CHECK_THROWS_WITH(Options().get("none"), "there is no option \"none\"");
}

TEST_CASE("a selection by value has no count in advance") {
  CHECK(Options().selected_count(10) == 10);
  CHECK(Options().select_indices(2, 5).selected_count(10) == 3);
  CHECK_FALSE(Options().select_values(0, 1).selected_count(10));
}

TEST_CASE("an error gives the place of a NaN") {
  std::vector<double> a(9, 1);
  a[2 + 3 * 1] = std::numeric_limits<double>::quiet_NaN();
  std::optional<Error::Entry> entry;
  try {
    eigh(a.data(), 3, Options().backend(Backend::cpu));
  } catch (const Error& error) {
    entry = error.entry();
  }
  CHECK((entry && entry->row == 2 && entry->column == 1));
}
