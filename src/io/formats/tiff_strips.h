/* The pixels of one directory of a TIFF that is being written: a page, or its mask. libtiff encodes
 * and writes them, in the place that it is told is the end of the file. */
#ifndef CONV_IO_FORMATS_TIFF_STRIPS_H
#define CONV_IO_FORMATS_TIFF_STRIPS_H

#include "io/formats/tiff_file.h"
#include "io/metadata/ifd.h"

typedef struct strip_format {
    conv_image shape;
    bool is_mask; /* a bit for the last channel of each pixel; otherwise the first channels */
    bool is_planar, big_endian;
    compression_effort effort;
} strip_format;

/* All zeros at first. It serves page after page, since libtiff's encoder is costly to set up. */
typedef struct tiff_strips {
    strip_format format;
    int64_t origin; /* of uncompressed pixels, which lie in one piece; the caller sets it */
    tiff_file file;
    int64_t rows;   /* in a strip */
    uint8_t *plain; /* a strip of each plane */
} tiff_strips;

/* Release them after a failure too. `held` grows by the memory that they take. */
conv_status tiff_strips_start(tiff_strips *strips, strip_format format, int64_t *held,
                              conv_error *error);
void tiff_strips_release(tiff_strips *strips);

/* The size of the pixels, uncompressed. */
int64_t tiff_strips_bytes(const tiff_strips *strips);

/* Takes the page's rows from `y` on. A compressed strip goes to `end`, which moves past it. */
conv_status tiff_strips_write(tiff_strips *strips, int64_t y, const conv_image *rows, sink *out,
                              int64_t *end, conv_error *error);

/* Adds the fields that say how and where the samples are stored. */
conv_status tiff_strips_describe(const tiff_strips *strips, bool wide, image_metadata *fields,
                                 conv_error *error);

#endif
