/* What a page of an image file holds besides its pixels. All zeros means nothing. */
#ifndef CONV_IO_METADATA_METADATA_H
#define CONV_IO_METADATA_METADATA_H

#include "conv.h"

/* Owned bytes. */
typedef struct blob {
    uint8_t *data;
    size_t size;
} blob;

typedef enum length_unit { UNIT_NONE, UNIT_INCH, UNIT_CENTIMETRE, UNIT_METRE } length_unit;

/* Pixels per unit, or 0 when unknown. With no unit, only the ratio has a meaning. */
typedef struct resolution {
    double x, y;
    length_unit unit;
} resolution;

/* How to display samples that have no profile, in PNG's terms: numbers are times 100,000. */
typedef struct colour_hints {
    bool is_srgb, has_chromaticities;
    int rendering_intent;
    int32_t gamma, chromaticities[8];
} colour_hints;

typedef struct image_metadata {
    resolution resolution;
    blob icc_profile;
    blob exif;       /* from its byte-order mark on */
    blob stack_axes; /* the text by which ImageJ, OME or tifffile arranges the pages; ends in 0 */
    colour_hints colour;
    int white_level;     /* a PNM's maxval */
    bool is_compressed;  /* of a TIFF page */
    bool is_preview;     /* a smaller copy of another page */
    bool has_gray_bands; /* the channels are separate measurements, not red, green and blue */
} image_metadata;

typedef struct image_page {
    conv_image shape; /* has no data */
    image_metadata metadata;
} image_page;

/* Replaces the contents with a copy of `data`, or with zeros when `data` is NULL. */
conv_status blob_set(blob *bytes, const void *data, size_t size, conv_error *error);
void blob_release(blob *bytes);

/* The same resolution in another real unit. One that has no unit stays as it is. */
resolution resolution_in(resolution from, length_unit unit);

/* Rounded for a file's integer field; 0 when it does not fit. */
uint32_t resolution_field(double value, uint32_t largest);

void metadata_release(image_metadata *metadata);

#endif
