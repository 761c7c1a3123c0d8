/* Programs for `pdes-sim run`, chosen by the first argument. They know nothing of it. */
#include <assert.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define ANY MPI_ANY_SOURCE
#define IGNORE MPI_STATUS_IGNORE
#define LARGE (1 << 18)

static int rank, ranks, large[LARGE], other[LARGE], number;

static void send(int value, int to, int tag) {
    MPI_Send(&value, 1, MPI_INT, to, tag, WORLD);
}

static int receive(int from, int tag) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, WORLD, IGNORE);
    return value;
}

static void wait_for(double seconds) {
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {}
}

static void report(double start) {
    double own = MPI_Wtime() - start, longest;
    MPI_Reduce(&own, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    if (rank == 0) printf("result %.12f\n", longest);
}

/* Both move so many bytes 100 times. */
static void pingpong(void) {
    double start = MPI_Wtime();
    for (int round = 0; round < 100; round++) {
        if (rank == 0) MPI_Send(large, number, MPI_BYTE, 1, 0, WORLD);
        MPI_Recv(large, number, MPI_BYTE, 1 - rank, 0, WORLD, IGNORE);
        if (rank == 1) MPI_Send(large, number, MPI_BYTE, 0, 0, WORLD);
    }
    report(start);
}

static void allreduce(void) {
    double start = MPI_Wtime();
    for (int round = 0; round < 100; round++) MPI_Allreduce(large, other, number / 8, MPI_DOUBLE, MPI_SUM, WORLD);
    report(start);
}

/* Hands 400 equal tasks to whoever asks, and says how many each worker has done. */
static void farm(void) {
    int done[3] = {0};
    MPI_Status status;
    for (int turn = 0; rank == 0 && turn < 402; turn++) {
        MPI_Recv(NULL, 0, MPI_INT, ANY, 0, WORLD, &status);
        send(turn < 400, status.MPI_SOURCE, 0);
        done[status.MPI_SOURCE] += turn < 400;
    }
    if (rank == 0) printf("result %d %d\n", done[1], done[2]);
    while (rank > 0 && (MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD), receive(0, 0))) {
        double sum = 1;
        for (int step = 0; step < 300000; step++) sum = sum * 0.999 + step;
        assert(sum > 0);
    }
}

/* Rank r sends after (4 - r) ms. Each way of finding the messages must see them in that order, and at their time. */
static void order(void) {
    MPI_Request requests[3];
    MPI_Status status;
    int values[3], index, flag, count;
    for (int way = 0; way < 7; way++) {
        MPI_Barrier(WORLD);
        double start = MPI_Wtime();
        if (rank > 0) wait_for((4 - rank) * 1e-3), send(rank, 0, 10 * way + rank);
        for (int from = 1; rank == 0 && way >= 3 && from < 4; from++)
            MPI_Irecv(values + from - 1, 1, MPI_INT, way == 6 ? ANY : from, MPI_ANY_TAG, WORLD, requests + from - 1);
        for (int turn = 1; rank == 0 && turn < 4; turn++) {
            if (way == 0) MPI_Recv(values, 1, MPI_INT, ANY, MPI_ANY_TAG, WORLD, &status);
            if (way == 1) MPI_Probe(ANY, MPI_ANY_TAG, WORLD, &status);
            for (flag = way != 2; !flag;) MPI_Iprobe(ANY, MPI_ANY_TAG, WORLD, &flag, &status);
            if (way == 1 || way == 2) assert(receive(status.MPI_SOURCE, status.MPI_TAG) == status.MPI_SOURCE);
            if (way == 3) MPI_Waitany(3, requests, &index, &status);
            for (flag = way != 4; !flag;) MPI_Testany(3, requests, &index, &flag, &status);
            if (way == 5) MPI_Waitsome(3, requests, &count, &index, &status), assert(count == 1);
            for (flag = way != 6; !flag;) MPI_Test(requests + (index = turn - 1), &flag, &status);
            if (way >= 3) assert(values[index] == status.MPI_SOURCE && requests[index] == MPI_REQUEST_NULL);
            double late = MPI_Wtime() - start - turn * 1e-3;
            assert(status.MPI_SOURCE == 4 - turn && status.MPI_TAG == 10 * way + 4 - turn);
            assert(late > -30e-6 && late < 50e-6);
        }
    }
}

/* A wildcard takes what a later receive would, and no message of another communicator. */
static void matching(void) {
    MPI_Comm twin;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Message message;
    int values[3], flag;
    MPI_Comm_split(WORLD, 0, -rank, &twin);
    if (rank == 1) {
        MPI_Send(&rank, 1, MPI_INT, ranks - 1, 5, twin);
        for (int value = 10; value < 17; value++) send(value, 0, value < 15 ? 5 : 6);
        MPI_Ssend(large, LARGE, MPI_INT, 0, 7, WORLD);
    }
    if (rank > 0) return;
    MPI_Irecv(values, 1, MPI_INT, ANY, MPI_ANY_TAG, WORLD, requests);
    MPI_Irecv(values + 1, 1, MPI_INT, 1, 5, WORLD, requests + 1);
    assert(receive(1, 5) == 12);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert(values[0] == 10 && values[1] == 11);
    MPI_Recv(values, 1, MPI_INT, ANY, MPI_ANY_TAG, twin, &status);
    assert(values[0] == 1 && status.MPI_SOURCE == ranks - 2);

    MPI_Recv_init(values, 1, MPI_INT, ANY, 5, WORLD, requests);
    for (int value = 13; value < 15; value++) MPI_Start(requests), MPI_Wait(requests, IGNORE), assert(values[0] == value);
    MPI_Request_free(requests);
    MPI_Mprobe(ANY, 6, WORLD, &message, IGNORE);
    assert(receive(1, 6) == 16);
    MPI_Mrecv(values, 1, MPI_INT, &message, IGNORE), assert(values[0] == 15);

    MPI_Irecv(values, 1, MPI_INT, ANY, 8, WORLD, requests);
    MPI_Cancel(requests), MPI_Wait(requests, &status), MPI_Test_cancelled(&status, &flag), assert(flag);
    MPI_Probe(1, 7, WORLD, IGNORE);
    MPI_Irecv(large, LARGE, MPI_INT, 1, 7, WORLD, requests);
    MPI_Cancel(requests), MPI_Wait(requests, &status), MPI_Test_cancelled(&status, &flag), assert(!flag);
    MPI_Get_count(&status, MPI_INT, values), assert(values[0] == LARGE);
}

static void append(void *in, void *both, int *count, MPI_Datatype *type) {
    int *left = in, *right = both;
    for (int at = 0; at < 2 * *count; at += 2) right[at] += left[at] * right[at + 1], right[at + 1] *= left[at + 1];
    (void)type;
}

/* Every collective moves the right data, while the ranks read the clock between the calls. */
static void collectives(void) {
    MPI_Comm comm;
    MPI_Datatype pair;
    MPI_Op in_order;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &comm), MPI_Comm_rank(comm, &rank);
    MPI_Type_contiguous(2, MPI_INT, &pair), MPI_Type_commit(&pair), MPI_Op_create(append, 0, &in_order);
    int counts[] = {1, 0, 2, 1}, offsets[] = {6, 0, 1, 4}, digit[] = {rank + 1, 10}, got[2], prefixes[] = {1, 12, 123, 1234};
    for (int root = 0; root < 4; root++) {
        if (rank != root) wait_for(1e-4);
        for (int at = 0; at < LARGE; at++) large[at] = rank == root ? at : -1;
        MPI_Bcast(large, 4096, MPI_INT, root, comm), assert(large[4095] == 4095), MPI_Wtime();
        MPI_Bcast(large, LARGE, MPI_INT, root, comm), assert(large[LARGE - 1] == LARGE - 1), MPI_Wtime();
        MPI_Ibcast(large, 4096, MPI_INT, root, comm, &request), MPI_Wait(&request, IGNORE), MPI_Wtime();
        MPI_Scatter(large, 2, MPI_INT, got, 1, pair, root, comm), assert(got[1] == 2 * rank + 1), MPI_Wtime();
        MPI_Scatterv(large, counts, offsets, MPI_INT, got, counts[rank], MPI_INT, root, comm), MPI_Wtime();
        assert(rank == 1 || got[0] == offsets[rank]);
        other[2 * rank] = digit[0];
        MPI_Gather(rank == root ? MPI_IN_PLACE : digit, 1, pair, other, 2, MPI_INT, root, comm), MPI_Wtime();
        assert(rank != root || (other[0] == 1 && other[2] == 2 && other[4] == 3 && other[6] == 4));
        MPI_Gatherv(digit, counts[rank], MPI_INT, other, counts, offsets, MPI_INT, root, comm), MPI_Wtime();
        assert(rank != root || (other[6] == 1 && other[1] == 3 && other[2] == 10 && other[4] == 4));
        memcpy(got, digit, sizeof got);
        MPI_Reduce(rank == root ? MPI_IN_PLACE : digit, got, 1, pair, in_order, root, comm), MPI_Wtime();
        assert(rank != root || got[0] == 1234);
        MPI_Scan(digit, got, 1, pair, in_order, comm), assert(got[0] == prefixes[rank]), MPI_Wtime();
        memcpy(got, digit, sizeof got);
        MPI_Exscan(MPI_IN_PLACE, got, 1, pair, in_order, comm), assert(rank == 0 || got[0] == prefixes[rank - 1]);
        int none[4] = {0};
        MPI_Alltoallv(large, none, none, MPI_INT, other, none, none, MPI_INT, comm), MPI_Wtime();
    }
}

/* A chain in which each rank has only its successor as a target, a group, and a shared file. */
static void beyond(void) {
    MPI_Comm chain, pair;
    MPI_Group all, two;
    MPI_File file;
    int before = rank - 1, after = rank + 1, one = 1, members[] = {3, 1};
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, &before, &one, after < ranks, &after, &one, MPI_INFO_NULL, 0, &chain);
    wait_for(rank * 1e-4), large[0] = rank;
    MPI_Neighbor_allgather(large, 4096, MPI_INT, other, 4096, MPI_INT, chain), assert(rank == 0 || other[0] == before);
    MPI_Comm_group(WORLD, &all), MPI_Group_incl(all, 2, members, &two), wait_for(rank * 1e-4);
    if (rank % 2) MPI_Comm_create_group(WORLD, two, 0, &pair), MPI_Bcast(large, 1, MPI_INT, 0, pair), assert(*large == 3);
    MPI_File_open(WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file), wait_for(rank * 1e-4);
    MPI_File_write_at_all(file, 4 * rank, &rank, 1, MPI_INT, IGNORE), wait_for(rank * 1e-4);
    MPI_File_sync(file), MPI_Barrier(WORLD), MPI_File_sync(file);
    MPI_File_read_at(file, 4 * (after % ranks), other, 1, MPI_INT, IGNORE), assert(other[0] == after % ranks);
    MPI_File_close(&file);
}

/* A loop that ends by its own count takes the time of its polls. */
static void vain_polls(void) {
    double start = MPI_Wtime();
    for (int flag, turn = 0; turn < 100000; turn++) MPI_Iprobe(ANY, 0, WORLD, &flag, IGNORE), assert(!flag);
    report(start);
}

/* Rank 1 gives up by a clock that is not simulated. */
static void long_polls(void) {
    time_t start = time(NULL);
    for (int flag; rank == 1 && time(NULL) < start + 8;) MPI_Iprobe(ANY, 0, WORLD, &flag, IGNORE);
}

/* The same work in small pieces, without and with polls between them. */
static void overlap(void) {
    for (int polls = 0, flag; polls < 2; polls++) {
        double start = MPI_Wtime(), sum = 1;
        for (int piece = 0; piece < 100000; piece++) {
            for (int step = 0; step < 100; step++) sum = sum * 0.999 + step;
            if (polls) MPI_Iprobe(ANY, 0, WORLD, &flag, IGNORE);
        }
        report(start), assert(sum > 0);
    }
}

/* The last rank says how many share its host, and the number in the name of that. */
static void hosts(void) {
    MPI_Comm host;
    char name[MPI_MAX_PROCESSOR_NAME];
    int size, length;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), MPI_Comm_size(host, &size);
    MPI_Barrier(host), MPI_Get_processor_name(name, &length);
    if (rank + 1 == ranks) printf("result %d %s\n", size, name + length - 1);
}

/* Right only where sends of so many bytes are buffered. */
static void head_to_head(void) {
    MPI_Send(large, number, MPI_BYTE, 1 - rank, 3, WORLD);
    MPI_Recv(large, number, MPI_BYTE, 1 - rank, 3, WORLD, IGNORE);
}

static void unreceived(void) {
    if (rank == 0) MPI_Send(large, 4096, MPI_INT, 1, 0, WORLD);
}

static void mismatch(void) {
    if (rank == 0) MPI_Barrier(WORLD);
    else MPI_Allreduce(large, other, 1, MPI_INT, MPI_SUM, WORLD);
}

static void crash(void) {
    if (rank == 1) raise(SIGKILL);
    MPI_Barrier(WORLD);
}

static void window(void) {
    MPI_Win window;
    MPI_Win_create(large, 4, 1, MPI_INFO_NULL, WORLD, &window);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    number = count > 2 ? atoi(words[2]) : 0;
#define CASE(name) if (!strcmp(words[1], #name)) name();
    CASE(pingpong) CASE(allreduce) CASE(farm) CASE(order) CASE(matching) CASE(collectives) CASE(beyond) CASE(vain_polls)
    CASE(head_to_head) CASE(unreceived) CASE(mismatch) CASE(crash) CASE(window) CASE(overlap) CASE(hosts)
    CASE(long_polls)
    double end = MPI_Wtime();
    MPI_Finalize();
    return MPI_Wtime() < end;
}
