/* Every tap in turn, on register tiles: in floats, or for 8-bit pixels in integers. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "cpu/ring.h"
#include "cpu/variants/variants.h"

/* Integer sums are exact, so rounding the weights may take most of the error bound. */
#define ROUNDING_BUDGET (0.75 * ERROR_BOUND)

#define CONVERSION_STEPS 3

static const char *const not_reproducible = "it fuses and reorders the reference's operations";

static void reserve(strip *part) {
    ring_take(part);
}

static void filter_strip(strip *part, const tap_list *taps, row_loader *load, tile_filter *filter) {
    ring input = ring_take(part);
    for (int64_t y = 0; y < part->work.out.height; y += TILE_ROWS) {
        target to = strip_target(part, y, 0);
        part->clamped += filter(taps, ring_advance(&input, part, y, load), &to);
    }
}

static void release(device *where, void *prepared) {
    (void)where;
    taps_release(prepared);
    free(prepared);
}

static conv_status keep(tap_list *taps, conv_status status, void **prepared) {
    if (status == CONV_OK)
        *prepared = taps;
    else
        release(NULL, taps);
    return status;
}

/* ---- Floats ---- */

static void filter_floats(strip *part, const void *prepared) {
    filter_strip(part, prepared, strip_load, part->simd->filter_floats);
}

static const strip_method float_tiles = {.reserve = reserve, .filter = filter_floats};

static const char *float_refusal(const device *where, const problem *task, const band *work) {
    return task->reproducible ? not_reproducible
                              : grid_refusal((assignment){&float_tiles, where, task, work, 0});
}

static cost float_estimate(const device *where, const problem *task, const band *work) {
    effort each = {.per_output_row = taps_steps(&task->filter->trimmed, 1)};
    return (cost){.run_ms = grid_ms((assignment){&float_tiles, where, task, work, 0}, each)};
}

static conv_status float_prepare(device *where, kernel *code, conv_error *error) {
    const problem *task = code->task;
    (void)where;
    tap_list *taps = calloc(1, sizeof *taps);
    if (!taps)
        return OUT_OF_MEMORY(error);
    const stencil *filter = &task->filter->trimmed;
    return keep(taps, taps_of_floats(filter, task->channels, LONGEST_RUN, taps, error),
                &code->prepared);
}

const variant direct_variant = {.name = "float tiles",
                                .algorithm = CONV_ALGORITHM_DIRECT,
                                .refusal = float_refusal,
                                .estimate = float_estimate,
                                .prepare = float_prepare,
                                .release = release,
                                .method = &float_tiles};

/* ---- Integers ---- */

/* The most that rounding the weights to multiples of `unit` can move a sum of pixels up to 1. No
 * pixel is negative, so errors of opposite signs never add up. */
static double rounding_error(const stencil *filter, double unit) {
    double up = 0, down = 0;
    for (int k = 0; k < filter->width * filter->height; k++) {
        double change = rint(filter->weights[k] / unit) * unit - filter->weights[k];
        *(change > 0 ? &up : &down) += fabs(change);
    }
    return fmax(up, down);
}

/* The unit in which the weights fit 16 bits and every sum 32, or 0 where none is exact enough. */
static float find_unit(const problem *task) {
    const stencil *filter = &task->filter->trimmed;
    double largest = 0, magnitude = analysis_magnitude(task->filter);
    for (int k = 0; k < filter->width * filter->height; k++)
        largest = fmax(largest, fabsf(filter->weights[k]));
    /* Rounding adds at most half to each integer. */
    double room = (double)(INT32_MAX / UINT8_MAX) - (double)task->filter->tap_count / 2 - 1;
    float finest = (float)fmax(largest / INT16_MAX, magnitude / room);
    if (room <= 0 || !isnormal(finest))
        return 0;
    int exponent;
    frexpf(finest, &exponent);
    float power_of_two = ldexpf(1, exponent);
    if (rounding_error(filter, power_of_two) == 0)
        return power_of_two;
    /* Whole weights promise exact sums, and only 8 bits of output hide the rounding. */
    bool may_round = !task->filter->whole && task->out_type == CONV_U8;
    return may_round && rounding_error(filter, finest) <= ROUNDING_BUDGET * magnitude ? finest : 0;
}

static void filter_integers(strip *part, const void *prepared) {
    filter_strip(part, prepared, strip_load_pairs, part->simd->filter_pairs);
}

static const strip_method integer_tiles = {.reserve = reserve, .filter = filter_integers};

static const char *integer_refusal(const device *where, const problem *task, const band *work) {
    if (task->reproducible)
        return not_reproducible;
    if (!level_can_filter_pairs(level_of(where)))
        return "the processor has no integer dot products";
    if (task->in_type != CONV_U8 || task->alpha == ALPHA_WEIGHTED)
        return "it takes only 8-bit samples";
    if (find_unit(task) == 0)
        return "the weights do not fit in 16 bits";
    return grid_refusal((assignment){&integer_tiles, where, task, work, 0});
}

static cost integer_estimate(const device *where, const problem *task, const band *work) {
    effort each = {.per_output_row =
                       taps_steps(&task->filter->trimmed, 2) * level_of(where)->pair_steps +
                       CONVERSION_STEPS};
    return (cost){.run_ms = grid_ms((assignment){&integer_tiles, where, task, work, 0}, each)};
}

static conv_status integer_prepare(device *where, kernel *code, conv_error *error) {
    const problem *task = code->task;
    (void)where;
    tap_list *taps = calloc(1, sizeof *taps);
    if (!taps)
        return OUT_OF_MEMORY(error);
    const stencil *filter = &task->filter->trimmed;
    return keep(taps, taps_of_pairs(filter, task->channels, find_unit(task), taps, error),
                &code->prepared);
}

const variant integer_variant = {.name = "integer tiles",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .refusal = integer_refusal,
                                 .estimate = integer_estimate,
                                 .prepare = integer_prepare,
                                 .release = release,
                                 .method = &integer_tiles};
