/* The bytes of an output, buffered. A file appears whole, at sink_commit(), or not at all. Pipes
 * and devices are written directly. */
#ifndef CONV_IO_FILE_SINK_H
#define CONV_IO_FILE_SINK_H

#include <limits.h>

#include "conv.h"

typedef struct sink sink;

/* True for "-", which is standard output, and for a pipe or a device. */
bool sink_is_stream(const char *path);

/* The name that an output replaces. Unlike realpath(), this also follows a link to a file that does
 * not exist yet. Leaves a failure's cause in errno. */
bool sink_follow_links(const char *path, char target[PATH_MAX]);

conv_status sink_open(const char *path, sink **opened, conv_error *error);

/* One that may seek and is never committed: on the disk of `near`, or else in $TMPDIR. Close it
 * after a failure too. */
conv_status sink_open_scratch(const sink *near, sink **opened, conv_error *error);

/* Files that go or appear when this one, which is no stream, is committed. */
conv_status sink_remove_sidecar(sink *out, const char *path, conv_error *error);
conv_status sink_add_sidecar(sink *out, const char *path, const void *data, int64_t size,
                             conv_error *error);

/* Whether bytes that were sent cannot be taken back. */
bool sink_has_stream(const sink *out);

/* Lets up to `bytes` for a stream that has to seek wait in memory, and not in a scratch file. */
void sink_allow_memory(sink *out, int64_t bytes);
int64_t sink_memory_held(const sink *out);

/* Sends what was written on to a stream. The next frame follows it, from position 0. */
conv_status sink_end_frame(sink *out, conv_error *error);

/* Call before a frame's first write. A stream then gets its bytes when the frame ends. */
conv_status sink_allow_seeking(sink *out, conv_error *error);

int64_t sink_size(const sink *out);
void sink_seek(sink *out, int64_t position);

conv_status sink_write(sink *out, const void *data, int64_t size, conv_error *error);

/* Writes rows one after another with no gaps. */
conv_status sink_write_rows(sink *out, const conv_image *rows, conv_error *error);

/* Reads what was written, from a sink that may seek. */
conv_status sink_read(sink *out, void *data, int64_t size, conv_error *error);

conv_status sink_commit(sink *out, conv_error *error);

/* Discards a file that was not committed. */
void sink_close(sink *out);

#endif
