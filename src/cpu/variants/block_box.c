/* A box on any pixels. Nothing is ever subtracted from a sum, so a NaN or a huge sample leaves no
 * trace once the box has passed it.
 *
 * Down the columns, rows come in blocks as high as the box. Any box is the tail of one block plus
 * the head of the next, which is two additions a sample at any height (van Herk's method). Along a
 * row, sums of 4, 16, 64... pixels are built from one another, and the width's digits pick some. */
#include <math.h>

#include "cpu/variants/box.h"

enum { RADIX = 4 };

typedef struct buffers {
    void **block; /* each row's sum down to the block's end, until the next block replaces it */
    double *totals;
    float *columns, *sums;
} buffers;

static buffers take_buffers(strip *strip) {
    int64_t samples = strip_padded_samples(strip);
    buffers buffers = {.block =
                           strip_take_rows(strip, strip->problem->filter->trimmed.height, samples)};
    buffers.totals =
        arena_take(&strip->scratch, samples + strip->simd->tile_samples, sizeof(double));
    buffers.columns = strip_take_row(strip, samples);
    buffers.sums = strip_take_row(strip, strip_samples(strip));
    return buffers;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

static void clear_totals(const strip *strip, const buffers *buffers) {
    memset(buffers->totals, 0, (size_t)strip_padded_samples(strip) * sizeof(double));
}

static void sum_tails(const strip *strip, const buffers *buffers) {
    const stencil *box = &strip->problem->filter->trimmed;
    clear_totals(strip, buffers);
    for (int k = box->height - 1; k >= 0; k--)
        strip->simd->accumulate(buffers->totals, buffers->block[k], box_weight(strip->problem),
                                NULL, strip_padded_samples(strip), buffers->block[k]);
    clear_totals(strip, buffers);
}

/* Overwrites `spans`, which starts as sums of one pixel. */
static void sum_along_row(const strip *strip, float *spans, float *sums) {
    int64_t spacing = strip->problem->channels, valid = strip_padded_samples(strip), covered = 0;
    for (int rest = strip->problem->filter->trimmed.width; rest > 0;
         rest /= RADIX, spacing *= RADIX) {
        int digit = rest % RADIX;
        if (digit > 0)
            strip->simd->add_shifted(spans + covered, spacing, digit, covered ? sums : NULL,
                                     strip_samples(strip), sums);
        covered += digit * spacing;
        valid -= (RADIX - 1) * spacing;
        if (rest >= RADIX)
            strip->simd->add_shifted(spans, spacing, RADIX, NULL, valid, spans);
    }
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const stencil *box = &strip->problem->filter->trimmed;
    buffers buffers = take_buffers(strip);
    for (int k = 0; k < box->height - 1; k++)
        strip_load(strip, k, 0, buffers.block[k]);
    for (int64_t y = 0; y < strip->operands.out.height; y++) {
        int64_t phase = y % box->height;
        float *newest = buffers.block[(phase + box->height - 1) % box->height];
        strip_load(strip, y + box->height - 1, 0, newest);
        if (phase == 0)
            sum_tails(strip, &buffers);
        else
            strip->simd->accumulate(buffers.totals, newest, box_weight(strip->problem),
                                    buffers.block[phase], strip_padded_samples(strip),
                                    buffers.columns);
        sum_along_row(strip, phase == 0 ? buffers.block[0] : buffers.columns, buffers.sums);
        strip_store(strip, y, 0, buffers.sums);
    }
}

static footprint footprint_of(const problem *problem, int64_t layout) {
    (void)layout;
    return (footprint){.rows = problem->filter->trimmed.height + 4};
}

static const strip_method block_sums = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = box_refusal(problem);
    return why ? why : grid_refusal((grid_task){&block_sums, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    double digits = log(problem->filter->trimmed.width) / log(RADIX);
    row_costs costs = {.per_input_row = BOX_COLUMN_FMAS, .per_output_row = BOX_DIGIT_FMAS * digits};
    return (cost){.run_ms = grid_ms((grid_task){&block_sums, device, problem, operands, 0}, costs)};
}

const variant block_box_variant = {.name = "box by blocks",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .method = &block_sums};
