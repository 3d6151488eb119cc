// The environment variables that change cuBLAS's arithmetic.
#pragma once

#include <string>
#include <vector>

namespace eig::impl {

// Returns whether cuBLAS has been told to emulate every FP64 product of the process.
bool environment_emulates_fp64();

// Refuses a variable under which a GPU's products would lose digits, and names it.
void require_full_precision(bool is_single);

// Returns "NAME=value" for each of the variables that is set.
std::vector<std::string> describe_blas_environment();

}  // namespace eig::impl
