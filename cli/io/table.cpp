#include "io/table.hpp"

#include <csv.h>

#include <map>
#include <regex>
#include <set>

#include "io/words.hpp"

namespace eig::io {
namespace {

using namespace impl;
using std::ssize, std::string, std::ranges::count;
using Texts = std::vector<string>;

constexpr Index kMostTitles = 101, kSampleBytes = 4096;
constexpr auto kNames = "; if the table has names there, --size N reads its last N rows and columns";
const std::regex kComment(R"((^|\s)#(?!N/?[ADV]\b|[A-Z/0]{3,9}[!?]))");  // #N/A and #REF! start no comment.
const std::regex kMissing(R"(|[-.?]|--|<?NA>?|[Nn]/[Aa]|null|NULL|None|missing|#N..?|#.{3,9}[!?])");
const std::regex kGrouped(R"([-+]?[1-9]\d{0,2}(,\d{3}){1,9}(\.\d{0,99})?)"), kDigitFirst(R"(^\W{0,9}\d)");

// A number's kind is its decimal mark, which is in doubt if it could group thousands, as in 1,234.
enum Kind { kNoMark, kPoint, kPointInDoubt, kComma, kCommaInDoubt, kGap, kWord };

struct Line {
  Index number, size, offset = 0, parts = 1;  // From `offset` on, the store has `parts` doubles a field.
  char separator = ' ';
  string text = {};                           // The text is kept only where it may be a heading.
  bool has_words = false, has_marks = false;  // These leave out the first field, which may be a label.
  std::map<Index, string> samples = {};       // These are the first field, and the next one of each kind.
};

// A separator of ' ' stands for any run of blanks. The pieces of (1,2) and of 1 + 2im are joined again.
Texts split(string line, char separator) {
  if (separator == ' ') std::ranges::replace(line, '\t', ' ');
  Texts pieces, fields;
  const auto keep = [](void* text, std::size_t size, void* to) {
    static_cast<Texts*>(to)->emplace_back(static_cast<char*>(text), size);
  };
  csv_parser csv{};
  csv_init(&csv, 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&csv, csv_free);
  csv_set_delim(&csv, static_cast<unsigned char>(separator));
  if (csv_parse(&csv, line.data(), line.size(), keep, nullptr, &pieces) < line.size()) throw std::bad_alloc();
  csv_fini(&csv, keep, nullptr, &pieces);
  for (string& piece : pieces) {
    piece.erase(piece.find_last_not_of(' ') + 1).erase(0, piece.find_first_not_of(' '));
    const std::string_view last = fields.empty() ? std::string_view() : fields.back();
    if (last.starts_with('(') && last.size() < 99 && last.find_first_of(")]") == last.npos) {
      fields.back() += separator + piece;
    } else if (separator == ' ' && fields.size() > 1 && (last == "+" || last == "-") && ends_complex(piece)) {
      fields.end()[-2] += fields.back() + piece;
      fields.pop_back();
    } else if (separator != ' ' || !piece.empty()) {
      fields.push_back(std::move(piece));
    }
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

bool count_up(const Texts& names) {
  int next = !names.empty() && names[0] == "1" ? 1 : 0;
  return std::ranges::all_of(names, [&](const string& name) { return name == std::to_string(next++); });
}

class Table final : public MatrixFile {
 public:
  Table(InputFile file, const TableOptions& given) : MatrixFile(file), file_(std::move(file)), given_(given) {
    while (const std::optional<std::string_view> text = file_.next_line()) read_line(string(*text));
    if (lines_.empty()) file_.refuse("the file holds no numbers");
    find_block();
    check_block();
  }

  // Full rows of one type are read where they lie, and other rows are copied.
  std::unique_ptr<RawEntries> load() override {
    const Dtype type = dtype_of(precision);
    const Index start = lines_[0].offset, bytes = width_ * type.bytes, margin = labels_ * type.bytes;
    if (stored_ - start == rows * bytes) return dense_entries(store_, type, width_, start + margin);
    const auto dense = std::make_shared<Store>(file_budget);
    for (Index i = 0, parts = is_complex(precision) ? 2 : 1; const Line& line : lines_) {
      std::vector<double> row(static_cast<std::size_t>(2 * width_));
      const Index indent = given_.triangle == Triangle::upper ? width_ - line.size : 0;
      store_->read(line.offset, row.data() + indent * line.parts, line.size * line.parts * kBytes<double>);
      for (auto k = row.size() / 2; line.parts < parts && --k > 0;) row[2 * k] = std::exchange(row[k], 0);
      dense->write(i++ * bytes, row.data(), bytes);
    }
    return dense_entries(dense, type, width_, margin);
  }

 private:
  [[nodiscard]] std::pair<Kind, std::complex<double>> parse(string text) const {
    const auto has = [&](char c) { return text.find(c) != text.npos; };
    const bool comma = given_.decimal ? given_.decimal == ',' : text[0] != '(' && has(',');
    if (comma) std::ranges::for_each(text, [](char& c) { c = c == ',' ? '.' : c == '.' ? ',' : c; });
    if (given_.decimal && has(',') && std::regex_match(text, kGrouped)) std::erase(text, ',');
    const auto x = ends_complex(text) ? parse_complex(file_, text) : parse_real(file_, text);
    if (!x || (given_.decimal && has(','))) return {std::regex_match(text, kMissing) ? kGap : kWord, NAN};
    const bool doubt = text.size() > 4 && text.end()[-4] == '.' && std::abs(*x) >= 1 && std::abs(*x) < 1000;
    return {has('.') ? Kind((comma ? kComma : kPoint) + int{doubt}) : kNoMark, *x};
  }
  [[nodiscard]] bool is_word(const string& text) const { return parse(text).first == kWord; }
  [[nodiscard]] Index count_kind(const Texts& fields, Kind kind) const {
    return count(fields, kind, [this](const string& text) { return parse(text).first; });
  }

  // Splits a line at the separator that leaves the fewest words, and stores the values of its fields.
  void read_line(string text) {
    if (std::smatch at; count(text, '#') > 0 && regex_search(text, at, kComment)) text = at.prefix();
    if (text.find_first_not_of(' ') == text.npos || (lines_.empty() && text.starts_with('%'))) return;
    string choices = given_.separator ? string{given_.separator} : "\t;, ";
    std::erase_if(choices, [&](char c) { return !count(text, c) && (c != ' ' || !count(text, '\t')); });
    const char separator = std::ranges::min(choices.empty() ? " " : choices, {}, [&](char c) {
      const Texts some = split(text.substr(0, kSampleBytes), c);
      const Index empty = count(some, "");  // Tabs may align the columns, but not those of a triangle.
      return std::tuple(count_kind(some, kWord), ssize(some) - empty < 2, given_.triangle ? 0 : empty);
    });
    const Texts fields = split(text, separator);
    if (fields.empty()) return empty_rows_.push_back({file_.line(), count(text, separator) + 1});
    Line line{file_.line(), ssize(fields), stored_, 1, separator, ssize(lines_) < kMostTitles ? text : ""};
    std::vector<double> reals, pairs;
    for (std::set<Kind> seen; const string& field : fields) {
      const auto [kind, x] = parse(field);
      if (reals.empty() || seen.insert(kind).second) line.samples[ssize(reals)] = field;
      if (!reals.empty()) line.has_words |= kind == kWord, line.has_marks |= kind > kNoMark && kind < kGap;
      if (kind < kGap && ends_complex(field)) line.parts = 2;
      reals.push_back(x.real());
      pairs.insert(pairs.end(), {x.real(), x.imag()});
    }
    stored_ += line.size * line.parts * kBytes<double>;
    store_->write(line.offset, (line.parts == 1 ? reals : pairs).data(), stored_ - line.offset);
    width_ = greater(width_, lines_.emplace_back(std::move(line)).size);
    if (given_.square && ssize(lines_) > width_ + kMostTitles)
      file_.refuse_line("this is not .npy or Matrix Market, and has too many lines for a square table");
  }

  // Returns whether the lines from `top` on have labels. If `numbered`, the line above must name the columns.
  [[nodiscard]] bool has_labels(std::vector<Line>::const_iterator top, bool numbered) const {
    const Index n = lines_.end() - top, marked = count(top, lines_.end(), true, &Line::has_marks);
    if (n == 0 || width_ == 1) return false;
    Texts names = top == lines_.begin() ? Texts() : split(top[-1].text, top->separator), labels;
    for (; top != lines_.end(); ++top) labels.push_back(top->samples.at(0));
    // A symmetric matrix's first row matches its first column too, so only the corner marks a heading.
    const string corner = ssize(names) == width_ ? names[0] : "no corner";
    if (ssize(names) == width_) names.erase(names.begin());
    const bool open = corner.empty() || lower_case(corner) == "index", telling = open || width_ > 2;
    const bool is_entry = !is_word(corner) || regex_search(corner, kDigitFirst) || count(labels, corner) > 0;
    if ((is_entry && !open) || (count(names, labels[0]) > 0 && names[0] != labels[0])) return false;
    if (!numbered && count_kind(labels, kWord) == n) return true;
    if ((given_.square && n != width_ - 1) || count_kind(labels, kGap) == n) return false;
    const bool distinct = ssize(std::set(labels.begin(), labels.end())) == n;
    const bool match = names == labels && distinct && count_kind(labels, kNoMark) == n && marked > 0;
    if (numbered && !(telling && (match || (ssize(names) == width_ - 1 && count_up(names))))) return false;
    return open || count_kind(labels, kWord) > 0 || (telling && (match || count_up(labels)));
  }

  void find_block() {
    auto begin = lines_.begin(), top = begin, end = lines_.end();
    // A line of words is a title, and so is a word with one number, unless it fits among labelled rows.
    for (const Line& last = end[-1]; top + 1 != end; ++top) {
      const bool padded = top->separator != ' ' && count(top->text, top->separator) >= last.size;
      const bool fits = padded || (given_.square ? last.size > end - top : last.size == top->size);
      const bool is_row = top->size > 2 || !is_word(top->samples[0]) || (fits && is_word(last.samples.at(0)));
      const bool is_faulty_row = top->has_marks && top->size == last.size && last.size > 2;
      if (given_.size ? end - top <= given_.size : top->has_words ? is_faulty_row : is_row) break;
    }
    width_ = std::ranges::max_element(top, end, {}, &Line::size)->size;
    const bool numbered = !given_.size && has_labels(top + 1, true);
    labels_ = given_.size ? greater(width_ - given_.size, 0) : numbered || has_labels(top, false);
    const bool is_tall = given_.square && !given_.size && end - top == width_ + 1 && top->size == width_;
    if (numbered || (is_tall && width_ > 1 && count_up(split(top->text, top->separator)))) ++top;
    // Lines of words that would make the table square are rows with faults.
    while (given_.square && end - top < width_ - labels_ && top != begin && top[-1].size == width_) --top;
    if (top != begin) skipped.push_back(concatenate("the text down to line ", top[-1].number));
    if (labels_ > 0) skipped.push_back("the labels from " + quote(top->samples[0]) + " on");
    lines_.erase(begin, top);
    std::tie(rows, columns, by_rows) = std::tuple(ssize(lines_), width_ - labels_, true);
  }

  void check_block() {
    const bool lower = given_.triangle == Triangle::lower, upper = given_.triangle == Triangle::upper;
    const bool ragged = given_.triangle && (lower ? lines_.front() : lines_.back()).size == labels_ + 1;
    const char separator = std::ranges::max_element(lines_, {}, &Line::size)->separator;
    std::map<Kind, std::pair<Index, string>> marks;
    for (Index i = 0; const Line& line : lines_) {
      const Index begin = labels_ + (upper && !ragged ? i : 0), end = lower ? labels_ + i + 1 : width_;
      for (const auto& [k, text] : line.samples) {
        const Kind kind = parse(text).first;
        if (k >= labels_ && kind != kNoMark && kind < kGap) marks.try_emplace(kind, line.number, quote(text));
        if (k < begin || k >= end || kind < kGap) continue;
        const char* fault = kind == kWord ? ", is not a number" : ", marks a missing value";
        const char* advice = i == 0 && (kind == kWord || (k == 0 && text.empty())) ? kNames : "";
        if (count(text, '.') + count(text, ',') > 1) advice = "; --decimal reads grouped digits";
        refuse_at(line.number, "field ", k + 1, ", ", quote(text), fault, advice);
      }
      if (const Index size = !ragged ? width_ : lower ? end : width_ - i; line.size != size)
        refuse_at(line.number, "the row has ", line.size, " of ", size, " fields; -L or -U reads a triangle");
      if (line.size > 1 && (line.separator == ',') != (separator == ','))
        refuse_at(line.number, "a comma may separate fields or mark decimals; --separator says which");
      if (++i; line.parts == 2) precision = Precision::z;
    }
    const auto empty = std::ranges::find(empty_rows_, rows + ssize(empty_rows_), &Line::size);
    if (empty != empty_rows_.end() && labels_ == 0)
      refuse_at(empty->number, "field 1 is empty, as are its row and a column; fill in or delete those");
    if (given_.decimal || marks.empty()) return;
    const auto& [last, at] = *marks.rbegin();
    if (marks.begin()->first != (last >= kComma ? kComma : kPoint) && (last >= kComma || separator == ';'))
      refuse_at(at.first, "the mark in ", at.second, " may group thousands; give --decimal point or comma");
  }

  InputFile file_;
  TableOptions given_;
  std::shared_ptr<Store> store_ = std::make_shared<Store>(file_budget);
  std::vector<Line> lines_, empty_rows_;
  Index stored_ = 0, width_ = 0, labels_ = 0;  // These count bytes, a row's fields, and its labels.
};

}  // namespace

std::unique_ptr<MatrixFile> open_table(InputFile file, const TableOptions& options) {
  return std::make_unique<Table>(std::move(file), options);
}

}  // namespace eig::io
