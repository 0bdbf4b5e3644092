#include "io/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/descriptor.h"
#include "os/files.h"

struct spool {
    int file;
    int64_t height;
    spool_read_fn *read;
    void *user;
    bool has_page[];
};

static conv_status cannot_keep(conv_error *error) {
    return BAD_FILE(error,
                    "cannot keep the decoded pages in a scratch file: %s; set TMPDIR to a folder "
                    "with room, or allow more --memory",
                    strerror(errno));
}

conv_status spool_create(int64_t height, int64_t pages, spool_read_fn *read, void *user,
                         spool **created, conv_error *error) {
    spool *made = calloc(1, sizeof *made + (size_t)pages * sizeof *made->has_page);
    if (!made)
        return OUT_OF_MEMORY(error);
    *made = (spool){file_open_scratch(), height, read, user};
    if (made->file >= 0) {
        *created = made;
        return CONV_OK;
    }
    conv_status status = cannot_keep(error);
    free(made);
    return status;
}

void spool_destroy(spool *pages) {
    if (pages)
        close(pages->file);
    free(pages);
}

static conv_status transfer(const spool *pages, bool stores, int64_t page, int64_t y,
                            const conv_image *rows, conv_error *error) {
    int64_t row_bytes = image_row_bytes(rows), step = rows->stride == row_bytes ? rows->height : 1;
    for (int64_t i = 0; i < rows->height; i += step) {
        int64_t offset = (page * pages->height + y + i) * row_bytes, size = step * row_bytes;
        if (!(stores ? descriptor_write_all(pages->file, offset, image_row(rows, i), size)
                     : descriptor_read_all(pages->file, offset, image_row(rows, i), size)))
            return cannot_keep(error);
    }
    return CONV_OK;
}

/* A new page passes through the caller's own rows. */
conv_status spool_read(spool *pages, int64_t page, int64_t y, const conv_image *rows,
                       conv_error *error) {
    for (int64_t first = 0; !pages->has_page[page] && first < pages->height;
         first += rows->height) {
        conv_image part = image_rows(rows, 0, min64(rows->height, pages->height - first));
        TRY(pages->read(pages->user, page, first, &part, error));
        TRY(transfer(pages, true, page, first, &part, error));
    }
    pages->has_page[page] = true;
    return transfer(pages, false, page, y, rows, error);
}
