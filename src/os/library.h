/* Shared libraries that are loaded while the program runs. None is ever unloaded. */
#ifndef CONV_OS_LIBRARY_H
#define CONV_OS_LIBRARY_H

#include <stdbool.h>

#include "os/path.h"

/* NULL if it cannot be loaded. A bare name is sought where the system keeps its libraries. */
void *library_open(const char *file);

/* The whole program, if something that is loaded already offers it this function, or NULL. */
void *library_preloaded(const char *function);

void *library_function(void *library, const char *name);

/* Fills `table`, a struct of function pointers, in the order of `names`, which ends with NULL.
 * False if the library is NULL or lacks one. */
bool library_bind(void *library, const char *const *names, void *table);

/* The folder of the library that holds the function. */
bool library_folder(void *function, char folder[LONGEST_PATH]);

#endif
