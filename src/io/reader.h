/* Reads an image file of any format, some rows at a time, turned as it is meant to be displayed.
 * Messages start with the file's name. */
#ifndef CONV_IO_READER_H
#define CONV_IO_READER_H

#include "io/codec.h"
#include "io/format.h"

typedef struct image_reader image_reader;

typedef struct reader_options {
    int64_t memory;   /* for an image that cannot be streamed; 0 for half of RAM */
    bool any_order;   /* rows may be asked for again; otherwise each once, top to bottom */
    const char *axes; /* such as "ZYX", for an array that does not name its own; or NULL */
    bool is_gray;     /* such an array's last axis is not channels, however short */
} reader_options;

/* "-" is standard input. `path` must outlive the reader, which starts on the first page. */
conv_status reader_open(const char *path, reader_options options, image_reader **opened,
                        conv_error *error);
void reader_close(image_reader *reader);

/* What messages call the input at `path`. */
const char *reader_name(const char *path);

/* TIFF for a VRT, which cannot be written. */
const image_format *reader_format(const image_reader *reader);
image_contents reader_contents(const image_reader *reader);

/* Fails, and says why, unless the pages are alike and make up whole volumes. A single picture has a
 * depth of 1. Frames are no stack: only the first is counted. */
conv_status reader_stack(const image_reader *reader, stack_layout *stack, conv_error *error);

/* The bytes of its `memory` that the reader needs for this page. */
int64_t reader_memory_held(const image_reader *reader);

/* The current page, which the caller may change. Valid until reader_next_page(). */
image_page *reader_page(image_reader *reader);

/* Goes on to the next page, or to the next frame once all of this one has been read. On a pipe that
 * waits until the frame starts or the pipe ends. */
conv_status reader_next_page(image_reader *reader, bool *found, conv_error *error);

/* The file's images, of which most formats have one. All else here is about the current one. */
int reader_images(const image_reader *reader, const image_entry **images);

/* Turns to an image's first page. Where there is only one, call it before anything is read. */
conv_status reader_seek_image(image_reader *reader, int image, conv_error *error);

/* What the file holds and no page shows. More may be found as it is read. */
const omissions *reader_left_out(const image_reader *reader);

/* The current page's place in its own frame. */
int64_t reader_page_in_frame(const image_reader *reader);

/* For a caller that has taken all pages as one stack: fails if a further frame would be lost. */
conv_status reader_end_stack(image_reader *reader, conv_error *error);

/* Fills `rows`, which has the page's shape but for its height, from row `y` on. */
conv_status reader_read(image_reader *reader, int64_t y, const conv_image *rows, conv_error *error);

/* The same for any rows of any page of a stack, in any order. It leaves reader_page() alone, so
 * another thread may be using that. */
conv_status reader_read_page(image_reader *reader, int64_t page, int64_t y, const conv_image *rows,
                             conv_error *error);

#endif
