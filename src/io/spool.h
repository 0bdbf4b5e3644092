/* Decoded pages in a scratch file. A volume that is cut into bands comes back to each page for a
 * few rows at a time, and a compressed or turned page would be decoded anew for each. */
#ifndef CONV_IO_SPOOL_H
#define CONV_IO_SPOOL_H

#include "io/codec.h"

typedef struct spool spool;

typedef conv_status spool_read_fn(void *user, int64_t page, int64_t y, const conv_image *rows,
                                  conv_error *error);

/* For `pages` pages of one shape. Each is asked for once, from top to bottom. */
conv_status spool_create(int64_t height, int64_t pages, spool_read_fn *read, void *user,
                         spool **created, conv_error *error);
void spool_destroy(spool *pages);

conv_status spool_read(spool *pages, int64_t page, int64_t y, const conv_image *rows,
                       conv_error *error);

#endif
