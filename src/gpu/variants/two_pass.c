/* A separable filter of any size, with no build of its own: the general kernel runs down the
 * columns into floats, then along the rows. */
#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "gpu/recipe.h"
#include "gpu/taps.h"
#include "gpu/tuning.h"

/* Few enough floats between the passes to stay in a large cache. */
#define BETWEEN_BYTES (16 * MIB)

enum { INSTRUCTIONS_PER_SAMPLE = 400 };

typedef struct passes {
    gpu_taps column, row;
} passes;

static const char *refusal(const device *where, const problem *task, const band *rows) {
    if (image_row_samples(&rows->in) * (int64_t)sizeof(float) > gpu_scratch_limit((gpu *)where))
        return "the memory cap leaves no room for a row between the two passes";
    return problem_separable_refusal(task);
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    const stencil *filter = &task->filter->trimmed;
    double work = INSTRUCTIONS_PER_SAMPLE + gpu_tap_cost(task) * (filter->width + filter->height);
    return (cost){.run_ms = gpu_kernel_ms((const gpu *)where, rows, work, 2.4)};
}

static conv_status fill(gpu *card, const void *subject, void *state, conv_error *error) {
    const problem *task = subject;
    passes *both = state;
    const stencil *filter = &task->filter->trimmed;
    stencil column = {1, filter->height, 0, filter->anchor_y, task->filter->column};
    stencil row = {filter->width, 1, filter->anchor_x, 0, task->filter->row};
    TRY(recipe_build_ready(card, READY_GENERAL, error));
    TRY(gpu_taps_upload(card, &column, &both->column, error));
    return gpu_taps_upload(card, &row, &both->row, error);
}

static void clear(gpu *card, void *state) {
    passes *both = state;
    gpu_free(card, &both->column.buffer);
    gpu_free(card, &both->row.buffer);
}

static conv_status launch_passes(gpu *card, const passes *both, const gpu_band *rows,
                                 int64_t stride, conv_error *error) {
    gpu_band down = *rows, along = *rows;
    down.out = along.in = card->scratch;
    down.view.out_offset = along.view.in_offset = 0;
    down.view.out_stride = along.view.in_stride = stride;
    down.view.out_type = along.view.in_type = SAMPLE_F32;
    /* The first pass leaves bare sums, and carries a kept alpha through. */
    down.view.scale = down.view.alpha_gain = 1;
    down.view.bias = 0;
    down.view.absolute = false;
    down.view.alpha = rows->view.alpha == RULE_KEPT ? RULE_KEPT : RULE_ABSENT;
    along.view.premultiply = false;
    along.view.top = 0;
    along.view.in_height = rows->view.out_height;
    TRY(gpu_taps_apply(card, &both->column, &down, error));
    return gpu_taps_apply(card, &both->row, &along, error);
}

static conv_status launch(gpu *card, const void *state, const gpu_band *rows, conv_error *error) {
    int64_t height = rows->view.out_height;
    int64_t stride = (int64_t)rows->view.width * rows->view.channels * (int64_t)sizeof(float);
    int64_t step = min64(max64(min64(BETWEEN_BYTES, gpu_scratch_limit(card)) / stride, 1), height);
    TRY(gpu_reserve_scratch(card, step * stride, error));
    TRY(card->api->take_turn(card, rows->queue, error));
    for (int64_t first = 0; first < height; first += step) {
        gpu_band part = gpu_band_slice(rows, first, min64(step, height - first));
        TRY(launch_passes(card, state, &part, stride, error));
    }
    return card->api->end_turn(card, rows->queue, error);
}

static conv_status prepare(device *where, const problem *task, void **prepared, conv_error *error) {
    static const gpu_method method = {sizeof(passes), fill, clear, launch};
    return gpu_prepare(where, &method, task, prepared, error);
}

const variant gpu_two_pass = {
    "two-pass", CONV_ALGORITHM_SEPARABLE, refusal, estimate, prepare, gpu_release, NULL};
