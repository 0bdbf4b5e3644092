/* An upright copy of a page that is stored turned or mirrored. The copy lies in a scratch file, so
 * memory does not grow with the page. */
#ifndef CONV_IO_UPRIGHT_H
#define CONV_IO_UPRIGHT_H

#include "io/codec.h"

typedef struct upright_copy upright_copy;

/* The size of the buffers that upright_create() takes. */
int64_t upright_memory(const conv_image *stored, int64_t memory);

/* Reads every stored row, in order, through buffers that are a small part of `memory`. */
conv_status upright_create(const conv_image *stored, orientation turn, int64_t memory,
                           conv_rows_fn *read, void *user, upright_copy **created,
                           conv_error *error);
void upright_destroy(upright_copy *copy);

/* Any rows of the picture as displayed. */
conv_status upright_read(upright_copy *copy, int64_t y, const conv_image *rows, conv_error *error);

#endif
