/* Two ranks exchange 4 bytes through a session. With "world" they also call MPI_Init, and end that first. */
#include <mpi.h>
#include <string.h>

static void exchange(MPI_Comm comm) {
    int rank, value = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, rank ^ 1, 0, rank ^ 1, 0, comm, MPI_STATUS_IGNORE);
}

int main(int count, char **words) {
    MPI_Session first, second;
    MPI_Group group;
    MPI_Comm comm;
    int has_world = count > 1 && !strcmp(words[1], "world");
    if (has_world) MPI_Init(&count, &words);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    MPI_Session_finalize(&first);
    MPI_Group_from_session_pset(second, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    if (has_world) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        exchange(copy);
        MPI_Comm_free(&copy);
        MPI_Finalize();
    }
    exchange(comm);
    MPI_Comm_disconnect(&comm);
    return MPI_Session_finalize(&second);
}
