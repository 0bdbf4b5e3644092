/* A box on integer pixels. Their sums are exact, so each is the one before it plus what enters the
 * box and minus what leaves: the same work at any size.
 *
 *     column[x] += in[y + height - 1][x] - in[y - 1][x]
 *     box[x]     = box[x - 1] + column[x + width - 1] - column[x - 1] */
#include "cpu/variants/box.h"

typedef struct buffers {
    float *entering, *leaving;
    int32_t *columns, *boxes; /* sums */
} buffers;

static buffers take_buffers(strip *strip) {
    int64_t samples = strip_padded_samples(strip), room = samples + strip->simd->tile_samples;
    buffers buffers = {.entering = strip_take_row(strip, samples)};
    buffers.leaving = strip_take_row(strip, samples);
    buffers.columns = arena_take(&strip->scratch, room, sizeof(int32_t));
    buffers.boxes = arena_take(&strip->scratch, room, sizeof(int32_t));
    return buffers;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

static void slide_along_row(const strip *strip, const int32_t *restrict columns,
                            int32_t *restrict boxes) {
    const int64_t spacing = strip->problem->channels, end = strip_samples(strip);
    const int64_t reach = (strip->problem->filter->trimmed.width - 1) * spacing;
    for (int64_t channel = 0; channel < spacing; channel++) {
        int32_t sum = 0, leaving = 0;
        for (int64_t x = channel; x < reach; x += spacing)
            sum += columns[x];
#pragma GCC unroll 4
        for (int64_t x = channel; x < end; x += spacing) {
            boxes[x] = sum += columns[x + reach] - leaving;
            leaving = columns[x];
        }
    }
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const stencil *box = &strip->problem->filter->trimmed;
    const int64_t samples = strip_padded_samples(strip);
    buffers buffers = take_buffers(strip);
    memset(buffers.columns, 0, (size_t)samples * sizeof(int32_t));
    memset(buffers.leaving, 0, (size_t)samples * sizeof(float));
    for (int64_t y = 1 - box->height; y < strip->operands.out.height; y++) {
        strip_load(strip, y + box->height - 1, 0, buffers.entering);
        if (y > 0)
            strip_load(strip, y - 1, 0, buffers.leaving);
        strip->simd->slide(buffers.columns, buffers.entering, buffers.leaving, samples);
        if (y < 0)
            continue;
        slide_along_row(strip, buffers.columns, buffers.boxes);
        strip->simd->weigh_integers(buffers.boxes, box_weight(strip->problem), strip_samples(strip),
                                    buffers.entering);
        strip_store(strip, y, 0, buffers.entering);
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
    return why ? why : grid_refusal((grid_task){&running_sums, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    row_costs costs = {.per_input_row = SLIDING_COLUMN_FMAS,
                       .per_output_row = fmas_of_ns(level_of(device), SLIDING_ROW_SAMPLE_NS)};
    return (cost){.run_ms =
                      grid_ms((grid_task){&running_sums, device, problem, operands, 0}, costs)};
}

const variant sliding_box_variant = {.name = "sliding box",
                                     .algorithm = CONV_ALGORITHM_SEPARABLE,
                                     .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                     .refusal = refusal,
                                     .estimate = estimate,
                                     .method = &running_sums};
