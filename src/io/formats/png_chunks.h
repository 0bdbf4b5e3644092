/* The metadata in a PNG's chunks, but for the profile and the resolution, which libpng handles. */
#ifndef CONV_IO_FORMATS_PNG_CHUNKS_H
#define CONV_IO_FORMATS_PNG_CHUNKS_H

#include "io/codec.h"

/* Their types, each followed by a zero. */
#define PNG_CARRIED_CHUNKS "eXIf\0iTXt\0tEXt\0zTXt\0cICP\0mDCV\0cLLI\0gAMA\0cHRM\0sRGB"

enum { PNG_TYPE_BYTES = 4 };

/* Takes the chunk whose contents are the source's next bytes, if it is one of those. */
conv_status png_take_chunk(const char *type, source *in, int64_t size, image_metadata *metadata,
                           conv_error *error);

/* Gives the type and contents of the chunk that holds a block. They stay empty if none does. */
conv_status png_build_chunk(const image_metadata *metadata, const metadata_block *block,
                            char type[PNG_TYPE_BYTES], blob *contents, conv_error *error);

#endif
