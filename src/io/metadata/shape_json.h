/* tifffile's description of an array: JSON with its "shape", and perhaps its "axes". */
#ifndef CONV_IO_METADATA_SHAPE_JSON_H
#define CONV_IO_METADATA_SHAPE_JSON_H

#include "io/metadata/axes.h"
#include "io/metadata/blob.h"

bool shape_json_describes(const blob *text);

/* Whether only the first page has a directory. */
bool shape_json_is_truncated(const blob *text);

/* Returns whether the shape ends in that of the page, as stored. */
bool shape_json_axes(const blob *text, const conv_image *page, bool planar, array_axes *axes);

/* Makes the text, which may be empty, describe an array of such pages, each with a directory. */
conv_status shape_json_write(blob *text, const array_axes *axes, const conv_image *page,
                             bool planar, conv_error *error);

/* Names a last axis of samples, if the text names its axes. */
conv_status shape_json_add_samples(blob *text, conv_error *error);

#endif
