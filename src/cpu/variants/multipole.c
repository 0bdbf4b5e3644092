/* One term whose lines are long and smooth, by blocks: nearly the same time at any width.
 *
 * The columns go first, a panel of the strip at a time, so that a block's rows stay in the cache.
 * Nothing is kept of a far block but its moments, and its samples are read again when they come
 * near. Along x, `lanes` rows at a time are dealt out so that they too become rows of a table. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/multipole_taps.h"
#include "cpu/variants/variants.h"

enum { PANEL_SAMPLES = 1024, LAYOUT_BASE = 256 };

/* Measured, for a vector of a whole cache line: a matrix's multiply-add, whose samples come from
 * the L2 cache; loading a row again; and the way between the axes, with and without both
 * transposes. */
#define MATRIX_STEPS 1.3
#define RELOAD_STEPS 30.0
#define DEALING_STEPS 80.0
#define BETWEEN_STEPS 75.0

typedef struct lines {
    multipole_taps across, down;
} lines;

typedef struct passes {
    void *across, *down; /* lists of taps; a row without far blocks has `row` instead */
    row_taps row;
    float weights[];
} passes;

static lines lines_of(const problem *problem, int64_t layout) {
    const product *part = problem->filter->terms;
    return (lines){
        multipole_taps_of(part->row.weights, part->row.width, (int)(layout % LAYOUT_BASE), 1),
        multipole_taps_of(part->column.weights, part->column.height, (int)(layout / LAYOUT_BASE),
                          part->z_line.weights[0])};
}

/* Equally spaced scratch rows. */
typedef struct sheet {
    char *first;
    int64_t stride;
} sheet;

static sheet take_sheet(strip *part, int64_t rows, int64_t samples) {
    int64_t start = part->scratch.used;
    sheet taken = {.first = strip_take_row(part, samples)};
    taken.stride = part->scratch.used - start;
    arena_take(&part->scratch, rows - 1, (size_t)taken.stride);
    return taken;
}

static char *sample_at(sheet rows, int64_t row, int64_t sample) {
    return rows.first + row * rows.stride + sample * (int64_t)sizeof(float);
}

typedef struct buffers {
    lines shape;
    const passes *taps;
    void **table;
    int64_t first_summed, summed_pixels; /* the padded pixels that have columns of their own */
    int64_t panel_pixels;
    sheet near;    /* a panel's head, tail and locals */
    sheet moments; /* a ring of far blocks for each panel */
    sheet columns; /* a ring of the columns' sums */
    int column_rows;
    sheet dealt, far, results; /* along x; `far` has the locals and then the moments */
} buffers;

static int64_t padded_pixels(const strip *part) {
    return strip_padded_samples(part) / part->problem->channels;
}

/* The blocks along x in which some output lies. */
static int64_t blocks_across(const strip *part, const buffers *held) {
    return divide_up(part->operands.out.width, held->shape.across.block);
}

static buffers take_buffers(strip *part) {
    const int64_t channels = part->problem->channels, lanes = part->simd->lanes;
    buffers held = {.shape = lines_of(part->problem, part->layout)};
    const multipole_taps *down = &held.shape.down, *across = &held.shape.across;
    held.table = arena_take(
        &part->scratch, max64(multipole_taps_table_rows(down), multipole_taps_table_rows(across)),
        sizeof(void *));
    held.panel_pixels =
        round_up(min64(PANEL_SAMPLES / channels, padded_pixels(part)), part->simd->tile_samples);
    int64_t panels = divide_up(padded_pixels(part), held.panel_pixels);
    held.near = take_sheet(part, multipole_taps_moments_at(down), held.panel_pixels * channels);
    held.moments =
        take_sheet(part, panels * NODES * down->far_blocks + 1, held.panel_pixels * channels);
    held.column_rows = down->block + (int)round_up(lanes, TILE_ROWS);
    held.columns = take_sheet(part, held.column_rows, strip_padded_samples(part));
    if (across->far_blocks == 0) {
        held.results = take_sheet(part, 1, strip_samples(part));
        return held;
    }
    /* A tail reaches into two blocks, and dealing whole vectors may overrun by as many. */
    int64_t samples = (blocks_across(part, &held) + across->far_blocks + 4) * lanes;
    held.dealt = take_sheet(part, across->block * channels, samples);
    held.far = take_sheet(part, 2 * (int64_t)NODES, samples);
    held.results = take_sheet(part, across->block * channels, blocks_across(part, &held) * lanes);
    return held;
}

static void reserve(strip *part) {
    take_buffers(part);
}

static void run_list(const strip *part, const void *lists, int index, void *const *table, target to,
                     lookahead *ahead) {
    part->simd->filter((const tap_list *)lists + index, table, 0, &to, ahead);
}

/* ---- Down the columns ---- */

static strip panel_of(const strip *part, const buffers *held, int64_t panel) {
    int64_t first = panel * held->panel_pixels;
    return strip_columns_of(part, held->first_summed + first,
                            min64(held->panel_pixels, held->summed_pixels - first));
}

/* The first of the rows that hold the moments of input block `number`. */
static int64_t moments_row(const buffers *held, int64_t panel, int64_t number) {
    int far_blocks = held->shape.down.far_blocks;
    return (panel * far_blocks + number % far_blocks) * NODES;
}

static void load_rows(const strip *panel, void *const *rows, int64_t y, int count) {
    for (int k = 0; k < count && y + k < strip_input_rows(panel); k++)
        strip_load(panel, y + k, 0, rows[k]);
}

/* The table's tail starts with input block `number`. */
static void keep_moments(const strip *panel, const buffers *held, int64_t index, int64_t number,
                         lookahead *ahead) {
    run_list(panel, held->taps->down, MOMENTS_LIST, held->table + held->shape.down.block,
             scratch_target(sample_at(held->moments, moments_row(held, index, number), 0),
                            held->moments.stride, strip_padded_samples(panel)),
             ahead);
}

static void point_at_near_rows(const buffers *held) {
    for (int k = 0; k < multipole_taps_moments_at(&held->shape.down); k++)
        held->table[k] = sample_at(held->near, k, 0);
}

static void keep_first_moments(const strip *part, const buffers *held) {
    const multipole_taps *line = &held->shape.down;
    point_at_near_rows(held);
    for (int64_t number = 1; number <= line->far_blocks; number++)
        for (int64_t index = 0; index * held->panel_pixels < held->summed_pixels; index++) {
            strip panel = panel_of(part, held, index);
            load_rows(&panel, held->table + line->block, number * line->block, line->block);
            keep_moments(&panel, held, index, number, &(lookahead){0});
        }
}

/* Fetches the head and the tail of the panel whose turn comes after that one's. */
static lookahead next_panel(const strip *part, const buffers *held, int64_t index, int64_t number) {
    const multipole_taps *line = &held->shape.down;
    bool is_last = (index + 1) * held->panel_pixels >= held->summed_pixels;
    strip panel = panel_of(part, held, is_last ? 0 : index + 1);
    int64_t y = (number + is_last) * line->block, calls = 0;
    for (const tap_list *list = held->taps->down; list->blocks; list++)
        calls += strip_calls(part, list, strip_padded_samples(&panel));
    return (lookahead){strip_input_run(&panel, y, 0, line->block, calls),
                       strip_input_run(&panel, y + (line->far_blocks + INT64_C(1)) * line->block, 0,
                                       line->tail, calls)};
}

static void sum_panel(const strip *part, const buffers *held, int64_t index, int64_t number) {
    const multipole_taps *line = &held->shape.down;
    const strip panel = panel_of(part, held, index);
    const int64_t y = number * line->block, samples = strip_padded_samples(&panel);
    const int64_t entering = number + line->far_blocks + 1;
    lookahead ahead = next_panel(part, held, index, number);
    load_rows(&panel, held->table, y, line->block);
    load_rows(&panel, held->table + line->block, entering * line->block, line->tail);
    if (line->far_blocks > 0) {
        void **moments = held->table + multipole_taps_moments_at(line);
        for (int64_t far = 1; far <= line->far_blocks; far++)
            for (int64_t k = 0, first = moments_row(held, index, number + far); k < NODES; k++)
                *moments++ = sample_at(held->moments, first + k, 0);
        run_list(
            part, held->taps->down, LOCALS_LIST, held->table,
            scratch_target(held->table[multipole_taps_locals_at(line)], held->near.stride, samples),
            &ahead);
        keep_moments(&panel, held, index, entering, &ahead);
    }
    for (int k = 0; k < line->block && y + k < part->operands.out.height; k += TILE_ROWS) {
        char *sums =
            sample_at(held->columns, (y + k) % held->column_rows,
                      (held->first_summed + index * held->panel_pixels) * part->problem->channels);
        run_list(part, held->taps->down, FIRST_OUTPUT_LIST + k / TILE_ROWS, held->table,
                 scratch_target(sums, held->columns.stride, samples), &ahead);
    }
}

/* ---- Along the rows ---- */

/* A dealt row has a vector for each block, so a table reaches a later block by starting later. */
static void sum_dealt_channel(const strip *part, const buffers *held, int channel,
                              lookahead *ahead) {
    const multipole_taps *line = &held->shape.across;
    const int64_t channels = part->problem->channels, lanes = part->simd->lanes;
    const int64_t samples = blocks_across(part, held) * lanes;
    void **row = held->table;
    for (int64_t k = 0; k < multipole_taps_locals_at(line); k++) {
        int64_t later = k < line->block ? 0 : k / line->block + line->far_blocks;
        *row++ = sample_at(held->dealt, k % line->block * channels + channel, later * lanes);
    }
    for (int64_t far = 0; far <= line->far_blocks; far++)
        for (int k = 0; k < NODES; k++)
            *row++ = sample_at(held->far, far ? NODES + k : k, far * lanes);
    const void *lists = held->taps->across;
    run_list(part, lists, MOMENTS_LIST, held->table,
             scratch_target(sample_at(held->far, NODES, 0), held->far.stride,
                            samples + line->far_blocks * lanes),
             ahead);
    run_list(part, lists, LOCALS_LIST, held->table,
             scratch_target(held->far.first, held->far.stride, samples), ahead);
    for (int k = 0; k < line->block; k += TILE_ROWS)
        run_list(part, lists, FIRST_OUTPUT_LIST + k / TILE_ROWS, held->table,
                 scratch_target(sample_at(held->results, k * channels + channel, 0),
                                held->results.stride * channels, samples),
                 ahead);
}

/* Finishes `count` rows from `y`, which are no more than a vector has lanes. */
static void finish_rows(strip *part, const buffers *held, int64_t y, int count) {
    const multipole_taps *line = &held->shape.across;
    void *rows[MOST_LANES];
    for (int k = 0; k < part->simd->lanes; k++)
        rows[k] = sample_at(held->columns, (y + min64(k, count - 1)) % held->column_rows, 0);
    for (int k = 0; k < count && held->summed_pixels < padded_pixels(part); k++)
        strip_fill_border(part, rows[k]);
    if (line->far_blocks == 0) {
        for (int k = 0; k < count; k++) {
            part->simd->filter_row(&held->taps->row, rows[k], strip_samples(part),
                                   held->results.first, &(lookahead){0});
            strip_store(part, y + k, 0, held->results.first);
        }
        return;
    }
    const int64_t period = (int64_t)line->block * part->problem->channels;
    int64_t calls = 0;
    for (const tap_list *list = held->taps->across; list->blocks; list++)
        calls += strip_calls(part, list, blocks_across(part, held) * part->simd->lanes);
    lookahead ahead = {
        .out = strip_output_run(part, y, 0, AXIS_Y, count, calls * part->problem->channels)};
    part->simd->deal(rows, strip_padded_samples(part), period, held->dealt.first,
                     held->dealt.stride);
    for (int channel = 0; channel < part->problem->channels; channel++)
        sum_dealt_channel(part, held, channel, &ahead);
    part->simd->collect(rows, strip_samples(part), period, held->results.first,
                        held->results.stride);
    for (int k = 0; k < count; k++)
        strip_store(part, y + k, 0, rows[k]);
}

static void filter(strip *part, const void *prepared) {
    buffers held = take_buffers(part);
    held.taps = prepared;
    /* The sum down a column of the border is that of the column behind it. */
    const bool skips_border = strip_holds_border(part);
    held.first_summed = skips_border ? part->before : 0;
    held.summed_pixels = skips_border ? part->inside : padded_pixels(part);
    const int64_t height = part->operands.out.height, lanes = part->simd->lanes;
    keep_first_moments(part, &held);
    for (int64_t number = 0, done = 0; done < height; number++) {
        point_at_near_rows(&held);
        for (int64_t index = 0; index * held.panel_pixels < held.summed_pixels; index++)
            sum_panel(part, &held, index, number);
        int64_t ready = (number + 1) * held.shape.down.block;
        for (; done < height && min64(done + lanes, height) <= ready; done += lanes)
            finish_rows(part, &held, done, (int)min64(lanes, height - done));
    }
}

/* ---- The variant ---- */

static footprint footprint_of(const problem *problem, int64_t layout) {
    lines shape = lines_of(problem, layout);
    footprint held = footprint_of_passing_rows(problem, layout);
    held.prepared_bytes = multipole_taps_bytes(&shape.across) + multipole_taps_bytes(&shape.down);
    return held;
}

static const strip_method multipole_method = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter};

/* The two blocks, as digits. */
static int64_t choose_layout(const problem *problem) {
    const product *part = problem->filter->terms;
    bool divides = problem_divides(problem);
    return multipole_taps_fit(part->row.weights, part->row.width, part->row_fit, divides) +
           (int64_t)LAYOUT_BASE * multipole_taps_fit(part->column.weights, part->column.height,
                                                     part->column_fit, divides);
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = problem_separable_refusal(problem, 1);
    if (why)
        return why;
    int64_t layout = choose_layout(problem);
    if (layout == 0 || (layout % LAYOUT_BASE == 0 && problem->filter->trimmed.width > WIDEST_ROW))
        return "its lines are not long and smooth";
    return grid_refusal((assignment){&multipole_method, device, problem, operands, layout});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    int64_t layout = choose_layout(problem);
    lines shape = lines_of(problem, layout);
    double line_share = (double)level_of(device)->lanes * sizeof(float) / CACHE_LINE;
    double matrix = fmax(line_share * MATRIX_STEPS, 1), dealing = line_share * DEALING_STEPS;
    double down = matrix * multipole_taps_steps(&shape.down) +
                  RELOAD_STEPS * shape.down.tail / shape.down.block;
    effort each = {.per_input_row = NODES * matrix, .rows_at_once = level_of(device)->lanes};
    /* Beside a whole row lies only the border, which is not summed. */
    *(operands->in.width > operands->out.width ? &each.per_wide_row : &each.per_output_row) = down;
    if (shape.across.far_blocks > 0) {
        each.per_wide_row += dealing / 2;
        each.per_output_row += matrix * multipole_taps_steps(&shape.across) + dealing / 2;
    } else {
        each.per_output_row +=
            row_taps_steps(level_of(device), shape.across.length, problem->channels) +
            line_share * BETWEEN_STEPS;
    }
    return (cost){
        .run_ms = grid_ms((assignment){&multipole_method, device, problem, operands, layout}, each),
        .layout = layout};
}

static void release(device *device, void *prepared) {
    passes *taps = prepared;
    if (taps->across)
        taps_release(device, taps->across);
    if (taps->down)
        taps_release(device, taps->down);
    free(taps);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    const problem *problem = kernel->problem;
    lines shape = lines_of(problem, kernel->layout);
    passes *made = calloc(1, sizeof *made + (size_t)shape.across.length * sizeof(float));
    if (!made)
        return OUT_OF_MEMORY(error);
    made->row = row_taps_write(level_of(device), &problem->filter->terms->row, problem->channels, 1,
                               made->weights);
    conv_status status = multipole_taps_prepare(device, problem, &shape.down, &made->down, error);
    if (status == CONV_OK && shape.across.far_blocks > 0)
        status = multipole_taps_prepare(device, problem, &shape.across, &made->across, error);
    if (status == CONV_OK)
        kernel->prepared = made;
    else
        release(device, made);
    return status;
}

const variant multipole_variant = {.name = "multipole",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_TERMS_ONLY | WITH_SIGNED,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .prepare = prepare,
                                   .release = release,
                                   .method = &multipole_method};
