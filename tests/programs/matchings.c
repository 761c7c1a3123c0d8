/* Programs for `pdes-sim verify`, chosen by the first argument. A comment at the end of a line names it for the tests. */
#include <assert.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define ANY MPI_ANY_SOURCE
#define IGNORE MPI_STATUS_IGNORE
#define LARGE (1 << 18)

static int rank, ranks, large[LARGE];

static void send(int value, int to, int tag) {
    MPI_Send(&value, 1, MPI_INT, to, tag, WORLD); // send
}

static int receive(int from, int tag) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, from, tag, WORLD, IGNORE); // receive
    return value;
}

/* The other ranks report to rank 0, which returns their order as the digits of a number. */
static int arrivals(void) {
    int order = 0;
    if (rank > 0) send(rank, 0, 0);
    for (int count = 1; rank == 0 && count < ranks; count++) order = 10 * order + receive(ANY, 0);
    return order;
}

static void digit_sum(void) {
    int sum = 0;
    for (int order = arrivals(); order > 0; order /= 10) sum += order % 10;
    for (int worker = 1; rank == 0 && worker < ranks; worker++) send(sum, worker, 1);
    if (rank > 0) assert(receive(0, 1) == ranks * (ranks - 1) / 2);
}

/* No trace of the usual run holds the receive that never ends. */
static void branch(void) {
    if (rank == 2) MPI_Recv(NULL, 0, MPI_INT, 1, 5, WORLD, IGNORE);
    if (rank == 1) {
        MPI_Request request;
        MPI_Isend(&rank, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Send(NULL, 0, MPI_INT, 2, 5, WORLD);
        MPI_Wait(&request, IGNORE);
    } else if (arrivals() == 21) {
        MPI_Recv(large, 1, MPI_INT, 1, 7, WORLD, IGNORE); // branch
    }
}

/* The wildcard can take the message that the next receive needs, but that is sent when another is already there. */
static void stolen(void) {
    if (rank == 2) receive(0, 5);
    if (rank > 0) return send(rank, 0, 0);
    MPI_Probe(1, 0, WORLD, IGNORE);
    send(0, 2, 5), receive(ANY, 0), receive(2, 0);
}

/* 2^40 matchings, of which no two lead to the same state. */
static void races(void) {
    MPI_Request requests[40];
    for (int tag = 0; rank > 0 && tag < 40; tag++) MPI_Isend(large, rank, MPI_INT, 0, tag, WORLD, requests + tag);
    for (int turn = 0; rank == 0 && turn < 80; turn++) MPI_Recv(large, 2, MPI_INT, ANY, turn % 40, WORLD, IGNORE);
    for (int tag = 0; rank > 0 && tag < 40; tag++) MPI_Wait(requests + tag, IGNORE);
}

static void one_order(void) {
    int order = arrivals();
    printf("order %d\n", order);
    fflush(stdout);
    assert(order != 231); // one_order
}

static void crash(void) {
    if (arrivals() == 21) raise(SIGSEGV);
}

static void abort_job(void) {
    if (arrivals() == 21) MPI_Abort(WORLD, 4); // abort
}

static void tell_order(void) {
    int order = arrivals();
    MPI_Bcast(&order, 1, MPI_INT, 0, WORLD); // tell_order
}

/* Hands out tasks to whoever asks. Its trace is wrong under any other matching, but the program is not. */
static void farm(void) {
    int tasks = 3, size;
    MPI_Status status;
    for (int working = ranks - 1; rank == 0 && working > 0; working -= tasks-- <= 0) {
        MPI_Probe(ANY, MPI_ANY_TAG, WORLD, &status); // farm
        MPI_Get_count(&status, MPI_INT, &size);
        MPI_Recv(large, size, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, WORLD, IGNORE);
        send(tasks > 0, status.MPI_SOURCE, 1);
    }
    for (int more = rank; more; more = receive(0, 1)) MPI_Send(large, rank, MPI_INT, 0, rank, WORLD);
}

static void head_to_head(void) {
    MPI_Send(large, LARGE, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Recv(large, LARGE, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

/* Right if no send is buffered, and if all are. */
static void mixed(void) {
    if (rank == 0) send(0, 1, 0), send(0, 2, 0);
    if (rank == 1) send(0, 2, 0), receive(0, 0), send(0, 2, 9);
    if (rank == 2) receive(ANY, 0), receive(1, 9), receive(ANY, 0);
}

/* The same, which says how far rank 2 comes, and ends by itself. */
static void mixed_with_alarm(void) {
    MPI_Status status;
    if (rank != 2) return mixed();
    MPI_Recv(large, 1, MPI_INT, ANY, 0, WORLD, &status);
    printf("took rank %d\n", status.MPI_SOURCE);
    fflush(stdout);
    alarm(1);
    receive(1, 9), receive(ANY, 0);
    puts("done");
}

/* Both send first, too much for MPI to buffer. The type and the communicator are freed before they are used. */
static void persistent(void) {
    MPI_Request requests[2];
    MPI_Datatype every_other;
    MPI_Comm comm;
    static int got[LARGE / 2];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_vector(LARGE / 2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Send_init(large, 1, every_other, 1 - rank, 0, comm, requests);
    MPI_Recv_init(got, LARGE / 2, MPI_INT, 1 - rank, 0, comm, requests + 1);
    MPI_Type_free(&every_other), MPI_Comm_free(&comm);
    for (int round = 1, index; round < 4; round++) {
        large[2] = round;
        MPI_Start(requests), MPI_Waitany(1, requests, &index, IGNORE);
        large[2] = 0;
        MPI_Start(requests + 1), MPI_Wait(requests + 1, IGNORE);
        assert(index == 0 && got[1] == round);
    }
    MPI_Request_free(requests), MPI_Request_free(requests + 1);
}

/* Each send has its own type, of absolute addresses. */
static void many_types(void) {
    enum { SENDS = 1200 };
    MPI_Request requests[SENDS];
    for (int index = 0, one = 1; index < SENDS; index++) {
        MPI_Aint address;
        MPI_Datatype type;
        large[index] = ~index;
        MPI_Get_address(large + index, &address);
        MPI_Type_create_hindexed(1, &one, &address, MPI_INT, &type), MPI_Type_commit(&type);
        MPI_Send_init(MPI_BOTTOM, 1, type, 1 - rank, 0, WORLD, requests + index);
    }
    MPI_Startall(SENDS, requests);
    for (int index = 0; index < SENDS; index++) assert(receive(1 - rank, 0) == ~index);
    MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 sends what it has learnt, by persistent requests that start together. */
static void persistent_order(void) {
    MPI_Request requests[2];
    int values[2] = {0, arrivals()};
    if (rank > 0) return (void)receive(0, 1);
    for (int to = 1; to < 3; to++) MPI_Send_init(values + to - 1, 1, MPI_INT, to, 1, WORLD, requests + to - 1);
    MPI_Startall(2, requests), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(requests), MPI_Request_free(requests + 1);
}

/* As `mixed_with_alarm`, with one of two persistent sends to be buffered. */
static void mixed_persistent(void) {
    MPI_Request request;
    if (rank != 0) return mixed_with_alarm();
    for (int to = 1; to < 3; to++) {
        MPI_Send_init(&rank, 1, MPI_INT, to, 0, WORLD, &request);
        MPI_Start(&request), MPI_Wait(&request, IGNORE), MPI_Request_free(&request);
    }
}

/* Rank 0 counts in the other direction here. */
static void reversed(void) {
    MPI_Comm comm;
    MPI_Request requests[2];
    int values[2] = {0, 0}, token = rank;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % 3, 3, ANY, 3, WORLD, IGNORE);
    assert(token == (rank + 2) % 3);
    if (rank == 0) {
        for (int index = 0; index < 2; index++) MPI_Irecv(values + index, 1, MPI_INT, ANY, 0, comm, requests + index);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Isend(&rank, 1, MPI_INT, 2, 0, comm, requests);
        MPI_Wait(requests, IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm);
    assert(values[0] != 2); // reversed
}

static void mismatch(void) {
    MPI_Bcast(large, LARGE, MPI_INT, arrivals() == 21, WORLD);
}

static void truncation(void) {
    if (rank > 0) MPI_Send(large, rank, MPI_INT, 0, 0, WORLD);
    for (int room = 1; rank == 0 && room < ranks; room++) MPI_Recv(large, room, MPI_INT, ANY, 0, WORLD, IGNORE);
}

/* The same by a send that does not block, or by a persistent one. */
static void truncation_of_request(int is_persistent) {
    MPI_Request request;
    if (rank == 0) receive(2, 9);
    if (rank != 2) return;
    if (is_persistent) MPI_Send_init(large, 2, MPI_INT, 0, 9, WORLD, &request), MPI_Start(&request);
    else MPI_Isend(large, 2, MPI_INT, 0, 9, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

static void truncation_of_isend(void) {
    truncation_of_request(0);
}

static void truncation_of_start(void) {
    truncation_of_request(1);
}

static void unmatched(void) {
    if (rank == 0) MPI_Send(large, LARGE, MPI_INT, 1, 0, WORLD);
}

static void await(int tag) {
    MPI_Request request;
    if (rank > 0) return send(0, 0, 0);
    MPI_Irecv(large, 1, MPI_INT, 1, tag, WORLD, &request);
    for (int flag = 0; !flag;) MPI_Test(&request, &flag, IGNORE); // poll
}

static void poll(void) {
    await(0);
}

static void poll_for_ever(void) {
    await(1);
}

static void wait_for_any(void) {
    MPI_Request requests[2];
    for (int tag = 0; tag < 2; tag++) MPI_Irecv(large + tag, 1, MPI_INT, 1 - rank, tag, WORLD, requests + tag);
    MPI_Waitany(2, requests, large + 2, IGNORE);
}

/* Ranks 0 and 1 can deadlock whatever rank 3, whose wait could end otherwise, goes on to do. */
static void bystander(void) {
    MPI_Request request;
    if (rank == 3) {
        MPI_Irecv(large, 1, MPI_INT, 0, 2, WORLD, &request);
        MPI_Waitany(1, &request, large + 1, IGNORE);
        return;
    }
    MPI_Buffer_attach(large, 1000);
    if (rank > 0) MPI_Bsend(&rank, 1, MPI_INT, 0, 0, WORLD);
    if (rank == 1) send(0, 0, 1), receive(0, 1);
    if (rank > 0) return;
    int first = receive(ANY, 0);
    receive(ANY, 0);
    if (first == 2) send(0, 1, 1), receive(1, 1);
    else receive(1, 1), send(0, 1, 1);
    send(0, 3, 2);
}

/* One task, so that a guess from another run may name a worker that has retired. */
static void polling_farm(void) {
    MPI_Status status;
    for (int turn = 0, flag; rank == 0 && turn < ranks; turn++) {
        for (flag = 0; !flag;) MPI_Iprobe(ANY, 0, WORLD, &flag, &status);
        receive(status.MPI_SOURCE, 0);
        send(turn == 0, status.MPI_SOURCE, 1);
    }
    for (int more = rank; more; more = receive(0, 1)) send(0, 0, 0);
}

/* Neither a poll nor a cancel may tell that a wildcard is forced. */
static void unnoticed(void) {
    MPI_Request request;
    MPI_Status status;
    int flag;
    if (rank == 2) usleep(200000);
    if (rank > 0) return send(0, 0, 0), send(0, 0, 0);
    MPI_Irecv(large, 1, MPI_INT, ANY, 0, WORLD, &request);
    receive(1, 0);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    assert(!flag);
    MPI_Probe(ANY, 0, WORLD, IGNORE);
    MPI_Iprobe(ANY, 0, WORLD, &flag, IGNORE);
    assert(flag);
    MPI_Recv(large, 1, MPI_INT, 2, 0, WORLD, IGNORE);
    MPI_Recv(large, 1, MPI_INT, 3 - status.MPI_SOURCE, 0, WORLD, IGNORE);
}

/* A probe chooses, although its message is not the next to be received. */
static void look_first(void) {
    MPI_Status status;
    if (rank > 0) return send(0, 0, 0);
    MPI_Probe(ANY, 0, WORLD, &status);
    receive(3 - status.MPI_SOURCE, 0), receive(status.MPI_SOURCE, 0);
    assert(status.MPI_SOURCE == 1);
}

/* Rank 2 need not wait for rank 0 in the reduction. */
static void crossing(void) {
    if (rank == 0) MPI_Recv(large, 1, MPI_INT, ANY, 0, WORLD, IGNORE); // crossing
    if (rank == 1) send(0, 0, 0);
    MPI_Reduce(&rank, large, 1, MPI_INT, MPI_SUM, 0, WORLD);
    if (rank == 2) send(0, 0, 0);
    if (rank == 0) receive(ANY, 0);
}

static void rounds(void) {
    for (int round = 0; round < 200; round++) {
        arrivals();
        MPI_Bcast(&round, 1, MPI_INT, 0, WORLD);
    }
}

static void input(void) {
    int count = 0;
    while (rank == 0 && getchar() != EOF) count++;
    arrivals();
    assert(rank > 0 || count == 100000);
}

static void bad_rank(void) {
    if (rank == 0) send(0, ranks, 0);
    MPI_Barrier(WORLD);
}

static void window(void) {
    MPI_Win window;
    MPI_Win_create(large, 4, 1, MPI_INFO_NULL, WORLD, &window); // window
    MPI_Win_free(&window);
}

/* Its first run leaves a file that changes the others. */
static void erratic(void) {
    int is_first = rank == 0 && fopen("mark", "wx");
    MPI_Bcast(&is_first, 1, MPI_INT, 0, WORLD);
    if (is_first) arrivals();
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
#define CASE(name) if (!strcmp(words[1], #name)) name();
    CASE(digit_sum) CASE(branch) CASE(one_order) CASE(crash) CASE(abort_job) CASE(tell_order) CASE(farm)
    CASE(head_to_head) CASE(mixed) CASE(reversed) CASE(mismatch) CASE(truncation) CASE(unmatched) CASE(poll)
    CASE(poll_for_ever) CASE(wait_for_any) CASE(input) CASE(bad_rank) CASE(window) CASE(erratic)
    CASE(mixed_with_alarm) CASE(bystander) CASE(polling_farm) CASE(unnoticed) CASE(look_first) CASE(crossing)
    CASE(rounds) CASE(stolen) CASE(races) CASE(many_types) CASE(truncation_of_isend) CASE(truncation_of_start)
    CASE(persistent) CASE(persistent_order) CASE(mixed_persistent)
    return MPI_Finalize();
}
