#include "os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool path_is_absolute(const char *path) {
    return *path == '/';
}

bool path_from_environment(const char *name, char value[LONGEST_PATH]) {
#ifdef __linux__
    const char *text = secure_getenv(name); /* which also knows of capabilities */
#else
    const char *text = getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
#endif
    return text && snprintf(value, LONGEST_PATH, "%s", text) < LONGEST_PATH;
}
