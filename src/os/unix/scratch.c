#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/files.h"
#include "os/memory.h"

int file_open_scratch(void) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/conv-XXXXXX", folder && *folder ? folder : "/tmp");
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) /* a read-only container has only memory to offer */
        return file_open_in_memory();
    unlink(path);
    return file;
}

void *memory_map_scratch(int64_t bytes) {
    int file = file_open_scratch();
    if (file < 0)
        return NULL;
    void *pages = file_reserve(file, bytes)
                      ? mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    int cause = errno;
    close(file);
    errno = cause;
    return pages == MAP_FAILED ? NULL : pages;
}

void memory_unmap_scratch(void *memory, int64_t bytes) {
    munmap(memory, (size_t)bytes);
}

void memory_shed_scratch(void *memory, int64_t bytes) {
    madvise(memory, (size_t)bytes, MADV_DONTNEED);
}
