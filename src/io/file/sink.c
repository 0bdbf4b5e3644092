#include "io/file/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "io/file/descriptor.h"
#include "io/file/draft.h"

enum { BUFFER_BYTES = 64 * KIB, MOST_LINKS = 40 };

struct sink {
    draft *draft;
    int stream;  /* -1 when there is a draft instead */
    int scratch; /* stands in for a stream that has to seek, or -1 */
    int64_t position, size;
    int64_t buffer_start, buffered;
    uint8_t buffer[BUFFER_BYTES];
};

static conv_status cannot_write(conv_error *error) {
    return FAIL(error, CONV_ERROR_DATA, "cannot write: %s", strerror(errno));
}

/* Such a link stands for a file that is already open, whatever it is called. */
static bool names_descriptor(const char *path) {
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
    int length = snprintf(target, PATH_MAX, "%s", path);
    for (int links = 0; links < MOST_LINKS && length < PATH_MAX; links++) {
        char link[PATH_MAX];
        ssize_t link_length = readlink(target, link, sizeof link);
        if (link_length < 0 || names_descriptor(target))
            return true;
        const char *slash = strrchr(target, '/');
        int kept = link[0] == '/' || !slash ? 0 : (int)(slash - target) + 1;
        length = kept +
                 snprintf(target + kept, (size_t)(PATH_MAX - kept), "%.*s", (int)link_length, link);
    }
    errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return false;
}

bool sink_is_stream(const char *path) {
    struct stat status;
    char target[PATH_MAX];
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return false;
    return !S_ISREG(status.st_mode) || (follow_links(path, target) && names_descriptor(target));
}

static conv_status open_stream(sink *out, const char *path, conv_error *error) {
    out->stream = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (out->stream < 0)
        return cannot_write(error);
    if (isatty(out->stream))
        return FAIL(error, CONV_ERROR_DATA, "is a terminal; redirect it, or give -o a file name");
    return CONV_OK;
}

static conv_status open_draft(sink *out, const char *path, conv_error *error) {
    char target[PATH_MAX];
    if (!follow_links(path, target))
        return cannot_write(error);
    struct stat old;
    if (stat(target, &old) == 0 && S_ISDIR(old.st_mode))
        return FAIL(error, CONV_ERROR_DATA, "cannot write: %s", strerror(EISDIR));
    /* A rename would replace a read-only file, which its owner meant to protect. */
    if (access(target, W_OK) != 0 && errno != ENOENT)
        return cannot_write(error);
    out->draft = draft_create(target);
    if (!out->draft)
        return FAIL(error, CONV_ERROR_DATA, "cannot write in its folder: %s", strerror(errno));
    return CONV_OK;
}

conv_status sink_open(const char *path, sink **opened, conv_error *error) {
    sink *out = malloc(sizeof *out);
    if (!out)
        return OUT_OF_MEMORY(error);
    memset(out, 0, offsetof(sink, buffer));
    out->stream = out->scratch = -1;
    conv_status status =
        sink_is_stream(path) ? open_stream(out, path, error) : open_draft(out, path, error);
    if (status == CONV_OK)
        *opened = out;
    else
        sink_close(out);
    return status;
}

/* The file that takes the writes, or -1 when they go straight to the stream. */
static int seekable_file(const sink *out) {
    return out->draft ? draft_descriptor(out->draft) : out->scratch;
}

conv_status sink_allow_seeking(sink *out, conv_error *error) {
    if (seekable_file(out) >= 0)
        return CONV_OK;
    out->scratch = descriptor_open_scratch();
    return out->scratch >= 0 ? CONV_OK : cannot_write(error);
}

int64_t sink_position(const sink *out) {
    return out->position;
}

int64_t sink_size(const sink *out) {
    return out->size;
}

void sink_seek(sink *out, int64_t position) {
    out->position = position;
}

static conv_status put(sink *out, int64_t offset, const void *data, int64_t size,
                       conv_error *error) {
    int file = seekable_file(out);
    if (file >= 0 ? descriptor_write_all(file, offset, data, size)
                  : descriptor_write_all(out->stream, CURRENT_OFFSET, data, size))
        return CONV_OK;
    if (out->scratch < 0)
        return cannot_write(error);
    return FAIL(error, CONV_ERROR_DATA,
                "cannot write a scratch file: %s; set TMPDIR to a folder with room",
                strerror(errno));
}

static conv_status flush(sink *out, conv_error *error) {
    int64_t size = out->buffered;
    out->buffered = 0;
    return put(out, out->buffer_start, out->buffer, size, error);
}

conv_status sink_write(sink *out, const void *data, int64_t size, conv_error *error) {
    if (out->position != out->buffer_start + out->buffered || out->buffered + size > BUFFER_BYTES)
        TRY(flush(out, error));
    if (size >= BUFFER_BYTES) {
        TRY(put(out, out->position, data, size, error));
    } else if (size > 0) {
        memcpy(out->buffer + out->buffered, data, (size_t)size);
        out->buffered += size;
    }
    out->position += size;
    out->buffer_start = out->position - out->buffered;
    out->size = max64(out->size, out->position);
    return CONV_OK;
}

conv_status sink_write_rows(sink *out, const conv_image *rows, conv_error *error) {
    int64_t row_bytes = image_row_bytes(rows);
    if (rows->stride == row_bytes)
        return sink_write(out, rows->data, row_bytes * rows->height, error);
    for (int64_t y = 0; y < rows->height; y++)
        TRY(sink_write(out, image_row(rows, y), row_bytes, error));
    return CONV_OK;
}

conv_status sink_read_back(sink *out, void *data, int64_t size, conv_error *error) {
    TRY(flush(out, error));
    if (!descriptor_read_all(seekable_file(out), out->position, data, size))
        return cannot_write(error);
    out->position += size;
    return CONV_OK;
}

static conv_status send_scratch(sink *out, conv_error *error) {
    for (int64_t offset = 0; offset < out->size; offset += BUFFER_BYTES) {
        int64_t size = min64(BUFFER_BYTES, out->size - offset);
        if (!descriptor_read_all(out->scratch, offset, out->buffer, size) ||
            !descriptor_write_all(out->stream, CURRENT_OFFSET, out->buffer, size))
            return cannot_write(error);
    }
    return CONV_OK;
}

conv_status sink_commit(sink *out, conv_error *error) {
    TRY(flush(out, error));
    if (out->draft)
        return draft_publish(out->draft) ? CONV_OK : cannot_write(error);
    return out->scratch >= 0 ? send_scratch(out, error) : CONV_OK;
}

void sink_close(sink *out) {
    if (!out)
        return;
    draft_destroy(out->draft);
    if (out->stream >= 0)
        close(out->stream);
    if (out->scratch >= 0)
        close(out->scratch);
    free(out);
}
