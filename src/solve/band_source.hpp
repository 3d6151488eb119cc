// The eigenpairs of the band, with the eigenvectors from inverse iteration wherever that serves. The others
// come from the tree and the bulge reflectors. All of it is in double precision, since eigenvalues in single
// precision are too coarse for shifts. docs/dev/inverse-iteration.md describes the method.
#pragma once

#include "solve/slabs.hpp"
#include "tridiag/band.hpp"

namespace eig::impl {

// The iteration's errors are relative to the largest eigenvalue, so a graded matrix takes the tree
// throughout.
template <class T>
std::unique_ptr<SlabSource<T>> iterate_on_band(StageRunner& runner, const BandMatrix<T>& band,
                                               bool is_graded);

}  // namespace eig::impl
