#include "gpu/gpu.h"

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/tuning.h"
#include "kernels/frame.h"

conv_status gpu_start(gpu *card, int64_t device_memory, conv_error *error) {
    card->base.memory = min64(card->base.memory, device_memory / 2);
    card->tuning = gpu_tuning_for(card);
    pthread_mutex_init(&card->lock, NULL);
    gpu_lock(card);
    size_t size = CLAMP_COUNTERS * sizeof(uint32_t);
    conv_status status = card->api->allocate(card, size, &card->counters, error);
    if (status == CONV_OK)
        status = card->api->allocate(card, size, &card->unread_counters, error);
    gpu_unlock(card);
    return status;
}

void gpu_stop(gpu *card) {
    if (!card->tuning)
        return;
    gpu_lock(card);
    gpu_release_lanes(card);
    gpu_free(card, &card->counters);
    gpu_free(card, &card->unread_counters);
    gpu_free(card, &card->scratch);
    for (int i = 0; i < READY_COUNT; i++)
        gpu_unload(card, &card->ready[i]);
    gpu_unlock(card);
    pthread_mutex_destroy(&card->lock);
}

void gpu_lock(gpu *card) {
    pthread_mutex_lock(&card->lock);
    if (card->api->enter)
        card->api->enter(card);
}

void gpu_unlock(gpu *card) {
    if (card->api->leave)
        card->api->leave(card);
    pthread_mutex_unlock(&card->lock);
}

void gpu_free(gpu *card, gpu_buffer *buffer) {
    if (*buffer)
        card->api->free(card, *buffer);
    *buffer = NULL;
}

void gpu_unload(gpu *card, gpu_program *program) {
    if (program->module)
        card->api->unload(card, program);
    *program = (gpu_program){0};
}

void gpu_release_lanes(gpu *card) {
    for (int i = 0; i < GPU_LANES; i++) {
        gpu_lane *lane = &card->lanes[i];
        gpu_free(card, &lane->buffer);
        if (lane->staging)
            card->api->unpin(card, lane->staging);
        lane->staging = NULL;
    }
    card->lane_count = 0;
    card->lane_bytes = 0;
}

conv_image gpu_byte_row(const void *data, size_t size) {
    return (conv_image){.data = (void *)data,
                        .width = (int64_t)size,
                        .height = 1,
                        .stride = (int64_t)size,
                        .channels = 1,
                        .type = CONV_U8};
}

conv_status gpu_table(gpu *card, const void *data, size_t size, gpu_buffer *buffer,
                      conv_error *error) {
    TRY(card->api->allocate(card, size, buffer, error));
    conv_image row = gpu_byte_row(data, size);
    TRY(card->api->upload(card->lanes[0].queue, &row, (gpu_rows){*buffer, 0, row.stride}, error));
    return card->api->finish(card->lanes[0].queue, error);
}

int64_t gpu_scratch_limit(const gpu *card) {
    return min64(card->base.memory / 4, card->largest_buffer);
}

conv_status gpu_reserve_scratch(gpu *card, int64_t size, conv_error *error) {
    if (size <= card->scratch_bytes)
        return CONV_OK;
    gpu_free(card, &card->scratch);
    card->scratch_bytes = 0;
    TRY(card->api->allocate(card, (size_t)size, &card->scratch, error));
    card->scratch_bytes = size;
    return CONV_OK;
}

conv_status gpu_allocate_pinned(device *where, size_t size, void **data, conv_error *error) {
    gpu *card = (gpu *)where;
    gpu_lock(card);
    conv_status status = card->api->pin(card, size, data, error);
    gpu_unlock(card);
    return status;
}

void gpu_free_pinned(device *where, void *data) {
    gpu *card = (gpu *)where;
    gpu_lock(card);
    card->api->unpin(card, data);
    gpu_unlock(card);
}
