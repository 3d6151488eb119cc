#include "io/words.hpp"

#include <algorithm>
#include <cstdlib>

namespace eig::io {

namespace {

constexpr std::string_view kExponentLetters = "dDeE";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Fortran writes 1.5D+03, and leaves out the letter when the exponent has three digits: 1.5-100.
std::string with_c_exponent(std::string_view word) {
  std::string text(word);
  const std::size_t sign = text.find_last_of("+-"), letter = text.find_first_of(kExponentLetters);
  if (letter != std::string::npos) {
    text[letter] = 'e';
  } else if (sign != std::string::npos && text.find('.') < sign && text.size() - sign == 4) {
    text.insert(sign, 1, 'e');
  }
  return text;
}

}  // namespace

void split_at_blanks(std::string_view line, Words& words) {
  const auto blank = [](char c) { return is_blank(c); };
  words.clear();
  for (const char* next = line.begin(); (next = std::find_if_not(next, line.end(), blank)) != line.end();) {
    const char* end = std::find_if(next, line.end(), blank);
    words.emplace_back(next, static_cast<std::size_t>(end - next));
    next = end;
  }
}

std::string_view without_blanks_around(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

std::optional<double> parse_real(const InputFile& file, std::string_view word) {
  double value = 0;
  if (parse_whole(word, value) == std::errc()) return value;
  const std::string text = with_c_exponent(word);
  const std::errc status = parse_whole(text, value);
  if (status == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not tell an underflow, which is harmless, from an overflow.
  if (status == std::errc::result_out_of_range) value = std::strtod(text.c_str(), nullptr);
  if (std::isinf(value)) file.refuse_line(quote(word), " is too large for double precision");
  return value;
}

std::optional<std::complex<double>> parse_complex(const InputFile& file, std::string_view word) {
  if (word.starts_with('(') && word.ends_with(')')) word = word.substr(1, word.size() - 2);
  if (!word.ends_with('j') && !word.ends_with('i')) return std::nullopt;
  word.remove_suffix(1);
  std::size_t sign = 0;
  do {
    sign = word.find_first_of("+-", sign + 1);
  } while (sign != std::string_view::npos && kExponentLetters.find(word[sign - 1]) != std::string_view::npos);

  const bool has_real = sign != std::string_view::npos;
  std::string_view second = has_real ? word.substr(sign) : word;
  if (second.starts_with("+-")) second.remove_prefix(1);  // Older NumPy.
  const std::optional<double> re = has_real ? parse_real(file, word.substr(0, sign)) : 0.0;
  const std::optional<double> im = second == "+" ? 1.0 : second == "-" ? -1.0 : parse_real(file, second);
  if (!re || !im) return std::nullopt;
  return std::complex(*re, *im);
}

}  // namespace eig::io
