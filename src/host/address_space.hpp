// How a call fits under the process's limits on its mappings, `ulimit -v` and `ulimit -d`. These count pages
// that are never touched, so buffers and stacks that take next to no memory weigh heavily.
#pragma once

#include <optional>

#include "core/scalar.hpp"

namespace eig::impl {

// One process's account under the tighter limit. Sizes are in bytes.
struct AddressSpace {
  bool is_data_limit = false;
  int ranks = 1;  // The ranks in this process.
  Index limit = 0;
  Index used = 0;      // What is mapped already, less what the call will reuse.
  Index overhead = 0;  // What the BLAS, the ranks' threads and the heap must still map.
  Index extras = 0;    // What is set aside for threads and BLAS buffers that only add speed.
  int threads = 1;     // How many each rank may use, its own included.

  // Returns what is left for the call's budgets. It is negative if not even the overhead fits.
  [[nodiscard]] Index spare() const { return limit - used - overhead - extras; }
  // Throws host_memory, and names a limit under which the ranks would have `wanted` bytes in all.
  [[noreturn]] void refuse(Index wanted) const;
};

// Readies the process for a call on so many ranks, of which `reused` bytes are mapped already. Unless the
// overhead does not fit, the BLAS will then need no more than the account gives it. Without a limit there is
// no account.
std::optional<AddressSpace> claim_address_space(int ranks, bool uses_blas, Index reused);

// Records that so many threads have run at once. Later threads reuse their stacks and malloc arenas.
void note_threads(int count);

}  // namespace eig::impl
