/* Each rank follows the script of its number among the arguments, after one character. A step is a letter and two digits,
 * and 9 is any rank:
 *
 *   s TO TAG    sends                         r FROM TAG    receives, and notes the sender
 *   i TO TAG    sends, and waits at the end   p FROM TAG    probes once, and notes whether it has found anything
 *   b ROOT 0    broadcasts                    w ONE OTHER   receives from both with tag 0, and notes which is first
 *   h NOTE 0    hangs on this note            H NOTE 0      the same, with the branch stated */
#include <mpi.h>

#include "pdes_sim.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS_NOTE(n) (n == 0 ? PDES_BRANCH(note, ==, 0) : n == 1 ? PDES_BRANCH(note, ==, 1) : PDES_BRANCH(note, ==, 2))

int main(int count, char **words) {
    MPI_Request sends[32], pair[2];
    int rank, note = -1, room[2] = {0}, sent = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    for (const char *step = words[1 + rank] + 1; *step; step += 3) {
        int one = step[1] == '9' ? MPI_ANY_SOURCE : step[1] - '0', other = step[2] - '0';
        if (*step == 's') MPI_Send(&rank, 1, MPI_INT, one, other, WORLD);
        if (*step == 'i') MPI_Isend(&rank, 1, MPI_INT, one, other, WORLD, sends + sent++);
        if (*step == 'r') MPI_Recv(&note, 1, MPI_INT, one, other, WORLD, IGNORE);
        if (*step == 'p') MPI_Iprobe(one, other, WORLD, &note, IGNORE);
        if (*step == 'b') MPI_Bcast(room, 1, MPI_INT, one, WORLD);
        if (*step == 'h' ? note == one : *step == 'H' && IS_NOTE(one)) MPI_Recv(room, 1, MPI_INT, rank, 9, WORLD, IGNORE);
        if (*step != 'w') continue;
        MPI_Irecv(room, 1, MPI_INT, one, 0, WORLD, pair), MPI_Irecv(room + 1, 1, MPI_INT, other, 0, WORLD, pair + 1);
        MPI_Waitany(2, pair, &note, IGNORE), MPI_Wait(pair + 1 - note, IGNORE);
    }
    while (sent > 0) MPI_Wait(sends + --sent, IGNORE);
    return MPI_Finalize();
}
