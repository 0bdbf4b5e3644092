#include "engine/context.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/machine.h"
#include "base/numbers.h"
#include "engine/options.h"

enum { MAX_THREADS = 1024, MAX_LISTED = 16, PAGE = 4096, HUGE_PAGE = 2 << 20 };

typedef struct allocation {
    struct allocation *next;
    void *data;
} allocation;

static conv_status open_device(conv_context *context, int index, int number, conv_error *error) {
    device limits = {.pool = context->pool, .memory = context->memory / 2};
    device *opened = NULL;
    TRY(backend_at(index)->open(number, &limits, &opened, error));
    context->devices[index] = opened;
    return CONV_OK;
}

static bool has_gpu(const backend *code) {
    conv_device devices[MAX_LISTED];
    int count = code->list(devices, MAX_LISTED, NULL);
    for (int i = 0; i < count && i < MAX_LISTED; i++)
        if (devices[i].is_gpu)
            return true;
    return false;
}

device *context_device(conv_context *context, int backend_index) {
    pthread_mutex_lock(&context->lock);
    device *opened = context->devices[backend_index];
    pthread_mutex_unlock(&context->lock);
    return opened;
}

conv_status context_try_open(conv_context *context, int backend_index, device **opened,
                             conv_error *error) {
    const backend *code = backend_at(backend_index);
    conv_status status = CONV_OK;
    pthread_mutex_lock(&context->lock);
    if (!context->devices[backend_index] && !code->transfer_ms) {
        status = open_device(context, backend_index, DEFAULT_DEVICE, error);
    } else if (!context->devices[backend_index] && !context->tried[backend_index]) {
        context->tried[backend_index] = true;
        if (has_gpu(code))
            open_device(context, backend_index, DEFAULT_DEVICE, NULL);
    }
    *opened = context->devices[backend_index];
    pthread_mutex_unlock(&context->lock);
    return status;
}

static conv_status check_options(const conv_context_options *options, int backend_index,
                                 conv_error *error) {
    if (options->device < DEFAULT_DEVICE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "there is no device %d", options->device);
    if (options->device != DEFAULT_DEVICE && backend_index == ANY_BACKEND)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "each back end numbers its own devices, so name the back end too");
    if (options->threads < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the cap on threads is negative");
    if (options->memory < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the cap on memory is negative");
    return CONV_OK;
}

conv_status conv_context_create(const conv_context_options *given, conv_context **context,
                                conv_error *error) {
    if (!context)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_context_create: `context` is NULL");
    *context = NULL;
    conv_context_options options = conv_context_defaults();
    int backend_index;
    TRY(options_take(&options, sizeof options, given, error));
    TRY(backend_find(options.backend, &backend_index, error));
    TRY(check_options(&options, backend_index, error));

    conv_context *made = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&made->lock, NULL);
    made->named_backend = backend_index;
    made->memory = options.memory ? options.memory : machine_memory() / 2;
    made->pool =
        pool_create((int)min64(options.threads ? options.threads : machine_cores(), MAX_THREADS));
    conv_status status = made->pool ? CONV_OK : OUT_OF_MEMORY(error);
    if (status == CONV_OK && backend_index != ANY_BACKEND)
        status = open_device(made, backend_index, options.device, error);
    if (status == CONV_OK)
        *context = made;
    else
        conv_context_destroy(made);
    return status;
}

void conv_context_destroy(conv_context *context) {
    if (!context)
        return;
    while (context->allocations)
        conv_free(context, context->allocations->data);
    for (int i = 0; i < backend_count(); i++)
        if (context->devices[i])
            backend_at(i)->close(context->devices[i]);
    pool_destroy(context->pool);
    pthread_mutex_destroy(&context->lock);
    free(context);
}

/* The named back end if it has an allocator, or NULL. */
static const backend *allocator_of(const conv_context *context) {
    if (context->named_backend == ANY_BACKEND || !backend_at(context->named_backend)->allocate)
        return NULL;
    return backend_at(context->named_backend);
}

static conv_status allocate_pages(size_t bytes, void **data, conv_error *error) {
    bool huge = bytes >= (size_t)2 * HUGE_PAGE;
    if (posix_memalign(data, huge ? HUGE_PAGE : PAGE, bytes) != 0)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %zu bytes", bytes);
    if (huge)
        madvise(*data, bytes, MADV_HUGEPAGE);
    return CONV_OK;
}

conv_status conv_alloc(conv_context *context, size_t bytes, void **data, conv_error *error) {
    if (!context || !data || bytes == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_alloc: an argument is NULL or 0");
    *data = NULL;
    allocation *record = malloc(sizeof *record);
    if (!record)
        return OUT_OF_MEMORY(error);
    const backend *allocator = allocator_of(context);
    conv_status status = allocator ? allocator->allocate(context->devices[context->named_backend],
                                                         bytes, &record->data, error)
                                   : allocate_pages(bytes, &record->data, error);
    if (status != CONV_OK) {
        free(record);
        return status;
    }
    pthread_mutex_lock(&context->lock);
    record->next = context->allocations;
    context->allocations = record;
    pthread_mutex_unlock(&context->lock);
    *data = record->data;
    return CONV_OK;
}

void conv_free(conv_context *context, void *data) {
    if (!context || !data)
        return;
    pthread_mutex_lock(&context->lock);
    allocation **link = &context->allocations;
    while (*link && (*link)->data != data)
        link = &(*link)->next;
    allocation *record = *link;
    if (record)
        *link = record->next;
    pthread_mutex_unlock(&context->lock);
    if (!record)
        return;
    const backend *allocator = allocator_of(context);
    if (allocator)
        allocator->free(context->devices[context->named_backend], data);
    else
        free(data);
    free(record);
}
