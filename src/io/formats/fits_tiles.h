/* Writes an image as fpack's table of compressed tiles. A tile is a row. GZIP_2 loses nothing of
 * any type, where the usual Rice coding would round floats a second time. */
#ifndef CONV_IO_FORMATS_FITS_TILES_H
#define CONV_IO_FORMATS_FITS_TILES_H

#include "io/formats/fits_output.h"

typedef struct fits_tiles {
    int64_t count, width;
    conv_type type;
    int64_t heap_bytes, largest; /* known once they are written */
} fits_tiles;

/* The cards that start the table's header. They are as many before the writing as after. */
conv_status fits_tiles_describe(const fits_tiles *tiles, int axis_count, blob *cards,
                                conv_error *error);

/* Compresses `rows`, which are as a plain image's data would be, into a table at `position`. */
conv_status fits_tiles_write(fits_tiles *tiles, const scratch *rows, fits_output *file,
                             int64_t position, conv_error *error);

#endif
