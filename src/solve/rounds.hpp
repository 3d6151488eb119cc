// Which eigenpairs are wanted, and the rounds in which the ranks make them.
#pragma once

#include "solve/slabs.hpp"

namespace eig::impl {

// Puts the eigenvalues, times 2^exponent, and the selection among them into the runner's result. Those of
// dropped directions are left out.
void select_eigenpairs(StageRunner& runner, std::span<const double> scaled_values, int exponent);

// Returns this rank's part in each round that builds some eigenvectors. The rounds are as few as will do, and
// of equal width. A checkpoint has the first `made` vectors already.
std::vector<Round> deal_rounds(StageRunner& runner, Range built, Index made = 0);

}  // namespace eig::impl
