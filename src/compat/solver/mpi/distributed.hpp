// A process's part of a block-cyclic array, and copies from one layout to another.
#pragma once

#include <mpi.h>

#include <optional>

#include "eig/eig.hpp"

namespace eig::compat {

struct Distributed {
  void* data = nullptr;
  Index ld = 1;
  BlockCyclic layout = {};
};

struct Shape {
  Index rows, columns, entry_bytes;
  std::optional<Triangle> only = std::nullopt;  // No entry of the other triangle is read or written.
};

// All processes of the communicator call this together, and either layout may leave some of them out.
void redistribute(MPI_Comm communicator, const Processes& processes, const Distributed& from,
                  const Distributed& to, const Shape& shape);

}  // namespace eig::compat
