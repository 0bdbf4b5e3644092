/* The pixels of one TIFF directory: a page, or its mask. They are stored in blocks: tiles, or
 * strips, which are tiles as wide as the page. One row of blocks is held at a time, unless a strip
 * is so tall that it is better read line by line. */
#ifndef CONV_IO_FORMATS_TIFF_BLOCKS_H
#define CONV_IO_FORMATS_TIFF_BLOCKS_H

#include "io/formats/tiff_samples.h"
#include "io/metadata/ifd.h"

typedef struct tiff_blocks {
    tiff_file file;
    tiff_samples samples;
    int64_t width, height, line_bytes; /* of a block; a line is one of its rows of cells */
    int64_t largest_stored, end; /* of the blocks, and of them and their directory in the file */
    int planes;
    bool is_sparse;  /* some blocks are not stored, and stand for zeros */
    bool is_shifted; /* the file's `shift` will change, so libtiff must keep no bytes */
    bool by_line;
    int64_t page_height;
    uint8_t *block;
    int64_t room;    /* at `block`, for `held` too */
    conv_image held; /* converted rows from `first_held` on */
    int64_t first_held;
} tiff_blocks;

/* Takes the current directory, whose `samples` are described, and checks it against the file. */
conv_status tiff_blocks_describe(tiff_blocks *blocks, const conv_image *shape,
                                 const ifd_file *fields, conv_error *error);

/* Chooses how to read within `memory`, and returns the bytes that it will take. */
int64_t tiff_blocks_plan(tiff_blocks *blocks, int64_t memory);

/* Points to a converted row, which is valid until the next call. */
conv_status tiff_blocks_row(tiff_blocks *blocks, int64_t y, const char **row, conv_error *error);

/* Goes on to a page that lies this many bytes after the one that the directory lists. */
void tiff_blocks_shift(tiff_blocks *blocks, int64_t shift);

void tiff_blocks_close(tiff_blocks *blocks);

#endif
