/* Questions about the paths that a batch is given. */
#ifndef CONV_CLI_APPLY_PATHS_H
#define CONV_CLI_APPLY_PATHS_H

#include <limits.h>
#include <sys/stat.h>

#include "conv.h"

/* `kind` is S_IFDIR or S_IFREG. Follows links; "-" is neither. */
bool path_has_kind(const char *path, mode_t kind);
bool path_is_link(const char *path);

/* A VRT, which draws on other files and is only read. */
bool path_names_mosaic(const char *path);

/* What goes between a folder and a name in it. */
const char *path_joint(const char *folder);

typedef struct path_key {
    char text[PATH_MAX + 64];
} path_key;

/* Is the same for two paths when a file written to one appears at the other, whether or not it
 * exists yet. So it is the same through symbolic links and mounts, but not for two hard links. */
path_key path_key_of(const char *path);

/* Creates the folders that lead to `path`. */
conv_status path_make_parents(const char *path, conv_error *error);

#endif
