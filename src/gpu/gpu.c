#include "gpu/gpu.h"

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/buffer_pool.h"
#include "gpu/object_cache.h"
#include "gpu/profile.h"
#include "gpu/programs.h"
#include "gpu/session.h"
#include "gpu/tuning.h"

static conv_status start_parts(gpu *gpu, conv_error *error) {
    TRY(buffer_pool_start(gpu, error));
    TRY(object_cache_start(gpu, error));
    TRY(programs_start(gpu, error));
    TRY(sessions_start(gpu, error));
    return profile_start(gpu, error);
}

conv_status gpu_start(gpu *gpu, int64_t free_memory, conv_error *error) {
    gpu->base.memory = free_memory / 2;
    gpu->tuning = gpu_tuning_for(gpu);
    gpu->rates = gpu_nominal_rates(gpu);
    /* The top bit keeps these apart from the orders of callers' streams. */
    for (int i = 0; i < GPU_QUEUES; i++)
        gpu->queues[i].order = UINT64_MAX - (uint64_t)i;
    gpu_enter(gpu);
    conv_status status = start_parts(gpu, error);
    gpu_leave(gpu);
    return status;
}

void gpu_stop(gpu *gpu) {
    if (!gpu->buffer_pool)
        return;
    gpu_enter(gpu);
    profile_stop(gpu);
    programs_stop(gpu);
    sessions_stop(gpu);
    buffer_pool_stop(gpu);
    object_cache_stop(gpu);
    gpu_leave(gpu);
}

conv_status gpu_allocate(device *device, int64_t size, void **base, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    gpu_enter(gpu);
    conv_status status = buffer_allocate_unpooled(gpu, size, base, error);
    gpu_leave(gpu);
    return status;
}

void gpu_free(device *device, void *base) {
    gpu *gpu = (struct gpu *)device;
    gpu_enter(gpu);
    gpu->api->free(gpu, base);
    gpu_leave(gpu);
}

conv_status gpu_pin(device *device, size_t size, void **data, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    gpu_enter(gpu);
    conv_status status = gpu->api->pin(gpu, size, data, error);
    gpu_leave(gpu);
    return status;
}

void gpu_unpin(device *device, void *data) {
    gpu *gpu = (struct gpu *)device;
    gpu_enter(gpu);
    gpu->api->unpin(gpu, data);
    gpu_leave(gpu);
}

/* A unit moves about 25 MB in a millisecond, so 2 MiB for each keeps a launch's own 5 microseconds
 * to a few percent. */
int64_t gpu_workspace_bytes(const device *device) {
    return max64(((const gpu *)device)->compute_units, 16) * 2 * MIB;
}
