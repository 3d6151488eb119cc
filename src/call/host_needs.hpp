// What a call takes on the host beside its block columns, and how its ranks reach the caller's matrices.
#pragma once

#include "access/matrix_access.hpp"
#include "call/call.hpp"
#include "runtime/memory_budget.hpp"

namespace eig::impl {

// Returns the side of the squares in which a block-cyclic array moves.
inline Index piece_side(const Call& call) {
  constexpr Index kLargestSide = 512, kPiecesAcross = 16;
  return std::min(
      {call.settings.sizes.tile.value_or(kLargestSide), kLargestSide, call.n() / kPiecesAcross + 1});
}

// Opens `matrix` for a rank whose memory is allocated, if the call has that matrix.
inline void open(std::optional<MatrixAccess>& access, const MatrixRef& matrix, const Call& call,
                 const Rank& rank) {
  if (matrix.exists())
    access.emplace(matrix, call.context.resources()[rank.local].ring.get(), call.context.group(),
                   piece_side(call));
}

// Returns the needs of this machine's processes, of which this one takes `own_bytes` beside its ranks'
// vectors and the buffers of so many block-cyclic arrays. All processes call it together.
inline HostNeeds host_needs(const Call& call, Index own_bytes, Index block_cyclic_arrays, bool needs_ring) {
  constexpr Index kDoublesPerRow = 48;  // They hold T, the spectrum and the checks' sums.
  const Index n = call.n(), column_bytes = n * call.type.bytes();
  own_bytes += call.context.local_ranks() * kDoublesPerRow * n * kBytes<double> +
               block_cyclic_arrays * Redistribution::host_bytes(call.type.bytes(), piece_side(call));
  return {call.context.group().sum_on_host(own_bytes), n * column_bytes, column_bytes, needs_ring};
}

}  // namespace eig::impl
