// ScaLAPACK's two-dimensional block-cyclic layout, for a solver on several processes. See eig/mpi.hpp.
#pragma once

#include <algorithm>

#include "eig/error.hpp"

namespace eig {

/// How the rows of an array, or its columns, are dealt out: in blocks, to each process in turn.
struct Cyclic {
  Index block = 1;    ///< MB or NB.
  int processes = 1;  ///< NPROW or NPCOL.
  int own = 0;        ///< MYROW or MYCOL. A process outside the grid gives -1, and holds nothing.
  int first = 0;      ///< RSRC or CSRC: who holds the first block.
  Index offset = 0;   ///< IA - 1 or JA - 1: where in the array the matrix starts.

  /// How many of the array's first `count` rows or columns this process holds, as NUMROC gives it.
  [[nodiscard]] constexpr Index held(Index count) const {
    if (own < 0) return 0;
    const Index cycle = block * processes;
    return count / cycle * block + std::clamp<Index>(count % cycle - turn() * block, 0, block);
  }

  /// The place in the whole array of this process's row or column `local`.
  [[nodiscard]] constexpr Index global(Index local) const {
    return (local / block * processes + turn()) * block + local % block;
  }

 private:
  [[nodiscard]] constexpr Index turn() const { return (Index{own} + processes - first) % processes; }
};

/// All processes give the same, but for `own`. Each place of the grid is held by exactly one of them.
struct BlockCyclic {
  Cyclic rows, columns;
};

}  // namespace eig
