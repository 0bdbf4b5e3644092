/* The header of a .npy file: a signature, a version, a length, and a Python dictionary. */
#ifndef CONV_IO_FORMATS_NPY_HEADER_H
#define CONV_IO_FORMATS_NPY_HEADER_H

#include "io/formats/array.h"

typedef struct npy_header {
    char kind; /* NumPy's 'b', 'u', 'i' or 'f' */
    int item_bytes;
    bool is_swapped, is_fortran;
    conv_type type; /* the one that holds such items */
    int64_t extents[MOST_ARRAY_AXES];
    int count;
} npy_header;

/* Leaves the source at the first item. */
conv_status npy_read_header(source *in, npy_header *header, conv_error *error);

/* A C-ordered array in the host's byte order. `*size` is 0 or what an earlier call made it, which
 * leaves room for one more axis. */
conv_status npy_write_header(sink *out, conv_type type, const int64_t *extents, int count,
                             int64_t *size, conv_error *error);

#endif
