#include "compat/solver/mpi/distributed.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

namespace eig::compat {

namespace {

// One exchange carries whole columns of about this many bytes in all.
constexpr Index kPanelBytes = Index{64} << 20;

// These take a row or a column of the matrix, which starts at the layout's offset.
Index holder_of(const Cyclic& cyclic, Index k) {
  return ((cyclic.offset + k) / cyclic.block + cyclic.first) % cyclic.processes;
}
Index local_of(const Cyclic& cyclic, Index k) { return cyclic.held(cyclic.offset + k); }
Index end_of_block(const Cyclic& cyclic, Index k) {
  return k + cyclic.block - (cyclic.offset + k) % cyclic.block;
}

// One side of the exchange: this process's entries, and the processes that hold them in the other layout.
class Side {
 public:
  Side(MPI_Comm communicator, int processes, const Distributed& own, const BlockCyclic& other,
       const Shape& shape)
      : own_(own),
        other_(other),
        shape_(shape),
        counts_(static_cast<std::size_t>(processes)),
        starts_(counts_) {
    const std::array<int, 2> mine{other.rows.own, other.columns.own};
    std::vector<std::array<int, 2>> all(counts_.size());
    MPI_Allgather(mine.data(), 2, MPI_INT, all.data(), 2, MPI_INT, communicator);
    ranks_.resize(static_cast<std::size_t>(other.rows.processes) *
                  static_cast<std::size_t>(other.columns.processes));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank][0] >= 0 && all[rank][1] >= 0) ranks_.at(place(all[rank][0], all[rank][1])) = rank;
    }
  }

  // Counts the bytes of these columns for each process, and takes room for them.
  void prepare(Index first, Index end) {
    first_ = first;
    end_ = end;
    std::ranges::fill(counts_, 0);
    for_each_run([&](std::size_t rank, std::byte*, int bytes) { counts_[rank] += bytes; });
    std::exclusive_scan(counts_.begin(), counts_.end(), starts_.begin(), 0);
    buffer_.resize(static_cast<std::size_t>(starts_.back()) + static_cast<std::size_t>(counts_.back()));
  }

  void copy(bool to_buffer) {
    std::vector<int> next = starts_;
    for_each_run([&](std::size_t rank, std::byte* entries, int bytes) {
      std::byte* const packed = buffer_.data() + std::exchange(next[rank], next[rank] + bytes);
      std::memcpy(to_buffer ? packed : entries, to_buffer ? entries : packed,
                  static_cast<std::size_t>(bytes));
    });
  }

  static void exchange(MPI_Comm communicator, const Side& out, Side& in) {
    MPI_Alltoallv(out.buffer_.data(), out.counts_.data(), out.starts_.data(), MPI_BYTE, in.buffer_.data(),
                  in.counts_.data(), in.starts_.data(), MPI_BYTE, communicator);
  }

 private:
  [[nodiscard]] std::size_t place(Index row, Index column) const {
    return static_cast<std::size_t>(row + column * other_.rows.processes);
  }

  // Both sides go through the entries column by column, so each message needs no description.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const auto& [rows, columns] = own_.layout;
    for (Index j = first_; j < end_; ++j) {
      if (holder_of(columns, j) != columns.own) continue;
      const Index bottom = shape_.only == Triangle::upper ? j + 1 : shape_.rows;
      for (Index i = shape_.only == Triangle::lower ? j : 0, end = 0; i < bottom; i = end) {
        end = std::min(end_of_block(rows, i), bottom);
        if (holder_of(rows, i) != rows.own) continue;
        end = std::min(end, end_of_block(other_.rows, i));
        visit(ranks_[place(holder_of(other_.rows, i), holder_of(other_.columns, j))],
              static_cast<std::byte*>(own_.data) +
                  (local_of(rows, i) + local_of(columns, j) * own_.ld) * shape_.entry_bytes,
              static_cast<int>((end - i) * shape_.entry_bytes));
      }
    }
  }

  Distributed own_;
  BlockCyclic other_;
  Shape shape_;
  std::vector<int> counts_, starts_;
  std::vector<std::size_t> ranks_;  // By place in the other layout's grid.
  std::vector<std::byte> buffer_;
  Index first_ = 0, end_ = 0;
};

}  // namespace

void redistribute(MPI_Comm communicator, const Processes& processes, const Distributed& from,
                  const Distributed& to, const Shape& shape) {
  Side out(communicator, processes.size(), from, to.layout, shape),
      in(communicator, processes.size(), to, from.layout, shape);
  const Index width = std::max<Index>(kPanelBytes / (shape.rows * shape.entry_bytes), 1);
  for (Index first = 0; first < shape.columns; first += width) {
    processes.run_collectively([&] {
      for (Side* side : {&out, &in}) side->prepare(first, std::min(first + width, shape.columns));
      out.copy(true);
    });
    Side::exchange(communicator, out, in);
    in.copy(false);
  }
}

}  // namespace eig::compat
