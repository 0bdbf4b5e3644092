/* The callbacks of a run: rows from the reader to the operation, and from there to the writer. */
#ifndef CONV_CLI_APPLY_ROW_STREAM_H
#define CONV_CLI_APPLY_ROW_STREAM_H

#include "cli/apply/noise.h"
#include "cli/apply/values.h"
#include "io/file/scratch.h"
#include "io/writer.h"

typedef struct row_stream {
    volume run; /* whose `user` is the stream */
    value_path path;
    const noise_state *noise; /* or NULL */
    image_reader *reader;
    image_writer *writer;
    conv_image stored;   /* the input's page as the reader gives it */
    conv_image results;  /* the output's, as it is stored, with all its channels */
    image_page page;     /* of the output; its metadata is the reader's */
    bool follows_writes; /* run.advance() is to be called for the rows that are written */

    /* Each belongs to the reads or to the writes, which may overlap. */
    bool watches_rounding, has_rounded; /* to float32 */
    bool read_failed;
    bool is_black; /* starts as true to watch for that */
    bool page_is_open, write_failed;
    scratch waiting; /* results whose channels become pages */
    recoding_counts counts;
} row_stream;

conv_pages_fn row_stream_read, row_stream_write;

/* The pages of the output for each of a run's: 1, unless each channel is a page. */
static inline int row_stream_page_factor(const row_stream *stream) {
    return stream->results.channels / stream->page.shape.channels;
}

/* The most bytes that the two allocate. */
int64_t row_stream_memory(const row_stream *stream);

#endif
