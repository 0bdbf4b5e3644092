/* A nameless file in $TMPDIR, which is made at the first write. All zeros is an empty one. */
#ifndef CONV_IO_FILE_SCRATCH_H
#define CONV_IO_FILE_SCRATCH_H

#include "conv.h"

typedef struct scratch {
    int descriptor;
    int64_t size; /* 0 while there is no file */
} scratch;

conv_status scratch_write(scratch *file, int64_t offset, const void *data, int64_t size,
                          conv_error *error);

/* What was never written reads as zeros. */
conv_status scratch_read(const scratch *file, int64_t offset, void *data, int64_t size,
                         conv_error *error);

/* Leaves an empty one. */
void scratch_close(scratch *file);

#endif
