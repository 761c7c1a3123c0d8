/* Makes every kind of call on four ranks. */
#include "expected.h"

static int next, last, other;

static void barrier(void) {
    MPI_Barrier(WORLD);
    expect("barrier 0 0 1 0 0");
}

static void post(int tag, MPI_Request *request, int number) {
    MPI_Irecv(in + 8 * number, 8, MPI_DOUBLE, last, tag, WORLD, request);
    expect("irecv %d %d 64 0 %d", last, tag, number);
}

static void send_next(int tag) {
    MPI_Send(out, 1, MPI_DOUBLE, next, tag, WORLD);
    expect("send %d %d 8 0", next, tag);
}

static void modes(void) {
    static char attached[4096];
    const char *names[] = {"send", "send", "ssend", "bsend"};
    __typeof__(&MPI_Send) blocking[] = {MPI_Send, MPI_Rsend, MPI_Ssend, MPI_Bsend};
    __typeof__(&MPI_Isend) immediate[] = {MPI_Isend, MPI_Irsend, MPI_Issend, MPI_Ibsend};
    __typeof__(&MPI_Send_init) persistent[] = {MPI_Send_init, MPI_Rsend_init, MPI_Ssend_init, MPI_Bsend_init};
    MPI_Buffer_attach(attached, sizeof attached);
    for (int mode = 0; mode < 4; mode++) {
        MPI_Request requests[5], again;
        for (int index = 0; index < 4; index++) post(mode, &requests[index], index + 1);
        barrier();
        blocking[mode](out, 2, MPI_INT, next, mode, WORLD);
        expect("%s %d %d 8 0", names[mode], next, mode);
        persistent[mode](out, 3, MPI_INT, next, mode, WORLD, &again);
        for (int turn = 0; turn < 2; turn++) {
            MPI_Start(&again);
            expect("i%s %d %d 12 0 5", names[mode], next, mode);
            wait_for(&again, 5);
        }
        MPI_Wait(&again, IGNORE);
        MPI_Request_free(&again);
        immediate[mode](out, 4, MPI_INT, next, mode, WORLD, &requests[4]);
        expect("i%s %d %d 16 0 5", names[mode], next, mode);
        MPI_Waitall(5, requests, IGNORE_ALL);
        expect("waitall 1 2 3 4 5");
    }
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
}

static void wildcards_and_types(void) {
    MPI_Request requests[3];
    MPI_Datatype strided;
    MPI_Type_vector(5, 2, 7, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    MPI_Send_init(out, 3, strided, next, 9, WORLD, &requests[1]);
    MPI_Type_free(&strided);
    MPI_Recv_init(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 9, WORLD, &requests[0]);
    MPI_Startall(2, requests);
    expect("irecv * 9 800 0 1");
    expect("isend %d 9 240 0 2", next);
    MPI_Waitall(2, requests, IGNORE_ALL);
    expect("waitall 1=%d,9 2", last);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    send_next(10);
    MPI_Status status;
    MPI_Recv(in, 2, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    expect("recv * * 16 0 =%d,%d", status.MPI_SOURCE, status.MPI_TAG);
    MPI_Sendrecv(out, 1, MPI_INT, next, 11, in, 2, MPI_INT, last, MPI_ANY_TAG, WORLD, IGNORE);
    expect("irecv %d * 8 0 1\n%d isend %d 11 4 0 2\n%d waitall 1=%d,11 2", last, rank, next, rank, last);
    MPI_Sendrecv_replace(in, 3, MPI_INT, next, 12, last, 12, WORLD, IGNORE);
    expect("irecv %d 12 12 0 1\n%d isend %d 12 12 0 2\n%d waitall 1 2", last, rank, next, rank);

    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE);
    /* These three may all get one handle. */
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    for (int index = 1; index < 3; index++) {
        MPI_Isend(out, 0, MPI_INT, next, 13, WORLD, &requests[index]);
        expect("isend %d 13 0 0 %d", next, index);
    }
    for (int index = 2; index > 0; index--) {
        MPI_Recv(in, 0, MPI_INT, last, 13, WORLD, IGNORE);
        expect("recv %d 13 0 0", last);
        wait_for(&requests[index], index);
    }
    MPI_Wait(&requests[0], IGNORE);
}

static void completions(void) {
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    int flag, index, indices[3];
    /* Request 1 stays open, so each call has exactly request 2 to complete. */
    post(20, &requests[1], 1);
    const char *names[] = {"waitany", "waitsome", "test", "testany", "testsome", "testall", "test"};
    for (int variant = 0; variant < 7; variant++) {
        post(21, &requests[2], 2);
        MPI_Testall(3, requests, &flag, IGNORE_ALL);
        send_next(21);
        switch (variant) {
        case 0: MPI_Waitany(3, requests, &index, IGNORE); break;
        case 1: MPI_Waitsome(3, requests, &flag, indices, IGNORE_ALL); break;
        case 2: UNTIL(flag, MPI_Test(&requests[2], &flag, IGNORE)); break;
        case 3: UNTIL(flag, MPI_Testany(3, requests, &index, &flag, IGNORE)); break;
        case 4: UNTIL(flag, MPI_Testsome(3, requests, &flag, indices, IGNORE_ALL)); break;
        case 5: UNTIL(flag, MPI_Testall(1, &requests[2], &flag, IGNORE_ALL)); break;
        default: UNTIL(flag, MPI_Request_get_status(requests[2], &flag, IGNORE));
        }
        expect("%s 2", names[variant]);
        MPI_Wait(&requests[2], IGNORE);
    }
    MPI_Cancel(&requests[1]);
    MPI_Wait(&requests[1], IGNORE);
    expect("cancelled 1");
    MPI_Waitany(3, requests, &index, IGNORE);
    MPI_Waitsome(3, requests, &flag, indices, IGNORE_ALL);
    post(20, &requests[1], 1);
    MPI_Cancel(&requests[1]);
    MPI_Request_free(&requests[1]);
    expect("cancelled 1");

    MPI_Issend(out, 1, MPI_DOUBLE, next, 22, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    expect("issend %d 22 8 0 1\n%d free 1", next, rank);
    /* This one is cancelled too late. */
    post(22, &requests[1], 1);
    send_next(23);
    MPI_Recv(in, 1, MPI_DOUBLE, last, 23, WORLD, IGNORE);
    expect("recv %d 23 8 0", last);
    MPI_Cancel(&requests[1]);
    wait_for(&requests[1], 1);
}

static void probes(void) {
    MPI_Message message;
    MPI_Request request;
    int flag;
    send_next(30);
    MPI_Probe(MPI_ANY_SOURCE, 30, WORLD, IGNORE);
    expect("probe * 30 0 =%d,30", last);
    MPI_Iprobe(last, 39, WORLD, &flag, IGNORE);
    UNTIL(flag, MPI_Iprobe(last, 30, WORLD, &flag, IGNORE));
    expect("iprobe %d 30 0", last);
    MPI_Mprobe(last, MPI_ANY_TAG, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 9, MPI_DOUBLE, &message, IGNORE);
    expect("probe %d * 0 =%d,30\n%d irecv %d 30 8 0 1\n%d wait 1", last, last, rank, last, rank);
    send_next(31);
    UNTIL(flag, MPI_Improbe(last, 31, WORLD, &flag, &message, IGNORE));
    MPI_Imrecv(in, 9, MPI_DOUBLE, &message, &request);
    expect("iprobe %d 31 0\n%d irecv %d 31 8 0 1", last, rank, last);
    wait_for(&request, 1);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 9, MPI_DOUBLE, &message, IGNORE);
}

/* Both forms of a collective, whose line is in `line`. */
#define BOTH(blocking, immediate, ...) \
    MPI_##blocking(__VA_ARGS__, WORLD); \
    expect("%s", line); \
    MPI_##immediate(__VA_ARGS__, WORLD, &request); \
    expect("i%s 1", line); \
    wait_for(&request, 1)
#define LINE(...) snprintf(line, sizeof line, __VA_ARGS__)

static void collectives(int in_place) {
    char line[99];
    MPI_Request request;
    const int root = rank == 2, counts[] = {1, 2, 3, 4}, at[] = {0, 64, 128, 192}, own = rank + 1;
    const int pairs[] = {rank, rank + 1, rank + 2, rank + 3};
    /* What MPI ignores is given as nonsense. */
    void *from = in_place ? MPI_IN_PLACE : out, *rooted = in_place && root ? MPI_IN_PLACE : out;
    MPI_Datatype none = MPI_DATATYPE_NULL, sent = in_place ? none : MPI_INT;
    MPI_Datatype at_root = root ? MPI_INT : none, at_leaf = in_place && root ? none : MPI_INT, mixed[4];
    for (int peer = 0; peer < 4; peer++) mixed[peer] = (rank + peer) % 2 ? MPI_DOUBLE : MPI_SHORT;

    MPI_Ibarrier(WORLD, &request);
    expect("ibarrier 0 0 1 0 0 1");
    wait_for(&request, 1);
    LINE("bcast 0 2 8 24 24"); BOTH(Bcast, Ibcast, in, 3, MPI_DOUBLE, 2);
    LINE("reduce 0 2 4 12 12"); BOTH(Reduce, Ireduce, rooted, in, 3, MPI_INT, MPI_MAX, 2);
    LINE("allreduce 0 0 4 8 8"); BOTH(Allreduce, Iallreduce, from, in, 2, MPI_INT, MPI_MAX);
    LINE("scan 0 0 4 8 8"); BOTH(Scan, Iscan, from, in, 2, MPI_INT, MPI_MAX);
    LINE("exscan 0 0 4 8 8"); BOTH(Exscan, Iexscan, from, in, 2, MPI_INT, MPI_MAX);
    LINE("reducescatter 0 0 4 0 [4,8,12,16]");
    BOTH(Reduce_scatter, Ireduce_scatter, from, in, counts, MPI_INT, MPI_MAX);
    LINE("reducescatter 0 0 4 0 20"); BOTH(Reduce_scatter_block, Ireduce_scatter_block, from, in, 5, MPI_INT, MPI_MAX);
    LINE("gather 0 2 4 8 %d", root * 8); BOTH(Gather, Igather, rooted, 2, at_leaf, in, 2, at_root, 2);
    LINE("scatter 0 2 4 %d 8", root * 8); BOTH(Scatter, Iscatter, in, 2, at_root, rooted, 2, at_leaf, 2);
    LINE("gatherv 0 2 4 %d %s", 4 * own, root ? "[4,8,12,16]" : "0");
    BOTH(Gatherv, Igatherv, rooted, own, at_leaf, in, root ? counts : NULL, at, at_root, 2);
    LINE("scatterv 0 2 4 %s %d", root ? "[4,8,12,16]" : "0", 4 * own);
    BOTH(Scatterv, Iscatterv, in, root ? counts : NULL, at, at_root, rooted, own, at_leaf, 2);
    LINE("allgather 0 0 4 8 8"); BOTH(Allgather, Iallgather, from, 2, sent, in, 2, MPI_INT);
    LINE("allgatherv 0 0 4 %d [4,8,12,16]", 4 * own);
    BOTH(Allgatherv, Iallgatherv, from, own, sent, in, counts, at, MPI_INT);
    LINE("alltoall 0 0 4 8 8"); BOTH(Alltoall, Ialltoall, from, 2, sent, in, 2, MPI_INT);
    char list[32];
    snprintf(list, sizeof list, "[%d,%d,%d,%d]", 4 * pairs[0], 4 * pairs[1], 4 * pairs[2], 4 * pairs[3]);
    LINE("alltoallv 0 0 4 %s %s", list, list);
    BOTH(Alltoallv, Ialltoallv, from, in_place ? NULL : pairs, at, sent, in, pairs, at, MPI_INT);
    const int ones[] = {1, 1, 1, 1};
    LINE("alltoallv 0 0 1 %s", rank % 2 ? "[8,2,8,2] [8,2,8,2]" : "[2,8,2,8] [2,8,2,8]");
#ifdef MPICH
    /* In place, MPICH 4.0's MPI_Ialltoallw fails an assertion of its own on these types. */
    from = out;
#endif
    BOTH(Alltoallw, Ialltoallw, from, ones, at, mixed, in, ones, at, mixed);
}

/* Checks that a communicator made from the world is known by its number. */
static void use(MPI_Comm *comm, const char *members) {
    agreed(0);
    if (*comm == MPI_COMM_NULL) return;
    MPI_Barrier(*comm);
    expect("barrier %d 0 1 0 0", declare(members));
    MPI_Comm_free(comm);
}

static void communicators(void) {
    MPI_Comm comm, part;
    MPI_Request request;
    MPI_Group all, three;
    const int one = 1, ends[] = {1, 2, 3, 4}, edges[] = {1, 0, 3, 2};
    MPI_Comm_dup(WORLD, &comm); use(&comm, "0-3");
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm); use(&comm, "0-3");
    MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, -rank, &comm); use(&comm, "3 2 1");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm); use(&comm, "0-3");
    MPI_Graph_create(WORLD, 4, ends, edges, 0, &comm); use(&comm, "0-3");
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &comm); use(&comm, "0-3");
    MPI_Dist_graph_create_adjacent(WORLD, 1, &last, &one, 1, &next, &one, MPI_INFO_NULL, 0, &comm); use(&comm, "0-3");
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 3, ends, &three);
    MPI_Comm_create(WORLD, three, &comm); use(&comm, "1-3");
    if (rank) {
        MPI_Comm_create_group(WORLD, three, 0, &comm);
        agreed(declare("1-3"));
    }
    MPI_Comm_idup(WORLD, &comm, &request);
    expect("iallreduce 0 0 4 4 4 1");
    declare("0-3");
    wait_for(&request, 1);
    MPI_Barrier(comm);
    expect("barrier %d 0 1 0 0", declared);
    MPI_Barrier(MPI_COMM_SELF);
    expect("barrier %d 0 1 0 0", declare((char[]){'0' + rank, 0}));

    const char *column = rank % 2 ? "1 3" : "0 2", *columns = rank % 2 ? "1 3 / 0 2" : "0 2 / 1 3";
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &comm);
    agreed(0);
    MPI_Cart_sub(comm, (int[]){1, 0}, &part);
    expect("cart %d [2,2] [1,1]", declare("0-3"));
    agreed(declared);
    expect("cart %d [2] [1]", declare(column));
    MPI_Bcast(in, 1, MPI_INT, 1, part);
    expect("bcast %d 1 4 4 4", declared);

    MPI_Intercomm_create(part, 0, WORLD, 1 - rank % 2, 40, &comm);
    int bridge = declare(columns);
    agreed(declare("0-3"));
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 41, comm, &request);
    MPI_Send(out, 1, MPI_INT, rank / 2, 41, comm);
    expect("irecv * 41 4 %d 1\n%d send %d 41 4 %d", bridge, rank, other, bridge);
    MPI_Intercomm_merge(comm, rank % 2, &part);
    agreed(declare("0 2 1 3"));
    MPI_Comm_free(&comm);
    MPI_Wait(&request, IGNORE);
    expect("wait 1=%d,41", other);
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    barrier();
    return MPI_SUCCESS;
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    begin();
    next = (rank + 1) % 4, last = (rank + 3) % 4, other = rank ^ 1;

    modes();
    wildcards_and_types();
    completions();
    probes();
    collectives(0);
    collectives(1);
    communicators();
    MPI_Pcontrol(0);
    MPI_Pcontrol(2, "a name");
    expect("pcontrol 0\n%d pcontrol 2", rank);

    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Finalize();
    return fclose(expected);
}
