// The matrices that the full check of a solve reads. It needs a copy of A or B if an output replaces that,
// and one of U unless that goes to an array or to a checkpoint that is kept.
#pragma once

#include "call/call.hpp"

namespace eig::impl {

class CheckCopies {
 public:
  // There are no copies unless `checking`.
  CheckCopies(const Call& call, Index most_vectors, bool checking);

  // These are of this process.
  [[nodiscard]] Index input_bytes() const;
  [[nodiscard]] Index u_bytes() const;

  [[nodiscard]] bool copies_input() const { return copies_a_ || copies_b_; }
  [[nodiscard]] bool copies_u() const { return copies_u_; }

  // One rank of each process calls this before the solve. It copies the inputs, and makes room for U in host
  // memory or in the scratch directory.
  void make(Queue& queue, bool u_on_disk);

  // After make(), these refer to the copies.
  Operands operands;

 private:
  const Call& call_;
  bool copies_a_, copies_b_, copies_u_;
};

}  // namespace eig::impl
