#include "cli/deconvolve/store.h"

#include <errno.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/types.h"
#include "os/memory.h"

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
    view.data = is_file ? memory_map_scratch(bytes) : memory_map((size_t)bytes);
    if (!view.data && is_file)
        return FAIL(error, CONV_ERROR_DATA,
                    "cannot keep %lld MiB in a scratch file: %s; set TMPDIR to a folder with room",
                    (long long)divide_up(bytes, MIB), strerror(errno));
    if (!view.data)
        return OUT_OF_MEMORY(error);
    *store = (volume_store){view, bytes, is_file};
    return CONV_OK;
}

void volume_store_close(volume_store *store) {
    if (store->is_file)
        memory_unmap_scratch(store->samples.data, store->bytes);
    else if (store->samples.data)
        memory_unmap(store->samples.data, (size_t)store->bytes);
    *store = (volume_store){0};
}

void volume_store_shed(const volume_store *store) {
    if (store->is_file)
        memory_shed_scratch(store->samples.data, store->bytes);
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
