#include "io/file/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "io/file/descriptor.h"
#include "os/files.h"

enum { BUFFER_BYTES = 64 * KIB, READ_AHEAD_AFTER_SEEK = 4 * KIB };

/* Enough for a frame of 4K video. */
#define MOST_KEPT_IN_MEMORY (32 * MIB)

struct source {
    int file;       /* the input itself, or what is kept of a pipe; -1 while that is in `kept` */
    int pipe;       /* -1 when there is none, or it has ended */
    int64_t origin; /* where in `file` or `kept` the frame starts */
    int64_t size;   /* of a pipe: so far */
    uint8_t *kept;
    int64_t kept_limit;
    bool forward_only, has_gap; /* some of the pipe has not been kept */
    int failure;                /* the errno of a failed read */
    bool is_regular, failed_to_keep;
    int64_t position;
    int64_t buffer_start, buffer_end;
    uint8_t buffer[BUFFER_BYTES];
};

static conv_status attach(source *in, conv_error *error) {
    struct stat status;
    if (in->file < 0 || fstat(in->file, &status) != 0)
        return FAIL(error, CONV_ERROR_DATA, "cannot open: %s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL(error, CONV_ERROR_DATA, "is a folder, not a file");
    in->is_regular = S_ISREG(status.st_mode);
    if (in->is_regular) {
        in->origin = lseek(in->file, 0, SEEK_CUR);
        in->size = status.st_size - in->origin;
        return CONV_OK;
    }
    if (isatty(in->file))
        return FAIL(error, CONV_ERROR_DATA, "is a terminal; name a file or pipe one in");
    in->pipe = in->file;
    in->file = -1;
    file_widen_pipe(in->pipe);
    return CONV_OK;
}

conv_status source_open_descriptor(int descriptor, source **opened, conv_error *error) {
    source *in = malloc(sizeof *in);
    if (!in)
        return OUT_OF_MEMORY(error);
    memset(in, 0, offsetof(source, buffer));
    in->pipe = -1;
    in->file = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    conv_status status = attach(in, error);
    if (status == CONV_OK)
        *opened = in;
    else
        source_close(in);
    return status;
}

conv_status source_open(const char *path, source **opened, conv_error *error) {
    if (strcmp(path, "-") == 0)
        return source_open_descriptor(STDIN_FILENO, opened, error);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(error, CONV_ERROR_DATA, "cannot open: %s", strerror(errno));
    conv_status status = source_open_descriptor(file, opened, error);
    close(file);
    return status;
}

void source_close(source *in) {
    if (!in)
        return;
    if (in->file >= 0)
        close(in->file);
    if (in->pipe >= 0)
        close(in->pipe);
    free(in->kept);
    free(in);
}

bool source_is_whole_file(const source *in) {
    return in->is_regular && in->origin == 0;
}

int64_t source_allow_memory(source *in, int64_t bytes) {
    if (in->file < 0 && !in->kept) {
        in->kept_limit = min64(bytes, MOST_KEPT_IN_MEMORY);
        in->kept = malloc((size_t)in->kept_limit);
    }
    if (!in->kept)
        in->kept_limit = 0;
    return in->has_gap || in->forward_only ? min64(in->kept_limit, BUFFER_BYTES) : in->kept_limit;
}

int64_t source_position(const source *in) {
    return in->position;
}

void source_seek(source *in, int64_t position) {
    in->position = position;
}

void source_forward_only(source *in) {
    in->forward_only = true;
}

/* Adds to what is kept of a pipe. */
static bool keep(source *in, const void *data, int64_t size) {
    if (in->file < 0 && in->size + size <= in->kept_limit) {
        memcpy(in->kept + in->size, data, (size_t)size);
        return true;
    }
    if (in->file < 0) {
        in->file = file_open_scratch();
        if (in->file < 0 || !descriptor_write_all(in->file, 0, in->kept, in->size))
            return false;
        free(in->kept);
        in->kept = NULL;
    }
    return descriptor_write_all(in->file, in->origin + in->size, data, size);
}

/* Takes the pipe's next bytes, and returns how many. */
static int64_t take_from_pipe(source *in, void *data, int64_t size) {
    int64_t count = descriptor_read(in->pipe, CURRENT_OFFSET, data, size);
    in->has_gap |= count > 0 && in->forward_only;
    in->failed_to_keep = count > 0 && !in->forward_only && !keep(in, data, count);
    if (count < 0 || in->failed_to_keep)
        in->failure = errno;
    if (count == 0 || in->failure) {
        close(in->pipe);
        in->pipe = -1;
        return 0;
    }
    in->size += count;
    return count;
}

static void take_from_pipe_until(source *in, int64_t size) {
    while (in->pipe >= 0 && in->size < size) {
        in->buffer_start = in->buffer_end = 0;
        take_from_pipe(in, in->buffer, min64(BUFFER_BYTES, size - in->size));
    }
}

/* One unbuffered read at the position, which stays where it is. */
static int64_t fetch(source *in, void *data, int64_t size) {
    take_from_pipe_until(in, in->position);
    if (in->position < 0 || in->position >= in->size)
        return in->pipe >= 0 && in->position == in->size ? take_from_pipe(in, data, size) : 0;
    size = min64(size, in->size - in->position);
    if (in->has_gap)
        return 0;
    if (in->file < 0) {
        memcpy(data, in->kept + in->position, (size_t)size);
        return size;
    }
    int64_t count = descriptor_read(in->file, in->origin + in->position, data, size);
    if (count < 0)
        in->failure = errno;
    return max64(count, 0);
}

static int64_t buffered_bytes(const source *in) {
    bool inside = in->position >= in->buffer_start && in->position < in->buffer_end;
    return inside ? in->buffer_end - in->position : 0;
}

void source_start_frame(source *in) {
    take_from_pipe_until(in, in->position);
    int64_t start = min64(in->position, in->size), rest = in->size - start;
    if (in->has_gap) { /* then all that has come of the new frame is in the buffer */
        rest = buffered_bytes(in);
        in->origin = in->size = 0;
        in->failed_to_keep = rest > 0 && !keep(in, in->buffer + (start - in->buffer_start), rest);
        in->failure = in->failed_to_keep ? errno : in->failure;
    } else if (in->file >= 0) { /* a scratch file that is used up is used again */
        in->origin = in->pipe >= 0 && rest == 0 ? 0 : in->origin + start;
    } else if (rest > 0) {
        memmove(in->kept, in->kept + start, (size_t)rest);
    }
    in->size = in->failed_to_keep ? 0 : rest;
    in->position = in->buffer_start = in->buffer_end = 0;
    in->forward_only = in->has_gap = false;
}

static bool refill(source *in) {
    bool in_sequence = in->position > 0 && in->position == in->buffer_end;
    int64_t count = fetch(in, in->buffer, in_sequence ? BUFFER_BYTES : READ_AHEAD_AFTER_SEEK);
    in->buffer_start = in->position;
    in->buffer_end = in->position + count;
    return count > 0;
}

int64_t source_read_some(source *in, void *data, int64_t size) {
    int64_t done = 0;
    while (done < size) {
        uint8_t *rest = (uint8_t *)data + done;
        int64_t count = min64(buffered_bytes(in), size - done);
        if (count > 0)
            memcpy(rest, in->buffer + (in->position - in->buffer_start), (size_t)count);
        else if (size - done >= BUFFER_BYTES / 2)
            count = fetch(in, rest, size - done);
        else if (refill(in))
            continue;
        if (count == 0)
            break;
        in->position += count;
        done += count;
    }
    return done;
}

int64_t source_borrow(source *in, const uint8_t **data) {
    if (buffered_bytes(in) == 0 && !refill(in))
        return 0;
    int64_t count = buffered_bytes(in);
    *data = in->buffer + (in->position - in->buffer_start);
    in->position += count;
    return count;
}

int source_byte(source *in) {
    if (buffered_bytes(in) == 0 && !refill(in))
        return EOF;
    return in->buffer[in->position++ - in->buffer_start];
}

conv_status source_failure(const source *in, conv_error *error) {
    if (in->failed_to_keep)
        return FAIL(error, CONV_ERROR_DATA,
                    "cannot keep the piped image in a scratch file: %s; set TMPDIR to a folder "
                    "with room",
                    strerror(in->failure));
    if (in->failure)
        return FAIL(error, CONV_ERROR_DATA, "cannot read: %s", strerror(in->failure));
    if (in->size == 0)
        return FAIL(error, CONV_ERROR_DATA, "the file is empty");
    return FAIL(error, CONV_ERROR_DATA, "the file is cut short: it ends after %" PRId64 " bytes",
                in->size);
}

conv_status source_check(const source *in, conv_error *error) {
    return in->failure ? source_failure(in, error) : CONV_OK;
}

conv_status source_read(source *in, void *data, int64_t size, conv_error *error) {
    return source_read_some(in, data, size) == size ? CONV_OK : source_failure(in, error);
}

conv_status source_read_rows(source *in, const conv_image *rows, conv_error *error) {
    int64_t row_bytes = image_row_bytes(rows);
    if (rows->stride == row_bytes)
        return source_read(in, rows->data, row_bytes * rows->height, error);
    for (int64_t y = 0; y < rows->height; y++)
        TRY(source_read(in, image_row(rows, y), row_bytes, error));
    return CONV_OK;
}

int64_t source_size(source *in) {
    take_from_pipe_until(in, INT64_MAX);
    return in->size;
}

conv_status source_require(source *in, int64_t size, conv_error *error) {
    if (!in->forward_only)
        take_from_pipe_until(in, size);
    TRY(source_check(in, error));
    if (in->pipe >= 0 || in->size >= size)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_DATA,
                "the file is cut short or its header is wrong: the header promises at least "
                "%" PRId64 " bytes, but there are %" PRId64,
                size, in->size);
}
