/* XMP packets. */
#ifndef CONV_IO_METADATA_XMP_H
#define CONV_IO_METADATA_XMP_H

#include "io/metadata/blob.h"

/* Removes the pictures that the packet holds or announces. Where the file has an orientation of its
 * own, the packet then describes the picture turned upright. */
conv_status xmp_clean(blob *xmp, bool is_oriented, bool swaps_axes, conv_error *error);

/* Takes in the properties that a JPEG had no room for in its main packet. */
conv_status xmp_merge(blob *xmp, const blob *extension, conv_error *error);

#endif
