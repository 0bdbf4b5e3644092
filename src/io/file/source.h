/* The bytes of an input, buffered. A pipe can seek too: what has come is kept in a scratch file. */
#ifndef CONV_IO_FILE_SOURCE_H
#define CONV_IO_FILE_SOURCE_H

#include "conv.h"

typedef struct source source;

/* "-" is standard input. */
conv_status source_open(const char *path, source **opened, conv_error *error);
void source_close(source *in);

int64_t source_position(const source *in);
void source_seek(source *in, int64_t position);

/* A promise to seek no more, so that the rest of a pipe need not be kept. */
void source_forward_only(source *in);

/* Returns `size`, or less at the end of the input or after a failure. */
int64_t source_read_some(source *in, void *data, int64_t size);

/* The next byte, or EOF. */
int source_byte(source *in);

/* Explains why a read came up short. Never returns CONV_OK. */
conv_status source_failure(const source *in, conv_error *error);

conv_status source_read(source *in, void *data, int64_t size, conv_error *error);

/* Reads rows that follow one another with no gaps. */
conv_status source_read_rows(source *in, const conv_image *rows, conv_error *error);

/* Waits for the end of a pipe. */
int64_t source_size(source *in);

/* Refuses a header that needs an input of `size` bytes when the input is shorter. A forward-only
 * pipe passes, and fails when it runs dry. */
conv_status source_require(source *in, int64_t size, conv_error *error);

#endif
