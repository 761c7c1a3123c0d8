/* A file system that refuses flock with the kernel's ENOTSUPP, as Cray's DVS does. */
#include <errno.h>

int flock(int file, int operation) {
    (void)file, (void)operation;
    errno = 524;
    return -1;
}
