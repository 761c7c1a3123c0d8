/* Two ranks whose threads are in MPI at once. The arguments are a number of rounds, and `reuse` for the second case. */
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { LARGE = 100000, QUESTION = 0, ANSWER, BULK, EXCHANGE };

static int other, rounds;
static MPI_Comm own[2];

/* Two threads serve questions with the same wildcards, one by a matched probe. So they race for every message. */
static void *serve(void *probes) {
    for (int round = 0, value; round < rounds / 2; round++) {
        MPI_Message message;
        MPI_Status status;
        if (probes) {
            MPI_Mprobe(MPI_ANY_SOURCE, QUESTION, WORLD, &message, &status);
            MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE);
        } else {
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, QUESTION, WORLD, &status);
        }
        MPI_Ssend(&value, 1, MPI_INT, status.MPI_SOURCE, ANSWER, WORLD);
    }
    return NULL;
}

static void *ask(void *unused) {
    for (int round = 0, value; round < rounds; round++) {
        MPI_Ssend(&round, 1, MPI_INT, other, QUESTION, WORLD);
        MPI_Recv(&value, 1, MPI_INT, other, ANSWER, WORLD, IGNORE);
        assert(value == round);
    }
    return unused;
}

static void *stream(void *sends) {
    static int data[2][LARGE];
    for (int round = 0; round < rounds; round++) {
        if (sends) MPI_Send(data[0], LARGE, MPI_INT, other, BULK, WORLD);
        else MPI_Recv(data[1], LARGE, MPI_INT, other, BULK, WORLD, IGNORE);
    }
    return NULL;
}

/* Two threads exchange with one tag, and each has its own collectives. */
static void *exchange(void *comm) {
    for (int round = 0, value; round < rounds; round++) {
        MPI_Sendrecv(&round, 1, MPI_INT, other, EXCHANGE, &value, 1, MPI_INT, other, EXCHANGE, WORLD, IGNORE);
    }
    for (int round = 0, sum; round < rounds; round++) {
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)comm);
        assert(sum == 2 * round);
    }
    return NULL;
}

/* MPI gives the handle that one thread has just freed to the next. Requests are copied, as Fortran's bindings do. */
static void *reuse(void *own_tag) {
    const int tag = *(int *)own_tag;
    for (int round = 0, value; round < rounds; round++) {
        MPI_Request posted[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Message message;
        MPI_Isend(&round, 1, MPI_INT, other, tag, WORLD, &posted[0]);
        if (round % 2) {
            MPI_Mprobe(MPI_ANY_SOURCE, tag, WORLD, &message, IGNORE);
            MPI_Mrecv(&value, 1, MPI_INT, &message, IGNORE);
        } else {
            MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &posted[1]);
        }
        MPI_Request copies[] = {posted[0], posted[1]};
        MPI_Waitall(2, copies, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(int count, char **words) {
    int provided;
    MPI_Status status;
    MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &provided);
    assert(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &other);
    other ^= 1, rounds = atoi(words[1]);
    MPI_Comm_dup(WORLD, &own[0]), MPI_Comm_dup(WORLD, &own[1]);
    MPI_Recv(&provided, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    assert(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);

    void *(*tasks[])(void *) = {serve, serve, ask, stream, stream, exchange, exchange};
    void *arguments[] = {NULL, own, NULL, NULL, own, &own[0], &own[1]};
    pthread_t threads[7];
    int tags[] = {0, 1, 2, 3, 4, 5, 6};
    for (int index = 0; index < 7; index++) {
        if (count > 2) pthread_create(&threads[index], NULL, reuse, &tags[index]);
        else pthread_create(&threads[index], NULL, tasks[index], arguments[index]);
    }
    for (int index = 0; index < 7; index++) pthread_join(threads[index], NULL);
    return MPI_Finalize();
}
