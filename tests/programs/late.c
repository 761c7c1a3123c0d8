/* Preloaded after the recorder, this holds up ranks of Open MPI as a busy machine may: rank 1 in MPI_Init, and rank 2
 * once it has posted a message with tag 9. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int PMPI_Init(int *count, char ***words) {
    int (*real)(int *, char ***) = dlsym(RTLD_NEXT, "PMPI_Init");
    int result = real(count, words);
    if (atoi(getenv("OMPI_COMM_WORLD_RANK")) == 1) sleep(100);
    return result;
}

int PMPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
    int result = ((__typeof__(&PMPI_Issend))dlsym(RTLD_NEXT, "PMPI_Issend"))(data, count, type, to, tag, comm, request);
    if (tag == 9) sleep(100);
    return result;
}
