#include "verify/column_norms.hpp"

#include <numeric>

#include "device/entrywise.hpp"

namespace eig::impl::verify {

template <class W>
void AddNorms<W>::cpu() const {
  for (Index line = 0; line < lines(); ++line) {
    long double sum = 0, square_sum = 0;  // In double, a long run of equal terms would drift.
    for (Index k = 0; k < length(); ++k) {
      const double size = modulus(entry(line, k));
      sum += size;
      square_sum += size * size;
      largest[line] = worse(largest[line], size);
    }
    sums[line] += static_cast<double>(sum);
    squares[line] += static_cast<double>(square_sum);
  }
}

EIG_INSTANTIATE_CPU(AddNorms)

void ColumnNorms::clear(Queue& queue) const { fill(queue, storage_, 0.0); }

Norms ColumnNorms::combine(Rank& rank) const {
  rank.communicator.all_reduce(rank.queue, storage_.first(2 * columns_));
  const std::vector<double> all = rank.queue.download(storage_);
  const auto part = [&](Index k) {
    return std::vector<double>(all.begin() + k * columns_, all.begin() + (k + 1) * columns_);
  };
  Norms norms{.sums = part(0), .squares = part(1), .largest_here = part(2)};
  norms.largest = worst_of_ranks(rank, worst(norms.largest_here));
  return norms;
}

void ColumnNorms::keep(Archive& archive, const std::string& name) const {
  Queue& queue = archive.rank.queue;
  const Vector<double> by_column = storage_.from(2 * columns_);
  double largest = worst_of_ranks(archive.rank, worst(queue.download(by_column)));
  archive.value(name + ".largest", largest);
  if (archive.restores()) queue.upload(std::vector{largest}, by_column);
  archive.sum(name + ".sums", storage_.first(2 * columns_));
}

double worst(const std::vector<double>& figures) {
  return std::accumulate(figures.begin(), figures.end(), 0.0, worse);
}

double worst_of_ranks(Rank& rank, double figure) {
  return worst(rank.communicator.all_gather(std::vector<double>{figure}));
}

}  // namespace eig::impl::verify
