#include "io/file/bundled.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "os/files.h"

/* From the program's folder: when installed, in the source tree, and in its build/NAME. */
static const char *const roots[] = {"../share/conv", ".", "../.."};

/* A broken link counts, so that it is reported instead of passed over. */
static bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool join(const char *base, const char *root, const char *folder, const char *name,
                 char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/%s/%s/%s", base, root, folder, name) < PATH_MAX &&
           exists(path);
}

bool bundled_path(const char *folder, const char *name, char path[PATH_MAX]) {
    char program[PATH_MAX], found[PATH_MAX];
    if (!file_of_program(program))
        return false;
    *strrchr(program, '/') = '\0';
    for (int i = 0; i < COUNT_OF(roots); i++)
        if (join(program, roots[i], "filters", "filter1.csv", found))
            return join(program, roots[i], folder, name, found) && realpath(found, path);
    return false;
}

bool bundled_find(const char *folder, const char *name, char path[PATH_MAX]) {
    return (snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && exists(path)) ||
           bundled_path(folder, name, path);
}
