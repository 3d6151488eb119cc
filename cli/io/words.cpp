#include "io/words.hpp"

#include <algorithm>
#include <cstdlib>

namespace eig::io {

namespace {

constexpr std::string_view kExponentLetters = "dDeE";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Fortran writes 1.5D+03, and leaves out the letter when the exponent has three digits: 1.5-100.
// Typeset text has a minus sign of its own.
std::string in_c_notation(std::string_view word) {
  constexpr std::string_view kMinusSign = "\u2212";
  std::string text(word);
  if (text.starts_with(kMinusSign)) text.replace(0, kMinusSign.size(), "-");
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

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

std::optional<double> parse_real(const InputFile& file, std::string_view word) {
  double value = 0;
  if (parse_whole(word, value) == std::errc()) return value;
  const std::string text = in_c_notation(word);
  const std::errc status = parse_whole(text, value);
  if (status == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not tell an underflow, which is harmless, from an overflow.
  if (status == std::errc::result_out_of_range) value = std::strtod(text.c_str(), nullptr);
  if (std::isinf(value)) file.refuse_line(quote(word), " is too large for double precision");
  return value;
}

std::optional<std::complex<double>> parse_complex(const InputFile& file, std::string word) {
  std::erase(word, ' ');
  if (word.starts_with('(') && word.ends_with(')')) word = word.substr(1, word.size() - 2);
  std::size_t cut = word.find(',');
  if (cut == word.npos) {
    if (!word.ends_with('j') && !word.ends_with('i') && !word.ends_with("im")) return std::nullopt;
    word.erase(word.find_last_of("ij"));
    if (word.ends_with('+') || word.ends_with('-')) word += '1';
    cut = word.find_first_of("+-", 1);
    if (cut != word.npos && std::isalpha(word[cut - 1]) != 0) cut = word.find_first_of("+-", cut + 1);
  }
  const std::optional<double> re = cut == word.npos ? 0.0 : parse_real(file, word.substr(0, cut));
  if (cut != word.npos) word.erase(0, word[cut] == '-' ? cut : cut + 1);
  const std::optional<double> im = parse_real(file, word);
  return re && im ? std::optional(std::complex(*re, *im)) : std::nullopt;
}

}  // namespace eig::io
