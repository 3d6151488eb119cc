// ScaLAPACK's two-dimensional block-cyclic layout, for a solver on several processes. See eig/mpi.hpp.
#pragma once

#include <algorithm>

#include "eig/error.hpp"

namespace eig {

/// Describes how an array's rows, or its columns, are distributed: in blocks, to each process in turn.
struct Cyclic {
  Index block = 1;    ///< MB or NB.
  int processes = 1;  ///< NPROW or NPCOL.
  int own = 0;        ///< MYROW or MYCOL. A process outside the grid gives -1, and holds nothing.
  int first = 0;      ///< RSRC or CSRC: the process that holds the first block.
  Index offset = 0;   ///< IA - 1 or JA - 1: where in the array the matrix starts.

  /// Returns how many of the array's first `count` rows or columns this process holds, as NUMROC does.
  [[nodiscard]] constexpr Index held(Index count) const {
    if (own < 0) return 0;
    const Index cycle = block * processes;
    return count / cycle * block + std::clamp<Index>(count % cycle - turn() * block, 0, block);
  }

  /// Returns the index in the whole array of this process's row or column `local`.
  [[nodiscard]] constexpr Index global(Index local) const {
    return (local / block * processes + turn()) * block + local % block;
  }

 private:
  [[nodiscard]] constexpr Index turn() const { return (Index{own} + processes - first) % processes; }
};

/// All processes give the same values, except for `own`. Each place of the grid has exactly one process.
struct BlockCyclic {
  Cyclic rows, columns;
};

}  // namespace eig
