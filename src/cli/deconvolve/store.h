/* A whole volume for a command that needs any part of it at any time: in memory if it is small, and
 * otherwise in a scratch file that is mapped there. */
#ifndef CONV_CLI_DECONVOLVE_STORE_H
#define CONV_CLI_DECONVOLVE_STORE_H

#include "cli/apply/operation.h"

typedef struct volume_store {
    conv_array samples; /* packed, with its strides set */
    int64_t bytes;
    bool is_file;
} volume_store;

conv_status volume_store_open(volume_store *store, const conv_array *like, int64_t most_in_memory,
                              conv_error *error);
void volume_store_close(volume_store *store);

/* Gives back the memory that a file's pages take. They come back when they are used. */
void volume_store_shed(const volume_store *store);

/* Calls `move` on all rows, in the order of a file. */
conv_status volume_store_visit(const volume_store *store, conv_pages_fn *move, void *user,
                               conv_error *error);

#endif
