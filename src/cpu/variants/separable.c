/* A filter that is one column times one row: register tiles down the columns, then along the rows
 * while those are still in the cache. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/method.h"
#include "cpu/ring.h"

#define SECOND_PASS_STEPS 5.0
/* The rows under a tall filter outgrow the cache: this height doubles the time for each tap. */
#define SLOW_HEIGHT 500.0

typedef struct passes {
    tap_list down, along;
} passes;

typedef struct buffers {
    ring input;
    float **column_sums; /* TILE_ROWS rows, equally spaced */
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
    for (int64_t y = 0; y < part->rows.out.height; y += TILE_ROWS) {
        target to = strip_target(part, y);
        simd->filter_floats(&taps->down, ring_advance(&rows.input, part, y, strip_load), &between);
        part->clamped += simd->filter_floats(&taps->along, rows.column_sums, &to);
    }
}

static const method two_passes = {.reserve = reserve, .filter = filter};

static stencil column_factor(const analysis *whole) {
    return (stencil){.width = 1, .height = whole->trimmed.height, .weights = whole->column};
}

static stencil row_factor(const analysis *whole) {
    return (stencil){.width = whole->trimmed.width, .height = 1, .weights = whole->row};
}

static const char *refusal(const device *where, const problem *task, const band *rows) {
    const char *why = problem_separable_refusal(task);
    return why ? why : method_refusal(&two_passes, where, task, rows);
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    stencil column = column_factor(task->filter), row = row_factor(task->filter);
    double steps = taps_steps(&column, 1) + taps_steps(&row, 1) + SECOND_PASS_STEPS;
    effort work = {.per_output_row = steps * (1 + column.height / SLOW_HEIGHT)};
    return (cost){.run_ms = method_ms(&two_passes, where, task, rows, work)};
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
static conv_status prepare(device *where, const problem *task, void **prepared, conv_error *error) {
    passes *taps = calloc(1, sizeof *taps);
    if (!taps)
        return OUT_OF_MEMORY(error);
    stencil column = column_factor(task->filter), row = row_factor(task->filter);
    int longest_sum = LONGEST_RUN / 2;
    conv_status status = taps_of_floats(&column, task->channels, longest_sum, &taps->down, error);
    if (status == CONV_OK)
        status = taps_of_floats(&row, task->channels, longest_sum, &taps->along, error);
    if (status == CONV_OK)
        *prepared = taps;
    else
        release(where, taps);
    return status;
}

const variant separable_variant = {.name = "columns then rows",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .prepare = prepare,
                                   .release = release,
                                   .code = &two_passes};
