// Reading an option's value from text.
#pragma once

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/error.hpp"

namespace eig::impl {

inline std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Changes the letters of the alphabet that starts at `from` into those of the one at `to`.
inline std::string in_case(std::string_view text, char from, char to) {
  std::string changed(text);
  for (char& c : changed) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return changed;
}

// Returns the words of a form such as "auto|on|off".
inline std::vector<std::string_view> words_of(std::string_view form) {
  std::vector<std::string_view> words;
  for (std::size_t begin = 0, end = 0; begin <= form.size(); begin = end + 1) {
    end = std::min(form.find('|', begin), form.size());
    words.push_back(form.substr(begin, end - begin));
  }
  return words;
}

struct OptionText {
  std::string_view name, form, value;

  [[noreturn]] void refuse(const std::string& wanted) const {
    fail(ErrorCode::invalid_argument, name, " takes ", wanted, ", not \"", value, '"');
  }

  // Returns `count` numbers between commas, or any number of them if `count` is 0.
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

  // Returns the place of the value among the words of the form.
  [[nodiscard]] int choice() const {
    const std::vector<std::string_view> words = words_of(form);
    if (const auto found = std::ranges::find(words, value); found != words.end())
      return static_cast<int>(found - words.begin());
    std::string wanted;
    for (const std::string_view word : words) wanted.append(wanted.empty() ? "" : " or ").append(word);
    refuse(wanted);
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

}  // namespace eig::impl
