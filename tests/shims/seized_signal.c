/* An MPI library that takes SIGUSR1 for itself as it starts, as Intel's does under srun, and gets one just then. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

static void give_up(int number) {
    _exit(128 + number);
}

int MPI_Init_thread(int *count, char ***words, int required, int *provided) {
    int (*real)(int *, char ***, int, int *) = dlsym(RTLD_NEXT, "MPI_Init_thread");
    signal(SIGUSR1, give_up);
    kill(getpid(), SIGUSR1);
    return real(count, words, required, provided);
}
