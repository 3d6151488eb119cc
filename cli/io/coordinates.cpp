#include "io/coordinates.hpp"

#include <algorithm>
#include <cstring>

namespace eig::io {

using namespace impl;

namespace {

using Entry = Coordinates::Entry;

constexpr Index kSmallestBatch = 1 << 12, kLargestBatch = 1 << 20;
// A batch is added to the store in windows of places. A gap ends a window, which bounds the cost of an entry.
constexpr Index kWidestWindow = 1 << 13, kWidestGap = 512;

class SparseEntries final : public RawEntries {
 public:
  SparseEntries(const MatrixFile& file, std::vector<Entry> entries)
      : RawEntries(dtype_of(file.precision)), rows_(file.rows), entries_(std::move(entries)) {
    file.file_budget->memory_taken += static_cast<Index>(entries_.capacity()) * kBytes<Entry>;
  }

  void read(Index line, Range part, void* to) const override {
    const Range places = part.shifted(line * rows_);
    const Index bytes = dtype().bytes;
    std::memset(to, 0, static_cast<std::size_t>(part.size() * bytes));
    for (auto entry = first_from(places.begin); entry != entries_.end() && entry->place < places.end;
         ++entry) {
      std::memcpy(static_cast<char*>(to) + (entry->place - places.begin) * bytes, &entry->value,
                  static_cast<std::size_t>(bytes));
    }
  }

  [[nodiscard]] bool is_blank(Index line, Range part) const override {
    const auto entry = first_from(line * rows_ + part.begin);
    return entry == entries_.end() || entry->place >= line * rows_ + part.end;
  }

 private:
  [[nodiscard]] std::vector<Entry>::const_iterator first_from(Index place) const {
    return std::partition_point(entries_.begin(), entries_.end(),
                                [place](const Entry& entry) { return entry.place < place; });
  }

  Index rows_;
  std::vector<Entry> entries_;
};

}  // namespace

bool Coordinates::stay_a_list(const MatrixFile& file, Index count) {
  const Index dense_bytes = file.rows * file.columns * dtype_of(file.precision).bytes;
  return count <= lesser(file.file_budget->memory_left(), dense_bytes) / kBytes<Entry>;
}

Coordinates::Coordinates(const MatrixFile& file, Index count)
    : file_(file), dtype_(dtype_of(file.precision)), batch_(count) {
  if (!stay_a_list(file, count)) {
    dense_ = std::make_shared<Store>(file.file_budget);
    dense_->grow(file.rows * file.columns * dtype_.bytes);
    batch_ = std::clamp(file.file_budget->memory_left() / kBytes<Entry>, kSmallestBatch, kLargestBatch);
  }
  entries_.reserve(static_cast<std::size_t>(lesser(batch_, count)));
}

void Coordinates::add(Index i, Index j, std::complex<double> value, Index line) {
  if (std::ssize(entries_) == batch_) store_batch();
  entries_.push_back({i + j * file_.rows, line, value});
}

std::unique_ptr<RawEntries> Coordinates::finish() {
  if (dense_) {
    store_batch();
    return dense_entries(dense_, dtype_, file_.rows);
  }
  sort();
  std::size_t kept = 0;
  for (const Entry& entry : entries_) {
    if (kept > 0 && entries_[kept - 1].place == entry.place) {
      entries_[kept - 1].value = sum(entries_[kept - 1].value, entry);
    } else {
      entries_[kept++] = entry;
    }
  }
  entries_.resize(kept);
  return std::make_unique<SparseEntries>(file_, std::move(entries_));
}

void Coordinates::sort() {
  const auto before = [](const Entry& a, const Entry& b) {
    return std::pair(a.place, a.line) < std::pair(b.place, b.line);
  };
  if (!std::is_sorted(entries_.begin(), entries_.end(), before))
    std::sort(entries_.begin(), entries_.end(), before);
}

std::complex<double> Coordinates::sum(std::complex<double> held, const Entry& entry) const {
  if (held == entry.value && held != 0.0 && !file_.sum_duplicates) {
    file_.refuse_at(
        entry.line, "entry (", entry.place % file_.rows + 1, ", ", entry.place / file_.rows + 1,
        ") is a duplicate with the same value; remove it if it is a copy, or give --sum-duplicates to add "
        "it");
  }
  return held + entry.value;
}

void Coordinates::store_batch() {
  sort();
  const Index parts = dtype_.bytes / kBytes<double>;
  std::vector<double> window;
  for (auto first = entries_.begin(); first != entries_.end();) {
    const Index start = first->place;
    auto last = first + 1;
    while (last != entries_.end() && last->place < lesser(start + kWidestWindow, last[-1].place + kWidestGap))
      ++last;
    const Index places = last[-1].place + 1 - start;
    window.resize(static_cast<std::size_t>(places * parts));
    dense_->read(start * dtype_.bytes, window.data(), places * dtype_.bytes);
    for (; first != last; ++first) {
      double* held = window.data() + (first->place - start) * parts;
      const std::complex<double> total = sum({held[0], parts > 1 ? held[1] : 0}, *first);
      held[0] = total.real();
      if (parts > 1) held[1] = total.imag();
    }
    dense_->write(start * dtype_.bytes, window.data(), places * dtype_.bytes);
  }
  entries_.clear();
}

}  // namespace eig::io
