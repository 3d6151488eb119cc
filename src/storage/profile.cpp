#include "storage/profile.hpp"

#include <algorithm>

#include "host/workers.hpp"

namespace eig::impl {

template <class T>
void ScanColumns<T>::cpu() const {
  constexpr Index kWorkOfEntry = 16;
  parallel_for(block.columns, kWorkOfEntry * block.rows * block.columns, [&](Index j) {
    ColumnScan scan = empty_scan(j);
    for (Index i = 0; i < block.rows; ++i) {
      const int exponent = add(i, j, scan);
      const std::atomic_ref row(row_exponents[top + i]);
      for (int seen = row.load(std::memory_order_relaxed); seen < exponent;) {
        if (row.compare_exchange_weak(seen, exponent, std::memory_order_relaxed)) break;
      }
    }
    scans[top + j] = scan;
  });
}

EIG_INSTANTIATE_CPU(ScanColumns)

void Profiler::require_finite(Rank& rank, Range columns, const char* name, bool upper) const {
  struct Position {
    Index row, column;
  };
  const std::vector<ColumnScan> scans = rank.queue.download(scans_.slice(columns));
  const auto bad =
      std::ranges::find_if(scans, [&](const ColumnScan& scan) { return scan.first_bad_row < n_; });
  const Position own{bad == scans.end() ? n_ : bad->first_bad_row, columns.begin + (bad - scans.begin())};
  for (const auto [row, column] : rank.communicator.all_gather(std::vector{own})) {
    if (row == n_) continue;
    fail_not_finite(name, upper ? column : row, upper ? row : column);
  }
}

// Each message is one block column wide, whatever the number of ranks.
Profile Profiler::finish(Rank& rank) const {
  const Distribution dist{n_, width_, rank.count, rank.index};
  const Index width = dist.columns(0).size();
  Profile profile;
  for (Index round = 0; round < ceil_div(dist.blocks(), dist.ranks); ++round) {
    std::vector<ColumnScan> scans = rank.queue.download(scans_.slice(dist.columns(dist.nth_held(round))));
    scans.resize(static_cast<std::size_t>(width));
    scans = rank.communicator.all_gather(scans);
    profile.columns.insert(profile.columns.end(), scans.begin(),
                           scans.begin() + lesser(std::ssize(scans), n_ - std::ssize(profile.columns)));
  }

  const std::vector<int> own_rows = rank.queue.download(row_exponents_);
  for (Index k = 0; k < dist.blocks(); ++k) {
    const Range rows = dist.columns(k);
    Index place = 0;
    for (const int exponent : rank.communicator.all_gather(
             std::vector(own_rows.begin() + rows.begin, own_rows.begin() + rows.end))) {
      ColumnScan& column = host_view(profile.columns)[rows.begin + place++ % rows.size()];
      column.exponent = greater(column.exponent, exponent);
      profile.exponent = std::max(profile.exponent, exponent);
      profile.is_finite = profile.is_finite && column.first_bad_row == n_;
    }
  }
  return profile;
}

}  // namespace eig::impl
