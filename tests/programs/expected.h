/* Each rank writes to expected-N the lines that its recording must have, apart from the first, the last and those of
 * computing. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IGNORE_ALL MPI_STATUSES_IGNORE
#define UNTIL(flag, call) do call; while (!(flag))

static int rank, declared;
static double out[4096], in[4096];
static FILE *expected;

static void begin(void) {
    char name[32];
    MPI_Comm_rank(WORLD, &rank);
    snprintf(name, sizeof name, "expected-%d", rank);
    expected = fopen(name, "w");
}

__attribute__((format(printf, 1, 2))) static void expect(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fprintf(expected, "%d ", rank);
    vfprintf(expected, format, values);
    fputc('\n', expected);
    va_end(values);
}

static void wait_for(MPI_Request *request, int number) {
    MPI_Wait(request, IGNORE);
    expect("wait %d", number);
}

static void agreed(int comm) {
    expect("allreduce %d 0 4 4 4", comm);
}

static int declare(const char *members) {
    expect("comm %d %s", ++declared, members);
    return declared;
}
