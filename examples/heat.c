/* Heat spreads through a periodic box, of which each rank has a cube of SIDE^3 cells. The tutorial records this.
 *
 *     mpicc -O2 -o heat examples/heat.c && mpirun -n 8 ./heat
 */
#include <mpi.h>
#include <stdio.h>

enum { SIDE = 64, WITH_HALO = SIDE + 2, STEPS = 10 };

static double cubes[2][WITH_HALO][WITH_HALO][WITH_HALO];

/* The cells of a cube that have this index along an axis. */
static MPI_Datatype layer(int axis, int index) {
    int whole[3] = {WITH_HALO, WITH_HALO, WITH_HALO}, part[3] = {SIDE, SIDE, SIDE}, start[3] = {1, 1, 1};
    part[axis] = 1;
    start[axis] = index;
    MPI_Datatype type;
    MPI_Type_create_subarray(3, whole, part, start, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* One step in time. Returns the heat in the cube. */
static double spread(double from[][WITH_HALO][WITH_HALO], double to[][WITH_HALO][WITH_HALO]) {
    double heat = 0;
    for (int x = 1; x <= SIDE; x++)
        for (int y = 1; y <= SIDE; y++)
            for (int z = 1; z <= SIDE; z++) {
                double around = from[x - 1][y][z] + from[x + 1][y][z] + from[x][y - 1][z] + from[x][y + 1][z] +
                                from[x][y][z - 1] + from[x][y][z + 1];
                to[x][y][z] = (from[x][y][z] + around) / 7;
                heat += to[x][y][z];
            }
    return heat;
}

int main(int argc, char **argv) {
    /* Before MPI_Init, so that the first touch of the memory is not recorded. */
    for (int x = 1; x <= SIDE; x++)
        for (int y = 1; y <= SIDE; y++)
            for (int z = 1; z <= SIDE; z++)
                cubes[0][x][y][z] = cubes[1][x][y][z] = x == 1;

    MPI_Init(&argc, &argv);
    int ranks, rank, sides[3] = {0}, periodic[3] = {1, 1, 1};
    MPI_Comm grid;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, sides);
    MPI_Cart_create(MPI_COMM_WORLD, 3, sides, periodic, 0, &grid);
    MPI_Comm_rank(grid, &rank);

    /* Faces 2 * axis and 2 * axis + 1 lie opposite each other. A message's tag is the face by which it leaves. */
    int neighbours[6];
    MPI_Datatype faces[6], halos[6];
    for (int face = 0; face < 6; face++) {
        int axis = face / 2, upper = face % 2;
        MPI_Cart_shift(grid, axis, 1, &neighbours[2 * axis], &neighbours[2 * axis + 1]);
        faces[face] = layer(axis, upper ? SIDE : 1);
        halos[face] = layer(axis, upper ? SIDE + 1 : 0);
    }

    double heat = 0;
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[12];
        for (int face = 0; face < 6; face++)
            MPI_Irecv(cubes[step % 2], 1, halos[face], neighbours[face], face ^ 1, grid, &requests[face]);
        for (int face = 0; face < 6; face++)
            MPI_Isend(cubes[step % 2], 1, faces[face], neighbours[face], face, grid, &requests[6 + face]);
        MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
        heat = spread(cubes[step % 2], cubes[1 - step % 2]);
        MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, grid);
    }

    if (rank == 0)
        printf("heat after %d steps on %d ranks: %.0f\n", STEPS, ranks, heat);
    MPI_Finalize();
    return 0;
}
