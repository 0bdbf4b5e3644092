/* The cpu back end's transform, at every level: random problems on awkward samples against plain
 * sums, and the size of its rounding errors. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "check.h"
#include "core/border.h"
#include "cpu/cpu.h"
#include "cpu/fft/sizing.h"
#include "cpu/variants/variants.h"
#include "random.h"

enum { TRIALS = 120, THREADS = 2 };

typedef struct example {
    analysis filter;
    problem problem;
    operands operands;
    lengths size;
} example;

static void analyse(example *example, conv_filter *source) {
    CHECK_OK(analysis_create(source, example->problem.in_type == CONV_F64, true, &example->filter,
                             &error));
    conv_filter_destroy(source);
    example->problem.filter = &example->filter;
}

static void run(device *device, const example *example) {
    kernel kernel = {&fft_variant, &example->problem, lengths_pack(&example->size), NULL};
    session session = {.device = device};
    CHECK_OK(fft_variant.prepare(device, &kernel, &error));
    CHECK_OK(cpu_backend.launch(&session, &kernel, &example->operands, &error));
    fft_variant.release(device, kernel.prepared);
}

static void release(example *example) {
    analysis_release(&example->filter);
    free(example->operands.in.base);
    free(example->operands.out.base);
}

static int64_t index_of(const array *view, const int64_t *at, int64_t item) {
    return (((item * view->depth + at[AXIS_Z]) * view->height + at[AXIS_Y]) * view->width +
            at[AXIS_X]) *
           view->channels;
}

/* The inverse, which returns the item. */
static int64_t position_of(const array *view, int64_t pixel, int64_t *at) {
    for (int axis = 0; axis < FILTER_AXES; pixel /= view->size[axis++])
        at[axis] = pixel % view->size[axis];
    return pixel;
}

/* ---- Random problems ---- */

static void choose_filter(uint64_t *seed, example *example, bool is_deep) {
    conv_filter *source;
    int most = is_deep ? 7 : 19;
    bool is_wide = !is_deep && one_in(seed, 8), is_tall = !is_deep && !is_wide && one_in(seed, 8);
    CHECK_OK(filter_allocate(random_int(seed, 1,
                                        is_wide   ? 70
                                        : is_tall ? 5
                                                  : most),
                             random_int(seed, 1,
                                        is_tall   ? 70
                                        : is_wide ? 5
                                                  : most),
                             is_deep ? random_int(seed, 2, 6) : 1, 1, &source, &error));
    bool is_signed = !problem_divides(&example->problem) && one_in(seed, 2);
    bool is_whole = one_in(seed, 4), has_holes = one_in(seed, 2);
    for (int64_t k = 0; k < filter_volume(source); k++) {
        double weight = random_float(seed, is_signed ? -4 : 0, 4);
        source->weights[k] = has_holes && one_in(seed, 3) ? 0 : is_whole ? rint(weight) : weight;
    }
    source->weights[0] = 1;
    analyse(example, source);
}

static void choose_operands(uint64_t *seed, example *example, int lanes) {
    static const int smooth[] = {1,  2,  3,  4,  5,  6,  8,  9,  10, 12, 15, 16,
                                 18, 20, 24, 25, 27, 30, 32, 36, 40, 45, 48};
    const stencil *taps = &example->filter.trimmed;
    int most = taps->depth > 1 ? 24 : 80,
        growth = example->problem.alpha ? 0 : random_int(seed, -1, 1);
    const bool is_line = taps->width == stencil_volume(taps) && !one_in(seed, 3);
    const int units[] = {is_line ? lanes * ROW_GROUP : lanes, is_line ? 1 : ROW_GROUP, 1};
    operands *operands = &example->operands;
    operands->in = (array){.type = example->problem.in_type,
                           .channels = example->problem.channels,
                           .items = one_in(seed, 6) ? 2 : 1};
    operands->out = operands->in;
    operands->out.type = example->problem.out_type;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int side = stencil_side(taps, axis), unit = units[axis];
        bool is_pages = axis == AXIS_Z && side == 1;
        operands->in.size[axis] =
            is_pages ? 1 + one_in(seed, 6) : random_int(seed, growth < 0 ? side : 1, most);
        operands->out.size[axis] = operands->in.size[axis] + (int64_t)growth * (side - 1);
        operands->origin[axis] =
            growth == 0 ? 0 : stencil_anchor(taps, axis) - (growth > 0 ? side - 1 : 0);
        int k = 0, least = is_pages ? 1 : side + random_int(seed, side / 2, most);
        while (k < COUNT_OF(smooth) - 1 && smooth[k] * unit < least)
            k++;
        example->size.along[axis] = (int64_t)smooth[k] * unit;
    }
    if (is_line)
        example->size.along[AXIS_Y] = 1;
    operands->memory = one_in(seed, 4) ? 1 : 256 * MIB;
    CHECK_OK(array_allocate(&operands->in, &error));
    CHECK_OK(array_allocate(&operands->out, &error));
}

/* Multiplies a point, a stripe or a box of one channel, or one in every few of its samples. */
static void spoil(uint64_t *seed, const array *in, int channel, double factor) {
    int64_t low[FILTER_AXES], high[FILTER_AXES], at[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int size = (int)in->size[axis], kind = random_int(seed, 0, 3);
        low[axis] = kind < 2 ? random_int(seed, 0, size - 1) : 0;
        high[axis] = kind == 0 ? low[axis] : kind == 2 ? size / 2 : size;
    }
    int spared = one_in(seed, 4) ? 40 : 0;
    for (int64_t pixel = 0; pixel < array_samples(in) / in->channels; pixel++) {
        position_of(in, pixel, at);
        bool is_hit = !spared || !one_in(seed, spared);
        for (int axis = 0; axis < FILTER_AXES; axis++)
            is_hit = is_hit && at[axis] >= low[axis] && at[axis] <= high[axis];
        int64_t index = pixel * in->channels + channel;
        double value = factor * sample_load(in->base, in->type, index);
        if (is_hit &&
            (!isfinite(factor) || value == 0 || (fabs(value) > 1e-30 && fabs(value) < 1e32)))
            sample_store(in->base, in->type, index, type_is_float(in->type) ? value : rint(value));
    }
}

static void choose_samples(uint64_t *seed, const example *example) {
    const array *in = &example->operands.in;
    bool divides = problem_divides(&example->problem), is_float = type_is_float(in->type);
    bool is_whole = !is_float || one_in(seed, 4), is_opaque = divides && !one_in(seed, 3);
    float lowest = is_float && !divides && one_in(seed, 2) ? -200 : 0;
    for (int64_t k = 0; k < array_samples(in); k++) {
        double value =
            is_opaque && (k + 1) % in->channels == 0 ? 128 : random_float(seed, lowest, 200);
        sample_store(in->base, in->type, k, is_whole ? rint(value) : value);
    }
    for (int count = random_int(seed, 0, 6); count > 0; count--) {
        int channel = random_int(seed, 0, (int)in->channels - 1);
        double factor = pow(10, random_int(seed, -30, 30));
        if (!is_float || one_in(seed, 3) || (divides && channel == in->channels - 1))
            factor = one_in(seed, 3) ? 0.01 : 0;
        else if (!divides && one_in(seed, 4))
            factor = one_in(seed, 3) ? NAN : one_in(seed, 2) ? INFINITY : -INFINITY;
        spoil(seed, in, channel, factor);
    }
    for (int count = divides ? random_int(seed, 0, 2) : 0; count > 0; count--)
        spoil(seed, in, (int)in->channels - 1, 0);
}

/* What lies under the filter at one output. */
typedef struct exact {
    double sum, divisor;
    double largest; /* finite size under the rectangle, before any weighting by alpha */
    bool has_negative;
} exact;

static exact sum_at(const example *example, const int64_t *out, int64_t item, int channel) {
    const stencil *taps = &example->filter.trimmed;
    const array *in = &example->operands.in,
                box = {.size = {taps->width, taps->height, taps->depth}};
    exact found = {.has_negative = example->filter.negative_sum < 0};
    for (int64_t k = 0, at[FILTER_AXES]; position_of(&box, k, at) == 0; k++) {
        for (int axis = 0; axis < FILTER_AXES; axis++)
            at[axis] = border_fold(example->problem.border,
                                   out[axis] + example->operands.origin[axis] + at[axis] -
                                       stencil_anchor(taps, axis),
                                   in->size[axis]);
        if (at[AXIS_X] == OUTSIDE || at[AXIS_Y] == OUTSIDE || at[AXIS_Z] == OUTSIDE)
            continue;
        double sample = sample_load(in->base, in->type, index_of(in, at, item) + channel);
        double last = sample_load(in->base, in->type, index_of(in, at, item) + in->channels - 1);
        double weight = taps->weights[k];
        found.largest = isfinite(sample) ? fmax(found.largest, fabs(sample)) : found.largest;
        found.has_negative |= sample < 0;
        if (weight != 0)
            found.sum += weight * sample * (example->problem.alpha == ALPHA_WEIGHTED ? last : 1);
        found.divisor += weight * last;
    }
    return found;
}

static void check_channel(const example *example, int channel, uint64_t *seed, int number) {
    const array *in = &example->operands.in, *out = &example->operands.out;
    double largest = 0, magnitude = analysis_magnitude(&example->filter);
    bool is_whole = example->filter.whole && !example->problem.alpha;
    for (int64_t k = channel; k < array_samples(in); k += in->channels) {
        double sample = sample_load(in->base, in->type, k);
        largest = isfinite(sample) ? fmax(largest, fabs(sample)) : largest;
        is_whole = is_whole && !(sample < rint(sample) || sample > rint(sample));
    }
    double share = in->type == CONV_F64 ? PRECISE_ERROR_BOUND : ERROR_BOUND;
    int64_t pixels = array_samples(out) / out->channels, at[FILTER_AXES];
    int skip = 1 + (int)(pixels * out->channels * example->filter.tap_count / 50000);
    for (int64_t pixel = 0; pixel < pixels; pixel += random_int(seed, 1, skip)) {
        int64_t item = position_of(out, pixel, at);
        exact truth = sum_at(example, at, item, channel);
        double found = sample_load(out->base, out->type, pixel * out->channels + channel);
        double bound = type_is_float(in->type)
                           ? fmin(share * largest, LOCAL_ERROR_BOUND * truth.largest)
                           : share * largest;
        if (example->problem.alpha == ALPHA_WEIGHTED)
            truth.sum = truth.divisor != 0 ? truth.sum / truth.divisor : 0;
        else if (example->problem.divided_later)
            bound = channel == 1 ? share * truth.divisor : bound * truth.divisor;
        else
            bound = is_whole && largest * magnitude < 500000 ? 0 : bound * magnitude;
        bool is_right = isnan(truth.sum) ? isnan(found)
                                         : found == truth.sum || fabs(found - truth.sum) <= bound;
        CHECK_THAT(is_right && (truth.has_negative || !(found < 0)),
                   "trial %d, channel %d at (%d, %d, %d): %.9g for %.9g, within %g", number,
                   channel, (int)at[AXIS_X], (int)at[AXIS_Y], (int)at[AXIS_Z], found, truth.sum,
                   bound);
    }
}

static void try_problem(device *device, int number) {
    static const conv_type types[] = {CONV_U8, CONV_U16, CONV_F32, CONV_F32, CONV_F32, CONV_F64};
    uint64_t seed = (uint64_t)number;
    example example = {.problem = {.border = (conv_border)random_int(&seed, 0, CONV_BORDER_WRAP),
                                   .in_type = types[random_int(&seed, 0, COUNT_OF(types) - 1)],
                                   .channels = one_in(&seed, 2) ? 1 : random_int(&seed, 2, 4),
                                   .scale = 1,
                                   .alpha_gain = 1}};
    problem *problem = &example.problem;
    bool is_deep = one_in(&seed, 4), precise = problem->in_type == CONV_F64;
    problem->out_type = precise ? CONV_F64 : CONV_F32;
    if (one_in(&seed, 4))
        problem->border = CONV_BORDER_ZERO;
    if (one_in(&seed, 3) && (precise || is_deep || one_in(&seed, 2))) {
        problem->divided_later = true;
        problem->channels = 2;
    } else if (!precise && !is_deep && problem->channels % 2 == 0) {
        problem->alpha = ALPHA_WEIGHTED;
    }
    choose_filter(&seed, &example, is_deep);
    choose_operands(&seed, &example, fft_code_for(device, precise)->lanes);
    choose_samples(&seed, &example);
    for (int64_t k = 0; problem->divided_later && k < array_samples(&example.operands.in); k += 2) {
        bool is_valid = sample_load(example.operands.in.base, problem->in_type, k + 1) > 2;
        sample_store(example.operands.in.base, problem->in_type, k + 1, is_valid);
        if (!is_valid)
            sample_store(example.operands.in.base, problem->in_type, k, 0);
    }
    run(device, &example);
    for (int channel = 0; channel < problem->channels - (problem->alpha != ALPHA_ABSENT); channel++)
        check_channel(&example, channel, &seed, number);
    release(&example);
}

/* ---- Rounding errors ---- */

enum { FLAT, POINT, STRIPES, HALF, GRAIN, PATTERNS };

static float pattern_at(int pattern, int64_t x, int64_t y, int64_t side, uint64_t *seed) {
    bool is_lit = pattern == POINT     ? x == side / 3 && y == side / 2
                  : pattern == STRIPES ? x % 2 == 0
                                       : pattern != HALF || x < y;
    return !is_lit ? 0 : pattern == GRAIN ? random_float(seed, 0, 1) : 0.7f;
}

/* One whole transform of a pattern, on a floor that keeps it in one layer. As a line, its rows
 * and the filter's are laid end to end. */
static example filter_pattern(device *device, conv_type type, int side, int pattern,
                              int filter_pattern, bool is_line) {
    enum { FILTER_SIDE = 33 };
    const int height = is_line ? 1 : side, width = side * side / height;
    const int rows = is_line ? 1 : FILTER_SIDE, columns = FILTER_SIDE * FILTER_SIDE / rows;
    uint64_t seed = 1;
    example example = {.problem = {.in_type = type, .out_type = type, .channels = 1, .scale = 1},
                       .operands = {.in = {.type = type, .size = {width, height, 1, 1, 1}},
                                    .left = columns / 2,
                                    .top = rows / 2},
                       .size = {{width, height, 1}}};
    conv_filter *source;
    CHECK_OK(filter_allocate(columns, rows, 1, 1, &source, &error));
    for (int k = 0; k < FILTER_SIDE * FILTER_SIDE; k++)
        source->weights[k] = 1e-5f + pattern_at(filter_pattern, k % FILTER_SIDE, k / FILTER_SIDE,
                                                FILTER_SIDE, &seed);
    analyse(&example, source);
    example.operands.out = example.operands.in;
    example.operands.out.width = width - columns + 1;
    example.operands.out.height = height - rows + 1;
    CHECK_OK(array_allocate(&example.operands.in, &error));
    CHECK_OK(array_allocate(&example.operands.out, &error));
    for (int k = 0; k < side * side; k++)
        sample_store(example.operands.in.base, type, k,
                     fmaxf(0.004f, pattern_at(pattern, k % side, k / side, side, &seed)));
    run(device, &example);
    return example;
}

/* The layers count on an error under 16 epsilons of SUM|w| times the peak, or of the product of
 * the two norms if that is less. Half of it must be to spare. */
static void check_rounding(device *device, int side, int pattern, int filter, bool is_line) {
    example rough = filter_pattern(device, CONV_F32, side, pattern, filter, is_line);
    example fine = filter_pattern(device, CONV_F64, side, pattern, filter, is_line);
    const float *samples = rough.operands.in.base, *found = rough.operands.out.base;
    const stencil *taps = &rough.filter.trimmed;
    double peak = 0, energy = 0, squares = 0, error = 0;
    for (int k = 0; k < side * side; k++) {
        peak = fmax(peak, samples[k]);
        energy += (double)samples[k] * samples[k];
    }
    for (int k = 0; k < taps->width * taps->height; k++)
        squares += (double)taps->weights[k] * taps->weights[k];
    for (int64_t k = 0; k < array_samples(&rough.operands.out); k++)
        error = fmax(error, fabs(found[k] - ((const double *)fine.operands.out.base)[k]));
    error /= FLT_EPSILON * fmin(peak * analysis_magnitude(&rough.filter), sqrt(energy * squares));
    CHECK_THAT(error < 8, "side %d, patterns %d and %d: %g epsilons", side, pattern, filter, error);
    release(&rough);
    release(&fine);
}

int main(int count, char **arguments) {
    static const char *const levels[] = {"baseline", "avx2", "avx512"};
    int trials = count > 1 ? (int)strtol(arguments[1], NULL, 10) : TRIALS;
    thread_pool *pool = pool_create(THREADS);
    for (int level = 0; level < COUNT_OF(levels); level++) {
        device *device;
        setenv("CONV_CPU", levels[level], 1);
        CHECK_OK(cpu_backend.open(DEFAULT_DEVICE, pool, &device, &error));
        for (int number = 0; number < trials; number++)
            try_problem(device, level * trials + number);
        for (int k = 0; k < 2 * PATTERNS * PATTERNS; k++)
            check_rounding(device, k % 2 ? 128 : 240, k / PATTERNS % PATTERNS, k % PATTERNS,
                           k >= PATTERNS * PATTERNS);
        cpu_backend.close(device);
    }
    pool_destroy(pool);
    return EXIT_SUCCESS;
}
