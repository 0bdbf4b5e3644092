#include "engine/devices.h"

#include <stdlib.h>

#include "base/error.h"
#include "os/fork.h"

/* A GPU's speed is unknown until its driver has started, so the gain in sight must be clear. */
#define START_MARGIN 1.25

/* The default among devices that hold a caller's memory is the first, and is opened only once. */
static device_handle *find(const conv_context *context, const backend *backend, int *number) {
    if (*number < 0 && backend->memory && backend->memory->locate)
        *number = 0;
    device_handle *handle = context->devices;
    while (handle && (handle->backend != backend || handle->number != *number))
        handle = handle->next;
    return handle;
}

conv_status device_open(conv_context *context, int backend_index, int number,
                        device_handle **opened, conv_error *error) {
    const backend *backend = backend_at(backend_index);
    global_lock();
    device_handle *handle = find(context, backend, &number);
    if (!handle && (handle = calloc(1, sizeof *handle))) {
        *handle = (device_handle){.next = context->devices, .backend = backend, .number = number};
        context->devices = handle;
    }
    global_unlock();
    if (!handle)
        return OUT_OF_MEMORY(error);
    if (once_begin(&handle->opening)) {
        handle->status = backend->open(number, context->pool, &handle->device, &handle->why);
        once_finish(&handle->opening);
    }
    *opened = handle;
    if (handle->status != CONV_OK)
        return FAIL(error, handle->status, "%s", handle->why.message);
    return device_check(handle, error);
}

void devices_close(conv_context *context) {
    for (device_handle *handle; (handle = context->devices); free(handle)) {
        context->devices = handle->next;
        if (handle->opening.done && handle->status == CONV_OK && !device_is_lost(handle))
            handle->backend->close(handle->device);
    }
}

bool device_is_lost(const device_handle *handle) {
    return handle->backend->memory && handle->opening.begun_in != fork_generation();
}

conv_status device_check(const device_handle *handle, conv_error *error) {
    if (!device_is_lost(handle))
        return CONV_OK;
    return FAIL(error, CONV_ERROR_DEVICE,
                "the %s back end was started before this process forked, and its driver does not "
                "survive that; use the cpu back end here, or start the process anew (spawn)",
                handle->backend->name);
}

static bool is_worth_trying(conv_context *context, const backend *backend,
                            const device_choice *work, double cpu_ms) {
    int number = ANY_GPU;
    global_lock();
    const device_handle *known = find(context, backend, &number);
    global_unlock();
    const own_memory *memory = backend->memory;
    return (known && known->opening.done) ||
           cpu_ms > START_MARGIN *
                        (memory->start_ms + work->transfers * memory->transfer_ms(work->bytes));
}

conv_status device_choose(conv_context *context, const device_choice *work, device_handle **chosen,
                          conv_error *error) {
    *chosen = context->named;
    if (*chosen)
        return device_check(*chosen, error);
    double cpu_ms = INFINITY, gpu_ms;
    TRY(device_open(context, CPU_BACKEND, DEFAULT_DEVICE, chosen, error));
    conv_status status = work->price(work->user, *chosen, &cpu_ms, error);
    if (status != CONV_OK && status != CONV_ERROR_UNSUPPORTED)
        return status;
    for (int index = CUDA_BACKEND; index < BACKEND_COUNT; index++) {
        device_handle *gpu;
        if (!backend_at(index) || !is_worth_trying(context, backend_at(index), work, cpu_ms) ||
            device_open(context, index, ANY_GPU, &gpu, NULL) != CONV_OK || gpu->has_failed ||
            work->price(work->user, gpu, &gpu_ms, index == CUDA_BACKEND ? error : NULL) != CONV_OK)
            continue;
        *chosen = gpu_ms < cpu_ms ? gpu : *chosen;
        return CONV_OK;
    }
    return status;
}

bool device_fall_back(const conv_context *context, device_handle *failed, conv_status status) {
    bool is_devices_fault = status == CONV_ERROR_DEVICE || status == CONV_ERROR_MEMORY ||
                            status == CONV_ERROR_UNSUPPORTED;
    if (!is_devices_fault || context->named || !failed->backend->memory)
        return false;
    failed->has_failed = true;
    return true;
}
