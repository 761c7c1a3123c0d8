/* Programs for `pdes-sim verify` that test, poll, leave collectives early or state their branches. The first argument
 * chooses one. A comment at the end of a line names it for the tests. */
#include <assert.h>
#include <mpi.h>
#include <string.h>

#include "pdes_sim.h"

#define WORLD MPI_COMM_WORLD
#define ANY MPI_ANY_SOURCE
#define IGNORE MPI_STATUS_IGNORE

static int rank, ranks, room[8];

static void send(int value, int to, int tag) {
    MPI_Send(&value, 1, MPI_INT, to, tag, WORLD);
}

static int receive(int from, int tag) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, WORLD, IGNORE);
    return value;
}

static void hang(void) {
    MPI_Recv(room, 1, MPI_INT, 1, 99, WORLD, IGNORE); // hang
}

/* Hermes's example: the last sender sends 30, and the others 10. */
static void hermes(int is_faulty) {
    int x, rest = ranks - 2;
    if (rank > 0) return send(rank + 1 == ranks ? 30 : 10, 0, 0);
    MPI_Recv(&x, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    if (PDES_BRANCH(x, ==, 10)) receive(ANY, 0), rest--;
    else if (PDES_BRANCH(x, ==, 20)) hang();
    else if (is_faulty && PDES_BRANCH(x, ==, 30)) rest++;
    while (rest-- > 0) receive(ANY, 0);
}

static void hermes_right(void) {
    hermes(0);
}

static void hermes_faulty(void) {
    hermes(1);
}

/* The fault is on the first run's path, under another matching. */
static void same_path(void) {
    int x;
    if (rank > 0) return send(10, 0, 0);
    MPI_Recv(&x, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    if (PDES_BRANCH(x, >, 5)) receive(ranks - 1, 0);
    for (int rest = ranks - 3; rest > 0; rest--) receive(ANY, 0);
}

/* One pair of senders, in one order, hangs. */
static void two_wildcards(int is_stated) {
    int first, second;
    if (rank > 0) return send(rank, 0, 0);
    MPI_Recv(&first, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    MPI_Recv(&second, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    if (is_stated ? PDES_BRANCH(first, >, second) && PDES_BRANCH(first, ==, 4) && PDES_BRANCH(2, ==, second)
                  : first == 4 && second == 2)
        hang();
    for (int rest = ranks - 3; rest > 0; rest--) receive(ANY, 0);
}

static void two_stated(void) {
    two_wildcards(1);
}

static void two_unstated(void) {
    two_wildcards(0);
}

/* Rank 3 branches on what rank 0 passes on, which no trace predicts. */
static void forwarded(void) {
    int x;
    if (rank == 0) x = receive(ANY, 0), receive(ANY, 0), send(x, 3, 0);
    if (rank == 1 || rank == 2) send(rank, 0, 0);
    if (rank != 3) return;
    MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    assert(PDES_BRANCH(x, <, 3)); // forwarded
}

static void copied(void) {
    if (rank > 0) return send(rank, 0, 0);
    room[0] = receive(ANY, 0), receive(ANY, 0);
    assert(PDES_BRANCH(room[0], <, 3)); // copied
}

/* It breaks the header's promise. */
static void running_minimum(void) {
    int x, least;
    if (rank > 0) return send(rank, 0, 0);
    MPI_Recv(&x, 1, MPI_INT, ANY, 0, WORLD, IGNORE), least = x;
    MPI_Recv(&x, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    assert(!PDES_BRANCH(x, <, least));
}

/* Rank 1's message is there before the test, which may fail all the same. */
static void failed_test(void) {
    MPI_Request request;
    int flag;
    if (rank == 1) send(0, 0, 0);
    if (rank > 0) return;
    MPI_Probe(1, 0, WORLD, IGNORE);
    MPI_Irecv(room, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Test(&request, &flag, IGNORE); // failed_test
    if (!flag) hang();
}

/* The message cannot be there before the probe, which therefore never finds it. */
static void impossible_probe(void) {
    int flag;
    if (rank == 1) receive(0, 0), send(0, 0, 0);
    if (rank > 0) return;
    MPI_Iprobe(1, 0, WORLD, &flag, IGNORE), assert(!flag);
    send(0, 1, 0), receive(1, 0);
}

static void any_order(int bad) {
    MPI_Request requests[8];
    int order = 0, index;
    if (rank > 0) return send(rank, 0, 0);
    for (int from = 1; from < ranks; from++) MPI_Irecv(room + from - 1, 1, MPI_INT, from, 0, WORLD, requests + from - 1);
    for (int turn = 1; turn < ranks; turn++) MPI_Waitany(ranks - 1, requests, &index, IGNORE), order = 10 * order + index + 1;
    assert(order != bad);
}

static void waitany_right(void) {
    any_order(0);
}

static void waitany_faulty(void) {
    any_order(321);
}

/* The loop finds either message first. */
static void behind_a_loop(void) {
    int flags[2] = {0, 0};
    if (rank > 0) return send(rank, 0, rank);
    while (!flags[0] && !flags[1]) {
        MPI_Iprobe(1, 1, WORLD, flags, IGNORE);
        if (!flags[0]) MPI_Iprobe(2, 2, WORLD, flags + 1, IGNORE);
    }
    receive(1, 1), receive(2, 2);
    if (flags[1]) hang();
}

static void gives_up(void) {
    int flag = 0;
    if (rank == 1) send(0, 0, 0);
    for (int turn = 0; rank == 0 && turn < 100 && !flag; turn++) MPI_Iprobe(1, 0, WORLD, &flag, IGNORE);
    if (rank == 0) flag ? (void)receive(1, 0) : hang();
}

static void deadline(double seconds) {
    int flag = 0;
    if (rank == 1) return send(0, 0, 0);
    for (double end = MPI_Wtime() + seconds; !flag && MPI_Wtime() < end;)
        MPI_Iprobe(1, 0, WORLD, &flag, IGNORE); // deadline
    flag ? (void)receive(1, 0) : hang();
}

static void short_deadline(void) {
    deadline(0.15);
}

static void long_deadline(void) {
    deadline(1000);
}

/* It hangs if the first test fails and the second does not. */
static void second_of_two(void) {
    MPI_Request requests[2];
    int flags[2];
    if (rank == 1) return send(0, 0, 0), send(0, 0, 1);
    for (int tag = 0; tag < 2; tag++) MPI_Irecv(room + tag, 1, MPI_INT, 1, tag, WORLD, requests + tag);
    for (int tag = 0; tag < 2; tag++) MPI_Test(requests + tag, flags + tag, IGNORE);
    if (!flags[0] && flags[1]) hang();
    for (int tag = 0; tag < 2; tag++) MPI_Wait(requests + tag, IGNORE);
}

/* As at the edge of a grid. It hangs in one of the six orders. */
static void null_last(void) {
    MPI_Request requests[3];
    int order = 0, index;
    if (rank == 1) return send(0, 0, 0);
    for (int at = 0; at < 3; at++) MPI_Irecv(room + at, 1, MPI_INT, at == 1 ? 1 : MPI_PROC_NULL, 0, WORLD, requests + at);
    for (int turn = 0; turn < 3; turn++) MPI_Waitany(3, requests, &index, IGNORE), order = 10 * order + index + 1;
    if (order == 321) hang();
}

/* Each polls for its send before it receives. */
static void unbuffered_loop(void) {
    MPI_Request request;
    MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    for (int flag = 0; !flag;) MPI_Test(&request, &flag, IGNORE); // unbuffered_loop
    receive(1 - rank, 0);
}

/* Rank 0 polls in vain for seconds while it counts, and so does end. */
static void busy_poller(void) {
    int flag;
    if (rank == 1) receive(0, 0);
    if (rank > 0) return;
    for (double end = MPI_Wtime() + 5; MPI_Wtime() < end;) MPI_Iprobe(1, 1, WORLD, &flag, IGNORE);
    send(0, 1, 0);
}

/* If rank 0 leaves the broadcast early, the wildcard can take the message that the next receive needs. */
static void early_exit(void) {
    if (rank == 1) MPI_Recv(room, 1, MPI_INT, ANY, 0, WORLD, IGNORE);
    if (rank == 2) send(0, 1, 0);
    MPI_Bcast(room, 1, MPI_INT, 0, WORLD); // early_exit
    if (rank == 0) send(0, 1, 0);
    if (rank == 1) MPI_Recv(room, 1, MPI_INT, 0, 0, WORLD, IGNORE); // robbed
}

/* The same hangs only if a later broadcast then holds its root. */
static void early_then_late(void) {
    int first = rank == 1 ? receive(ANY, 0) : -1;
    if (rank == 2) send(2, 1, 0);
    MPI_Bcast(room, 1, MPI_INT, 0, WORLD);
    if (rank == 0) send(0, 1, 0);
    if (rank == 1) receive(ANY, 0);
    if (first == 0) receive(0, 1);
    MPI_Bcast(room, 1, MPI_INT, 0, WORLD);
    if (rank == 0) send(0, 1, 1);
    if (first == 2) receive(0, 1);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
#define CASE(name) if (!strcmp(words[1], #name)) name();
    CASE(hermes_right) CASE(hermes_faulty) CASE(same_path) CASE(two_stated) CASE(two_unstated) CASE(forwarded)
    CASE(copied) CASE(failed_test) CASE(impossible_probe) CASE(waitany_right) CASE(waitany_faulty) CASE(behind_a_loop)
    CASE(gives_up) CASE(unbuffered_loop) CASE(busy_poller) CASE(early_exit) CASE(early_then_late)
    CASE(running_minimum) CASE(short_deadline) CASE(long_deadline) CASE(second_of_two) CASE(null_last)
    return MPI_Finalize();
}
