/* The last part of a path. */
#ifndef CONV_IO_FILE_BASE_NAME_H
#define CONV_IO_FILE_BASE_NAME_H

#include <string.h>

/* What follows the last slash, within `path` itself. POSIX's basename() may change or copy it. */
static inline const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
