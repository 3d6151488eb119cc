#include "io/matrix_market.hpp"

#include <algorithm>

#include "io/coordinates.hpp"
#include "io/words.hpp"

namespace eig::io {

namespace {

// An array's numbers are stored this many at a time.
constexpr std::size_t kRunLength = 8192;
// The bytes of this many entries can still be counted.
constexpr Index kMostEntries = Index{1} << 58;

class MatrixMarket final : public MatrixFile {
 public:
  explicit MatrixMarket(InputFile file) : MatrixFile(file), file_(std::move(file)) {
    read_banner();
    read_sizes();
  }

  [[nodiscard]] Index copy_bytes() const override {
    if (coordinate_ && Coordinates::stay_a_list(*this, count_))
      return count_ * impl::kBytes<Coordinates::Entry>;
    return rows * columns * dtype_of(precision).bytes;
  }

  std::unique_ptr<RawEntries> load() override {
    std::unique_ptr<RawEntries> cells = coordinate_ ? load_coordinates() : load_array();
    if (next_words()) file_.refuse_line("there are more entries than the ", count_, " that the header gives");
    return cells;
  }

 private:
  std::unique_ptr<RawEntries> load_coordinates() {
    Coordinates entries(*this, count_);
    for (Index done = 0; done < count_; ++done) {
      next_entry(done);
      const Index i = index(words_[0], "row", rows), j = index(words_[1], "column", columns);
      Index& first_line = i > j ? first_line_below : first_line_above;
      if (i != j && first_line == 0) first_line = file_.line();
      entries.add(i, j, {parts_ > 0 ? number(words_[2]) : 1, parts_ > 1 ? number(words_[3]) : 0},
                  file_.line());
    }
    return entries.finish();
  }

  std::unique_ptr<RawEntries> load_array() {
    const Dtype dtype = dtype_of(precision);
    const auto store = std::make_shared<Store>(file_budget);
    store->grow(rows * columns * dtype.bytes);
    first_line_below = file_.line() + 1;
    std::vector<double> run;
    for (Index j = 0, done = 0; done < count_; ++j) {
      for (Index i = first_row(j); i < rows; ++i) {
        next_entry(done++);
        for (const std::string_view word : words_) run.push_back(number(word));
        if (run.size() < kRunLength && i + 1 < rows) continue;
        const Index bytes = std::ssize(run) / parts_ * dtype.bytes;
        store->write((i + 1 + j * rows) * dtype.bytes - bytes, run.data(), bytes);
        run.clear();
      }
    }
    return dense_entries(store, dtype, rows);
  }

  void next_entry(Index done) {
    if (!next_words()) {
      file_.refuse_line("the file is truncated: it ends after ", done, " of ", count_, " entries");
    }
    if (std::ssize(words_) != words_per_entry()) {
      file_.refuse_line("an entry of this file has ", words_per_entry(), " numbers, and this line has ",
                        words_.size(), ": ", quote(line_));
    }
  }

  // Passes over blank lines and comments.
  bool next_words() {
    while (const std::optional<std::string_view> line = file_.next_line()) {
      line_ = *line;
      split_at_blanks(line_.substr(0, line_.find('%')), words_);
      if (!words_.empty()) return true;
    }
    return false;
  }

  // Returns the place of a word of the banner among its choices.
  [[nodiscard]] int choose(std::size_t k, const char* what,
                           std::initializer_list<std::string_view> choices) const {
    const auto* found = std::find(choices.begin(), choices.end(), lower_case(words_[k]));
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
    std::string list;
    for (const std::string_view choice : choices) list.append(list.empty() ? "" : ", ").append(choice);
    file_.refuse_line("the ", what, " is ", quote(words_[k]), ", and must be one of: ", list);
  }

  void read_banner() {
    while (words_.empty()) {
      const std::optional<std::string_view> line = file_.next_line();
      if (!line) file_.refuse("the file is blank");
      line_ = *line;
      split_at_blanks(line_, words_);
    }
    if (const std::string tag = lower_case(words_[0]); tag != "%%matrixmarket" && tag != "%matrixmarket") {
      file_.refuse_line("a Matrix Market file must start with %%MatrixMarket, not ", quote(line_));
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
    if (__builtin_mul_overflow(rows, columns, &count_) || count_ > kMostEntries) {
      file_.refuse_line("no machine can hold a matrix of ", rows, " x ", columns);
    }
    if (coordinate_) {
      count_ = integer(words_[2], "number of entries");
    } else if (symmetry != Symmetry::general) {
      count_ = (count_ - rows) / 2 + (symmetry == Symmetry::skew ? 0 : rows);
    }
    // A number takes at least a digit and a separator.
    if (const Index most = (file_.most_bytes_left() / 2 + 1) / words_per_entry(); count_ > most) {
      file_.refuse_line("the file is truncated: the header gives ", count_, " entries of a ", rows, " x ",
                        columns, " matrix, and there is room for ", most, " at most");
    }
  }

  [[nodiscard]] Index words_per_entry() const { return (coordinate_ ? 2 : 0) + parts_; }

  // Returns the row at which an array's column j starts.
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
    const std::optional<double> value = parse_real(file_, word);
    if (!value) file_.refuse_line(quote(word), " is not a number");
    return *value;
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
