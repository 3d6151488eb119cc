// What a part of a checkpoint describes its data to. The same calls measure, save and restore them, and all
// ranks make them together.
#pragma once

#include "checkpoint/checkpoint.hpp"
#include "storage/lower_triangle.hpp"

namespace eig::impl {

// Some columns of a triangle, as a file.
struct StoredColumns {
  std::string name;
  Range columns;
  // Such a matrix is still being updated, so each save writes a new file. Any other file only grows.
  bool is_hermitian = false;
  Index written = 0;         // The file already has this rank's columns before this one.
  Index first_diagonal = 0;  // The diagonals above this one may have changed since they were written.
};

class Archive {
 public:
  enum class Mode { measure, save, restore };

  Archive(Mode mode, Rank& own, Checkpoint& of_rank, const std::string& group)
      : rank(own), checkpoint(of_rank), mode_(mode), prefix_(group + '.') {}

  Rank& rank;
  Checkpoint& checkpoint;
  Index bytes = 0;  // What all ranks would write.

  [[nodiscard]] bool saves() const { return mode_ == Mode::save; }
  [[nodiscard]] bool restores() const { return mode_ == Mode::restore; }

  // These take what is the same on all ranks. Whole numbers and truth values are stored in 64 bits.
  template <class T>
  void value(const std::string& name, T& number) {
    using Stored = std::conditional_t<std::is_floating_point_v<T>, double, Index>;
    if (restores()) number = static_cast<T>(checkpoint.folder.value<Stored>(prefix_ + name));
    if (records()) checkpoint.folder.next.put_value(prefix_ + name, static_cast<Stored>(number));
  }
  template <class T>
  void list(const std::string& name, std::vector<T>& entries) {
    if (restores()) entries = checkpoint.folder.list<T>(prefix_ + name);
    if (records()) checkpoint.folder.next.put<T>(prefix_ + name, entries);
    bytes += std::ssize(entries) * kBytes<T>;
  }
  template <class T>
  void matrix(const std::string& name, Matrix<T> on_device) {
    device_bytes(name, as_bytes(on_device));
  }

  // This gives the matrix a file, so that it takes no host memory. It has at most n rows.
  template <class T>
  void large_matrix(const std::string& name, Matrix<T> on_device, bool is_replaced) {
    device_file(name, as_bytes(on_device), is_replaced);
  }

  // This takes a sum of which each rank has a part. Afterwards the first rank has all of it.
  template <class T>
  void sum(const std::string& name, Vector<T> part) {
    if (saves()) rank.communicator.all_reduce(rank.queue, part);
    matrix(name, part.as_column());
    if (mode_ != Mode::measure && rank.index > 0) fill(rank.queue, part, T{});
  }

  template <class T>
  void triangle(const StoredColumns& stored, const LowerTriangle<T>& a) {
    const ColumnLayout layout{a.distribution().n, kBytes<T>, stored.columns.begin};
    const Range unwritten{greater(stored.written, stored.columns.begin), stored.columns.end};
    bytes += layout.bytes(unwritten);
    if (mode_ == Mode::measure) return;

    const ColumnFile to = file(stored.name, layout, stored.columns.end, stored.is_hermitian);
    const DigestSum digest(rank.queue, checkpoint.row_sums, kBytes<T>);
    const Distribution& dist = a.distribution();
    for (Index round = 0; round < ceil_div(dist.blocks(), dist.ranks); ++round) {
      const Index k = dist.nth_held(round);
      if (const Range own = overlap(dist.columns(k), stored.columns); !own.empty()) {
        const Hold held = a.hold(k, restores() ? Access::write : Access::read);
        const Matrix<T> part = a.part(own.begin, own);
        if (restores()) checkpoint.read(rank.queue, to, own.begin, own.begin, as_bytes(part));
        if (const Range fresh = overlap(own, unwritten); saves() && !fresh.empty())
          checkpoint.write(rank.queue, to, fresh.begin, fresh.begin, as_bytes(a.part(fresh.begin, fresh)));
        digest.add(own.begin, own.begin, as_bytes(part), stored.first_diagonal);
        if (restores() && stored.is_hermitian)
          rank.queue.run<Mirror<T>>(part.top_left(part.columns, part.columns));
      }
      rank.progress(0);
    }
    checksum(stored.name, to, digest.own());
  }

  // This keeps only a digest of the input `a`, and refuses a state that has another.
  template <class T>
  void identify(const std::string& name, const LowerTriangle<T>& a) {
    const DigestSum digest(rank.queue, checkpoint.row_sums, kBytes<T>);
    a.for_each_from(0, Access::read, [&](Range columns, Matrix<T> part) {
      digest.add(columns.begin, columns.begin, as_bytes(part), 0);
    });
    if (!matches(name, whole_digest(rank, digest.own())))
      checkpoint.folder.refuse_other("the entries of " + name + " differ");
  }

  // Returns the file of a record, which has its columns up to `end`. With `is_replaced` each save has its
  // own.
  ColumnFile file(const std::string& name, const ColumnLayout& layout, Index end, bool is_replaced = false);
  // Takes this rank's part of that file's digest, and refuses a restored file that has another.
  void checksum(const std::string& name, const ColumnFile& file, Digest own);

 private:
  static Range overlap(Range a, Range b) { return {greater(a.begin, b.begin), lesser(a.end, b.end)}; }
  [[nodiscard]] bool records() const { return saves() && rank.index == 0; }
  bool matches(const std::string& name, Digest found);
  void device_bytes(const std::string& name, Matrix<std::byte> on_device);
  void device_file(const std::string& name, Matrix<std::byte> on_device, bool is_replaced);

  Mode mode_;
  std::string prefix_;
};

}  // namespace eig::impl
