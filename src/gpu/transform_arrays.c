#include "gpu/transform_arrays.h"

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/session.h"
#include "gpu/transform_plans.h"

/* In direct multiply-adds: each sample of a tile moves about 150 bytes, and the launches take as
 * long as the second figure for each compute unit. */
#define PRODUCTS_PER_SAMPLE 1100.0
#define PRODUCTS_PER_UNIT 1.5e7

#define BATCH_BYTES (128 * MIB)
#define LARGEST_TILE (INT64_C(1) << 28)

enum { SAMPLE_TILES, WEIGHT_TILES, WORK_AREA, BUFFERS };

/* 4, 5 or 6 times a power of two, which every library transforms quickly. */
static int64_t tile_side(const arrays_frame *frame, int axis) {
    const int64_t least =
        (int64_t)frame->views[OUT_VIEW].size[axis] + frame->views[WEIGHTS_VIEW].size[axis] - 1;
    int64_t unit = 1;
    while (6 * unit < least)
        unit *= 2;
    return least == 1 ? 1 : max64(round_up(least, unit), 4 * unit);
}

static conv_status launch(session *session, void *function, const arrays_batch *batch,
                          const gpu_argument *arguments, int count, conv_error *error) {
    const gpu_grid grid = {divide_up(batch->count, ARRAYS_THREADS), 1, 1,
                           .threads = ARRAYS_THREADS};
    return session_gpu(session)->api->launch(session_queue(session), function, grid, arguments,
                                             count, error);
}

static conv_status run_batch(session *session, const gpu_program *program, const array_pair *work,
                             void *plan, const gpu_buffer buffers[BUFFERS], arrays_batch batch,
                             conv_error *error) {
    const gpu_transforms *transforms = session_gpu(session)->api->transforms;
    gpu_queue *queue = session_queue(session);
    const gpu_argument samples = GPU_BUFFER_ARGUMENT(buffers[SAMPLE_TILES]);
    const gpu_argument weights = GPU_BUFFER_ARGUMENT(buffers[WEIGHT_TILES]);
    const gpu_argument frame = GPU_ARGUMENT(work->frame), own = GPU_ARGUMENT(batch);
    const gpu_argument to_cut[] = {GPU_BUFFER_ARGUMENT(work->bases[SAMPLES_VIEW]),
                                   GPU_BUFFER_ARGUMENT(work->bases[WEIGHTS_VIEW]),
                                   samples,
                                   weights,
                                   frame,
                                   own};
    const gpu_argument to_multiply[] = {samples, weights, own};
    const gpu_argument to_paste[] = {samples, GPU_BUFFER_ARGUMENT(work->bases[OUT_VIEW]), frame,
                                     own};
    TRY(launch(session, program->functions[CUT_ARRAYS], &batch, to_cut, COUNT_OF(to_cut), error));
    TRY(transforms->run(plan, queue, buffers[SAMPLE_TILES], buffers[WORK_AREA], false, error));
    TRY(transforms->run(plan, queue, buffers[WEIGHT_TILES], buffers[WORK_AREA], false, error));
    TRY(launch(session, program->functions[MULTIPLY_ARRAYS], &batch, to_multiply,
               COUNT_OF(to_multiply), error));
    TRY(transforms->run(plan, queue, buffers[SAMPLE_TILES], buffers[WORK_AREA], true, error));
    return launch(session, program->functions[PASTE_ARRAYS], &batch, to_paste, COUNT_OF(to_paste),
                  error);
}

static conv_status run_batches(session *session, const gpu_program *program, const array_pair *work,
                               void *plan, transform_size size, conv_error *error) {
    gpu *gpu = session_gpu(session);
    pooled_buffer *held[BUFFERS] = {0};
    gpu_buffer buffers[BUFFERS] = {0};
    conv_status status = CONV_OK;
    for (int k = 0; k < BUFFERS && status == CONV_OK; k++) {
        status = buffer_acquire(gpu, session_queue(session), (int64_t)transform_bytes(size),
                                &held[k], error);
        buffers[k] = status == CONV_OK ? buffer_handle(held[k]) : NULL;
    }
    arrays_batch batch = {.width = size.width,
                          .height = size.height,
                          .count = (unsigned)size.width * size.height * size.batch};
    const int64_t planes = work->frame.page_count * work->frame.views[OUT_VIEW].size[2];
    for (; batch.first_plane < planes && status == CONV_OK; batch.first_plane += size.batch)
        status = run_batch(session, program, work, plan, buffers, batch, error);
    for (int k = 0; k < BUFFERS && buffers[k]; k++)
        status = gpu_give_back(session, held[k], status, error);
    return status;
}

conv_status transform_arrays(session *session, const gpu_program *program, const array_pair *work,
                             bool *is_done, conv_error *error) {
    gpu *gpu = session_gpu(session);
    const arrays_frame *frame = &work->frame;
    const arrays_view *out = &frame->views[OUT_VIEW], *weights = &frame->views[WEIGHTS_VIEW];
    const int64_t width = tile_side(frame, 0), height = tile_side(frame, 1);
    const int64_t planes = frame->page_count * out->size[2];
    const int64_t tile_bytes = width * height * (frame->is_precise ? 16 : 8);
    const int64_t room = min64(work->memory / BUFFERS, gpu->base.largest_buffer);
    const double direct =
        (double)(frame->page_count * view_volume(out)) * (double)view_volume(weights);
    const double transformed = PRODUCTS_PER_SAMPLE * (double)planes * (double)(width * height) +
                               PRODUCTS_PER_UNIT * gpu->compute_units;
    *is_done = false;
    if (!work->is_rough || !gpu->api->transforms || weights->size[2] > 1 || width == 1 ||
        direct < transformed || tile_bytes > room || width * height > LARGEST_TILE)
        return CONV_OK;
    const int64_t most = max64(min64(room, BATCH_BYTES) / tile_bytes, 1);
    const transform_size size = {.width = (int)width,
                                 .height = (int)height,
                                 .batch = (int)divide_up(planes, divide_up(planes, most)),
                                 .is_precise = frame->is_precise};
    cached_object *plan;
    if (object_cache_acquire(gpu, transform_key(size), &transform_factory, &size, &plan, NULL) !=
        CONV_OK)
        return CONV_OK;
    /* Nothing else holds it while the work is queued. */
    plan->is_permanent = true;
    conv_status status = run_batches(session, program, work, plan->object, size, error);
    object_cache_release(gpu, plan);
    *is_done = true;
    return status;
}
