/* From the many ways in which a TIFF page stores samples to the types of an image. */
#ifndef CONV_IO_FORMATS_TIFF_SAMPLES_H
#define CONV_IO_FORMATS_TIFF_SAMPLES_H

#include "io/formats/tiff_ycbcr.h"

typedef struct tiff_samples {
    int bits, format; /* a SAMPLEFORMAT_ */
    int per_pixel;
    bool in_planes, is_inverted, is_ycbcr;
    tiff_cell cell;             /* 1 by 1, unless YCbCr is subsampled */
    const uint16_t *palette[3]; /* libtiff's, or NULL */
    int palette_shift;          /* down to 8 bits, where that loses nothing */
    bool palette_is_identity;
    /* What they become: */
    int channels;
    conv_type type;
    conv_alpha alpha;
    colour_model colours;
} tiff_samples;

/* Describes the current page, or says why it is not supported. Of intensities, a palette says only
 * how they are displayed. */
conv_status tiff_describe_samples(TIFF *tiff, bool are_intensities, tiff_samples *samples,
                                  conv_error *error);

/* Converts `count` decoded pixels of one plane into their places in `to`. */
void tiff_convert_samples(const tiff_samples *samples, int plane, const uint8_t *from,
                          int64_t count, void *to);

#endif
