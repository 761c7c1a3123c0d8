/* Two ranks learn from MPI 4.1's MPI_Request_get_status_* that their receives are complete.
 * With LIBRARY, those functions for an older MPI, as far as this program needs them. */
#include <mpi.h>

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
int MPI_Request_get_status_all(int, MPI_Request *, int *, MPI_Status *);
int MPI_Request_get_status_any(int, MPI_Request *, int *, int *, MPI_Status *);
int MPI_Request_get_status_some(int, MPI_Request *, int *, int *, MPI_Status *);
#endif

#ifdef LIBRARY
int PMPI_Request_get_status_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses) {
    *flag = 1;
    for (int index = 0; *flag && index < count; index++) PMPI_Request_get_status(requests[index], flag, statuses + index);
    return MPI_SUCCESS;
}

int PMPI_Request_get_status_any(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status) {
    PMPI_Request_get_status(requests[count - 1], flag, status);
    *index = *flag ? count - 1 : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int PMPI_Request_get_status_some(int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses) {
    return PMPI_Request_get_status_any(count, requests, indices, done, statuses);
}

#pragma weak MPI_Request_get_status_all = PMPI_Request_get_status_all
#pragma weak MPI_Request_get_status_any = PMPI_Request_get_status_any
#pragma weak MPI_Request_get_status_some = PMPI_Request_get_status_some
#else
int main(int count, char **words) {
    int rank, values[2], indices[2] = {0};
    MPI_Request requests[2];
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int way = 0; way < 3; way++) {
        for (int tag = 0; tag < 2; tag++) MPI_Irecv(values + tag, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, requests + tag);
        MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 1, MPI_COMM_WORLD);
        if (way == 0) MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD);
        for (int done = 0; !done;) {
            if (way == 0) MPI_Request_get_status_all(2, requests, &done, MPI_STATUSES_IGNORE);
            if (way == 1) MPI_Request_get_status_any(2, requests, indices, &done, MPI_STATUS_IGNORE);
            if (way == 2) MPI_Request_get_status_some(2, requests, &done, indices, MPI_STATUSES_IGNORE);
        }
        MPI_Allreduce(MPI_IN_PLACE, indices, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        if (way > 0) MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return MPI_Finalize();
}
#endif
