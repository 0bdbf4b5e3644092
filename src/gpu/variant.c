#include "gpu/variant.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/session.h"

conv_status gpu_prepare(device *device, kernel *kernel, conv_error *error) {
    const gpu_method *method = kernel->variant->method;
    gpu_kernel *prepared = calloc(1, sizeof *prepared + method->state_size);
    if (!prepared)
        return OUT_OF_MEMORY(error);
    prepared->gpu = (gpu *)device;
    prepared->method = method;
    prepared->problem = kernel->problem;
    prepared->layout = kernel->layout;
    gpu_enter(prepared->gpu);
    conv_status status = method->prepare(prepared, error);
    gpu_leave(prepared->gpu);
    if (status == CONV_OK)
        kernel->prepared = prepared;
    else
        gpu_release(device, prepared);
    return status;
}

void gpu_release(device *device, void *prepared) {
    gpu_kernel *kernel = prepared;
    if (kernel->method->clear)
        kernel->method->clear(kernel->state);
    for (int i = 0; i < MOST_HELD; i++) {
        object_cache_release((gpu *)device, kernel->objects[i]);
        buffer_release((gpu *)device, kernel->tables[i]);
    }
    free(kernel);
}

static cached_object **next_object(gpu_kernel *kernel) {
    assert(!kernel->objects[MOST_HELD - 1]);
    cached_object **slot = kernel->objects;
    while (*slot)
        slot++;
    return slot;
}

static pooled_buffer **next_buffer(pooled_buffer *buffers[MOST_HELD]) {
    assert(!buffers[MOST_HELD - 1]);
    while (*buffers)
        buffers++;
    return buffers;
}

conv_status gpu_program_for(gpu_kernel *kernel, const program_spec *spec, void *const **functions,
                            conv_error *error) {
    cached_object **slot = next_object(kernel);
    TRY(program_acquire(kernel->gpu, spec, slot, error));
    *functions = ((const gpu_program *)(*slot)->object)->functions;
    return CONV_OK;
}

conv_status gpu_cached_object_for(gpu_kernel *kernel, uint64_t key, const object_factory *factory,
                                  const void *argument, void **object, conv_error *error) {
    cached_object **slot = next_object(kernel);
    TRY(object_cache_acquire(kernel->gpu, key, factory, argument, slot, error));
    *object = (*slot)->object;
    return CONV_OK;
}

conv_status gpu_table_for(gpu_kernel *kernel, const void *data, size_t size, gpu_buffer *buffer,
                          conv_error *error) {
    pooled_buffer **slot = next_buffer(kernel->tables);
    TRY(buffer_acquire_filled(kernel->gpu, data, (int64_t)size, slot, error));
    *buffer = buffer_handle(*slot);
    return CONV_OK;
}

conv_status gpu_scratch_for(gpu_dispatch *dispatch, int64_t size, gpu_buffer *buffer,
                            conv_error *error) {
    pooled_buffer **slot = next_buffer(dispatch->scratch);
    TRY(buffer_acquire(dispatch->gpu, dispatch->queue, size, slot, error));
    *buffer = buffer_handle(*slot);
    return CONV_OK;
}

/* Even after a failure, since some of the work may have been queued. Keeps the first error. */
static conv_status record_uses(const gpu_dispatch *dispatch,
                               pooled_buffer *const buffers[MOST_HELD], conv_status status,
                               conv_error *error) {
    for (int i = 0; i < MOST_HELD && buffers[i]; i++) {
        conv_status recorded = buffer_record_use(dispatch->gpu, buffers[i], dispatch->queue,
                                                 status == CONV_OK ? error : NULL);
        status = status == CONV_OK ? recorded : status;
    }
    return status;
}

conv_status gpu_queue_kernel(const kernel *kernel, const operands *operands, gpu_queue *queue,
                             gpu_buffer counters, bool on_stream, conv_error *error) {
    const gpu_kernel *prepared = kernel->prepared;
    gpu_dispatch dispatch = {prepared->gpu, queue, prepared->problem, operands,
                             .counters = counters};
    for (int i = 0; i < MOST_HELD && prepared->tables[i]; i++)
        TRY(buffer_await_filling(dispatch.gpu, prepared->tables[i], dispatch.queue, error));
    for (int i = 0; i < MOST_HELD && prepared->objects[i] && on_stream; i++)
        if (!prepared->objects[i]->is_permanent)
            prepared->objects[i]->is_permanent = true;

    conv_status status = prepared->method->launch(prepared->state, &dispatch, error);
    if (on_stream)
        status = record_uses(&dispatch, prepared->tables, status, error);
    status = record_uses(&dispatch, dispatch.scratch, status, error);
    for (int i = 0; i < MOST_HELD; i++)
        buffer_release(dispatch.gpu, dispatch.scratch[i]);
    return status;
}

conv_status gpu_launch(session *session, const kernel *kernel, const operands *operands,
                       conv_error *error) {
    return gpu_queue_kernel(kernel, operands, session_queue(session), session_launching(session),
                            session->on_stream, error);
}
