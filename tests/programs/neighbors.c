/* Makes neighbourhood and persistent collectives on three ranks, and the calls that MPI 4 adds if it is there. */
#include "expected.h"

#if MPI_VERSION >= 4
#define PERSISTENT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#endif

static const int counts[] = {1, 2, 3, 4}, room[] = {2, 1, 4, 3}, places[] = {0, 8, 16, 24};
static int next, last;

/* The first dimension is bounded. In the second, each rank is its own neighbour. */
static void cartesian(void) {
    const char *around[] = {"[1,0,0]", "[0,2,1,1]", "[1,2,2]"}, *all = around[rank];
    MPI_Comm comm;
    MPI_Request request;
    MPI_Cart_create(WORLD, 2, (int[]){3, 1}, (int[]){0, 1}, 0, &comm);
    agreed(0), expect("cart %d [3,1] [0,1]", declare("0-2"));
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    expect("neighbors 1 %s %s [4,4,4%s]", all, all, rank == 1 ? ",4" : "");
    MPI_Ineighbor_alltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, comm, &request);
    expect("ineighbors 1 %s %s [8,8,8%s] 1", all, all, rank == 1 ? ",8" : "");
    wait_for(&request, 1);

    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &comm);
    agreed(0), expect("cart %d [3] [0]", declare("0-2"));
    MPI_Neighbor_alltoallv(out, counts, places, MPI_INT, in, room, places, MPI_INT, comm);
    expect("neighbors 2 %s", (const char *[]){"[1] [1] [8]", "[0,2] [0,2] [4,8]", "[1] [1] [4]"}[rank]);
}

static void graphs(void) {
    MPI_Comm comm;
    MPI_Request request;
    MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){2, 1, 0, 0}, 0, &comm);
    agreed(0), declare("0-2");
    MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, (int[]){1, 1}, places, MPI_INT, comm);
    expect("neighbors %d %s", declared, rank ? "[0] [0] [4]" : "[2,1] [2,1] [4,4]");

    MPI_Dist_graph_create_adjacent(WORLD, 1, &last, counts, 1, &next, counts, MPI_INFO_NULL, 0, &comm);
    agreed(0), declare("0-2");
    const MPI_Aint start = 0;
    const MPI_Datatype type = MPI_DOUBLE;
    MPI_Neighbor_alltoallw(out, room, &start, &type, in, room, &start, &type, comm);
    expect("neighbors %d [%d] [%d] [16]", declared, last, next);
    PERSISTENT(Neighbor_alltoall)(out, 3, MPI_INT, in, 3, MPI_INT, comm, MPI_INFO_NULL, &request);
    declare("0-2");
    MPI_Start(&request);
    expect("ineighbors %d [%d] [%d] [12] 1", declared, last, next);
    wait_for(&request, 1);
    MPI_Request_free(&request);
}

/* Rank 0 starts them in the other order. */
static void persistent(void) {
    MPI_Request both[2];
    PERSISTENT(Allreduce)(out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &both[rank == 0]);
    const int sum = declare("0-2");
    PERSISTENT(Allgatherv)(out, rank + 1, MPI_INT, in + 8, counts, places, MPI_INT, WORLD, MPI_INFO_NULL, &both[rank > 0]);
    const int gathering = declare("0-2");
    for (int turn = 0; turn < 2; turn++) {
        MPI_Startall(2, both);
        if (rank > 0) expect("iallreduce %d 0 8 16 16 1", sum);
        expect("iallgatherv %d 0 4 %d [4,8,12] %d", gathering, 4 * rank + 4, 1 + (rank > 0));
        if (rank == 0) expect("iallreduce %d 0 8 16 16 2", sum);
        MPI_Waitall(2, both, IGNORE_ALL);
        expect("waitall 1 2");
    }
    MPI_Request_free(&both[0]), MPI_Request_free(&both[1]);
}

static void additions_of_mpi_4(void) {
#if MPI_VERSION >= 4
    const MPI_Count each[] = {1, 2, 3};
    const MPI_Aint at[] = {0, 8, 16};
    MPI_Request request;
    MPI_Irecv_c(in, 1L << 32, MPI_INT, last, 1, WORLD, &request);
    expect("irecv %d 1 17179869184 0 1", last);
    MPI_Send_c(out, 3, MPI_INT, next, 1, WORLD);
    expect("send %d 1 12 0", next);
    wait_for(&request, 1);
    MPI_Sendrecv_replace_c(in, 1, MPI_INT, next, 2, last, 2, WORLD, IGNORE);
    expect("irecv %d 2 4 0 1\n%d isend %d 2 4 0 2\n%d waitall 1 2", last, rank, next, rank);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, each, at, MPI_INT, WORLD);
    expect("allgatherv 0 0 4 %d [4,8,12]", 4 * rank + 4);
    MPI_Bcast_init_c(in, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    expect("ibcast %d 1 4 20 20 1", declare("0-2"));
    wait_for(&request, 1);
    MPI_Request_free(&request);
    MPI_Comm copy;
    MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &copy, &request);
    expect("iallreduce 0 0 4 4 4 1"), declare("0-2");
    wait_for(&request, 1);
#endif
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    begin();
    next = (rank + 1) % 3, last = (rank + 2) % 3;
    cartesian();
    graphs();
    persistent();
    additions_of_mpi_4();
    MPI_Finalize();
    return fclose(expected);
}
