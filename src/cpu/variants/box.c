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
#include "cpu/variants/variants.h"

enum {
    RADIX = 4,
    MOST_DIRECT_SPANS = 7, /* up to so many, a longer span saves nothing */
    BLOCKED_SPAN = RADIX * RADIX,
    FEWEST_BLOCKED_SPANS = 64,
    BATCH_ROWS = 8
};
_Static_assert(BLOCKED_SPAN % MOST_LANES == 0, "such a span must be whole vectors");

/* Equally spaced rows, in a ring. */
typedef struct ring {
    char *first;
    int64_t stride, rows, samples;
} ring;

typedef struct box_state {
    const simd_level *simd;
    /* Their product is the weight. The first is a power of two, which the samples take, so that
     * sums of whole numbers stay exact, and none overflows unless the result does. */
    double gain, factor;
    double divisor; /* for the factor, where a mean of ones must be exactly 1; or 0 */
    ring rows;
    double *totals;
    void *sums;
} box_state;

static char *row_at(const ring *rows, int64_t index) {
    return rows->first + index % rows->rows * rows->stride;
}

/* How many of so many rows from there lie before the ring's end. */
static int64_t unbroken(const ring *rows, int64_t index, int64_t count) {
    return min64(count, rows->rows - index % rows->rows);
}

static box_state take_buffers(strip *strip) {
    const int64_t height = strip->problem->filter->trimmed.height;
    const int64_t samples = strip_padded_samples(strip);
    const int64_t span = (int64_t)BLOCKED_SPAN * strip->problem->channels;
    box_state box = {.simd = strip->simd, .sums = strip_take_row(strip, strip_samples(strip))};
    box.rows = (ring){.rows = height > 1 ? height - 1 + BATCH_ROWS : 1, .samples = samples};
    box.rows.first = strip_take_spaced_rows(strip, box.rows.rows, samples + span, &box.rows.stride);
    if (height > 1)
        box.totals = arena_take(&strip->scratch, samples + MOST_LANES, sizeof(double));
    return box;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

/* ---- Van Herk's method ---- */

static void clear(double *totals, const ring *rows) {
    memset(totals, 0, (size_t)round_up(rows->samples, MOST_LANES) * sizeof *totals);
}

/* Each row of the block from `first` becomes its tail, and the totals are ready for the heads. */
static void begin_block(const box_state *box, const ring *rows, int64_t first, int64_t length,
                        double gain, double *totals) {
    clear(totals, rows);
    for (int64_t last = first + length - 1, count; last >= first; last -= count) {
        count = min64(last - first, last % rows->rows) + 1;
        box->simd->add_running(&(running_sums){row_at(rows, last), row_at(rows, last),
                                               -rows->stride, count, rows->samples, gain, totals,
                                               .adds = false});
    }
    clear(totals, rows);
}

/* So many tails from `first` become whole boxes. */
static void add_heads(const box_state *box, const ring *rows, int64_t first, int64_t length,
                      int64_t count, double gain, double *totals) {
    box->simd->add_running(&(running_sums){row_at(rows, first + length), row_at(rows, first),
                                           rows->stride, count, rows->samples, gain, totals,
                                           .adds = true});
}

/* ---- Along a row ---- */

/* Replaces the first `count` spans by sums of `terms` of them, which lie `spacing` apart. */
static void sum_spans_by_blocks(const box_state *box, void *spans, int64_t spacing, int64_t terms,
                                int64_t count) {
    const int64_t outputs = divide_up(count, spacing), length = terms - 1;
    const ring rows = {spans, spacing * (int64_t)box->simd->real_size, outputs + length, spacing};
    double totals[BLOCKED_SPAN * MOST_CHANNELS];
    for (int64_t first = 0; first < outputs; first += length) {
        begin_block(box, &rows, first, length, 1, totals);
        add_heads(box, &rows, first, length, min64(length, outputs - first), 1, totals);
    }
}

static bool goes_by_blocks(int64_t span, int64_t terms) {
    return span == BLOCKED_SPAN && terms >= FEWEST_BLOCKED_SPANS;
}

/* Also makes the spans beyond the output's end, whose picks are not needed. */
static void lengthen_spans(const box_state *box, shifted_sums pass, int64_t wanted) {
    const int64_t done = round_up(pass.samples, box->simd->tile_samples);
    box->simd->add_shifted(&pass);
    pass.row = (const char *)pass.row + done * (int64_t)box->simd->real_size;
    pass.spans = (char *)pass.spans + done * (int64_t)box->simd->real_size;
    pass.picks = NULL;
    pass.samples = wanted - done;
    if (pass.samples > 0)
        box->simd->add_shifted(&pass);
}

/* Overwrites `row`, whose samples are spans of one pixel that have yet to take `gain`. */
static void finish_row(strip *strip, const box_state *box, int64_t y, char *row, double gain) {
    const int64_t count = strip_samples(strip), size = (int64_t)box->simd->real_size;
    int64_t terms = strip->problem->filter->trimmed.width;
    char *unpicked = row; /* the first span that the first output has yet to take */
    shifted_sums pass = {.samples = count,
                         .spacing = strip->problem->channels,
                         .terms = RADIX,
                         .gain = gain,
                         .factor = 1};
    for (int64_t span = 1; terms > MOST_DIRECT_SPANS && !goes_by_blocks(span, terms);
         span *= RADIX, terms /= RADIX) {
        pass.row = unpicked;
        pass.spans = row;
        pass.picked = (int)(terms % RADIX);
        pass.picks = pass.picked > 0 ? box->sums : NULL;
        lengthen_spans(box, pass, count + (terms - RADIX) * pass.spacing);
        unpicked = row + pass.picked * pass.spacing * size;
        pass.adds |= pass.picked > 0;
        pass.spacing *= RADIX;
        pass.gain = 1;
    }
    if (terms > MOST_DIRECT_SPANS)
        sum_spans_by_blocks(box, unpicked, pass.spacing, terms, count);
    pass.row = unpicked;
    pass.spans = NULL;
    pass.picked = terms > MOST_DIRECT_SPANS ? 1 : (int)terms;
    pass.picks = box->sums;
    pass.factor = box->factor;
    pass.divisor = box->divisor;
    box->simd->add_shifted(&pass);
    target to = strip_target(strip, y, 0, AXIS_Y);
    to.rows = 1;
    strip->clamped += box->simd->store(box->sums, 0, &to);
}

/* ---- Down the columns ---- */

static void load_rows(const strip *strip, const ring *rows, int64_t first, int64_t count) {
    for (int64_t y = first; y < first + count; y++)
        strip_load(strip, y, 0, row_at(rows, y));
}

static void filter(strip *strip, const void *prepared) {
    (void)prepared;
    const product *lines = strip->problem->filter->terms;
    const double weight = stencil_weight(&lines->row, 0) * stencil_weight(&lines->column, 0) *
                          stencil_weight(&lines->z_line, 0);
    box_state box = take_buffers(strip);
    box.gain = ldexp(1, ilogb(weight));
    box.factor = weight / box.gain;
    const double taps = (double)lines->row.width * lines->column.height;
    const double rounding = strip->problem->in_type == CONV_F64 ? DBL_EPSILON : FLT_EPSILON;
    if (type_is_float(strip->problem->out_type) &&
        fabs(weight * taps - 1) <= FILTER_AXES * rounding)
        box.divisor = taps * box.gain;
    const ring *rows = &box.rows;
    const int64_t length = lines->column.height - 1, height = strip->operands.out.height;
    load_rows(strip, rows, 0, length);
    for (int64_t y = 0; y < height;) {
        int64_t count = min64(length > 0 ? min64(length - y % length, BATCH_ROWS) : 1, height - y);
        count = unbroken(rows, y, unbroken(rows, y + length, count));
        if (length > 0 && y % length == 0)
            begin_block(&box, rows, y, length, box.gain, box.totals);
        load_rows(strip, rows, y + length, count);
        if (length > 0)
            add_heads(&box, rows, y, length, count, box.gain, box.totals);
        for (const int64_t end = y + count; y < end; y++) {
            if (strip->prefetches && length > 0 && y + count < height) {
                strip_prefetch_input(strip, y + count + length, 0);
                strip_prefetch_output(strip, y + 1, 0);
            }
            finish_row(strip, &box, y, row_at(rows, y), length > 0 ? 1 : box.gain);
        }
    }
}

/* ---- The variant ---- */

static footprint footprint_of(const problem *problem, int64_t layout) {
    (void)layout;
    return (footprint){.rows = problem->filter->trimmed.height + BATCH_ROWS + 2};
}

static const strip_method by_blocks = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter};

static bool is_flat(const stencil *line) {
    const double first = stencil_weight(line, 0);
    for (int64_t k = 1; k < stencil_volume(line); k++)
        if (stencil_weight(line, k) != first)
            return false;
    return first != 0;
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const product *lines = problem->filter->terms;
    const char *why = problem_separable_refusal(problem, 1);
    if (!why && !(is_flat(&lines->row) && is_flat(&lines->column) && is_flat(&lines->z_line)))
        why = "the weights are not all equal";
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
