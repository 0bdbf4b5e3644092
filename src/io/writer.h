/* Writes an image file of any format, some rows at a time. The file appears at writer_commit().
 * Messages start with the file's name. */
#ifndef CONV_IO_WRITER_H
#define CONV_IO_WRITER_H

#include "io/codec.h"
#include "io/format.h"

enum { DEFAULT_QUALITY = 95 };

typedef struct image_writer image_writer;

typedef struct writer_options {
    const image_format *format;
    image_contents contents; /* of the output. Frames may add pages to it. */
    int quality;             /* 1 to 100, or 0 for the default */
    compression_effort effort;
    int64_t memory; /* for a format that cannot be streamed; 0 for half of RAM */
} writer_options;

/* "-" is standard output. `path` must outlive the writer. */
conv_status writer_open(const char *path, writer_options options, image_writer **opened,
                        conv_error *error);

/* Whether the output's own readers would apply this page's calibration. No other may be begun with
 * one. */
bool writer_declares_calibration(const image_format *format, const char *path,
                                 const image_page *page);

/* Refuses a page that the format could hold only with a loss: its type, channels, mask or nodata.
 * Where the format has no pages, a further one is a frame, which a stream gets as soon as it ends.
 * One image_page may stand for all pages of a stack: what describes more than the pixels is written
 * only on the page with its number. */
conv_status writer_begin_page(image_writer *writer, const image_page *page, conv_error *error);

/* Takes the page's next rows. The last row ends the page. */
conv_status writer_write(image_writer *writer, const conv_image *rows, conv_error *error);

/* The bytes of its `memory` that the writer needs for this page. */
int64_t writer_memory_held(const image_writer *writer);

/* A sentence on the coordinates, colour description or a map's tags that the format could not
 * hold, without the file's name; or NULL. Valid until the writer is closed. */
const char *writer_note(image_writer *writer);

conv_status writer_commit(image_writer *writer, conv_error *error);

/* Discards a file that was not committed. */
void writer_close(image_writer *writer);

#endif
