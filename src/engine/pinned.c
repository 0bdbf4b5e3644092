#include "engine/pinned.h"

#include <stdlib.h>

#include "base/error.h"
#include "engine/devices.h"
#include "os/fork.h"
#include "os/memory.h"

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

typedef struct allocation {
    struct allocation *next;
    void *data;
} allocation;

static const own_memory *pinner_of(const conv_context *context) {
    return context->named ? context->named->backend->memory : NULL;
}

static conv_status allocate(const conv_context *context, size_t bytes, void **data,
                            conv_error *error) {
    if (pinner_of(context)) {
        TRY(device_check(context->named, error));
        return pinner_of(context)->pin(context->named->device, bytes, data, error);
    }
    bool huge = bytes >= (size_t)2 * HUGE_PAGE;
    *data = memory_allocate_aligned(huge ? HUGE_PAGE : PAGE, bytes);
    if (!*data)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %zu bytes", bytes);
    if (huge)
        memory_prefer_huge_pages(*data, bytes);
    return CONV_OK;
}

conv_status conv_alloc(conv_context *context, size_t bytes, void **data, conv_error *error) {
    if (!context || !data || bytes == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_alloc: an argument is NULL or 0");
    *data = NULL;
    allocation *record = malloc(sizeof *record);
    if (!record)
        return OUT_OF_MEMORY(error);
    conv_status status = allocate(context, bytes, &record->data, error);
    if (status != CONV_OK) {
        free(record);
        return status;
    }
    *data = record->data;
    global_lock();
    record->next = context->allocations;
    context->allocations = record;
    global_unlock();
    return CONV_OK;
}

void conv_free(conv_context *context, void *data) {
    if (!context || !data)
        return;
    global_lock();
    allocation **link = &context->allocations;
    while (*link && (*link)->data != data)
        link = &(*link)->next;
    allocation *record = *link;
    if (record)
        *link = record->next;
    global_unlock();
    if (record && !pinner_of(context))
        memory_free_aligned(data);
    else if (record && !device_is_lost(context->named))
        pinner_of(context)->unpin(context->named->device, data);
    free(record);
}

void pinned_release_all(conv_context *context) {
    while (context->allocations)
        conv_free(context, context->allocations->data);
}
