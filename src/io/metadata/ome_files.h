/* OME's XML may name the files that hold its planes. Readers follow those names, so an output must
 * not keep one that leads to unfiltered pixels. */
#ifndef CONV_IO_METADATA_OME_FILES_H
#define CONV_IO_METADATA_OME_FILES_H

#include "io/codec.h"

/* For the first page of a TIFF with this description. A lone file loses its name and its UUID, and
 * so stands for itself under any name. One of a set gets a BLOCK_FILE_SET. */
conv_status ome_files_read(decoder *in, const blob *description, conv_error *error);

/* Refuses an output, NULL for a stream, where the names of a set would lead to the input's files or
 * miss the output itself. */
conv_status ome_files_check(const image_metadata *metadata, const char *output, conv_error *error);

#endif
