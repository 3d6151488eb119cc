// Words and numbers in a line of text.
#pragma once

#include <charconv>
#include <complex>

#include "io/input_file.hpp"

namespace eig::io {

using Words = std::vector<std::string_view>;

void split_at_blanks(std::string_view line, Words& words);
std::string lower_case(std::string_view text);

// Works as from_chars, but on the whole word, which may start with a plus.
template <class Number>
std::errc parse_whole(std::string_view word, Number& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto parsed = std::from_chars(word.begin(), word.end(), value);
  return parsed.ptr == word.end() ? parsed.ec : std::errc::invalid_argument;
}

// Parses a number as C or Fortran prints it. `file` refuses one that is too large.
std::optional<double> parse_real(const InputFile& file, std::string_view word);
// Parses a number with an imaginary part: (1+2j), 1-2i, 3j, 1 + 2im or (1,2).
std::optional<std::complex<double>> parse_complex(const InputFile& file, std::string word);
inline bool ends_complex(std::string_view x) { return x.find_first_of("ijm)", x.size() - 1) != x.npos; }

}  // namespace eig::io
