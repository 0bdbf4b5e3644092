/* A box of any size, in a bounded number of additions for each sample. Nothing is ever subtracted
 * from a sum, so a NaN or a huge sample leaves no trace once the box has passed it.
 *
 * Down the columns it is van Herk's method. Rows come in blocks that are one less high than the
 * box, so that any box is the tail of one block plus the head of the next:
 *
 *     rows     a a a a b b b b c c c c
 *     a box        t t h h h
 *
 * Along a row, spans of 4, 16, 64... pixels are added up from one another, and the digits of the
 * width pick some of each. Where many spans of 16 are needed, they too go by van Herk's method. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "cpu/variants/box.h"

enum {
    RADIX = SPAN_RADIX,
    MOST_DIRECT_SPANS = 7, /* up to so many, a longer span saves nothing */
    BLOCKED_SPAN = RADIX * RADIX,
    FEWEST_BLOCKED_SPANS = 64,
    BATCH_ROWS = 8
};
_Static_assert(BLOCKED_SPAN % MOST_LANES == 0, "such a span must be whole vectors");

typedef struct box_state {
    const simd_level *simd;
    /* Their product is the weight. The first is a power of two, which the samples take, so that
     * sums of whole numbers stay exact, and none overflows unless the result does. */
    double gain, factor;
    double divisor;    /* for the factor, where a mean of ones must be exactly 1; or 0 */
    bool skips_border; /* whose columns' sums are then copied from the inside */
    bool stores_plainly;
    int64_t first, samples; /* of a padded row, that are summed down the columns */
    char *tails, *loaded;   /* a block's rows; and a batch that cannot be read where it lies */
    int64_t stride;         /* in both */
    double *totals;
    void *sums;
} box_state;

static bool is_flat(const stencil *line) {
    const double first = stencil_weight(line, 0);
    for (int64_t k = 1; k < stencil_volume(line); k++)
        if (stencil_weight(line, k) != first)
            return false;
    return first != 0;
}

const char *box_refusal(const problem *problem) {
    const product *lines = problem->filter->terms;
    const char *why = problem_separable_refusal(problem, 1);
    if (!why && !(is_flat(&lines->row) && is_flat(&lines->column) && is_flat(&lines->z_line)))
        return "the weights are not all equal";
    return why;
}

double box_weight(const problem *problem) {
    const product *lines = problem->filter->terms;
    return stencil_weight(&lines->row, 0) * stencil_weight(&lines->column, 0) *
           stencil_weight(&lines->z_line, 0);
}

double box_divisor(const problem *problem) {
    const double taps = (double)stencil_volume(&problem->filter->trimmed);
    const double rounding = problem->in_type == CONV_F64 ? DBL_EPSILON : FLT_EPSILON;
    const bool is_mean = fabs(box_weight(problem) * taps - 1) <= FILTER_AXES * rounding;
    return is_mean && type_is_float(problem->out_type) ? taps : 0;
}

static box_state take_buffers(strip *strip) {
    const int64_t length = strip->problem->filter->trimmed.height - 1;
    const int64_t samples = strip_padded_samples(strip);
    const int64_t room = samples + (int64_t)BLOCKED_SPAN * strip->problem->channels + MOST_LANES;
    box_state box = {.simd = strip->simd, .sums = strip_take_row(strip, samples)};
    box.tails = strip_take_spaced_rows(strip, min64(length, strip->operands.out.height) + 1, room,
                                       &box.stride);
    if (length > 0) {
        box.loaded = strip_take_spaced_rows(strip, min64(length, BATCH_ROWS), room, &box.stride);
        box.totals = arena_take(&strip->scratch, samples + MOST_LANES, sizeof(double));
    }
    return box;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

static void clear(double *totals, int64_t samples) {
    memset(totals, 0, (size_t)round_up(samples, MOST_LANES) * sizeof *totals);
}

/* ---- Along a row ---- */

/* Replaces the first `count` spans by sums of `terms` of them, which lie `spacing` apart. */
static void sum_spans_by_blocks(const box_state *box, char *spans, int64_t spacing, int64_t terms,
                                int64_t count) {
    const int64_t outputs = divide_up(count, spacing), length = terms - 1;
    const int64_t stride = spacing * (int64_t)box->simd->real_size;
    double totals[BLOCKED_SPAN * MOST_CHANNELS];
    for (int64_t first = 0; first < outputs; first += length) {
        char *start = spans + first * stride, *end = start + length * stride;
        const runs tails = {end - stride, end - stride, -stride, -stride, length, spacing};
        const runs heads = {end, start, stride, stride, min64(length, outputs - first), spacing};
        clear(totals, spacing);
        box->simd->add_running(&(running_sums){tails, real_type(box->simd), 1, totals, false});
        clear(totals, spacing);
        box->simd->add_running(&(running_sums){heads, real_type(box->simd), 1, totals, true});
    }
}

static bool goes_by_blocks(int64_t span, int64_t terms) {
    return span == BLOCKED_SPAN && terms >= FEWEST_BLOCKED_SPANS;
}

/* Overwrites `row`, whose samples are spans of one pixel that have yet to take `gain`. */
static void finish_row(strip *strip, const box_state *box, int64_t y, char *row, double gain,
                       prefetcher *ahead) {
    const int64_t count = strip_samples(strip), size = (int64_t)box->simd->real_size;
    int64_t terms = strip->problem->filter->trimmed.width;
    char *unpicked = row; /* the first span that the first output has yet to take */
    shifted_sums pass = {.picks = box->sums,
                         .to = row,
                         .spacing = strip->problem->channels,
                         .gain = gain,
                         .ahead = ahead};
    for (int64_t span = 1; terms > MOST_DIRECT_SPANS && !goes_by_blocks(span, terms);
         span *= RADIX, terms /= RADIX) {
        pass.row = unpicked;
        pass.picked = (int)(terms % RADIX);
        pass.samples = count + (terms - RADIX) * pass.spacing;
        box->simd->lengthen_spans(&pass);
        unpicked = row + pass.picked * pass.spacing * size;
        pass.adds |= pass.picked > 0;
        pass.spacing *= RADIX;
        pass.gain = 1;
    }
    if (terms > MOST_DIRECT_SPANS)
        sum_spans_by_blocks(box, unpicked, pass.spacing, terms, count);
    output_rows to = strip_output(strip, y, 0, AXIS_Y);
    to.rows = 1;
    pass.row = unpicked;
    pass.picked = terms > MOST_DIRECT_SPANS ? 1 : (int)terms;
    pass.samples = count;
    pass.to = box->stores_plainly ? to.out : box->sums;
    box->simd->finish_spans(&pass, box->factor, box->divisor);
    if (!box->stores_plainly)
        strip->clamped += box->simd->store(box->sums, 0, &to);
}

/* ---- Down the columns ---- */

/* Adds so many input rows from `y` to the totals, in the direction of `step`. The totals after each
 * go to `to`, or with `adds` are added to it. */
static void add_rows(const strip *strip, const box_state *box, int64_t y, int step, int64_t count,
                     char *to, int64_t to_stride, bool adds) {
    const int64_t skipped = box->first * (int64_t)box->simd->real_size;
    for (int64_t done = 0; done < count; done += BATCH_ROWS, y += (int64_t)step * BATCH_ROWS) {
        const int64_t rows = min64(count - done, BATCH_ROWS),
                      stride = step * strip->operands.in.stride;
        const char *first = box->skips_border ? strip_vectors_inside(strip, y) : NULL;
        running_sums job = {
            {first, to + done * to_stride + skipped, stride, to_stride, rows, box->samples},
            strip->problem->in_type,
            box->gain,
            box->totals,
            adds};
        if (!first ||
            strip_vectors_inside(strip, y + step * (rows - 1)) != first + (rows - 1) * stride) {
            for (int64_t k = 0; k < rows; k++)
                strip_load(strip, y + step * k, 0, box->loaded + k * box->stride);
            job.rows.from = box->loaded + skipped;
            job.rows.from_stride = box->stride;
            job.type = real_type(box->simd);
        }
        box->simd->add_running(&job);
    }
}

/* The outputs whose boxes start in the block from `y`. */
static void filter_block(strip *strip, const box_state *box, int64_t y, int64_t length) {
    const int64_t height = min64(length, strip->operands.out.height - y);
    char *spare = box->tails + height * box->stride;
    clear(box->totals, box->samples);
    add_rows(strip, box, y + length - 1, -1, length - height, spare, 0, false);
    add_rows(strip, box, y + height - 1, -1, height, spare - box->stride, -box->stride, false);
    clear(box->totals, box->samples);
    for (int64_t first = 0; first < height; first += BATCH_ROWS) {
        const int64_t count = min64(height - first, BATCH_ROWS);
        const int64_t calls = count * divide_up(strip_samples(strip), box->simd->tile_samples);
        add_rows(strip, box, y + first + length, 1, count, box->tails + first * box->stride,
                 box->stride, true);
        prefetcher ahead = {
            strip_input_range(strip, y + first + count + length, 0, count, 2 * calls),
            strip_output_range(strip, y + first + 1, 0, AXIS_Y, count, calls)};
        for (int64_t k = first; k < first + count; k++) {
            if (box->skips_border)
                strip_fill_border(strip, box->tails + k * box->stride);
            finish_row(strip, box, y + k, box->tails + k * box->stride, 1, &ahead);
        }
    }
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const problem *problem = strip->problem;
    box_state box = take_buffers(strip);
    box.gain = ldexp(1, ilogb(box_weight(problem)));
    box.factor = box_weight(problem) / box.gain;
    box.divisor = box_divisor(problem) * box.gain;
    box.stores_plainly = stores_sums_unchanged(problem);

    const int64_t length = problem->filter->trimmed.height - 1;
    box.skips_border = length > 0 && problem->alpha != ALPHA_WEIGHTED && strip_holds_border(strip);
    box.first = box.skips_border ? strip->before * problem->channels : 0;
    box.samples =
        box.skips_border ? strip->inside * problem->channels : strip_padded_samples(strip);
    box.tails += -box.first * (int64_t)box.simd->real_size & (CACHE_LINE - 1); /* aligns those */
    for (int64_t y = 0; y < strip->operands.out.height; y += max64(length, 1))
        if (length > 0) {
            filter_block(strip, &box, y, length);
        } else {
            strip_load(strip, y, 0, box.tails);
            finish_row(strip, &box, y, box.tails, box.gain, &(prefetcher){0});
        }
}

/* ---- The variant ---- */

static working_set working_set_of(const problem *problem, int64_t layout) {
    (void)layout;
    return (working_set){.rows = problem->filter->trimmed.height + BATCH_ROWS + 2};
}

static const strip_method by_blocks = {
    .working_set = working_set_of, .reserve = reserve, .filter = filter};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = box_refusal(problem);
    return why ? why : grid_refusal((grid_task){&by_blocks, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const stencil *box = &problem->filter->trimmed;
    const level_costs *level = costs_of(level_of(device));
    row_costs costs = {.per_input_row = box->height > 1 ? level->box_column_fmas : 0};
    int64_t terms = box->width, span = 1;
    costs.row_starts = 2;
    for (; terms > MOST_DIRECT_SPANS && !goes_by_blocks(span, terms);
         span *= RADIX, terms /= RADIX) {
        costs.per_wide_row += level->box_pass_fmas + RADIX * level->load_fmas;
        costs.per_output_row += terms % RADIX ? level->box_pass_fmas : 0;
    }
    costs.per_wide_row += terms > MOST_DIRECT_SPANS ? level->box_column_fmas : 0;
    costs.per_output_row += 2 * level->box_pass_fmas +
                            (double)(terms > MOST_DIRECT_SPANS ? 1 : terms) * level->load_fmas;
    return (cost){.run_ms = grid_ms((grid_task){&by_blocks, device, problem, operands, 0}, costs)};
}

const variant box_variant = {.name = "box",
                             .algorithm = CONV_ALGORITHM_SEPARABLE,
                             .serves = WITH_DOUBLES | WITH_TERMS_ONLY | WITH_SIGNED,
                             .refusal = refusal,
                             .estimate = estimate,
                             .method = &by_blocks};
