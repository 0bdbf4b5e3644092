#include "cli/deconvolve/store.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/types.h"
#include "os/files.h"

#define BYTES_AT_ONCE (1 * MIB)

conv_status volume_store_open(volume_store *store, const conv_array *like, int64_t most_in_memory,
                              conv_error *error) {
    conv_array view = *like;
    view.channel_stride = type_size(view.type);
    view.pixel_stride = view.channels * view.channel_stride;
    view.row_stride = view.width * view.pixel_stride;
    view.page_stride = view.height * view.row_stride;
    view.item_stride = view.depth * view.page_stride;
    int64_t bytes = view.items * view.item_stride;
    bool is_file = bytes > most_in_memory;
    int file = is_file ? file_open_scratch() : -1, cause = 0;
    /* With its room taken now, a full disk cannot end the process later. */
    if (is_file)
        cause = file >= 0 && file_reserve(file, bytes) ? 0 : errno;
    view.data = cause ? MAP_FAILED
                      : mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                             is_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    if (file >= 0)
        close(file);
    if (cause)
        return FAIL(error, CONV_ERROR_DATA,
                    "cannot keep %lld MiB in a scratch file: %s; set TMPDIR to a folder with room",
                    (long long)divide_up(bytes, MIB), strerror(cause));
    if (view.data == MAP_FAILED)
        return OUT_OF_MEMORY(error);
    *store = (volume_store){view, bytes, is_file};
    return CONV_OK;
}

void volume_store_close(volume_store *store) {
    if (store->samples.data)
        munmap(store->samples.data, (size_t)store->bytes);
    *store = (volume_store){0};
}

void volume_store_shed(const volume_store *store) {
    if (store->is_file)
        madvise(store->samples.data, (size_t)store->bytes, MADV_DONTNEED);
}

conv_status volume_store_visit(const volume_store *store, conv_pages_fn *move, void *user,
                               conv_error *error) {
    const conv_array *view = &store->samples;
    int64_t step = divide_up(BYTES_AT_ONCE, view->row_stride);
    for (int64_t page = 0; page < view->depth * view->items; page++)
        for (int64_t y = 0; y < view->height; y += step) {
            int64_t item = page % view->items, z = page / view->items;
            char *first = (char *)view->data + item * view->item_stride + z * view->page_stride;
            conv_image rows = {first + y * view->row_stride,
                               view->width,
                               min64(step, view->height - y),
                               view->row_stride,
                               (int)view->channels,
                               view->type,
                               view->alpha,
                               CONV_MEMORY_HOST};
            TRY(move(user, item, z, y, &rows, error));
            volume_store_shed(store);
        }
    return CONV_OK;
}
