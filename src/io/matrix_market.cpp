#include "io/matrix_market.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace eig::io {

namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

void split(std::string_view line, Words& words) {
  words.clear();
  for (const char* next = line.begin();
       (next = std::find_if_not(next, line.end(), is_blank)) != line.end();) {
    const char* end = std::find_if(next, line.end(), is_blank);
    words.emplace_back(next, static_cast<std::size_t>(end - next));
    next = end;
  }
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

template <class Number>
std::errc parse_whole(std::string_view word, Number& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto parsed = std::from_chars(word.begin(), word.end(), value);
  return parsed.ptr == word.end() ? parsed.ec : std::errc::invalid_argument;
}

// Fortran writes 1.5D+03, and leaves out the letter when the exponent has three digits: 1.5-100.
std::string with_c_exponent(std::string_view word) {
  std::string text(word);
  const std::size_t sign = text.find_last_of("+-"), letter = text.find_first_of("dDeE");
  if (letter != std::string::npos) {
    text[letter] = 'e';
  } else if (sign != std::string::npos && text.find('.') < sign && text.size() - sign == 4) {
    text.insert(sign, 1, 'e');
  }
  return text;
}

class MatrixMarket final : public MatrixFile {
 public:
  explicit MatrixMarket(InputFile file) : file_(std::move(file)) {
    name = file_.name();
    read_banner();
    read_sizes();
  }

  void read(Entries& entries) override {
    Index i = first_row(0), j = 0;
    for (Index done = 0; done < count_; ++done) {
      if (!next_words()) {
        file_.refuse_line("the file is truncated: it ends after ", done, " of ", count_, " entries");
      }
      if (std::ssize(words_) != words_per_entry()) {
        file_.refuse_line("an entry of this file has ", words_per_entry(), " numbers, and this line has ",
                          words_.size(), ": ", quote(line_));
      }
      if (coordinate_) {
        i = index(words_[0], "row", rows);
        j = index(words_[1], "column", columns);
      } else if (i == rows) {
        i = first_row(++j);
      }
      const std::size_t at = coordinate_ ? 2 : 0;
      entries.add(i++, j, {parts_ > 0 ? number(words_[at]) : 1, parts_ > 1 ? number(words_[at + 1]) : 0});
    }
    if (next_words()) file_.refuse_line("there are more entries than the ", count_, " that the header gives");
  }

 private:
  // Passes over blank lines and comments.
  bool next_words() {
    while (const std::optional<std::string_view> line = file_.next_line()) {
      line_ = *line;
      split(line_.substr(0, line_.find('%')), words_);
      if (!words_.empty()) return true;
    }
    return false;
  }

  // The place of a word of the banner among its choices.
  [[nodiscard]] int choose(std::size_t k, const char* what,
                           std::initializer_list<std::string_view> choices) const {
    const auto* found = std::find(choices.begin(), choices.end(), lower_case(words_[k]));
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
    std::string list;
    for (const std::string_view choice : choices) list.append(list.empty() ? "" : ", ").append(choice);
    file_.refuse_line("the ", what, " is ", quote(words_[k]), ", and must be one of: ", list);
  }

  void read_banner() {
    if (file_.peek(3) == kByteOrderMark) file_.take(3);
    while (words_.empty()) {
      const std::optional<std::string_view> line = file_.next_line();
      if (!line) file_.refuse("the file is blank");
      line_ = *line;
      split(line_, words_);
    }
    if (const std::string tag = lower_case(words_[0]); tag != "%%matrixmarket" && tag != "%matrixmarket") {
      file_.refuse_line("this is neither .npy nor Matrix Market, which starts with %%MatrixMarket: ",
                        quote(line_));
    }
    if (words_.size() != 5) {
      file_.refuse_line("the banner must be '%%MatrixMarket matrix FORMAT FIELD SYMMETRY', not ",
                        quote(line_));
    }
    static_cast<void>(choose(1, "object", {"matrix"}));
    coordinate_ = choose(2, "format", {"array", "coordinate"}) == 1;
    const int field =
        choose(3, "field", {"pattern", "complex", "real", "double", "integer", "unsigned-integer"});
    parts_ = field == 0 ? 0 : field == 1 ? 2 : 1;
    precision = parts_ == 2 ? Precision::z : Precision::d;
    symmetry =
        static_cast<Symmetry>(choose(4, "symmetry", {"general", "symmetric", "hermitian", "skew-symmetric"}));
    if (parts_ == 0 && !coordinate_) file_.refuse_line("an array cannot have the field 'pattern'");
  }

  void read_sizes() {
    if (!next_words()) file_.refuse_line("the file ends before the line of sizes");
    if (words_.size() != (coordinate_ ? 3 : 2)) {
      file_.refuse_line("expected the numbers of ",
                        coordinate_ ? "rows, columns and entries" : "rows and columns", ", not ",
                        quote(line_));
    }
    rows = integer(words_[0], "number of rows");
    columns = integer(words_[1], "number of columns");
    if (symmetry != Symmetry::general) require_square(*this);
    if (coordinate_) {
      count_ = integer(words_[2], "number of entries");
    } else if (__builtin_mul_overflow(rows, columns, &count_)) {
      file_.refuse_line("no file can hold an array of ", rows, " x ", columns);
    } else if (symmetry != Symmetry::general) {
      count_ = (count_ - rows) / 2 + (symmetry == Symmetry::skew ? 0 : rows);
    }
    // A number takes at least a digit and a separator.
    if (const Index room = (file_.most_bytes_left() / 2 + 1) / words_per_entry(); count_ > room) {
      file_.refuse_line("the file is truncated: the header gives ", count_, " entries of a ", rows, " x ",
                        columns, " matrix, and there is room for ", room, " at most");
    }
  }

  [[nodiscard]] Index words_per_entry() const { return (coordinate_ ? 2 : 0) + parts_; }

  // Where an array's column j starts.
  [[nodiscard]] Index first_row(Index j) const {
    return symmetry == Symmetry::general ? 0 : symmetry == Symmetry::skew ? j + 1 : j;
  }

  [[nodiscard]] Index integer(std::string_view word, const char* what) const {
    Index value = 0;
    const std::errc status = parse_whole(word, value);
    if (status == std::errc::result_out_of_range)
      file_.refuse_line("the ", what, " ", quote(word), " is too large");
    if (status != std::errc()) file_.refuse_line("the ", what, " ", quote(word), " is not a whole number");
    if (value < 0) file_.refuse_line("the ", what, " ", value, " is negative");
    return value;
  }

  [[nodiscard]] Index index(std::string_view word, const char* what, Index size) const {
    const Index value = integer(word, what);
    if (value < 1 || value > size) file_.refuse_line("the ", what, " ", value, " is outside 1 to ", size);
    return value - 1;
  }

  [[nodiscard]] double number(std::string_view word) const {
    double value = 0;
    if (parse_whole(word, value) == std::errc()) return value;
    const std::string text = with_c_exponent(word);
    const std::errc status = parse_whole(text, value);
    if (status == std::errc::invalid_argument) file_.refuse_line(quote(word), " is not a number");
    // from_chars does not tell an underflow, which is harmless, from an overflow.
    if (status == std::errc::result_out_of_range) value = std::strtod(text.c_str(), nullptr);
    if (std::isinf(value)) file_.refuse_line(quote(word), " is too large for double precision");
    return value;
  }

  InputFile file_;
  std::string_view line_;
  Words words_;
  bool coordinate_ = false;
  Index parts_ = 1, count_ = 0;
};

}  // namespace

std::unique_ptr<MatrixFile> open_matrix_market(InputFile file) {
  return std::make_unique<MatrixMarket>(std::move(file));
}

}  // namespace eig::io
