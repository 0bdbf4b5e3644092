#include "io/file/scratch.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "io/file/descriptor.h"
#include "os/files.h"

static conv_status failure(conv_error *error) {
    return FAIL(error, CONV_ERROR_DATA,
                "cannot use a scratch file: %s; set TMPDIR to a folder with room", strerror(errno));
}

conv_status scratch_write(scratch *file, int64_t offset, const void *data, int64_t size,
                          conv_error *error) {
    if (size == 0)
        return CONV_OK;
    if (file->size == 0)
        file->descriptor = file_open_scratch();
    if (file->descriptor < 0)
        return failure(error);
    file->size = max64(file->size, offset + size);
    return descriptor_write_all(file->descriptor, offset, data, size) ? CONV_OK : failure(error);
}

conv_status scratch_read(const scratch *file, int64_t offset, void *data, int64_t size,
                         conv_error *error) {
    int64_t stored = max64(min64(size, file->size - offset), 0);
    memset((char *)data + stored, 0, (size_t)(size - stored));
    return stored == 0 || descriptor_read_all(file->descriptor, offset, data, stored)
               ? CONV_OK
               : failure(error);
}

void scratch_close(scratch *file) {
    if (file->size > 0)
        close(file->descriptor);
    *file = (scratch){0};
}
