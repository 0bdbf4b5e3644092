/* The reference's operations in the reference's order, on vectors. It holds one input row at a
 * time, so it also serves where the rows under a filter do not fit in memory together. */
#include "base/numbers.h"
#include "cpu/variants/variants.h"

enum {
    BATCH_ROWS = 8, /* output rows that share each loaded row */
    TAP_STEPS = 3,
    FILTER_ROW_STEPS = 4,
};

typedef struct buffers {
    void *row;
    void **page_sums, **sums; /* the same rows under a 2-D filter */
} buffers;

static buffers take_buffers(strip *part) {
    buffers taken = {.row = strip_take_row(part, strip_padded_samples(part))};
    taken.sums = taken.page_sums = strip_take_rows(part, BATCH_ROWS, strip_samples(part));
    if (part->problem->filter->trimmed.depth > 1)
        taken.sums = strip_take_rows(part, BATCH_ROWS, strip_samples(part));
    return taken;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static const void *filter_row(const strip *part, int64_t j, int64_t k) {
    const stencil *taps = &part->problem->filter->trimmed;
    int64_t first = ((part->member * taps->depth + k) * taps->height + j) * taps->width;
    if (part->problem->in_type == CONV_F64)
        return taps->precise_weights + first;
    return taps->weights + first;
}

static void clear(const strip *part, void *const *sums, int64_t count) {
    for (int64_t n = 0; n < count; n++)
        memset(sums[n], 0, (size_t)strip_samples(part) * part->simd->real_size);
}

/* What page `k` of the filter gives to `count` rows from `top` of output page `z`. */
static void sum_page(const strip *part, const buffers *rows, int64_t top, int64_t count, int64_t z,
                     int64_t k) {
    const stencil *taps = &part->problem->filter->trimmed;
    clear(part, rows->page_sums, count);
    for (int64_t y = 0; y < count + taps->height - 1; y++) {
        strip_load(part, top + y, z + k, rows->row);
        for (int64_t n = max64(y - taps->height + 1, 0); n < min64(y + 1, count); n++)
            part->simd->add_filter_row(filter_row(part, y - n, k), taps->width,
                                       part->problem->channels, rows->row, strip_samples(part),
                                       rows->page_sums[n]);
    }
}

static void filter_batch(strip *part, const buffers *rows, int64_t top, int64_t count, int64_t z) {
    static const float one = 1;
    static const double precise_one = 1;
    const void *as_it_is = part->problem->in_type == CONV_F64 ? (const void *)&precise_one : &one;
    int depth = part->problem->filter->trimmed.depth;
    if (depth > 1)
        clear(part, rows->sums, count);
    for (int k = 0; k < depth; k++) {
        sum_page(part, rows, top, count, z, k);
        for (int64_t n = 0; depth > 1 && n < count; n++)
            part->simd->add_filter_row(as_it_is, 1, 1, rows->page_sums[n], strip_samples(part),
                                       rows->sums[n]);
    }
    for (int64_t n = 0; n < count; n++)
        strip_store(part, top + n, z, rows->sums[n]);
}

static void filter(strip *part, const void *prepared) {
    (void)prepared;
    const array *out = &part->operands.out;
    buffers rows = take_buffers(part);
    for (int64_t z = 0; z < out->depth; z++)
        for (int64_t y = 0; y < out->height; y += BATCH_ROWS)
            filter_batch(part, &rows, y, min64(BATCH_ROWS, out->height - y), z);
}

static const strip_method row_by_row = {
    .footprint = footprint_of_passing_rows, .reserve = reserve, .filter = filter};

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const stencil *taps = &problem->filter->trimmed;
    effort each = {.per_output_row = (double)(TAP_STEPS * taps->width + FILTER_ROW_STEPS) *
                                     taps->height * taps->depth};
    return (cost){.run_ms = grid_ms((assignment){&row_by_row, device, problem, operands, 0}, each)};
}

const variant ordered_variant = {.name = "reference order",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK | WITH_SIGNED,
                                 .estimate = estimate,
                                 .method = &row_by_row};
