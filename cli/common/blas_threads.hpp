// Keeps OpenBLAS's threads within the limits on the process's mappings.
#pragma once

namespace eig::program {

// OpenBLAS starts its threads as it is loaded, and they hang or kill the process if they cannot map their
// memory. If they would take more than an eighth of what the limits allow, this starts the program again with
// fewer. It must run before the libraries' constructors, so it uses neither the heap nor `environ`.
void fit_blas_threads(int argc, char** argv, char** environment);

}  // namespace eig::program
