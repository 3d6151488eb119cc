#include "io/table.hpp"

#include <algorithm>
#include <array>

#include "io/words.hpp"

namespace eig::io {

using namespace impl;

namespace {

constexpr Index kMostTitleLines = 100;
constexpr std::size_t kNowhere = std::string_view::npos;

// A separator of ' ' stands for any run of blanks. Fields lose their quotes, and empty ones at the end go.
void split_fields(std::string_view line, char separator, Words& fields) {
  if (separator == ' ') {
    split_at_blanks(line, fields);
  } else {
    fields.clear();
    bool quoted = false;
    for (std::size_t start = 0, k = 0; k <= line.size(); ++k) {
      if (k < line.size() && line[k] == '"') quoted = !quoted;
      if (k < line.size() && (quoted || line[k] != separator)) continue;
      fields.push_back(without_blanks_around(line.substr(start, k - start)));
      start = k + 1;
    }
  }
  for (std::string_view& field : fields) {
    if (field.size() > 1 && field.starts_with('"') && field.ends_with('"')) {
      field = without_blanks_around(field.substr(1, field.size() - 2));
    }
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

// A comment starts with # at the start of the line or after a blank. A spreadsheet's error is none.
std::string_view without_comment(std::string_view line) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
  for (std::size_t at = line.find('#'); at != kNowhere; at = line.find('#', at + 1)) {
    if (at > 0 && line[at - 1] != ' ' && line[at - 1] != '\t') continue;
    const auto starts_here = [&](const char* error) { return line.substr(at).starts_with(error); };
    if (std::none_of(kErrors.begin(), kErrors.end(), starts_here)) return line.substr(0, at);
  }
  return line;
}

// As in 1,234, which may be a thousand times what it is with a decimal comma.
bool may_be_grouped(std::string_view field) {
  if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
  const std::size_t comma = field.find(',');
  return comma >= 1 && comma <= 3 && field.size() == comma + 4 && field.front() != '0' &&
         field.find_first_not_of("0123456789,") == kNowhere;
}

class Table final : public MatrixFile {
 public:
  explicit Table(InputFile file)
      : MatrixFile(file), file_(std::move(file)), store_(std::make_shared<Store>(room)) {
    by_rows = true;
    find_first_row();
    columns = std::ssize(fields_) - labels_;
    store_row();
    while (next_line()) {
      split_fields(line_, separator_, fields_);
      if (!fields_.empty()) store_row();
    }
    if (first_comma_line_ > 0 && !comma_is_decimal_) {
      fail(ErrorCode::invalid_argument, name, ", line ", first_comma_line_, ": the comma in ",
           first_with_comma_,
           " may mark decimals or thousands; save the numbers with a decimal point and no grouping");
    }
  }

  std::unique_ptr<Cells> load() override { return dense_cells(store_, encoding_of(precision), columns); }

 private:
  struct Number {
    std::complex<double> value;
    bool is_complex;
  };

  // Passes over blank lines and comments.
  bool next_line() {
    while (const std::optional<std::string_view> line = file_.next_line()) {
      line_ = without_blanks_around(*line);
      line_ = without_comment(line_);
      if (!line_.empty()) return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Number> parse(std::string_view field) const {
    std::string pointed;
    if (field.find(',') != kNowhere) {
      pointed = field;
      std::replace(pointed.begin(), pointed.end(), ',', '.');
      field = pointed;
    }
    if (const std::optional<double> value = parse_real(file_, field)) return Number{*value, false};
    if (const auto value = parse_complex(file_, field)) return Number{*value, true};
    return std::nullopt;
  }

  [[nodiscard]] Index count_numbers(std::size_t first) const {
    return std::count_if(fields_.begin() + static_cast<Index>(first), fields_.end(),
                         [this](std::string_view field) { return parse(field).has_value(); });
  }

  // Splits the line at the separator that makes the most of it numbers.
  void choose_separator() {
    double best = -1;
    for (const char separator : {';', ',', ' '}) {
      if (separator != ' ' && line_.find(separator) == kNowhere) continue;
      split_fields(line_, separator, fields_);
      const double share =
          static_cast<double>(count_numbers(0)) / static_cast<double>(greater(std::ssize(fields_), 1));
      if (share > best) std::tie(best, separator_) = std::pair(share, separator);
    }
    split_fields(line_, separator_, fields_);
  }

  // Whether the fields after the first count up from 0 or from 1.
  [[nodiscard]] bool numbers_the_columns() const {
    const std::size_t start = fields_.size() > 1 && fields_[1] == "1" ? 1 : 0;
    for (std::size_t k = 1; k < fields_.size(); ++k) {
      if (fields_[k] != std::to_string(start + k - 1)) return false;
    }
    return true;
  }

  // Passes over titles and a heading. Rows have labels if the heading leaves a corner for them, or if there
  // is a heading and they start with a word.
  void find_first_row() {
    Index heading = 0;
    bool corner = false;
    for (Index titles = 0; titles <= kMostTitleLines && next_line(); ++titles) {
      if (lower_case(line_).find("%%matrixmarket") != kNowhere) {
        file_.refuse_line("the Matrix Market banner must be the first thing in the file");
      }
      choose_separator();
      if (fields_.empty()) continue;
      const Index size = std::ssize(fields_), numbers = count_numbers(0);
      const bool has_corner = fields_[0].empty() || lower_case(fields_[0]) == "index";
      if (2 * numbers < size || (has_corner && numbers_the_columns())) {
        heading = size;
        corner = has_corner;
        continue;
      }
      const bool named =
          heading > 0 && !fields_[0].empty() && !parse(fields_[0]) && size - heading <= 1 && size >= heading;
      labels_ = size > 1 && (named || (corner && size == heading)) ? 1 : 0;
      return;
    }
    file_.refuse_line("no row of numbers so far, so this is not .npy, Matrix Market or a table of numbers");
  }

  void note_decimal_mark(std::string_view field) {
    if (field.find('.') != kNowhere) has_point_ = true;
    if (field.find(',') != kNowhere) {
      if (first_comma_line_ == 0)
        std::tie(first_comma_line_, first_with_comma_) = std::pair(file_.line(), quote(field));
      if (!may_be_grouped(field)) comma_is_decimal_ = true;
    }
    if (has_point_ && first_comma_line_ > 0) {
      file_.refuse_line("at ", quote(field),
                        " the file has numbers with a point and numbers with a comma; save them ",
                        "with a decimal point and no grouping");
    }
  }

  void store_row() {
    if (std::ssize(fields_) != labels_ + columns) {
      file_.refuse_line("the first row has ", labels_ + columns, " fields, and this one has ", fields_.size(),
                        ": ", quote(line_));
    }
    row_.clear();
    for (auto k = static_cast<std::size_t>(labels_); k < fields_.size(); ++k) {
      const std::optional<Number> number = parse(fields_[k]);
      if (fields_[k].empty()) file_.refuse_line("field ", k + 1, " is empty; write 0 for a zero");
      if (!number) file_.refuse_line("field ", k + 1, ", ", quote(fields_[k]), ", is not a number");
      note_decimal_mark(fields_[k]);
      if (number->is_complex && !is_complex(precision)) turn_complex();
      row_.push_back(number->value.real());
      if (is_complex(precision)) row_.push_back(number->value.imag());
    }
    const Index bytes = std::ssize(row_) * kBytes<double>;
    store_->write(rows++ * bytes, row_.data(), bytes);
  }

  static std::vector<double> with_zero_imaginary_parts(const std::vector<double>& reals) {
    std::vector<double> parts(2 * reals.size());
    for (std::size_t k = 0; k < reals.size(); ++k) parts[2 * k] = reals[k];
    return parts;
  }

  // Widens all that has been read.
  void turn_complex() {
    precision = Precision::z;
    row_ = with_zero_imaginary_parts(row_);
    const auto wide = std::make_shared<Store>(room);
    const Index bytes = columns * kBytes<double>;
    std::vector<double> reals(static_cast<std::size_t>(columns));
    for (Index i = 0; i < rows; ++i) {
      store_->read(i * bytes, reals.data(), bytes);
      wide->write(2 * i * bytes, with_zero_imaginary_parts(reals).data(), 2 * bytes);
    }
    store_ = wide;
  }

  InputFile file_;
  std::shared_ptr<Store> store_;
  std::string_view line_;
  Words fields_;
  std::vector<double> row_;
  char separator_ = ' ';
  Index labels_ = 0;  // Fields before a row's numbers.
  bool has_point_ = false, comma_is_decimal_ = false;
  Index first_comma_line_ = 0;
  std::string first_with_comma_;
};

}  // namespace

std::unique_ptr<MatrixFile> open_table(InputFile file) { return std::make_unique<Table>(std::move(file)); }

}  // namespace eig::io
