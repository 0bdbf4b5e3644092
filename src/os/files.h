/* What the command asks of files beyond plain reading and writing. Windows has no side of this.
 * A failure leaves its cause in errno. */
#ifndef CONV_OS_FILES_H
#define CONV_OS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A file that has no name until file_give_name() succeeds, or -1 where there is no such thing. */
int file_open_nameless(const char *folder, mode_t mode);
bool file_give_name(int file, const char *path);

/* A nameless file in $TMPDIR that vanishes when it is closed, or -1. */
int file_open_scratch(void);

/* A file that vanishes when it is closed, and needs no folder if the system can help it; or -1. */
int file_open_in_memory(void);

/* A path that opens the same file again. */
void file_descriptor_path(int file, char path[PATH_MAX]);

/* Makes an empty file that long, and takes its room on the disk now. */
bool file_reserve(int file, int64_t bytes);

/* Lets a pipe hold more, where the system allows, so that its two ends take turns less often. */
void file_widen_pipe(int file);

/* The running program's own file, with no link in its path. */
bool file_of_program(char path[PATH_MAX]);

#endif
