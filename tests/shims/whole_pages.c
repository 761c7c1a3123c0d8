/* An NFS client that writes back whole pages. What it holds of the start of its first page is stale: zeros. */
#include "draft.h"

static off_t first = -1;

ssize_t write(int file, const void *bytes, size_t count) {
    ssize_t (*real)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
    if (first < 0 && is_draft(file)) first = lseek(file, 0, SEEK_CUR);
    return real(file, bytes, count);
}

int fsync(int file) {
    static const char stale[1 << 16];
    int (*real)(int) = dlsym(RTLD_NEXT, "fsync");
    if (first >= 0 && is_draft(file)) {
        /* The process that has the start of the page writes first. */
        usleep(200000);
        off_t start = first % sizeof stale;
        if (pwrite(file, stale, start, first - start) != start) return -1;
        first = -1;
    }
    return real(file);
}
