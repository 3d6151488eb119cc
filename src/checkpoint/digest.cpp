#include "checkpoint/digest.hpp"

#include <numeric>

#include "device/entrywise.hpp"

namespace eig::impl {

namespace {
constexpr Index kWordBytes = kBytes<std::uint32_t>;
}

Digest digest_of_column(std::span<const std::byte> bytes, Index column) {
  Digest sum = 0;
  for (Index start = 0; start < std::ssize(bytes); start += kWordBytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + start,
                static_cast<std::size_t>(lesser(kWordBytes, std::ssize(bytes) - start)));
    sum += digest_of_word(start / kWordBytes, column, word);
  }
  return sum;
}

DigestSum::DigestSum(Queue& queue, Vector<Digest> sums, Index entry_bytes)
    : queue_(queue), sums_(sums), entry_bytes_(entry_bytes) {
  fill(queue, sums.as<int>(), 0);
}

void DigestSum::add(Index row, Index column, Matrix<std::byte> block, Index first_diagonal) const {
  if (block.empty()) return;
  queue_.run<AddDigests>(as_entries<std::uint32_t>(block), entry_bytes_ / kWordBytes, row, column,
                         first_diagonal, sums_);
}

Digest DigestSum::own() const {
  const std::vector<Digest> by_row = queue_.download(sums_);
  return std::accumulate(by_row.begin(), by_row.end(), Digest{0});
}

Digest whole_digest(Rank& rank, Digest own) {
  const std::vector<Digest> parts = rank.communicator.all_gather(std::vector{own});
  return std::accumulate(parts.begin(), parts.end(), Digest{0});
}

}  // namespace eig::impl
