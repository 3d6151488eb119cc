/* A program without Open MPI, under a drop-in that was built for it. The argument is the stand-in library. */
#include <dlfcn.h>

#include "support/c_checks.h"

void elpa_eigenvalues_a_h_a_d(void* handle, double* a, double* w, int* status);

int main(int argc, char** argv) {
  CHECK(argc == 2 && dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) != NULL);
  setenv("EIGMG_MIN_N", "0", 1);
  int status = 0;
  elpa_eigenvalues_a_h_a_d(NULL, NULL, NULL, &status);
  CHECK(status == 77 && dlopen("libmpi.so", RTLD_LAZY | RTLD_NOLOAD) == NULL);
  return 0;
}
