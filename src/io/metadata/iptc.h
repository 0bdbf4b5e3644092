/* IPTC's records, and the Photoshop resources among which JPEG keeps them. */
#ifndef CONV_IO_METADATA_IPTC_H
#define CONV_IO_METADATA_IPTC_H

#include "io/metadata/metadata.h"

/* Adds a BLOCK_IPTC, unless there is one, and a BLOCK_PHOTOSHOP without its thumbnails. */
conv_status iptc_read_resources(const blob *resources, image_metadata *metadata, conv_error *error);

/* Appends those two blocks as resources. */
conv_status iptc_write_resources(const image_metadata *metadata, blob *resources,
                                 conv_error *error);

void iptc_remove_preview(blob *records);

#endif
