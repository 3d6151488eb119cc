// Preloaded under a launcher, this spoils the large broadcasts from rank 1 to rank 2. With BAD_LINK=stall
// they never arrive, and otherwise one bit of each is flipped.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kLargeCount = 1 << 16 };

__attribute__((visibility("default"))) int MPI_Bcast(void* data, int count, MPI_Datatype type, int root,
                                                     MPI_Comm communicator) {
  int rank = 0;
  PMPI_Comm_rank(communicator, &rank);
  const int is_bad = root == 1 && rank == 2 && count >= kLargeCount;
  const char* const fault = getenv("BAD_LINK");
  while (is_bad && fault != NULL && strcmp(fault, "stall") == 0) pause();
  const int status = PMPI_Bcast(data, count, type, root, communicator);
  if (is_bad) ((unsigned char*)data)[count / 2] ^= 1;
  return status;
}
