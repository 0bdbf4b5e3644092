/* Looks into EXIF data and edits it in place, so that the offsets inside a maker's private notes
 * stay valid. Data that is empty or malformed has no fields. */
#ifndef CONV_IO_METADATA_EXIF_H
#define CONV_IO_METADATA_EXIF_H

#include "io/metadata/grid.h"
#include "io/metadata/metadata.h"

/* What JPEG puts before EXIF data, counting the string's own end. Some put it in PNG too. */
#define EXIF_PREFIX "Exif\0"

void exif_remove_prefix(blob *exif);

/* The field's value, or 0. */
unsigned exif_orientation(const blob *exif);
resolution exif_resolution(const blob *exif);

/* Describes the picture after it has been turned upright. */
void exif_make_upright(blob *exif, bool swaps_axes);

/* As metadata_move(). */
void exif_move(blob *exif, const conv_image *shape, const sample_grid *grid);

/* A thumbnail, or a preview in a maker's notes, would go on showing what a blur was meant to hide.
 */
void exif_remove_pictures(blob *exif);

#endif
