/* YCbCr of 8 bits, whose colour may be stored once for each cell of several pixels. */
#ifndef CONV_IO_FORMATS_TIFF_YCBCR_H
#define CONV_IO_FORMATS_TIFF_YCBCR_H

#include "io/formats/tiff_file.h"

typedef struct tiff_cell {
    int width, height;
} tiff_cell;

tiff_cell tiff_ycbcr_cell(TIFF *tiff);

/* The bytes of one row of cells, for `width` pixels. */
int64_t tiff_ycbcr_bytes(tiff_cell cell, int64_t width);

/* Gives each of `count` pixels of row `y` of a block its three samples. */
void tiff_ycbcr_spread(tiff_cell cell, const uint8_t *cells, int64_t y, int64_t count, uint8_t *to);

/* In place, by the current page's coefficients. */
conv_status tiff_ycbcr_to_rgb(TIFF *tiff, const conv_image *rows, conv_error *error);

#endif
