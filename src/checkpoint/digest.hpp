// The checksum of a matrix. It is a sum over the entries, so it does not depend on how they are cut into
// blocks or dealt to the ranks. docs/reference/checkpoints.md fixes the formula.
#pragma once

#include "core/random.hpp"
#include "dist/rank.hpp"

namespace eig::impl {

using Digest = std::uint64_t;

// Returns what a 32-bit word adds, if it is number `place` in its column.
EIG_HD constexpr Digest digest_of_word(Index place, Index column, std::uint32_t word) {
  return mix(0xD1342543DE82EF95ULL * ((static_cast<Digest>(column) << 32) + static_cast<Digest>(place)) +
             word);
}

// Returns the digest of one whole column in host memory. Zeros fill up its last word.
Digest digest_of_column(std::span<const std::byte> bytes, Index column = 0);

// Adds each row of a block, whose first entry is (row, column), to its own sum.
struct AddDigests {
  Matrix<std::uint32_t> words;
  Index words_in_entry, row, column;
  Index first_diagonal;  // Entry (i, j) counts if i - j is at least this.
  Vector<Digest> sums;

  [[nodiscard]] Extent extent() const { return {words.rows / words_in_entry, 1}; }
  EIG_HD void operator()(Index i, Index /*j*/) const {
    Digest sum = 0;
    const Index end = lesser(words.columns, row + i - column - first_diagonal + 1);
    for (Index j = 0; j < end; ++j) {
      for (Index k = i * words_in_entry; k < (i + 1) * words_in_entry; ++k)
        sum += digest_of_word(row * words_in_entry + k, column + j, words(k, j));
    }
    sums[row + i] += sum;
  }
};

// One rank's part in the digest of a matrix on the devices.
class DigestSum {
 public:
  static constexpr Index kAllDiagonals = -(Index{1} << 40);

  // `sums` has a place for each row.
  DigestSum(Queue& queue, Vector<Digest> sums, Index entry_bytes);

  void add(Index row, Index column, Matrix<std::byte> block, Index first_diagonal = kAllDiagonals) const;
  // Waits for the queue, and returns the digest of what this rank has added.
  [[nodiscard]] Digest own() const;

 private:
  Queue& queue_;
  Vector<Digest> sums_;
  Index entry_bytes_;
};

// All ranks call this with their parts.
Digest whole_digest(Rank& rank, Digest own);

}  // namespace eig::impl
