#include "gpu/gpu.h"

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/loans.h"
#include "gpu/programs.h"
#include "gpu/session.h"
#include "gpu/store.h"
#include "gpu/tuning.h"

static conv_status start_parts(gpu *card, conv_error *error) {
    TRY(loans_start(card, error));
    TRY(store_start(card, error));
    TRY(programs_start(card, error));
    return sessions_start(card, error);
}

conv_status gpu_start(gpu *card, int64_t free_memory, conv_error *error) {
    card->base.memory = free_memory / 2;
    card->tuning = gpu_tuning_for(card);
    /* The top bit keeps these apart from the orders of callers' streams. */
    for (int i = 0; i < GPU_QUEUES; i++)
        card->queues[i].order = UINT64_MAX - (uint64_t)i;
    gpu_enter(card);
    conv_status status = start_parts(card, error);
    gpu_leave(card);
    return status;
}

void gpu_stop(gpu *card) {
    if (!card->lender)
        return;
    gpu_enter(card);
    programs_stop(card);
    sessions_stop(card);
    loans_stop(card);
    store_stop(card);
    gpu_leave(card);
}

conv_status gpu_allocate(device *device, int64_t size, void **base, conv_error *error) {
    gpu *card = (gpu *)device;
    gpu_enter(card);
    conv_status status = loans_allocate(card, size, base, error);
    gpu_leave(card);
    return status;
}

void gpu_free(device *device, void *base) {
    gpu *card = (gpu *)device;
    gpu_enter(card);
    card->api->free(card, base);
    gpu_leave(card);
}

conv_status gpu_pin(device *device, size_t size, void **data, conv_error *error) {
    gpu *card = (gpu *)device;
    gpu_enter(card);
    conv_status status = card->api->pin(card, size, data, error);
    gpu_leave(card);
    return status;
}

void gpu_unpin(device *device, void *data) {
    gpu *card = (gpu *)device;
    gpu_enter(card);
    card->api->unpin(card, data);
    gpu_leave(card);
}

/* A unit moves about 25 MB in a millisecond, so 2 MiB for each keeps a launch's own 5 microseconds
 * to a few percent. */
int64_t gpu_workspace_bytes(const device *device) {
    return max64(((const gpu *)device)->compute_units, 16) * 2 * MIB;
}
