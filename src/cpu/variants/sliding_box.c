/* A box on integer pixels. Their sums are exact, so each is the one before it plus what enters the
 * box and minus what leaves: the same work at any size. */
#include "cpu/variants/box.h"

#define COLUMN_STEPS 8.0
#define ROW_NS_PER_SAMPLE 0.8

typedef struct buffers {
    float *entering, *leaving;
    int32_t *columns, *boxes; /* sums */
} buffers;

static buffers take_buffers(strip *part) {
    int64_t samples = strip_padded_samples(part), room = samples + part->simd->tile_samples;
    buffers taken = {.entering = strip_take_row(part, samples)};
    taken.leaving = strip_take_row(part, samples);
    taken.columns = arena_take(&part->scratch, room, sizeof(int32_t));
    taken.boxes = arena_take(&part->scratch, room, sizeof(int32_t));
    return taken;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static void slide_along_row(const strip *part, const int32_t *restrict columns,
                            int32_t *restrict boxes) {
    const int64_t step = part->problem->channels, end = strip_samples(part);
    const int64_t reach = (part->problem->filter->trimmed.width - 1) * step;
    for (int64_t channel = 0; channel < step; channel++) {
        int32_t sum = 0, leaving = 0;
        for (int64_t x = channel; x < reach; x += step)
            sum += columns[x];
#pragma GCC unroll 4
        for (int64_t x = channel; x < end; x += step) {
            boxes[x] = sum += columns[x + reach] - leaving;
            leaving = columns[x];
        }
    }
}

static void filter(strip *part, const void *prepared) {
    (void)prepared;
    const stencil *box = &part->problem->filter->trimmed;
    const int64_t samples = strip_padded_samples(part);
    buffers rows = take_buffers(part);
    memset(rows.columns, 0, (size_t)samples * sizeof(int32_t));
    memset(rows.leaving, 0, (size_t)samples * sizeof(float));
    for (int64_t y = 1 - box->height; y < part->operands.out.height; y++) {
        strip_load(part, y + box->height - 1, 0, rows.entering);
        if (y > 0)
            strip_load(part, y - 1, 0, rows.leaving);
        part->simd->slide(rows.columns, rows.entering, rows.leaving, samples);
        if (y < 0)
            continue;
        slide_along_row(part, rows.columns, rows.boxes);
        part->simd->weigh_integers(rows.boxes, box_weight(part->problem), strip_samples(part),
                                   rows.entering);
        strip_store(part, y, 0, rows.entering);
    }
}

static const strip_method running_sums = {
    .footprint = footprint_of_passing_rows, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = box_refusal(problem);
    double largest = fmax(type_full_scale(problem->in_type), -facts_of(problem->in_type)->lowest);
    if (problem->alpha == ALPHA_WEIGHTED)
        largest *= largest;
    if (!why &&
        (problem->in_type == CONV_F32 || largest * (double)problem->filter->tap_count > INT32_MAX))
        why = "its sums are not 32-bit integers";
    return why ? why : grid_refusal((assignment){&running_sums, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    effort each = {.per_input_row = COLUMN_STEPS,
                   .per_output_row = steps_of_ns(level_of(device), ROW_NS_PER_SAMPLE)};
    return (cost){.run_ms =
                      grid_ms((assignment){&running_sums, device, problem, operands, 0}, each)};
}

const variant sliding_box_variant = {.name = "sliding box",
                                     .algorithm = CONV_ALGORITHM_SEPARABLE,
                                     .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                     .refusal = refusal,
                                     .estimate = estimate,
                                     .method = &running_sums};
