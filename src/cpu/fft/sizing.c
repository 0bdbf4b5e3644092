#include "cpu/fft/sizing.h"

#include <math.h>

#include "base/numbers.h"
#include "cpu/costs.h"
#include "cpu/device.h"

enum { MOST_CHOICES = 64, LONGEST_USEFUL = 512, SIDES_PER_LENGTH = 6 };

#define PREFETCHED_LENGTH 256.0 /* of the shortest row that the processor fetches ahead */
#define CACHE_BYTES (768.0 * KIB)

/* A group of rows longer than this leaves the L1 cache, and its passes take twice as long. */
enum { LONGEST_NEAR_ROW = 1024 };

/* A line has twiddles of its own for each vector, and a whole word of marks for each sample. */
#define LINE_FACTOR 1.5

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

static double weighted_bits(const level_costs *costs, int64_t length) {
    double bits = 0;
    for (; length % 2 == 0; length /= 2)
        bits += 1;
    for (; length % 3 == 0; length /= 3)
        bits += costs->fft_radix_3_bits;
    for (; length % 5 == 0; length /= 5)
        bits += costs->fft_radix_5_bits;
    return bits;
}

static int64_t shortest_length(const device *device, const problem *problem, int axis, bool is_line,
                               int64_t least) {
    int64_t lanes = fft_code_for(device, problem->in_type == CONV_F64)->lanes;
    int64_t unit = axis == AXIS_X   ? lanes * (is_line ? ROW_GROUP : 1)
                   : axis == AXIS_Y ? ROW_GROUP
                                    : 1;
    return unit * next_smooth(divide_up(least, unit));
}

/* Leaves out each length that needs as many tiles as a shorter and cheaper one. */
static int list_choices(const device *device, const problem *problem, const operands *operands,
                        int axis, bool is_line, choice *list) {
    int64_t side = stencil_side(&problem->filter->trimmed, axis);
    int64_t longest =
        side == 1 && axis == AXIS_Z ? 1 : max64(SIDES_PER_LENGTH * side, LONGEST_USEFUL);
    int count = 0;
    for (int64_t least = side; least <= longest && count < MOST_CHOICES;) {
        int64_t length = shortest_length(device, problem, axis, is_line, least);
        int64_t outputs = tiling_outputs(problem, operands, axis, length);
        choice next = {length, divide_up(operands->out.size[axis], outputs),
                       weighted_bits(costs_of(level_of(device)), length)};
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
        size.along[axis] = shortest_length(device, problem, axis, false,
                                           stencil_side(&problem->filter->trimmed, axis));
    return threads_for(device, problem, operands, &size) > 0;
}

typedef struct search {
    const device *device;
    const problem *problem;
    const operands *operands;
    const level_costs *costs;
    int lanes;
    bool has_ample_memory; /* taken for granted, since asking is slow */
    cost best;
    lengths size;
} search;

static void consider(search *search, const choice *x, const choice *y, const choice *z) {
    const problem *problem = search->problem;
    const level_costs *costs = search->costs;
    lengths size = {{x->length, y->length, z->length}};
    double rows = (double)(y->length * z->length),
           vectors = rows * (double)x->length / search->lanes;
    double bytes = 2 * rows * (double)x->length * (problem->in_type == CONV_F64 ? 8 : 4);
    double far_share = bytes > CACHE_BYTES / 2 ? 1 - CACHE_BYTES / 2 / bytes : 0;
    double row_bits = x->bits * (x->length > LONGEST_NEAR_ROW && !lengths_are_line(&size) ? 2 : 1);
    double row_ns = costs->fft_row_ns +
                    costs->fft_short_row_ns * fmax(1 - (double)x->length / PREFETCHED_LENGTH, 0);
    double channel_ns =
        vectors * (costs->fft_ns + costs->fft_bit_ns * (row_bits + y->bits + z->bits)) +
        rows * row_ns + bytes * (costs->fft_image_byte_ns + far_share * costs->fft_far_byte_ns) +
        costs->fft_pair_ns;
    channel_ns *= lengths_are_line(&size) ? LINE_FACTOR : 1;
    double pair_ms = channel_ns * (problem->channels - (problem->alpha == ALPHA_KEPT)) / 1e6;
    int64_t pairs = divide_up(x->tiles * y->tiles * z->tiles, HALVES) * search->operands->out.items;
    cost option = {.setup_ms = bytes * costs->fft_spectrum_byte_ns / 1e6};
    if (problem->filter->members > 1) {
        /* Each member's spectrum is made in each run, by each thread that meets it. */
        const operands *operands = search->operands;
        int64_t members = divide_up(operands->out.items, max64(operands->items_per_member, 1));
        double share =
            fmin((double)(members * pool_threads(search->device->pool)) / (double)pairs, 1);
        pair_ms += share *
                   (channel_ns / 2 +
                    costs->fft_weight_ns * (double)stencil_volume(&problem->filter->trimmed)) /
                   1e6;
        option.setup_ms = 0;
    }
    double to_beat = search->best.run_ms + search->best.setup_ms - option.setup_ms;
    if (pair_ms * (double)divide_up(pairs, pool_threads(search->device->pool)) >= to_beat)
        return;
    int64_t threads = search->has_ample_memory
                          ? pool_threads(search->device->pool)
                          : threads_for(search->device, problem, search->operands, &size);
    option.run_ms = threads ? pair_ms * (double)divide_up(pairs, threads) : INFINITY;
    if (option.run_ms < to_beat) {
        search->best = option;
        search->size = size;
    }
}

cost fft_cheapest(const device *device, const problem *problem, const operands *operands) {
    choice lists[FILTER_AXES][MOST_CHOICES], lines[MOST_CHOICES];
    int counts[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        counts[axis] = list_choices(device, problem, operands, axis, false, lists[axis]);
    const stencil *taps = &problem->filter->trimmed;
    const int line_count = taps->width == stencil_volume(taps)
                               ? list_choices(device, problem, operands, AXIS_X, true, lines)
                               : 0;
    const choice one_row = {1, operands->out.height, 0};
    search search = {device,
                     problem,
                     operands,
                     costs_of(level_of(device)),
                     .lanes = fft_code_for(device, problem->in_type == CONV_F64)->lanes,
                     .has_ample_memory = true};
    for (;; search.has_ample_memory = false) {
        search.best = (cost){.run_ms = INFINITY};
        for (int z = 0; z < counts[AXIS_Z]; z++)
            for (int y = 0; y < counts[AXIS_Y]; y++)
                for (int x = 0; x < counts[AXIS_X]; x++)
                    consider(&search, &lists[AXIS_X][x], &lists[AXIS_Y][y], &lists[AXIS_Z][z]);
        for (int x = 0; x < line_count; x++)
            consider(&search, &lines[x], &one_row, lists[AXIS_Z]);
        if (!search.has_ample_memory ||
            threads_for(device, problem, operands, &search.size) == pool_threads(device->pool))
            break;
    }
    search.best.layout = lengths_pack(&search.size);
    return search.best;
}
