// For tests that every process of an MPI job runs. They use CHECK, since REQUIRE would leave the others
// waiting.
#pragma once

#include <mpi.h>

#include <cstdlib>
#include <vector>

#include "solve/checker.hpp"
#include "support/catch.hpp"

namespace eig::test {
bool on_gpu();
}

namespace eig::solve_test {

struct Job {
  int rank = 0, size = 1;
  [[nodiscard]] bool is_last() const { return rank == size - 1; }
};

// MPI is started for one thread, as ScaLAPACK's callers do.
inline const Job& job() {
  static const Job started = [] {
    Job found;
    MPI_Init(nullptr, nullptr);
    std::atexit([] { MPI_Finalize(); });
    MPI_Comm_rank(MPI_COMM_WORLD, &found.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &found.size);
    return found;
  }();
  return started;
}

inline bool same_on_all_ranks(const std::string& mine) {
  std::size_t size = mine.size();
  MPI_Bcast(&size, sizeof size, MPI_BYTE, 0, MPI_COMM_WORLD);
  std::string first = mine;
  first.resize(size);
  MPI_Bcast(first.data(), static_cast<int>(size), MPI_BYTE, 0, MPI_COMM_WORLD);
  return first == mine;
}

inline void sum_over_ranks(Dense& a, MPI_Comm ranks = MPI_COMM_WORLD) {
  MPI_Allreduce(MPI_IN_PLACE, a.entries.data(), static_cast<int>(2 * a.entries.size()), MPI_DOUBLE, MPI_SUM,
                ranks);
}

// One process's part of an array that holds a matrix, with a mark in all the entries around it.
template <class T>
struct Part {
  static constexpr float kMark = -777;

  Part(const BlockCyclic& given, Index m, Index n)
      : layout(given),
        rows(m),
        columns(n),
        own_rows(own(layout.rows, m)),
        own_columns(own(layout.columns, n)),
        ld(std::ssize(own_rows) + 2),
        entries(static_cast<std::size_t>(ld) * (own_columns.size() + 1), T(kMark)) {}

  // One triangle of `a`.
  Part(const BlockCyclic& given, const Dense& a, Triangle triangle) : Part(given, a.rows, a.columns) {
    for_each([&](T& entry, Index i, Index j) {
      entry = (triangle == Triangle::lower ? i >= j : i <= j) ? narrowed<T>(a(i, j)) : T(NAN);
    });
  }

  // Dealt out one by one, so as to share nothing with the library's formulas.
  static std::vector<Index> own(const Cyclic& cyclic, Index count) {
    std::vector<Index> indices;
    for (Index k = 0; k < cyclic.offset + count; ++k) {
      if ((cyclic.first + k / cyclic.block) % cyclic.processes == cyclic.own)
        indices.push_back(k - cyclic.offset);
    }
    return indices;
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t j = 0; j < own_columns.size(); ++j) {
      for (std::size_t i = 0; i < own_rows.size(); ++i) {
        if (own_rows[i] < 0 || own_columns[j] < 0) continue;
        visit(entries[i + j * static_cast<std::size_t>(ld)], own_rows[i], own_columns[j]);
      }
    }
  }

  // The first columns of the matrix, on every rank. Checks that nothing around it has been written.
  Dense collect(Index count, MPI_Comm ranks = MPI_COMM_WORLD) const {
    Dense whole(rows, count);
    Part rest = *this;
    rest.for_each([&](T& entry, Index i, Index j) {
      if (j < count) whole(i, j) = entry;
      entry = T(kMark);
    });
    CHECK(std::count(rest.entries.begin(), rest.entries.end(), T(kMark)) == std::ssize(entries));
    sum_over_ranks(whole, ranks);
    return whole;
  }

  [[nodiscard]] Input<T> input(Triangle triangle = Triangle::lower) const {
    return Input<T>::block_cyclic(entries.data(), rows, ld, layout, triangle);
  }
  Output<T> output() { return Output<T>::block_cyclic(entries.data(), columns, ld, layout); }

  BlockCyclic layout;
  Index rows, columns;
  std::vector<Index> own_rows, own_columns;
  Index ld;
  std::vector<T> entries;
};

// The job's first processes as a grid, row by row.
inline BlockCyclic grid(int rows, int columns, Index row_block, Index column_block, int rank = job().rank) {
  const bool inside = rank < rows * columns;
  return {{row_block, rows, inside ? rank / columns : -1},
          {column_block, columns, inside ? rank % columns : -1}};
}

// The squarest grid of all processes.
inline BlockCyclic whole_grid(Index row_block, Index column_block) {
  const int rows = job().size % 2 == 0 && job().size > 2 ? 2 : 1;
  return grid(rows, job().size / rows, row_block, column_block);
}

// Sizes with which a tiny matrix takes several steps in every stage, in checked mode.
inline Options tiny_sizes() {
  job();
  Options options = Options::from_environment();
  options.backend(test::on_gpu() ? Backend::cuda : Backend::cpu).set("checked", "5");
  return options.set("block-width", "4").set("bandwidth", "2").set("leaf-size", "8").set("tile", "6");
}

}  // namespace eig::solve_test
