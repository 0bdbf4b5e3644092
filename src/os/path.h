/* Paths are UTF-8 on Windows, and plain bytes elsewhere. Every system takes a / between folders. */
#ifndef CONV_OS_PATH_H
#define CONV_OS_PATH_H

#include <stdbool.h>

enum { LONGEST_PATH = 4096 };

#ifdef _WIN32
#define PATH_LIST_SEPARATOR ";"
#else
#define PATH_LIST_SEPARATOR ":"
#endif

bool path_is_absolute(const char *path);

/* Copies a variable of the environment that names a folder or a list of them. False where it is
 * unset or too long, and in a program with more rights than its user, who chose the value. */
bool path_from_environment(const char *name, char value[LONGEST_PATH]);

#endif
