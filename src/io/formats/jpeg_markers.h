/* The metadata in a JPEG's markers, in both directions. */
#ifndef CONV_IO_FORMATS_JPEG_MARKERS_H
#define CONV_IO_FORMATS_JPEG_MARKERS_H

#include <stdio.h>

#include <jpeglib.h>

#include "io/codec.h"

/* Call before the header is read. */
void jpeg_keep_markers(j_decompress_ptr codec);

/* `appended` receives the size of the pictures of its own that follow the JPEG. */
conv_status jpeg_read_markers(j_decompress_ptr codec, image_metadata *metadata, int64_t *appended,
                              omissions *left_out, conv_error *error);

/* Appends whole markers, and adds the KIND of what is too large for them to `dropped`. */
conv_status jpeg_build_markers(const image_metadata *metadata, blob *markers, unsigned *dropped,
                               conv_error *error);

#endif
