/* A box on any pixels. Nothing is ever subtracted from a sum, so a NaN or a huge sample leaves no
 * trace once the box has passed it.
 *
 * Down the columns, rows come in blocks as high as the box. Any box is the tail of one block plus
 * the head of the next, which is two additions a sample at any height (van Herk's method). Along a
 * row, sums of 4, 16, 64... pixels are built from one another, and the width's digits pick some. */
#include <math.h>

#include "cpu/variants/box.h"

enum { RADIX = 4, COLUMN_STEPS = 38, DIGIT_STEPS = 16 };

typedef struct buffers {
    void **block; /* each row's sum down to the block's end, until the next block replaces it */
    double *totals;
    float *columns, *sums;
} buffers;

static buffers take_buffers(strip *part) {
    int64_t samples = strip_padded_samples(part);
    buffers taken = {.block =
                         strip_take_rows(part, part->problem->filter->trimmed.height, samples)};
    taken.totals = arena_take(&part->scratch, samples + part->simd->tile_samples, sizeof(double));
    taken.columns = strip_take_row(part, samples);
    taken.sums = strip_take_row(part, strip_samples(part));
    return taken;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static void clear_totals(const strip *part, const buffers *rows) {
    memset(rows->totals, 0, (size_t)strip_padded_samples(part) * sizeof(double));
}

static void sum_tails(const strip *part, const buffers *rows) {
    const stencil *box = &part->problem->filter->trimmed;
    clear_totals(part, rows);
    for (int k = box->height - 1; k >= 0; k--)
        part->simd->accumulate(rows->totals, rows->block[k], box_weight(part->problem), NULL,
                               strip_padded_samples(part), rows->block[k]);
    clear_totals(part, rows);
}

/* Overwrites `spans`, which starts as sums of one pixel. */
static void sum_along_row(const strip *part, float *spans, float *sums) {
    int64_t step = part->problem->channels, valid = strip_padded_samples(part), covered = 0;
    for (int rest = part->problem->filter->trimmed.width; rest > 0; rest /= RADIX, step *= RADIX) {
        int digit = rest % RADIX;
        if (digit > 0)
            part->simd->add_shifted(spans + covered, step, digit, covered ? sums : NULL,
                                    strip_samples(part), sums);
        covered += digit * step;
        valid -= (RADIX - 1) * step;
        if (rest >= RADIX)
            part->simd->add_shifted(spans, step, RADIX, NULL, valid, spans);
    }
}

static void filter(strip *part, const void *prepared) {
    (void)prepared;
    const stencil *box = &part->problem->filter->trimmed;
    buffers rows = take_buffers(part);
    for (int k = 0; k < box->height - 1; k++)
        strip_load(part, k, 0, rows.block[k]);
    for (int64_t y = 0; y < part->operands.out.height; y++) {
        int64_t phase = y % box->height;
        float *newest = rows.block[(phase + box->height - 1) % box->height];
        strip_load(part, y + box->height - 1, 0, newest);
        if (phase == 0)
            sum_tails(part, &rows);
        else
            part->simd->accumulate(rows.totals, newest, box_weight(part->problem),
                                   rows.block[phase], strip_padded_samples(part), rows.columns);
        sum_along_row(part, phase == 0 ? rows.block[0] : rows.columns, rows.sums);
        strip_store(part, y, 0, rows.sums);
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
    return why ? why : grid_refusal((assignment){&block_sums, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    double digits = log(problem->filter->trimmed.width) / log(RADIX);
    effort each = {.per_input_row = COLUMN_STEPS, .per_output_row = DIGIT_STEPS * digits};
    return (cost){.run_ms = grid_ms((assignment){&block_sums, device, problem, operands, 0}, each)};
}

const variant block_box_variant = {.name = "box by blocks",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .method = &block_sums};
