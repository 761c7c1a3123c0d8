/* Weakly scaled applications on a grid of ranks: grids stencil|sweep|pencil [STEPS]. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 24, PENCIL_DOUBLES = 144000 };

static int rank, ranks;
static double out[PENCIL_DOUBLES], in[PENCIL_DOUBLES];

static void compute(int rounds) {
    volatile double value = 1;
    for (int round = 0; round < rounds; round++) value = value * 0.999 + 0.001;
}

/* The rank at these coordinates, or -1 beyond the boundary. */
static int rank_at(int count, const int *sides, const int *at) {
    int found = 0;
    for (int side = 0; side < count; side++) {
        if (at[side] < 0 || at[side] >= sides[side]) return -1;
        found = found * sides[side] + at[side];
    }
    return found;
}

/* Faces, edges and corners go to up to 26 neighbours. The tag is the sender's rank. */
static void stencil(int steps) {
    int sides[3] = {0};
    MPI_Dims_create(ranks, 3, sides);
    int own[3] = {rank / sides[2] / sides[1], rank / sides[2] % sides[1], rank % sides[2]};
    for (int step = 0; step < steps; step++) {
        MPI_Request requests[52];
        int posted = 0;
        for (int way = 0; way < 27; way++) {
            int x = way / 9 - 1, y = way / 3 % 3 - 1, z = way % 3 - 1;
            int peer = rank_at(3, sides, (int[]){own[0] + x, own[1] + y, own[2] + z});
            if (peer < 0 || peer == rank) continue;
            int count = 5 * (x ? 1 : CELLS) * (y ? 1 : CELLS) * (z ? 1 : CELLS), start = way * 5 * CELLS * CELLS;
            MPI_Irecv(in + start, count, MPI_DOUBLE, peer, peer, MPI_COMM_WORLD, &requests[posted++]);
            MPI_Isend(out + start, count, MPI_DOUBLE, peer, rank, MPI_COMM_WORLD, &requests[posted++]);
        }
        for (int left = posted, index; left > 0; left--) MPI_Waitany(posted, requests, &index, MPI_STATUS_IGNORE);
        compute(200000);
        MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
}

/* A wavefront from each corner in turn, in eight blocks. */
static void sweep(int steps) {
    int sides[2] = {0};
    MPI_Dims_create(ranks, 2, sides);
    int row = rank / sides[1], column = rank % sides[1];
    for (int block = 0; block < steps * 4 * 8; block++) {
        int corner = block / 8 % 4, down = corner & 1 ? -1 : 1, right = corner & 2 ? -1 : 1;
        int before[2] = {rank_at(2, sides, (int[]){row - down, column}), rank_at(2, sides, (int[]){row, column - right})};
        int after[2] = {rank_at(2, sides, (int[]){row + down, column}), rank_at(2, sides, (int[]){row, column + right})};
        for (int side = 0; side < 2; side++)
            if (before[side] >= 0) MPI_Recv(in, 960, MPI_DOUBLE, before[side], corner, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        compute(30000);
        for (int side = 0; side < 2; side++)
            if (after[side] >= 0) MPI_Send(out, 960, MPI_DOUBLE, after[side], corner, MPI_COMM_WORLD);
    }
}

/* The two transposes of a three-dimensional FFT, in the rows and then in the columns. */
static void pencil(int steps) {
    int sides[2] = {0};
    MPI_Dims_create(ranks, 2, sides);
    MPI_Comm lines[2];
    MPI_Comm_split(MPI_COMM_WORLD, rank % sides[1], rank, &lines[0]);
    MPI_Comm_split(MPI_COMM_WORLD, rank / sides[1], rank, &lines[1]);
    for (int step = 0; step < 2 * steps; step++) {
        int block = PENCIL_DOUBLES / sides[step % 2];
        compute(200000);
        MPI_Alltoall(out, block, MPI_DOUBLE, in, block, MPI_DOUBLE, lines[step % 2]);
    }
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *name = count > 1 ? arguments[1] : "";
    int steps = count > 2 ? atoi(arguments[2]) : 10;
    (strcmp(name, "stencil") == 0 ? stencil : strcmp(name, "sweep") == 0 ? sweep : pencil)(steps);
    /* The root collects a figure from each rank in turn. */
    if (rank > 0) MPI_Send(out, 4, MPI_DOUBLE, 0, 30000, MPI_COMM_WORLD);
    for (int other = 1; rank == 0 && other < ranks; other++)
        MPI_Recv(in, 4, MPI_DOUBLE, other, 30000, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
