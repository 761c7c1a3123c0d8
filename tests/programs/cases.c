/* Small programs for two ranks, chosen by the first argument. Each exchanges one message of 4 bytes first. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank;

static void exchange(int tag) {
    int value = 0;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, rank ^ 1, tag, rank ^ 1, tag, WORLD, IGNORE);
}

static void exchange_often(void) {
    for (int turn = 0; turn < 2000; turn++) exchange(1);
}

/* Polls for a late message in a bare loop, and then for none with 10 ms of work between polls. */
static void poll_twice(void) {
    int flag = 0;
    if (rank) {
        usleep(400000);
        MPI_Send(&flag, 1, MPI_INT, 0, 1, WORLD);
        return;
    }
    while (!flag) MPI_Iprobe(1, 1, WORLD, &flag, IGNORE);
    MPI_Recv(&flag, 1, MPI_INT, 1, 1, WORLD, IGNORE);
    for (int turn = 0; turn < 5; turn++) {
        MPI_Iprobe(1, 2, WORLD, &flag, IGNORE);
        usleep(10000);
    }
}

static void unmodelled(void) {
    MPI_Comm bridge;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, rank ^ 1, 1, &bridge);
    MPI_Barrier(bridge);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD) == MPI_SUCCESS) abort();
}

static void *helper(void *unused) {
    exchange(2);
    return unused;
}

static void *duplicate(void *unused) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    return unused;
}

/* Rank 0 has a thread in MPI, which cannot return before its main thread has made a call. */
static void overlap(void *(*task)(void *)) {
    if (rank) {
        exchange(1);
        usleep(100000);
        task(NULL);
        return;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, task, NULL);
    usleep(200000);
    exchange(1);
    pthread_join(thread, NULL);
}

static void *begin_duplicate(void *unused) {
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return unused;
}

static void in_turn(void *(*task)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, task, NULL);
    pthread_join(thread, NULL);
}

static void *spin(void *unused) {
    struct timespec spent = {0, 0};
    while (spent.tv_nsec < 100000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    MPI_Pcontrol(1);
    return unused;
}

/* A thread of rank 0 computes for 0.1 s, while its main thread is nearly always in MPI. */
static void compute_meanwhile(void) {
    pthread_t thread;
    if (!rank) pthread_create(&thread, NULL, spin, NULL);
    for (int turn = 0; turn < 20; turn++) usleep(15000 * rank), exchange(1);
    if (!rank) pthread_join(thread, NULL);
}

int main(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    int provided;
    MPI_Comm family;
    MPI_Init_thread(&count, &words, strstr(name, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_get_parent(&family);
    exchange(0);

    if (!strcmp(name, "polls")) poll_twice();
    if (!strcmp(name, "unmodelled")) unmodelled();
    if (!strcmp(name, "threads-at-once")) overlap(helper);
    if (!strcmp(name, "threads-construct")) overlap(duplicate);
    if (!strcmp(name, "threads-compute")) compute_meanwhile();
    if (!strcmp(name, "threads-in-turn")) in_turn(helper);
    if (!strcmp(name, "threads-unordered")) in_turn(begin_duplicate), begin_duplicate(NULL), begin_duplicate(NULL);
    if (!strcmp(name, "killed")) {
        exchange_often();
        if (rank == 0) raise(SIGKILL);
        exchange(2);
    }
    if (!strcmp(name, "no-space")) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
        exchange_often();
    }
    if (!strcmp(name, "spawn"))
        MPI_Comm_spawn(words[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &family, MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL) MPI_Comm_disconnect(&family);

    MPI_Finalize();
    return strcmp(name, "fails") ? 0 : 7;
}
