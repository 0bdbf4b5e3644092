/* ImageJ's description of a stack, which is lines of key=value, and its two private TIFF fields. */
#ifndef CONV_IO_METADATA_IMAGEJ_H
#define CONV_IO_METADATA_IMAGEJ_H

#include "io/metadata/axes.h"
#include "io/metadata/grid.h"
#include "io/metadata/metadata.h"

enum { TAG_IMAGEJ_SIZES = 50838, TAG_IMAGEJ_DATA = 50839 };

static inline bool imagej_describes(const blob *text) {
    return text->data && starts_with(blob_text(text), "ImageJ=");
}

/* For pages of `samples` samples a pixel. */
array_axes imagej_axes(const blob *text, int samples);

/* Describes a plain stack, as ImageJ does when the description is not true of the pages. */
conv_status imagej_flatten(blob *text, int64_t pages, conv_error *error);

/* Describes a hyperstack with these axes, which are in ImageJ's order. */
conv_status imagej_set_axes(blob *text, const array_axes *axes, conv_error *error);

/* As metadata_forget_unit(). */
bool imagej_forget_unit(blob *text);

conv_spacing imagej_spacing(const blob *text, resolution density);

/* Makes a page with no description the first of a stack with this depth and spacing. */
conv_status imagej_describe(image_metadata *metadata, const conv_spacing *spacing, int64_t depth,
                            conv_error *error);

/* ImageJ applies a calibration only to such samples. */
bool imagej_calibrates(const conv_image *shape);

/* The straight line that the text gives samples of this shape, or UNCALIBRATED. */
calibration imagej_calibration(const blob *text, const conv_image *shape);

/* Whether it gives any other function, which is carried but not understood. */
bool imagej_has_curve(const blob *text);

conv_status imagej_set_calibration(blob *text, const conv_image *shape, calibration line,
                                   conv_error *error);

/* The private data has the byte order of the file that it came from. */
bool imagej_is_big_endian(const image_metadata *metadata);

/* As metadata_move(), for a stack that had the layout `old`. */
conv_status imagej_move(image_metadata *metadata, stack_layout old, const sample_grid *grid,
                        conv_error *error);

#endif
