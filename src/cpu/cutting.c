#include "cpu/cutting.h"

#include <math.h>

#include "base/numbers.h"
#include "cpu/grid.h"

enum {
    NEAR_BYTES = 32 << 10, /* of the blocks that a thread keeps, to stay in the L1 cache */
    ROW_END_SAMPLES = 32,  /* a cut along x costs like a halo of so many */
    BLOCKS_PER_THREAD = 4
};

/* How much more input a cut may make the blocks read, to reach the L1 cache or the L2. */
#define GROWTH_FOR_NEAR 1.04
#define GROWTH_FOR_CACHE 1.5

static int64_t input_side(const cutting *cut, int axis, int64_t side) {
    return min64(side + offset_count(cut->ranges[axis]) - 1, cut->in.size[axis]);
}

int64_t cutting_largest_bytes(const cutting *cut) {
    int64_t bytes = cut->pixel_bytes;
    for (int axis = 0; axis < BLOCK_AXES; axis++)
        bytes *= max64(input_side(cut, axis, cut->sides[axis]), cut->sides[axis]);
    return bytes;
}

int cutting_sum_count(const cutting *cut) {
    const analysis *filter = cut->problem->filter;
    return filter->magnitude ? filter->term_count : !cut->writes_in_place;
}

int cutting_pass_count(const cutting *cut) {
    const stencil *whole = &cut->problem->filter->trimmed;
    return (whole->width > 1) + (whole->height > 1) + (whole->depth > 1);
}

static int64_t kept_bytes(const cutting *cut) {
    return (!cut->reads_in_place + max64(cutting_pass_count(cut) - 1, 0)) *
               cutting_largest_bytes(cut) +
           max64(cutting_sum_count(cut), 1) * block_volume(cut->sides) * cut->pixel_bytes;
}

static double growth_by_halving(const cutting *cut, int axis) {
    const int64_t side = cut->sides[axis], half = side / 2;
    const int64_t ends = axis == AXIS_X ? ROW_END_SAMPLES / cut->problem->channels : 0;
    return side == 1 ? INFINITY
                     : (double)(input_side(cut, axis, half) + ends) * (double)side /
                           (double)((input_side(cut, axis, side) + ends) * half);
}

static void halve(cutting *cut, int axis) {
    const int64_t side = divide_up(cut->sides[axis], 2), multiple = 2 * (int64_t)MOST_LANES;
    cut->sides[axis] = axis == AXIS_X && side > multiple ? round_up(side, multiple) : side;
    cut->counts[axis] = divide_up(cut->out.size[axis], cut->sides[axis]);
    cut->count = block_volume(cut->counts);
}

cutting cutting_for(const device *device, const problem *problem, const operands *operands) {
    cutting cut = {problem,
                   level_for(device, problem),
                   operands,
                   block_of_array(&operands->in),
                   block_of_array(&operands->out),
                   .counts = {1, 1, 1, 1},
                   .count = 1,
                   .cache_bytes = ((const cpu_device *)device)->strip_bytes,
                   .reads_in_place = type_is_float(problem->in_type),
                   .writes_in_place = stores_sums_unchanged(problem) && !problem->filter->magnitude,
                   .prefetches = exceeds_cache(operands),
                   .threads = useful_threads(device, problem, operands)};
    cut.pixel_bytes = problem->channels * (int64_t)cut.simd->real_size;
    memcpy(cut.sides, cut.out.size, sizeof cut.sides);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        cut.ranges[axis] = line_range(problem, operands, axis);
    for (int64_t bytes; (bytes = kept_bytes(&cut)) > NEAR_BYTES;) {
        int best = 0;
        double least = INFINITY;
        for (int axis = BLOCK_AXES - 1; axis >= 0; axis--) {
            const double growth = growth_by_halving(&cut, axis);
            best = growth < least ? axis : best;
            least = growth < least ? growth : least;
        }
        const bool is_large =
            bytes > cut.cache_bytes ||
            (cut.threads > 1 && cut.count < (int64_t)cut.threads * BLOCKS_PER_THREAD);
        if (least > (is_large ? GROWTH_FOR_CACHE : GROWTH_FOR_NEAR))
            break;
        halve(&cut, best);
    }
    return cut;
}

/* ---- The time ---- */

/* Of a pass over a block of that size, which becomes its output's. Its rows may not follow one
 * another, in the input or the output. */
static double pass_ns(const cutting *cut, const level_costs *costs, int axis, int64_t taps,
                      bool on_differences, bool is_packed, int64_t size[BLOCK_AXES]) {
    const int64_t lanes = cut->simd->lanes, channels = cut->problem->channels;
    const int64_t in_row = channels * size[AXIS_X];
    size[axis] = cut->sides[axis];
    const int64_t run = channels * size[AXIS_X] * (axis == AXIS_Z && is_packed ? size[AXIS_Y] : 1);
    const double runs = (double)(block_volume(size) * channels) / (double)run;
    const double edge_share = fmin((double)(taps - 1) / (double)cut->out.size[axis], 1);
    const double apart = axis == AXIS_X || !is_packed ? 1 : edge_share; /* the other runs join */
    double vectors =
        runs * (apart * (double)divide_up(run, lanes) + (1 - apart) * (double)run / (double)lanes);
    double tap_fmas = axis == AXIS_X ? costs->row_tap_fmas : costs->line_tap_fmas;
    double calls = axis == AXIS_X ? 3 : 1 + edge_share * (double)size[axis], fmas = 0;
    const int64_t at_once =
        short_rows_at_once(lanes, cut->problem->border == CONV_BORDER_ZERO, in_row, run);
    if (axis == AXIS_X && cut->simd->sum_short_rows && at_once > 0) {
        vectors = 2 * runs / (double)(is_packed ? at_once : 1);
        tap_fmas = costs->picked_tap_fmas;
    } else if (axis == AXIS_X) {
        fmas = runs / (double)cut->counts[AXIS_X] *
               (costs->padding_row_fmas +
                costs->padding_sample_fmas * (double)((taps - 1) * channels));
    }
    tap_fmas += on_differences ? costs->difference_fmas : 0;
    fmas += vectors * (costs->line_pass_fmas + (double)taps * tap_fmas);
    return fmas * costs->fma_ns + calls * (costs->line_call_ns + (double)taps / 2);
}

static bool has_packed_rows(const cutting *cut, const block *whole) {
    return cut->counts[AXIS_X] == 1 &&
           whole->strides[AXIS_Y] == whole->size[AXIS_X] * whole->strides[AXIS_X];
}

static double term_ns(const cutting *cut, const level_costs *costs, int term_index) {
    const product *term = &cut->problem->filter->terms[term_index];
    int axes[FILTER_AXES], last = 0;
    line_order(cut->problem, term_index, axes);
    int64_t taps[FILTER_AXES], size[BLOCK_AXES] = {[FILTER_AXES] = cut->sides[FILTER_AXES]};
    for (int k = 0; k < FILTER_AXES; k++) {
        const int axis = axes[k];
        taps[k] = min64(stencil_volume(product_line(term, axis)), offset_count(cut->ranges[axis]));
        size[axis] = taps[k] > 1 ? input_side(cut, axis, cut->sides[axis]) : cut->sides[axis];
        last = taps[k] > 1 ? k : last;
    }
    double ns = 0;
    for (int k = 0; k <= last; k++) {
        const bool is_packed =
            (k > 0 || !cut->reads_in_place || has_packed_rows(cut, &cut->in)) &&
            (k < last || !cut->writes_in_place || has_packed_rows(cut, &cut->out));
        if (k == 0 || taps[k] > 1)
            ns += pass_ns(cut, costs, axes[k], taps[k], k == 0 && cut->problem->on_differences,
                          is_packed, size);
    }
    return ns;
}

/* Of loading or storing a block. */
static double transfer_ns(const cutting *cut, const level_costs *costs, const block *whole) {
    const double rows = (double)block_volume(cut->sides) / (double)cut->sides[AXIS_X];
    const double vectors =
        (double)(block_volume(cut->sides) * cut->problem->channels) / cut->simd->lanes;
    return vectors * costs->fma_ns * costs->line_pass_fmas +
           (has_packed_rows(cut, whole) ? 0 : rows * costs->loose_row_ns);
}

double cutting_ns(const cutting *cut) {
    const problem *problem = cut->problem;
    const operands *operands = cut->operands;
    const level_costs *costs = costs_of(cut->simd);
    const double vectors =
        (double)(block_volume(cut->sides) * problem->channels) / cut->simd->lanes;
    double ns = costs->block_ns + (cut->reads_in_place ? 0 : transfer_ns(cut, costs, &cut->in)) +
                (cut->writes_in_place ? 0 : transfer_ns(cut, costs, &cut->out));
    for (int t = 0; t < problem->filter->term_count; t++)
        ns += term_ns(cut, costs, t) +
              (problem->filter->magnitude ? vectors * costs->fma_ns * costs->line_pass_fmas : 0);
    const int64_t bytes = kept_bytes(cut);
    ns *= (double)array_samples(&operands->out) / (vectors * cut->simd->lanes) *
          (bytes > 2 * (int64_t)NEAR_BYTES ? costs->far_block_factor : 1) *
          (bytes > 2 * cut->cache_bytes ? costs->spilling_factor : 1);
    /* Only the first pass and the last overlap with the wait for memory. */
    const double waiting = memory_ns(costs, operands);
    return (hypot(ns, waiting) + ns + waiting) / 2;
}
