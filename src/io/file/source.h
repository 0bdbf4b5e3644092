/* The bytes of an input, buffered. A pipe can seek too: what has come is kept, in memory
 * while it is little and then in a scratch file. */
#ifndef CONV_IO_FILE_SOURCE_H
#define CONV_IO_FILE_SOURCE_H

#include "conv.h"

typedef struct source source;

/* "-" is standard input. */
conv_status source_open(const char *path, source **opened, conv_error *error);

/* Reads a copy of an open descriptor. */
conv_status source_open_descriptor(int descriptor, source **opened, conv_error *error);
void source_close(source *in);

/* Whether it is a regular file, and this frame starts at its first byte. */
bool source_is_whole_file(const source *in);

/* Lets up to `bytes` of a pipe be kept in memory. Returns how many may be: 0 for a file. */
int64_t source_allow_memory(source *in, int64_t bytes);

/* Goes on to a frame that starts at the position, which becomes 0. What lay before is forgotten. */
void source_start_frame(source *in);

int64_t source_position(const source *in);
void source_seek(source *in, int64_t position);

/* A promise to seek no more, so that the rest of this frame of a pipe need not be kept. */
void source_forward_only(source *in);

/* Returns `size`, or less at the end of the input or after a failure. */
int64_t source_read_some(source *in, void *data, int64_t size);

/* Points to the next bytes, as many as are at hand, and passes them. Returns how many, or 0 as
 * above. They are valid until the next read, and even a forward-only source can seek among them. */
int64_t source_borrow(source *in, const uint8_t **data);

/* The next byte, or EOF. */
int source_byte(source *in);

/* Explains why a read came up short. Never returns CONV_OK. */
conv_status source_failure(const source *in, conv_error *error);

/* Fails if a read has, as opposed to meeting the end. */
conv_status source_check(const source *in, conv_error *error);

conv_status source_read(source *in, void *data, int64_t size, conv_error *error);

/* Reads rows that follow one another with no gaps. */
conv_status source_read_rows(source *in, const conv_image *rows, conv_error *error);

/* Waits for the end of a pipe. */
int64_t source_size(source *in);

/* Refuses a header that needs an input of `size` bytes when the input is shorter. A forward-only
 * pipe passes, and fails when it runs dry. */
conv_status source_require(source *in, int64_t size, conv_error *error);

#endif
