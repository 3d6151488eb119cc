// A solve of block-cyclic arrays on a program's own communicator.
#pragma once

#include "compat/solver/arguments.hpp"
#include "compat/solver/mpi/distributed.hpp"

namespace eig::compat {

struct GridProblem {
  Index n;
  Triangle triangle;
  std::optional<Distributed> a;                 // Without it, B is only factored.
  std::optional<Distributed> b = std::nullopt;  // Its triangle becomes its Cholesky factor.
  Form form = Form::ax_lambda_bx;
  std::optional<Distributed> z = std::nullopt;
  Index room = 0;                 // The columns of z.
  bool gives_all_values = false;  // The subset is then for the eigenvectors alone, and fills z.
};

// Returns whether something holds in every process of the communicator.
bool holds_on_all(MPI_Comm communicator, bool holds);

// All processes call this together, and all get the eigenvalues or the same error. `select` chooses the
// subset.
//
// A program often has a process on every core, and a CUDA context for each would fill a card. So only one
// process for each GPU solves, on a copy of the matrices. On the CPU, EIGMG_RANKS chooses fewer in the same
// way.
std::vector<double> solve_on_grid(MPI_Comm communicator, const Arguments& call, const GridProblem& problem,
                                  const std::function<void(Options&)>& select);

}  // namespace eig::compat
