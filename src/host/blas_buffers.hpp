// The address space that OpenBLAS takes. Each of its threads maps a buffer, and so does each call that runs
// beside the others. It keeps them for good. If it cannot map one, it tries again for ever.
#pragma once

#include "core/scalar.hpp"

namespace eig::impl {

// OpenBLAS does not tell the size. This is its default, which builds only lower.
constexpr Index kBlasBufferBytes = Index{128} << 20;

// A thread maps its buffer as it starts, which on a busy machine may be after the program's first call. This
// waits for the threads if the limits leave room for all their buffers.
void await_blas_threads();

// Returns what OpenBLAS may yet map for its threads and for one caller at a time.
Index unmapped_blas_bytes();

// Has OpenBLAS map that caller's buffer now. The limits must allow unmapped_blas_bytes() more.
void map_blas_buffer();

}  // namespace eig::impl
