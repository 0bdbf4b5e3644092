/* libtiff on a source or a sink, with its complaints turned into errors. */
#ifndef CONV_IO_FORMATS_TIFF_FILE_H
#define CONV_IO_FORMATS_TIFF_FILE_H

#include <tiffio.h>

#include "io/codec.h"

typedef struct tiff_file {
    source *source;
    sink *sink;  /* in place of that; while it is NULL, what libtiff writes is discarded */
    int64_t end; /* where libtiff appends to the sink */
    TIFF *tiff;
    int64_t shift;        /* added to every position that libtiff reads from */
    conv_status transfer; /* of the first read or write that failed, which libtiff may overlook */
    conv_error transfer_error;
} tiff_file;

/* Opens the file if need be, and reads the directory at this offset. Close it after a failure too.
 */
conv_status tiff_turn_to(tiff_file *file, uint64_t directory, conv_error *error);

/* Opens one to be written, with no sink yet. */
conv_status tiff_create(tiff_file *file, bool big_endian, conv_error *error);
void tiff_close(tiff_file *file);

/* Judges the calls to libtiff that this thread has made since its last check. */
conv_status tiff_check(tiff_file *file, bool succeeded, conv_error *error);

/* A field's value, or its default, or 0. */
uint16_t tiff_short(TIFF *tiff, uint32_t tag);
uint32_t tiff_long(TIFF *tiff, uint32_t tag);

#endif
