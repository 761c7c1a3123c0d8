/* Makes every call of one-sided communication on two ranks, as the RMA and EXT parts of Intel's benchmarks do. */
#include <assert.h>
#include <stdlib.h>

#include "expected.h"

static int other, number;
static MPI_Win window;

static void made(int is_dynamic) {
    agreed(0);
    number = declare("0 1");
    if (!is_dynamic) expect("allgather %d 0 16 16 16", number);
}

static void free_window(void) {
    MPI_Win_free(&window);
    expect("barrier %d 0 1 0 0", number);
}

static void fence(int assertion) {
    MPI_Win_fence(assertion, window);
    expect("fence %d", number);
}

static void put(int at, int count) {
    MPI_Put(out, count, MPI_DOUBLE, other, at, count, MPI_DOUBLE, window);
    expect("put %d %d %d", number, other, 8 * count);
}

static void fences(const double *memory) {
    fence(MPI_MODE_NOPRECEDE);
    for (int at = 0; at < 100; at++) put(at, 1);
    MPI_Put(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, 1, MPI_DOUBLE, window);
    fence(0);
    assert(memory[99] == other + 1);
    MPI_Get(in, 3, MPI_DOUBLE, other, 0, 3, MPI_DOUBLE, window);
    expect("get %d %d 24", number, other);
    MPI_Accumulate(out, 2, MPI_DOUBLE, 0, 8, 2, MPI_DOUBLE, MPI_SUM, window);
    expect("accumulate %d 0 16 0", number);
    fence(MPI_MODE_NOSUCCEED);
}

static void post_start_complete_wait(void) {
    MPI_Group all, peer;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &other, &peer);
    for (int is_known = 0, flag; is_known < 2; is_known++) {
        const char *signalled = is_known ? "" : other ? "1" : "0";
        MPI_Win_post(peer, is_known ? MPI_MODE_NOCHECK : 0, window);
        expect("post %d [%s]", number, signalled);
        MPI_Barrier(WORLD);
        expect("barrier 0 0 1 0 0");
        MPI_Win_start(peer, is_known ? MPI_MODE_NOCHECK : 0, window);
        expect("start %d [%s]", number, signalled);
        put(0, 4);
        MPI_Win_complete(window);
        expect("complete %d [%d]", number, other);
        if (is_known) UNTIL(flag, MPI_Win_test(window, &flag));
        else MPI_Win_wait(window);
        expect("winwait %d [%d]", number, other);
    }
    MPI_Barrier(WORLD);
    expect("barrier 0 0 1 0 0");
}

static void locks(void) {
    long one = 1, zero = 0, old;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    expect("lock %d 0 exclusive", number);
    MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 200, MPI_SUM, window);
    expect("accumulate %d 0 8 8", number);
    MPI_Win_flush(0, window);
    expect("flush %d 0", number);
    MPI_Compare_and_swap(&one, &zero, &old, MPI_LONG, 0, 201, window);
    expect("accumulate %d 0 16 8", number);
    MPI_Win_unlock(0, window);
    expect("unlock %d 0", number);

    MPI_Win_lock(MPI_LOCK_SHARED, other, 0, window);
    expect("lock %d %d shared", number, other);
    MPI_Get_accumulate(out, 2, MPI_DOUBLE, in, 2, MPI_DOUBLE, other, 0, 2, MPI_DOUBLE, MPI_SUM, window);
    expect("accumulate %d %d 16 16", number, other);
    MPI_Win_flush_local(other, window);
    expect("flush %d %d", number, other);
    MPI_Get_accumulate(NULL, 0, MPI_DOUBLE, in, 2, MPI_DOUBLE, other, 4, 2, MPI_DOUBLE, MPI_NO_OP, window);
    expect("accumulate %d %d 0 16", number, other);
    MPI_Win_unlock(other, window);
    expect("unlock %d %d", number, other);
    MPI_Barrier(WORLD);
    expect("barrier 0 0 1 0 0");
}

static void requests(int assertion) {
    MPI_Request all[4];
    MPI_Win_lock_all(assertion, window);
    if (!assertion) expect("lock %d * shared", number);
    MPI_Rput(out, 1, MPI_DOUBLE, other, 0, 1, MPI_DOUBLE, window, &all[0]);
    expect("rput %d %d 8 1", number, other);
    MPI_Rget(in, 2, MPI_DOUBLE, other, 8, 2, MPI_DOUBLE, window, &all[1]);
    expect("rget %d %d 16 2", number, other);
    MPI_Raccumulate(out, 3, MPI_DOUBLE, other, 16, 3, MPI_DOUBLE, MPI_SUM, window, &all[2]);
    expect("raccumulate %d %d 24 0 3", number, other);
    MPI_Rget_accumulate(out, 4, MPI_DOUBLE, in + 8, 4, MPI_DOUBLE, other, 24, 4, MPI_DOUBLE, MPI_SUM, window, &all[3]);
    expect("raccumulate %d %d 32 32 4", number, other);
    wait_for(&all[1], 2);
    MPI_Win_flush_local_all(window);
    MPI_Win_flush_all(window);
    expect("flush %d *\n%d flush %d *", number, rank, number);
    MPI_Waitall(4, all, IGNORE_ALL);
    expect("waitall 1 3 4");
    MPI_Win_unlock_all(window);
    expect("unlock %d *", number);
}

int main(int count, char **words) {
    static double own[4096];
    double *memory;
    /* Open MPI 4.1 crashes in a compare-and-swap with its `rdma` component on shared memory. */
    setenv("OMPI_MCA_osc", "sm,pt2pt", 0);
    MPI_Init(&count, &words);
    begin();
    other = rank ^ 1, out[0] = rank + 1;

    MPI_Win_create(own, sizeof own, 8, MPI_INFO_NULL, WORLD, &window), made(0);
    fences(own);
    post_start_complete_wait();
    free_window();

    MPI_Win_allocate(sizeof own, 8, MPI_INFO_NULL, WORLD, &memory, &window), made(0);
    locks();
    requests(0);
    requests(MPI_MODE_NOCHECK);
    free_window();

    MPI_Win_allocate_shared(sizeof own, 8, MPI_INFO_NULL, WORLD, &memory, &window), made(0);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Win_set_info(window, info);
    expect("barrier %d 0 1 0 0", number);
#if MPI_VERSION >= 4
    fence(0);
    MPI_Put_c(out, 5, MPI_DOUBLE, other, 0, 5, MPI_DOUBLE, window);
    expect("put %d %d 40", number, other);
    fence(0);
#endif
    free_window();

    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window), made(1);
    free_window();
    MPI_Finalize();
    return fclose(expected);
}
