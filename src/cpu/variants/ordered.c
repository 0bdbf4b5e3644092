/* The reference's operations in the reference's order, on vectors. It holds one input row at a
 * time, so it also serves where the rows under a filter do not fit in memory together. */
#include "base/numbers.h"
#include "cpu/method.h"

enum {
    BATCH_ROWS = 8, /* output rows that share each loaded row */
    TAP_STEPS = 3,
    FILTER_ROW_STEPS = 4,
};

typedef struct buffers {
    float *row;
    float **sums;
} buffers;

static buffers take_buffers(strip *part) {
    buffers taken = {.row = strip_take_row(part, strip_padded_samples(part))};
    taken.sums = strip_take_ring(part, BATCH_ROWS, strip_samples(part));
    return taken;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static void filter_batch(strip *part, const buffers *rows, int64_t top, int64_t count) {
    const stencil *taps = &part->task->filter->trimmed;
    for (int64_t k = 0; k < count; k++)
        memset(rows->sums[k], 0, (size_t)strip_samples(part) * sizeof(float));
    for (int64_t y = 0; y < count + taps->height - 1; y++) {
        strip_load(part, top + y, rows->row);
        for (int64_t k = max64(y - taps->height + 1, 0); k < min64(y + 1, count); k++)
            part->simd->add_filter_row(taps->weights + (y - k) * taps->width, taps->width,
                                       part->task->channels, rows->row, strip_samples(part),
                                       rows->sums[k]);
    }
    for (int64_t k = 0; k < count; k++)
        strip_store(part, top + k, rows->sums[k]);
}

static void filter(strip *part, const void *prepared) {
    (void)prepared;
    buffers rows = take_buffers(part);
    for (int64_t y = 0; y < part->rows.out.height; y += BATCH_ROWS)
        filter_batch(part, &rows, y, min64(BATCH_ROWS, part->rows.out.height - y));
}

static const method row_by_row = {.keeps_no_rows = true, .reserve = reserve, .filter = filter};

static const char *refusal(const device *where, const problem *task, const band *rows) {
    (void)where, (void)task, (void)rows;
    return NULL;
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    const stencil *taps = &task->filter->trimmed;
    effort work = {.per_output_row =
                       (double)(TAP_STEPS * taps->width + FILTER_ROW_STEPS) * taps->height};
    return (cost){.run_ms = method_ms(&row_by_row, where, task, rows, work)};
}

const variant ordered_variant = {.name = "reference order",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .refusal = refusal,
                                 .estimate = estimate,
                                 .code = &row_by_row};
