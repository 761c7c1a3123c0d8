/* Spends known times between its calls, as the first argument says. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 3
#define STEPS 10

static pthread_barrier_t barrier;

static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void spin(double seconds) {
    for (double end = cpu_time() + seconds; cpu_time() < end;) {}
}

/* A thread of a pool. */
static void *worker(void *unused) {
    for (;;) {
        pthread_barrier_wait(&barrier);
        spin(0.02);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

int main(int count, char **words) {
    int provided, value = 0, has_workers = !strcmp(words[1], "workers") || !strcmp(words[1], "team");
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    pthread_t thread;
    for (int index = 0; has_workers && index < WORKERS; index++) pthread_create(&thread, NULL, worker, NULL);

    for (int step = 0; step < STEPS; step++) {
        if (has_workers) pthread_barrier_wait(&barrier);
        if (strcmp(words[1], "workers")) spin(0.02);
        if (has_workers) pthread_barrier_wait(&barrier);
        if (!strcmp(words[1], "sleep")) usleep(30000);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
