/* A small column times a small row, of integers, over 8-bit pixels. The columns are summed straight
 * from the image, and those sums along the rows, all in 16 bits. */
#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"
#include "cpu/ring.h"
#include "cpu/variants/short.h"
#include "filter/divisor.h"

typedef struct lines {
    short_line column, row;
    int divisor;
} lines;

/* ---- Weights ---- */

static void add_tap(short_line *line, int place, int weight) {
    line->places[line->count] = place;
    line->weights[line->count] = (int16_t)weight;
    line->count++;
}

/* Returns whether there are such lines. The first row is not all zeros, since it is trimmed. */
static bool find_lines(const problem *problem, lines *found) {
    const int width = problem->filter->trimmed.width, height = problem->filter->trimmed.height;
    const int32_t *integers = problem->filter->integers;
    *found = (lines){.divisor = short_divisor(problem)};
    double common = 0;
    for (int x = 0; x < width; x++)
        common = common_divisor(common, integers[x], 1);
    if (!found->divisor || common == 0)
        return false;
    for (int x = 0; x < width; x++)
        if (integers[x])
            add_tap(&found->row, x * problem->channels, integers[x] / (int)common);
    assert(found->row.weights[0] != 0);
    const int pivot = found->row.places[0] / problem->channels;
    const int gain = (int)lrint(problem->filter->unit * problem->scale * found->divisor);
    for (int y = 0; y < height; y++) {
        const int32_t *row = integers + (int64_t)y * width;
        const int factor = row[pivot] / found->row.weights[0];
        for (int x = 0; x < width; x++)
            if (row[x] != factor * (integers[x] / (int)common))
                return false;
        add_tap(&found->column, y, factor * gain);
    }
    return true;
}

/* ---- Strips ---- */

enum { LINE_SUMS = CACHE_LINE / sizeof(int16_t) };

typedef struct buffers {
    int16_t *sums; /* of the columns: TILE_ROWS rows, from their first sample inside the image */
    int64_t pitch;
    uint8_t *zeros;
    const uint8_t **rows; /* under a tile: their insides, or `zeros` */
} buffers;

/* A row has room for its inside to start on a cache line, and for a vector past its end. */
static buffers take_buffers(strip *strip) {
    const int64_t samples = strip_padded_samples(strip);
    buffers taken = {.pitch = round_up(samples, LINE_SUMS) + 2 * (int64_t)LINE_SUMS};
    taken.sums = arena_take(&strip->scratch, TILE_ROWS * taken.pitch, sizeof *taken.sums);
    taken.zeros = arena_take(&strip->scratch, samples, 1);
    taken.rows = arena_take(&strip->scratch, ring_height(strip->problem), sizeof *taken.rows);
    return taken;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

/* Both count samples from the strip's first inside the image. */
static void sum_one_column(const short_line *column, const buffers *own, int64_t from, int64_t to) {
    for (int row = 0; row < TILE_ROWS; row++) {
        int sum = 0;
        for (int k = 0; k < column->count; k++)
            sum += column->weights[k] * own->rows[row + k][from];
        own->sums[row * own->pitch + to] = (int16_t)sum;
    }
}

/* Most of a border's sums are copies. Those of zeros stay as they were at first. */
static void sum_border(const strip *strip, const short_line *column, const buffers *own) {
    const int64_t channels = strip->problem->channels;
    for (int64_t k = 0; k < strip->before + strip->after; k++) {
        const int64_t from = strip->border_columns[k] - strip->first_inside;
        const int64_t to = k - strip->before + (k < strip->before ? 0 : strip->inside);
        for (int64_t c = 0; c < channels && strip->border_columns[k] != OUTSIDE; c++)
            if (from < 0 || from >= strip->inside)
                sum_one_column(column, own, from * channels + c, to * channels + c);
            else
                for (int64_t at = c; at < TILE_ROWS * own->pitch; at += own->pitch)
                    own->sums[at + to * channels] = own->sums[at + from * channels];
    }
}

static void sum_columns(const strip *strip, const short_line *column, const buffers *own,
                        int64_t y) {
    const int64_t samples = strip->inside * strip->problem->channels;
    for (int k = 0; k < ring_height(strip->problem); k++) {
        const bool is_known = y > 0 && k < column->count - 1;
        const uint8_t *row = is_known ? own->rows[k + TILE_ROWS] : strip_inside(strip, y + k, 0);
        own->rows[k] = row ? row : own->zeros;
    }
    if (samples >= (int64_t)2 * strip->simd->lanes)
        strip->simd->sum_byte_columns(column, own->rows, samples, own->sums, own->pitch);
    else
        for (int64_t x = 0; x < samples; x++)
            sum_one_column(column, own, x, x);
    sum_border(strip, column, own);
}

static void filter(strip *strip, const void *prepared) {
    const lines *lines = prepared;
    buffers own = take_buffers(strip);
    memset(own.sums, 0, (size_t)(TILE_ROWS * own.pitch) * sizeof *own.sums);
    memset(own.zeros, 0, (size_t)strip_padded_samples(strip));
    const int64_t before = strip->before * strip->problem->channels;
    own.sums += round_up(before, LINE_SUMS);
    for (int64_t y = 0; y < strip->operands.out.height; y += TILE_ROWS) {
        const output_rows to = strip_output(strip, y, 0, AXIS_Y);
        sum_columns(strip, &lines->column, &own, y);
        strip->clamped += strip->simd->finish_short_rows(&lines->row, lines->divisor,
                                                         own.sums - before, own.pitch, &to);
    }
}

/* ---- The variant ---- */

static const strip_method by_lines = {
    .working_set = working_set_of_passing_rows, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const stencil *whole = &problem->filter->trimmed;
    const char *why = short_refusal(device, problem);
    lines found;
    if (why)
        return why;
    if (problem->reproducible || max64(whole->width, whole->height) > LONGEST_SHORT_LINE ||
        !find_lines(problem, &found))
        return "the filter is not a short column times a short row, of simple fractions";
    return grid_refusal((grid_task){&by_lines, device, problem, operands, 0});
}

/* Its loops are too short to prefetch in. So for operands of more samples than a last-level cache
 * holds, it waits for memory so many times as long as others do, and does nothing meanwhile. */
enum { MOST_CACHED_SAMPLES = 7 << 20 };
#define WAITING_FACTOR 1.25

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const level_costs *level = costs_of(level_of(device));
    const stencil *whole = &problem->filter->trimmed;
    const row_costs costs = {.per_wide_row = level->short_tap_fmas * whole->height,
                             .per_output_row = level->short_tap_fmas * whole->width,
                             .rows_at_once = TILE_ROWS,
                             .keeps_bytes = true};
    double ms = grid_ms((grid_task){&by_lines, device, problem, operands, 0}, costs);
    if (array_samples(&operands->out) > MOST_CACHED_SAMPLES)
        ms += WAITING_FACTOR * memory_ns(level, operands) / 1e6 /
              useful_threads(device, problem, operands);
    return (cost){.run_ms = ms};
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    (void)device;
    kernel->prepared = malloc(sizeof(lines));
    if (!kernel->prepared)
        return OUT_OF_MEMORY(error);
    find_lines(kernel->problem, kernel->prepared);
    return CONV_OK;
}

static void release(device *device, void *prepared) {
    (void)device;
    free(prepared);
}

const variant short_lines_variant = {.name = "16-bit lines",
                                     .algorithm = CONV_ALGORITHM_SEPARABLE,
                                     .serves = WITH_SIGNED,
                                     .refusal = refusal,
                                     .estimate = estimate,
                                     .prepare = prepare,
                                     .release = release,
                                     .method = &by_lines};
