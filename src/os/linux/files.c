#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

int file_open_nameless(const char *folder, mode_t mode) {
    return access(OWN_DESCRIPTORS, X_OK) == 0 ? open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode)
                                              : -1;
}

bool file_give_name(int file, const char *path) {
    char link[PATH_MAX];
    file_descriptor_path(file, link);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

int file_open_in_memory(void) {
    return memfd_create("conv", MFD_CLOEXEC);
}

void file_descriptor_path(int file, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, OWN_DESCRIPTORS "/%d", file);
}

bool file_reserve(int file, int64_t bytes) {
    errno = posix_fallocate(file, 0, bytes);
    return errno == 0;
}

void file_widen_pipe(int file) {
    enum { MOST_WITHOUT_PRIVILEGE = 1 << 20 };
    fcntl(file, F_SETPIPE_SZ, MOST_WITHOUT_PRIVILEGE);
}

bool file_of_program(char path[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length > 0)
        path[length] = '\0';
    return length > 0;
}
