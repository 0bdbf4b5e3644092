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
#include "io/file/atomic_file.h"
#include "io/file/descriptor.h"
#include "os/files.h"

enum { BUFFER_BYTES = 64 * KIB, MOST_LINKS = 40 };

/* Enough for a frame of 4K video. */
#define MOST_HELD_IN_MEMORY (32 * MIB)

struct sink {
    atomic_file *file;
    int stream; /* -1 when there is a file instead */
    /* A frame for a stream that has to seek waits in `held`, or in `scratch` if it outgrows that.
     */
    bool holds_frame;
    uint8_t *held;
    int64_t held_limit, held_size;
    int scratch;
    int64_t origin; /* of this frame in the atomic_file */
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

bool sink_follow_links(const char *path, char target[PATH_MAX]) {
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
    return !S_ISREG(status.st_mode) ||
           (sink_follow_links(path, target) && names_descriptor(target));
}

static conv_status open_stream(sink *out, const char *path, conv_error *error) {
    out->stream = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (out->stream < 0)
        return cannot_write(error);
    if (isatty(out->stream))
        return FAIL(error, CONV_ERROR_DATA, "is a terminal; redirect it, or give -o a file name");
    file_widen_pipe(out->stream);
    return CONV_OK;
}

static conv_status open_file(sink *out, const char *path, conv_error *error) {
    char target[PATH_MAX];
    if (!sink_follow_links(path, target))
        return cannot_write(error);
    struct stat old;
    if (stat(target, &old) == 0 && S_ISDIR(old.st_mode))
        return FAIL(error, CONV_ERROR_DATA, "cannot write: %s", strerror(EISDIR));
    /* A rename would replace a read-only file, which its owner meant to protect. */
    if (access(target, W_OK) != 0 && errno != ENOENT)
        return cannot_write(error);
    out->file = atomic_file_create(target);
    if (!out->file)
        return FAIL(error, CONV_ERROR_DATA, "cannot write in its folder: %s", strerror(errno));
    return CONV_OK;
}

static sink *allocate(void) {
    sink *out = malloc(sizeof *out);
    if (out) {
        memset(out, 0, offsetof(sink, buffer));
        out->stream = out->scratch = -1;
    }
    return out;
}

conv_status sink_open(const char *path, sink **opened, conv_error *error) {
    sink *out = allocate();
    if (!out)
        return OUT_OF_MEMORY(error);
    conv_status status =
        sink_is_stream(path) ? open_stream(out, path, error) : open_file(out, path, error);
    if (status == CONV_OK)
        *opened = out;
    else
        sink_close(out);
    return status;
}

conv_status sink_open_scratch(const sink *near, sink **opened, conv_error *error) {
    sink *out = *opened = allocate();
    if (!out)
        return OUT_OF_MEMORY(error);
    if (!near->file)
        return sink_allow_seeking(out, error);
    out->file = atomic_file_create_beside(near->file);
    return out->file ? CONV_OK : cannot_write(error);
}

conv_status sink_add_sidecar(sink *out, const char *path, const void *data, int64_t size,
                             conv_error *error) {
    atomic_file *sidecar = atomic_file_add_sidecar(out->file, path);
    if (sidecar && descriptor_write_all(atomic_file_descriptor(sidecar), 0, data, size))
        return CONV_OK;
    return FAIL(error, CONV_ERROR_DATA, "cannot write %s: %s", path, strerror(errno));
}

conv_status sink_remove_sidecar(sink *out, const char *path, conv_error *error) {
    return atomic_file_remove_sidecar(out->file, path) ? CONV_OK : OUT_OF_MEMORY(error);
}

bool sink_has_stream(const sink *out) {
    return !out->file;
}

void sink_allow_memory(sink *out, int64_t bytes) {
    out->held_limit = min64(bytes, MOST_HELD_IN_MEMORY);
}

int64_t sink_memory_held(const sink *out) {
    return out->held ? out->held_limit : 0;
}

/* The file that takes the writes, or -1 when they go to memory or straight to the stream. */
static int seekable_file(const sink *out) {
    return out->file ? atomic_file_descriptor(out->file) : out->holds_frame ? out->scratch : -1;
}

conv_status sink_allow_seeking(sink *out, conv_error *error) {
    out->holds_frame = !out->file;
    if (out->holds_frame && out->scratch < 0 && !out->held)
        out->held = calloc((size_t)out->held_limit + 1, 1);
    return !out->holds_frame || out->scratch >= 0 || out->held ? CONV_OK : OUT_OF_MEMORY(error);
}

int64_t sink_size(const sink *out) {
    return out->size;
}

void sink_seek(sink *out, int64_t position) {
    out->position = position;
}

static bool hold(sink *out, int64_t offset, const void *data, int64_t size) {
    if (out->held && offset + size <= out->held_limit) {
        memcpy(out->held + offset, data, (size_t)size);
        out->held_size = max64(out->held_size, offset + size);
        return true;
    }
    if (out->held) {
        out->scratch = file_open_scratch();
        if (out->scratch < 0 || !descriptor_write_all(out->scratch, 0, out->held, out->held_size))
            return false;
        free(out->held);
        out->held = NULL;
    }
    return descriptor_write_all(out->scratch, offset, data, size);
}

static conv_status put(sink *out, int64_t offset, const void *data, int64_t size,
                       conv_error *error) {
    if (!out->holds_frame) {
        bool written =
            out->file ? descriptor_write_all(seekable_file(out), out->origin + offset, data, size)
                      : descriptor_write_all(out->stream, CURRENT_OFFSET, data, size);
        return written ? CONV_OK : cannot_write(error);
    }
    if (size == 0 || hold(out, offset, data, size))
        return CONV_OK;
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

conv_status sink_read(sink *out, void *data, int64_t size, conv_error *error) {
    TRY(flush(out, error));
    if (out->held && out->position + size <= out->held_size)
        memcpy(data, out->held + out->position, (size_t)size);
    else if (!descriptor_read_all(seekable_file(out), out->origin + out->position, data, size))
        return cannot_write(error);
    out->position += size;
    return CONV_OK;
}

static bool send_held_frame(sink *out) {
    if (out->held) {
        bool sent = descriptor_write_all(out->stream, CURRENT_OFFSET, out->held, out->held_size);
        memset(out->held, 0, (size_t)out->held_size);
        out->held_size = 0;
        return sent;
    }
    for (int64_t offset = 0; offset < out->size; offset += BUFFER_BYTES) {
        int64_t size = min64(BUFFER_BYTES, out->size - offset);
        if (!descriptor_read_all(out->scratch, offset, out->buffer, size) ||
            !descriptor_write_all(out->stream, CURRENT_OFFSET, out->buffer, size))
            return false;
    }
    return ftruncate(out->scratch, 0) == 0;
}

conv_status sink_end_frame(sink *out, conv_error *error) {
    TRY(flush(out, error));
    if (out->holds_frame && !send_held_frame(out))
        return cannot_write(error);
    out->origin += out->file ? out->size : 0;
    out->position = out->size = out->buffer_start = 0;
    out->holds_frame = false;
    return CONV_OK;
}

conv_status sink_commit(sink *out, conv_error *error) {
    TRY(sink_end_frame(out, error));
    return !out->file || atomic_file_publish(out->file) ? CONV_OK : cannot_write(error);
}

void sink_close(sink *out) {
    if (!out)
        return;
    atomic_file_destroy(out->file);
    if (out->stream >= 0)
        close(out->stream);
    if (out->scratch >= 0)
        close(out->scratch);
    free(out->held);
    free(out);
}
