#include "os/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

int file_open_nameless(const char *folder, mode_t mode) {
    (void)folder, (void)mode;
    errno = ENOTSUP;
    return -1;
}

bool file_give_name(int file, const char *path) {
    (void)file, (void)path;
    errno = ENOTSUP;
    return false;
}

int file_open_in_memory(void) {
    FILE *stream = tmpfile();
    if (!stream)
        return -1;
    int file = fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0);
    fclose(stream);
    return file;
}

void file_descriptor_path(int file, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "/dev/fd/%d", file);
}

/* By writing, since macOS has no posix_fallocate(). */
bool file_reserve(int file, int64_t bytes) {
    static char zeros[1 << 14]; /* a system may map back all at once what was written so */
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pwrite(file, zeros, (size_t)min64(sizeof zeros, bytes - done), done);
        if (count < 0 && errno != EINTR)
            return false;
        done += max64(count, 0);
    }
    return true;
}

void file_widen_pipe(int file) {
    (void)file;
}

/* As a shell does, for which an empty entry is the working directory. */
static bool find_command(const char *name, char path[PATH_MAX]) {
    for (const char *folders = getenv("PATH"); folders;) {
        int length = (int)strcspn(folders, ":");
        char file[PATH_MAX];
        struct stat status;
        snprintf(file, sizeof file, "%.*s%s%s", length, folders, length ? "/" : "", name);
        if (stat(file, &status) == 0 && S_ISREG(status.st_mode) && access(file, X_OK) == 0)
            return realpath(file, path);
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

/* The loader knows the program by its path, or at least by the name that started it. */
bool file_of_program(char path[PATH_MAX]) {
    Dl_info program;
    if (!dladdr((void *)file_of_program, &program))
        return false;
    return strchr(program.dli_fname, '/') ? realpath(program.dli_fname, path) != NULL
                                          : find_command(program.dli_fname, path);
}
