/* A file system that reports success, and changes the last four bytes that were written to a draft. */
#include "draft.h"

int fsync(int file) {
    int (*real)(int) = dlsym(RTLD_NEXT, "fsync");
    off_t end = lseek(file, 0, SEEK_CUR);
    if (end > 4 && is_draft(file) && pwrite(file, "lost", 4, end - 4) != 4) return -1;
    return real(file);
}
