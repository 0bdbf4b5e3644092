#include "cpu/fft/sizing.h"

#include <math.h>

#include "base/numbers.h"
#include "cpu/costs.h"
#include "cpu/device.h"

enum { MOST_CHOICES = 64, LONGEST_USEFUL = 512, SIDES_PER_LENGTH = 6 };

#define CACHE_BYTES (768.0 * KIB)

/* A group of rows longer than this leaves the L1 cache, and its passes take twice as long. */
enum { LONGEST_NEAR_ROW = 1024 };

const fft_code *fft_code_for(const device *device, bool precise) {
    static const fft_code *const codes[][2] = {
        {&fft_baseline, &fft_baseline_doubles},
#ifdef __x86_64__
        {&fft_avx2, &fft_avx2_doubles},
        {&fft_avx512, &fft_avx512_doubles},
#endif
    };
    return codes[level_of(device)->rank][precise];
}

/* A float32 problem that divides may come to need a float64 spectrum too. */
static int64_t spectra_bytes(const device *device, const problem *problem, const lengths *size) {
    const stencil *taps = &problem->filter->trimmed;
    bool precise = problem->in_type == CONV_F64;
    if (problem->filter->members > 1) /* its spectra are part of the scratch */
        return 0;
    return (precise ? 0 : fft_code_for(device, false)->prepared_bytes(taps, size)) +
           (precise || problem_divides(problem)
                ? fft_code_for(device, true)->prepared_bytes(taps, size)
                : 0);
}

int64_t fft_room_for_scratch(const device *device, const fft_worker *worker) {
    return max64(worker->operands->memory -
                     spectra_bytes(device, worker->problem, &worker->tiling->size),
                 0);
}

int64_t fft_threads_that_fit(const device *device, const fft_worker *worker, bool precise) {
    return min64(fft_room_for_scratch(device, worker) /
                     fft_code_for(device, precise)->scratch_bytes(worker),
                 pool_threads(device->pool));
}

/* One length that an axis might have. */
typedef struct choice {
    int64_t length, tiles;
    double bits; /* its logarithm, with more for the radices that cost more */
} choice;

static int64_t next_smooth(int64_t least) {
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < 5 * least; fives *= 5)
        for (int64_t odd = fives; odd < 3 * least; odd *= 3) {
            int64_t length = odd;
            while (length < least)
                length *= 2;
            best = min64(best, length);
        }
    return best;
}

static double weighted_bits(int64_t length) {
    double bits = 0;
    for (; length % 2 == 0; length /= 2)
        bits += 1;
    for (; length % 3 == 0; length /= 3)
        bits += FFT_RADIX_3_BITS;
    for (; length % 5 == 0; length /= 5)
        bits += FFT_RADIX_5_BITS;
    return bits;
}

static int64_t shortest_length(const device *device, const problem *problem, int axis,
                               int64_t least) {
    int64_t lanes = fft_code_for(device, problem->in_type == CONV_F64)->lanes;
    int64_t unit = axis == AXIS_X ? lanes : axis == AXIS_Y ? ROW_GROUP : 1;
    return unit * next_smooth(divide_up(least, unit));
}

/* Leaves out each length that needs as many tiles as a shorter and cheaper one. */
static int list_choices(const device *device, const problem *problem, const operands *operands,
                        int axis, choice *list) {
    int64_t side = stencil_side(&problem->filter->trimmed, axis);
    int64_t longest =
        side == 1 && axis == AXIS_Z ? 1 : max64(SIDES_PER_LENGTH * side, LONGEST_USEFUL);
    int count = 0;
    for (int64_t least = side; least <= longest && count < MOST_CHOICES;) {
        int64_t length = shortest_length(device, problem, axis, least);
        int64_t outputs = tiling_outputs(problem, operands, axis, length);
        choice next = {length, divide_up(operands->out.size[axis], outputs), weighted_bits(length)};
        if (count == 0 || next.tiles < list[count - 1].tiles || next.bits < list[count - 1].bits)
            list[count++] = next;
        if (next.tiles == 1)
            longest = min64(longest, tiling_whole_length(problem, operands, axis) * 5 / 4);
        least = length + 1;
    }
    return count;
}

/* The threads that have room, or 0 if some pair might not. */
static int64_t threads_for(const device *device, const problem *problem, const operands *operands,
                           const lengths *size) {
    tiling tiling = tiling_of(problem, operands, size);
    fft_worker worker = {.problem = problem,
                         .simd = level_for(device, problem),
                         .operands = operands,
                         .tiling = &tiling};
    if (problem_divides(problem) && fft_threads_that_fit(device, &worker, true) == 0)
        return 0;
    return fft_threads_that_fit(device, &worker, problem->in_type == CONV_F64);
}

bool fft_fits(const device *device, const problem *problem, const operands *operands) {
    lengths size;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size.along[axis] =
            shortest_length(device, problem, axis, stencil_side(&problem->filter->trimmed, axis));
    return threads_for(device, problem, operands, &size) > 0;
}

typedef struct search {
    const device *device;
    const problem *problem;
    const operands *operands;
    int lanes;
    cost best;
} search;

static void consider(search *search, const choice *x, const choice *y, const choice *z) {
    const problem *problem = search->problem;
    const level_costs *costs = costs_of(level_of(search->device));
    lengths size = {{x->length, y->length, z->length}};
    double rows = (double)(y->length * z->length),
           vectors = rows * (double)x->length / search->lanes;
    double bytes = 2 * rows * (double)x->length * (problem->in_type == CONV_F64 ? 8 : 4);
    double far_share = bytes > CACHE_BYTES / 2 ? 1 - CACHE_BYTES / 2 / bytes : 0;
    double row_bits = x->bits * (x->length > LONGEST_NEAR_ROW ? 2 : 1);
    double row_ns =
        FFT_ROW_NS + FFT_SHORT_ROW_NS * fmax(1 - (double)x->length / FFT_PREFETCHED_LENGTH, 0);
    double channel_ns =
        vectors * (costs->fft_ns + costs->fft_bit_ns * (row_bits + y->bits + z->bits)) +
        rows * row_ns + bytes * (FFT_IMAGE_BYTE_NS + far_share * costs->fft_far_byte_ns) +
        FFT_PAIR_NS;
    double pair_ms = channel_ns * (problem->channels - (problem->alpha == ALPHA_KEPT)) / 1e6;
    int64_t pairs = divide_up(x->tiles * y->tiles * z->tiles, HALVES) * search->operands->out.items;
    cost option = {.setup_ms = bytes * FFT_SPECTRUM_BYTE_NS / 1e6};
    if (problem->filter->members > 1) {
        /* Each member's spectrum is made in each run, by each thread that meets it. */
        const operands *operands = search->operands;
        int64_t members = divide_up(operands->out.items, max64(operands->items_per_member, 1));
        double share =
            fmin((double)(members * pool_threads(search->device->pool)) / (double)pairs, 1);
        pair_ms +=
            share *
            (channel_ns / 2 + FFT_WEIGHT_NS * (double)stencil_volume(&problem->filter->trimmed)) /
            1e6;
        option.setup_ms = 0;
    }
    double to_beat = search->best.run_ms + search->best.setup_ms - option.setup_ms;
    if (pair_ms * (double)divide_up(pairs, pool_threads(search->device->pool)) >= to_beat)
        return;
    int64_t threads = threads_for(search->device, problem, search->operands, &size);
    option.run_ms = threads ? pair_ms * (double)divide_up(pairs, threads) : INFINITY;
    option.layout = lengths_pack(&size);
    if (option.run_ms < to_beat)
        search->best = option;
}

cost fft_cheapest(const device *device, const problem *problem, const operands *operands) {
    choice lists[FILTER_AXES][MOST_CHOICES];
    int counts[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        counts[axis] = list_choices(device, problem, operands, axis, lists[axis]);
    search search = {device,
                     problem,
                     operands,
                     fft_code_for(device, problem->in_type == CONV_F64)->lanes,
                     {.run_ms = INFINITY}};
    for (int z = 0; z < counts[AXIS_Z]; z++)
        for (int y = 0; y < counts[AXIS_Y]; y++)
            for (int x = 0; x < counts[AXIS_X]; x++)
                consider(&search, &lists[AXIS_X][x], &lists[AXIS_Y][y], &lists[AXIS_Z][z]);
    return search.best;
}
