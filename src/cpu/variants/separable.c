/* A filter that is one column times one row: register tiles down the columns, then along the rows
 * while those are still in the cache. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/ring.h"
#include "cpu/variants/variants.h"

#define SECOND_PASS_STEPS 5.0
/* The rows under a tall filter outgrow the cache: this height doubles the time for each tap. */
#define SLOW_HEIGHT 500.0

typedef struct passes {
    tap_list down, along;
} passes;

typedef struct buffers {
    ring input;
    void **column_sums; /* TILE_ROWS rows, equally spaced */
} buffers;

static buffers take_buffers(strip *part) {
    buffers taken = {.input = ring_take(part)};
    taken.column_sums =
        strip_take_ring(part, TILE_ROWS, strip_padded_samples(part) + part->simd->tile_samples);
    return taken;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static void filter(strip *part, const void *prepared) {
    static const problem as_they_are = {.in_type = CONV_F32, .out_type = CONV_F32, .scale = 1};
    const passes *taps = prepared;
    const simd_level *simd = part->simd;
    buffers rows = take_buffers(part);
    target between = {.task = &as_they_are,
                      .rows = TILE_ROWS,
                      .samples = round_up(strip_padded_samples(part), simd->tile_samples),
                      .out = (char *)rows.column_sums[0],
                      .out_stride = (char *)rows.column_sums[1] - (char *)rows.column_sums[0]};
    for (int64_t y = 0; y < part->work.out.height; y += TILE_ROWS) {
        target to = strip_target(part, y, 0);
        simd->filter_floats(&taps->down, ring_advance(&rows.input, part, y, strip_load), &between);
        part->clamped += simd->filter_floats(&taps->along, rows.column_sums, &to);
    }
}

static const strip_method two_passes = {.reserve = reserve, .filter = filter};

static const char *refusal(const device *where, const problem *task, const band *work) {
    const char *why = problem_separable_refusal(task, 1);
    return why ? why : grid_refusal((assignment){&two_passes, where, task, work, 0});
}

static cost estimate(const device *where, const problem *task, const band *work) {
    stencil column = task->filter->terms[0].column, row = task->filter->terms[0].row;
    double steps = taps_steps(&column, 1) + taps_steps(&row, 1) + SECOND_PASS_STEPS;
    effort each = {.per_output_row = steps * (1 + column.height / SLOW_HEIGHT)};
    return (cost){.run_ms = grid_ms((assignment){&two_passes, where, task, work, 0}, each)};
}

static void release(device *where, void *prepared) {
    (void)where;
    passes *taps = prepared;
    taps_release(&taps->down);
    taps_release(&taps->along);
    free(taps);
}

/* The column goes first: it carries the filter's scale, so nothing overflows on the way. The two
 * passes share the drift that one running sum is allowed. */
static conv_status prepare(device *where, kernel *code, conv_error *error) {
    const problem *task = code->task;
    passes *taps = calloc(1, sizeof *taps);
    if (!taps)
        return OUT_OF_MEMORY(error);
    stencil column = task->filter->terms[0].column, row = task->filter->terms[0].row;
    int longest_sum = LONGEST_RUN / 2;
    conv_status status = taps_of_floats(&column, task->channels, longest_sum, &taps->down, error);
    if (status == CONV_OK)
        status = taps_of_floats(&row, task->channels, longest_sum, &taps->along, error);
    if (status == CONV_OK)
        code->prepared = taps;
    else
        release(where, taps);
    return status;
}

const variant separable_variant = {.name = "columns then rows",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_TERMS_ONLY,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .prepare = prepare,
                                   .release = release,
                                   .method = &two_passes};
