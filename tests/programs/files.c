/* Makes every call of MPI-IO on two ranks, as the IO part of Intel's benchmarks does. A file is expected as F and its
 * number among the files of the rank. */
#include <assert.h>

#include "expected.h"

#define CHECKED(call) assert((call) == MPI_SUCCESS)
/* Makes a call that moves 40 bytes, as a read or as a write. */
#define MOVE(before, after, ...) \
    CHECKED(reads ? MPI_File_##before##read##after(file, __VA_ARGS__) : MPI_File_##before##write##after(file, __VA_ARGS__))
#define DATA out, 10, MPI_INT

static MPI_File file;
static int comm;

static void meet(void) {
    expect("barrier %d 0 1 0 0", comm);
}

static void view(MPI_Offset start, MPI_Datatype pattern) {
    CHECKED(MPI_File_set_view(file, start, MPI_INT, pattern, "native", MPI_INFO_NULL));
    meet();
}

/* The view starts at byte 1000. */
static void transfers(int reads) {
    const char *verb = reads ? "read" : "write";
    const int own = 1000 + 400 * rank, at = 200 + 10 * rank, placed = 1000 + 4 * at, shared = 1000 + 40 * rank;
    MPI_Request request;
    view(1000, MPI_INT);
    CHECKED(MPI_File_seek(file, 100 * rank, MPI_SEEK_SET));

    MOVE(, , DATA, IGNORE), expect("%s F1 %d 40 40", verb, own);
    MOVE(, _at, at, DATA, IGNORE), expect("%s F1 %d 40 40", verb, placed);
    MOVE(, _all, DATA, IGNORE), expect("%sall %d F1 %d 40 40", verb, comm, own + 40);
    MOVE(, _at_all, at, DATA, IGNORE), expect("%sall %d F1 %d 40 40", verb, comm, placed);
    MOVE(, _ordered, DATA, IGNORE), expect("%sall %d F1 %d 40 40", verb, comm, shared);
    MOVE(, _shared, DATA, IGNORE), expect("%s F1 %d 40 40", verb, shared + 80);

    MOVE(i, , DATA, &request), expect("i%s F1 %d 40 40 1", verb, own + 80), wait_for(&request, 1);
    MOVE(i, _at, at, DATA, &request), expect("i%s F1 %d 40 40 1", verb, placed), wait_for(&request, 1);
    MOVE(i, _all, DATA, &request), expect("i%sall %d F1 %d 40 40 1", verb, comm, own + 120), wait_for(&request, 1);
    MOVE(i, _at_all, at, DATA, &request), expect("i%sall %d F1 %d 40 40 1", verb, comm, placed), wait_for(&request, 1);
    MOVE(i, _shared, DATA, &request), expect("i%s F1 %d 40 40 1", verb, shared + 160), wait_for(&request, 1);

    MOVE(, _all_begin, DATA), expect("i%sall %d F1 %d 40 40 1", verb, comm, own + 160);
    MOVE(, _all_end, out, IGNORE), expect("wait 1");
    MOVE(, _at_all_begin, at, DATA), expect("i%sall %d F1 %d 40 40 1", verb, comm, placed);
    MOVE(, _at_all_end, out, IGNORE), expect("wait 1");
    CHECKED(MPI_File_seek_shared(file, 10, MPI_SEEK_SET)), meet();
    MOVE(, _ordered_begin, DATA), expect("i%sall %d F1 %d 40 40 1", verb, comm, shared + 40);
    MOVE(, _ordered_end, out, IGNORE), expect("wait 1");
#if MPI_VERSION >= 4
    MOVE(, _at_c, at, DATA, IGNORE), expect("%s F1 %d 40 40", verb, placed);
#endif
    CHECKED(MPI_File_sync(file)), expect("sync F1");
}

/* The ranks have every other number. */
static void interleaved(void) {
    MPI_Datatype pattern;
    MPI_Type_create_resized(MPI_INT, 0, 8, &pattern);
    MPI_Type_commit(&pattern);
    view(4 * rank, pattern);
    MPI_Type_free(&pattern);
    CHECKED(MPI_File_write_all(file, DATA, IGNORE)), expect("writeall %d F1 %d 40 76", comm, 4 * rank);
    CHECKED(MPI_File_write_all(file, out, 10 * rank, MPI_INT, IGNORE));
    expect("writeall %d F1 %s", comm, rank ? "84 40 76" : "0 0 0");
}

static void alone(void) {
    const char *name = rank ? "secret-1" : "secret-0";
    assert(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
    declare(rank ? "1" : "0"), expect("metadata F2");
    CHECKED(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file)), expect("open F2");
    CHECKED(MPI_File_write_all(file, DATA, IGNORE)), expect("write F2 0 40 40");
    CHECKED(MPI_File_read_at(file, 8, in, 100, MPI_INT, IGNORE)), expect("read F2 8 32 32");
    CHECKED(MPI_File_close(&file)), expect("close F2");
    CHECKED(MPI_File_delete(name, MPI_INFO_NULL)), expect("metadata F2");
}

int main(int count, char **words) {
    MPI_Offset size;
    MPI_Init(&count, &words);
    begin();
    CHECKED(MPI_File_open(WORLD, "secret", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    agreed(0), comm = declare("0 1"), expect("open F1");
    CHECKED(MPI_File_set_size(file, 4000)), meet(), expect("metadata F1");
    CHECKED(MPI_File_get_size(file, &size)), expect("metadata F1");
    CHECKED(MPI_File_set_atomicity(file, 0)), meet();
    transfers(0);
    transfers(1);
    interleaved();
    CHECKED(MPI_File_close(&file)), meet(), expect("close F1");
    alone();
    MPI_Finalize();
    return fclose(expected);
}
