/* The reference's operations in the reference's order, on vectors. It holds one input row at a
 * time, so it also serves where the rows under a filter do not fit in memory together. */
#include "base/numbers.h"
#include "cpu/variants/variants.h"

enum { BATCH_ROWS = 8 }; /* output rows that share each loaded row */

typedef struct buffers {
    void *row;
    void **page_sums, **sums; /* the same rows under a 2-D filter */
} buffers;

static buffers take_buffers(strip *strip) {
    buffers buffers = {.row = strip_take_row(strip, strip_padded_samples(strip))};
    buffers.sums = buffers.page_sums = strip_take_rows(strip, BATCH_ROWS, strip_samples(strip));
    if (strip->problem->filter->trimmed.depth > 1)
        buffers.sums = strip_take_rows(strip, BATCH_ROWS, strip_samples(strip));
    return buffers;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

static const void *filter_row(const strip *strip, int64_t j, int64_t k) {
    const stencil *taps = &strip->problem->filter->trimmed;
    int64_t first = ((strip->member * taps->depth + k) * taps->height + j) * taps->width;
    if (strip->problem->in_type == CONV_F64)
        return taps->precise_weights + first;
    return taps->weights + first;
}

static void clear(const strip *strip, void *const *sums, int64_t count) {
    for (int64_t n = 0; n < count; n++)
        memset(sums[n], 0, (size_t)strip_samples(strip) * strip->simd->real_size);
}

/* What page `k` of the filter gives to `count` rows from `top` of output page `z`. */
static void sum_page(const strip *strip, const buffers *buffers, int64_t top, int64_t count,
                     int64_t z, int64_t k) {
    const stencil *taps = &strip->problem->filter->trimmed;
    clear(strip, buffers->page_sums, count);
    for (int64_t y = 0; y < count + taps->height - 1 && watch_goes_on(strip->watch); y++) {
        strip_load(strip, top + y, z + k, buffers->row);
        for (int64_t n = max64(y - taps->height + 1, 0); n < min64(y + 1, count); n++)
            strip->simd->add_filter_row(filter_row(strip, y - n, k), taps->width,
                                        strip->problem->channels, buffers->row,
                                        strip_samples(strip), buffers->page_sums[n]);
    }
}

static void filter_batch(strip *strip, const buffers *buffers, int64_t top, int64_t count,
                         int64_t z) {
    static const float one = 1;
    static const double precise_one = 1;
    const void *as_it_is = strip->problem->in_type == CONV_F64 ? (const void *)&precise_one : &one;
    int depth = strip->problem->filter->trimmed.depth;
    if (depth > 1)
        clear(strip, buffers->sums, count);
    for (int k = 0; k < depth; k++) {
        sum_page(strip, buffers, top, count, z, k);
        for (int64_t n = 0; depth > 1 && n < count; n++)
            strip->simd->add_filter_row(as_it_is, 1, 1, buffers->page_sums[n], strip_samples(strip),
                                        buffers->sums[n]);
    }
    for (int64_t n = 0; n < count; n++)
        strip_store(strip, top + n, z, buffers->sums[n]);
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const array *out = &strip->operands.out;
    buffers buffers = take_buffers(strip);
    for (int64_t z = 0; z < out->depth; z++)
        for (int64_t y = 0; y < out->height; y += BATCH_ROWS)
            filter_batch(strip, &buffers, y, min64(BATCH_ROWS, out->height - y), z);
}

static const strip_method row_by_row = {
    .working_set = working_set_of_passing_rows, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    (void)device, (void)operands;
    const stencil *taps = &problem->filter->trimmed;
    bool drifts = max64(max64(taps->width, taps->height), taps->depth) > CONV_MAX_FILTER_SIDE;
    return drifts ? "one running sum of so many taps would drift" : NULL;
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const level_costs *level = costs_of(level_of(device));
    const stencil *taps = &problem->filter->trimmed;
    row_costs costs = {.per_output_row =
                           (level->ordered_tap_fmas * taps->width + level->ordered_row_fmas) *
                           taps->height * taps->depth};
    return (cost){.run_ms = grid_ms((grid_task){&row_by_row, device, problem, operands, 0}, costs)};
}

const variant ordered_variant = {.name = "reference order",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK | WITH_SIGNED,
                                 .refusal = refusal,
                                 .estimate = estimate,
                                 .method = &row_by_row};
