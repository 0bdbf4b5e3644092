/* How far apart a file says that its samples are. */
#ifndef CONV_IO_METADATA_SPACING_H
#define CONV_IO_METADATA_SPACING_H

#include "io/metadata/metadata.h"
#include "io/metadata/units.h"

/* Along the axes for which the page declares one. A size for printing is none. */
conv_spacing metadata_spacing(const image_metadata *metadata);

/* Has a page with no other metadata declare this spacing: in FITS cards, and as ImageJ does. */
conv_status metadata_set_spacing(image_metadata *metadata, const conv_spacing *spacing,
                                 int64_t depth, conv_error *error);

/* Along any axis. */
bool spacing_is_known(const conv_spacing *spacing);
bool spacing_equal(const conv_spacing *a, const conv_spacing *b);

/* Whether they are the same, but for rounding, along each axis that both know. */
bool spacing_agrees(const conv_spacing *a, const conv_spacing *b);

typedef struct spacing_text {
    char text[80];
} spacing_text;

/* As --spacing takes it, with a ? for an axis that is not known. */
spacing_text spacing_describe(const conv_spacing *spacing);

#endif
