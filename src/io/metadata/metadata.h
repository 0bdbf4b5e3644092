/* What a page of an image file holds besides its pixels. All zeros means nothing.
 *
 * Most of it is carried without being understood, as blocks. A decoder adds the blocks that it
 * finds, and an encoder is handed those of the kinds that it keeps. */
#ifndef CONV_IO_METADATA_METADATA_H
#define CONV_IO_METADATA_METADATA_H

#include "io/file/source.h"
#include "io/metadata/axes.h"
#include "io/metadata/blob.h"

typedef enum block_kind {
    BLOCK_ICC_PROFILE,
    BLOCK_PNG_COLOUR, /* cICP, gAMA and their like */
    BLOCK_PNG_SRGB,   /* the same, where they say only what a viewer assumes anyway */
    BLOCK_EXIF,       /* from its byte-order mark on */
    BLOCK_XMP,
    BLOCK_XMP_EXTENSION, /* what did not fit in a JPEG's one marker */
    BLOCK_IPTC,
    BLOCK_PHOTOSHOP, /* its other resources, such as paths */
    BLOCK_COMMENT,
    BLOCK_PNG_TEXT,
    BLOCK_TIFF_FIELD,      /* others that are safe to copy, such as an instrument's settings */
    BLOCK_TIFF_BANDS,      /* which of the extra samples are alpha */
    BLOCK_STACK_AXES,      /* the text by which ImageJ, OME or tifffile arranges the pages */
    BLOCK_IMAGEJ,          /* labels, ranges, each channel's LUT, selections */
    BLOCK_LUT,             /* how TIFF displays the intensities of a stack */
    BLOCK_FILE_SET,        /* the input's path, if its OME XML names other files */
    BLOCK_JPEG_CODING,     /* its quantisation and subsampling */
    BLOCK_GEOREFERENCE,    /* a georeference */
    BLOCK_PROJECTION_FILE, /* a map's .prj */
    BLOCK_GDAL,            /* the rest of what GDAL says of a map */
    BLOCK_MAP_LAYOUT,      /* a map's tiles, compression and overviews */
    BLOCK_CALIBRATION,     /* a calibration for each channel, or one for all */
    BLOCK_ARRAY_SHAPE,     /* an array_axes */
    BLOCK_FITS_HEADER,     /* cards; the tag numbers the unit, the type its Z axis */
    BLOCK_FITS_OTHER,      /* a run of units that hold no image */
} block_kind;

/* A set of kinds is a sum of these. */
#define KIND(kind) (1u << (kind))
#define ALL_KINDS (~0u)

/* The tag of a cICP chunk, which overrules a profile. */
enum { PNG_CODING_POINTS = 0x63494350 };

typedef struct metadata_block {
    block_kind kind;
    uint32_t tag; /* a TIFF field's, a PNG chunk's type, or whatever its codec needs */
    int type;     /* a TIFF field's, whose numbers are in the host's order */
    blob bytes;
    /* In place of the bytes, a block of any size may stay in the input while its reader is open. */
    source *source;
    int64_t offset, size;
} metadata_block;

typedef enum length_unit { UNIT_NONE, UNIT_INCH, UNIT_CENTIMETRE, UNIT_METRE } length_unit;

/* Pixels per unit, or 0 when unknown. With no unit, only the ratio has a meaning. */
typedef struct resolution {
    double x, y;
    length_unit unit;
} resolution;

typedef enum colour_model {
    GRAY_OR_RGB, /* by the number of channels */
    GRAY_BANDS,  /* separate measurements */
    CMYK,        /* 0 is no ink */
} colour_model;

/* A stored sample stands for the value sample * scale + offset. */
typedef struct calibration {
    double scale, offset;
} calibration;

#define UNCALIBRATED ((calibration){1, 0})

static inline bool same_calibration(calibration a, calibration b) {
    return a.scale == b.scale && a.offset == b.offset;
}

typedef struct image_metadata {
    metadata_block *blocks;
    int block_count;
    int64_t block_bytes;
    resolution resolution;
    colour_model colours;
    bool has_nodata;
    double nodata;
    int white_level;               /* a PNM's maxval */
    bool is_compressed, is_planar; /* of a TIFF page */
    bool is_imagej;                /* the file's first page has ImageJ's description */
    bool is_lossy;                 /* as a JPEG is */
    int quality;                   /* of a lossy WebP, from 1 to 100; otherwise 0 */
    bool had_class_codes;          /* the file holds a palette's indices, the page their colours */
    bool is_derived;               /* by a formula, so the unit of a map's bands does not hold */
    bool has_new_bands;            /* nor does the rest of their description */
    const char *history; /* what has been done to the page, for a format that records it; or NULL */
} image_metadata;

typedef struct image_page {
    conv_image shape; /* has no data */
    image_metadata metadata;
    int64_t number; /* from 0 */
} image_page;

/* Adds a block that is `label` with a copy of `data`, or with zeros when `data` is NULL. */
conv_status metadata_add(image_metadata *metadata, metadata_block label, const void *data,
                         int64_t size, conv_error *error);

/* The same with the source's next bytes. */
conv_status metadata_read(image_metadata *metadata, metadata_block label, source *in, int64_t size,
                          conv_error *error);

/* The same with `bytes`, unless they are empty or the `status` of their making is a failure, which
 * is then returned. Releases them either way. */
conv_status metadata_adopt(image_metadata *metadata, metadata_block label, blob *bytes,
                           conv_status status, conv_error *error);

/* The first block of a kind, or NULL. A tag of 0 matches any. */
metadata_block *metadata_find(const image_metadata *metadata, block_kind kind, uint32_t tag);

/* The first such block's bytes, which are empty when there is none. */
const blob *metadata_bytes(const image_metadata *metadata, block_kind kind);

/* The contents of the BLOCK_ARRAY_SHAPE, or NULL. */
array_axes *metadata_axes(const image_metadata *metadata);

/* Says what the samples mean: `count` is 1 for all channels, or the number that are not alpha.
 * Calibrations that change no value are not recorded, so a count of 0 removes the block. */
conv_status metadata_calibrate(image_metadata *metadata, const calibration *channels, int count,
                               conv_error *error);

/* UNCALIBRATED where the file says nothing. */
calibration metadata_calibration(const image_metadata *metadata, int channel);

/* How many different calibrations are recorded: 0, 1 for all channels, or one for each. */
int metadata_calibration_count(const image_metadata *metadata);

unsigned metadata_kinds(const image_metadata *metadata);
void metadata_remove(image_metadata *metadata, unsigned kinds);

/* Of the blocks, only those of these kinds. */
conv_status metadata_copy(const image_metadata *from, unsigned kinds, image_metadata *to,
                          conv_error *error);
void metadata_release(image_metadata *metadata);

/* The same resolution in another real unit. One that has no unit stays as it is. */
resolution resolution_in(resolution from, length_unit unit);

/* Rounded for a file's integer field; 0 when it does not fit. */
uint32_t resolution_field(double value, uint32_t largest);

#endif
