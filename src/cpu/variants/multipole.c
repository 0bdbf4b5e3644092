/* The multipole method of filter/multipole.h, for one term: down the columns, then along the rows.
 * Both axes run the same lists of taps over a table of rows, which multipole_taps.h describes.
 *
 * The columns go a substrip at a time, so that a block's rows stay in the cache. Nothing is kept of
 * a far block but its moments, and its samples are read again when they come near. */
#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/multipole_taps.h"
#include "cpu/variants/variants.h"

enum { SUBSTRIP_SAMPLES = 1024 };

/* A cost's `layout`: the block along each axis, or 0 for a line that is summed directly. */
typedef union block_sizes {
    int64_t bits;
    struct {
        int32_t across, down;
    };
} block_sizes;

typedef struct lines {
    multipole_taps across, down;
} lines;

typedef struct passes {
    void *across, *down; /* lists of taps; a row without far blocks has `row` instead */
    row_taps row;
    float weights[];
} passes;

static lines lines_of(const problem *problem, int64_t layout) {
    const product *product = problem->filter->terms;
    const block_sizes blocks = {.bits = layout};
    return (lines){multipole_taps_of(product->row.weights, product->row.width, blocks.across, 1),
                   multipole_taps_of(product->column.weights, product->column.height, blocks.down,
                                     product->z_line.weights[0])};
}

/* Equally spaced scratch rows. */
typedef struct scratch_rows {
    char *first;
    int64_t stride;
} scratch_rows;

static scratch_rows take_rows(strip *strip, int64_t rows, int64_t samples) {
    scratch_rows taken;
    taken.first = strip_take_spaced_rows(strip, rows, samples, &taken.stride);
    return taken;
}

static char *sample_at(scratch_rows rows, int64_t row, int64_t sample) {
    return rows.first + row * rows.stride + sample * (int64_t)sizeof(float);
}

typedef struct buffers {
    lines shape;
    const passes *taps;
    void **table;
    int64_t first_summed, summed_pixels; /* the padded pixels that have columns of their own */
    int64_t substrip_pixels;
    scratch_rows near;    /* a substrip's head, tail and locals */
    scratch_rows moments; /* a ring of far blocks for each substrip */
    scratch_rows columns; /* a ring of the columns' sums */
    int column_rows;
    scratch_rows transposed, row_moments, row_locals, results; /* along x */
} buffers;

static int64_t padded_pixels(const strip *strip) {
    return strip_padded_samples(strip) / strip->problem->channels;
}

/* The blocks along x in which some output lies. */
static int64_t blocks_across(const strip *strip, const buffers *buffers) {
    return divide_up(strip->operands.out.width, buffers->shape.across.block);
}

static buffers take_buffers(strip *strip) {
    const int64_t channels = strip->problem->channels, lanes = strip->simd->lanes;
    buffers buffers = {.shape = lines_of(strip->problem, strip->layout)};
    const multipole_taps *down = &buffers.shape.down, *across = &buffers.shape.across;
    buffers.table = arena_take(
        &strip->scratch, max64(multipole_taps_table_rows(down), multipole_taps_table_rows(across)),
        sizeof(void *));
    buffers.substrip_pixels = round_up(min64(SUBSTRIP_SAMPLES / channels, padded_pixels(strip)),
                                       strip->simd->tile_samples);
    int64_t substrips = divide_up(padded_pixels(strip), buffers.substrip_pixels);
    buffers.near =
        take_rows(strip, multipole_taps_moments_at(down), buffers.substrip_pixels * channels);
    buffers.moments = take_rows(strip, substrips * NODES * down->far_blocks + 1,
                                buffers.substrip_pixels * channels);
    buffers.column_rows = down->block + (int)round_up(lanes, TILE_ROWS);
    buffers.columns = take_rows(strip, buffers.column_rows, strip_padded_samples(strip));
    if (across->far_blocks == 0) {
        buffers.results = take_rows(strip, 1, strip_samples(strip));
        return buffers;
    }
    /* A tail reaches into two blocks, and transposing whole vectors may overrun by as many. */
    int64_t samples = (blocks_across(strip, &buffers) + across->far_blocks + 4) * lanes;
    buffers.transposed = take_rows(strip, across->block * channels, samples);
    buffers.row_moments = take_rows(strip, NODES, samples);
    buffers.row_locals = take_rows(strip, NODES, samples);
    buffers.results =
        take_rows(strip, across->block * channels, blocks_across(strip, &buffers) * lanes);
    return buffers;
}

static void reserve(strip *strip) {
    take_buffers(strip);
}

static void run_list(const strip *strip, const void *lists, int index, void *const *table,
                     output_rows to, prefetcher *ahead) {
    strip->simd->filter((const tap_list *)lists + index, table, 0, &to, ahead);
}

/* ---- Down the columns ---- */

static strip substrip_of(const strip *strip, const buffers *buffers, int64_t substrip) {
    int64_t first = substrip * buffers->substrip_pixels;
    return strip_columns_of(strip, buffers->first_summed + first,
                            min64(buffers->substrip_pixels, buffers->summed_pixels - first));
}

/* The first of the rows that hold the moments of input block `number`. */
static int64_t moments_row(const buffers *buffers, int64_t substrip, int64_t number) {
    int far_blocks = buffers->shape.down.far_blocks;
    return (substrip * far_blocks + number % far_blocks) * NODES;
}

static void load_rows(const strip *substrip, void *const *rows, int64_t y, int count) {
    for (int k = 0; k < count && y + k < strip_input_rows(substrip); k++)
        strip_load(substrip, y + k, 0, rows[k]);
}

/* The table's tail starts with input block `number`. */
static void keep_moments(const strip *substrip, const buffers *buffers, int64_t index,
                         int64_t number, prefetcher *ahead) {
    run_list(substrip, buffers->taps->down, MOMENTS_LIST,
             buffers->table + buffers->shape.down.block,
             scratch_output(sample_at(buffers->moments, moments_row(buffers, index, number), 0),
                            buffers->moments.stride, strip_padded_samples(substrip)),
             ahead);
}

static void point_at_near_rows(const buffers *buffers) {
    for (int k = 0; k < multipole_taps_moments_at(&buffers->shape.down); k++)
        buffers->table[k] = sample_at(buffers->near, k, 0);
}

static void keep_first_moments(const strip *strip, const buffers *buffers) {
    const multipole_taps *line = &buffers->shape.down;
    point_at_near_rows(buffers);
    for (int64_t number = 1; number <= line->far_blocks; number++)
        for (int64_t index = 0; index * buffers->substrip_pixels < buffers->summed_pixels;
             index++) {
            struct strip substrip = substrip_of(strip, buffers, index);
            load_rows(&substrip, buffers->table + line->block, number * line->block, line->block);
            keep_moments(&substrip, buffers, index, number, &(prefetcher){0});
        }
}

/* Fetches the head and the tail of the substrip whose turn comes after that one's. */
static prefetcher next_substrip(const strip *strip, const buffers *buffers, int64_t index,
                                int64_t number) {
    const multipole_taps *line = &buffers->shape.down;
    bool is_last = (index + 1) * buffers->substrip_pixels >= buffers->summed_pixels;
    struct strip substrip = substrip_of(strip, buffers, is_last ? 0 : index + 1);
    int64_t y = (number + is_last) * line->block, calls = 0;
    for (const tap_list *list = buffers->taps->down; list->blocks; list++)
        calls += strip_calls(strip, list, strip_padded_samples(&substrip));
    return (prefetcher){strip_input_range(&substrip, y, 0, line->block, calls),
                        strip_input_range(&substrip,
                                          y + (line->far_blocks + INT64_C(1)) * line->block, 0,
                                          line->tail, calls)};
}

static void sum_substrip(const strip *strip, const buffers *buffers, int64_t index,
                         int64_t number) {
    const multipole_taps *line = &buffers->shape.down;
    const struct strip substrip = substrip_of(strip, buffers, index);
    const int64_t y = number * line->block, samples = strip_padded_samples(&substrip);
    const int64_t entering = number + line->far_blocks + 1;
    prefetcher ahead = next_substrip(strip, buffers, index, number);
    load_rows(&substrip, buffers->table, y, line->block);
    load_rows(&substrip, buffers->table + line->block, entering * line->block, line->tail);
    if (line->far_blocks > 0) {
        void **moments = buffers->table + multipole_taps_moments_at(line);
        for (int64_t far = 1; far <= line->far_blocks; far++)
            for (int64_t k = 0, first = moments_row(buffers, index, number + far); k < NODES; k++)
                *moments++ = sample_at(buffers->moments, first + k, 0);
        run_list(strip, buffers->taps->down, LOCALS_LIST, buffers->table,
                 scratch_output(buffers->table[multipole_taps_locals_at(line)],
                                buffers->near.stride, samples),
                 &ahead);
        keep_moments(&substrip, buffers, index, entering, &ahead);
    }
    for (int k = 0; k < line->block && y + k < strip->operands.out.height; k += TILE_ROWS) {
        char *sums = sample_at(buffers->columns, (y + k) % buffers->column_rows,
                               (buffers->first_summed + index * buffers->substrip_pixels) *
                                   strip->problem->channels);
        run_list(strip, buffers->taps->down, FIRST_OUTPUT_LIST + k / TILE_ROWS, buffers->table,
                 scratch_output(sums, buffers->columns.stride, samples), &ahead);
    }
}

/* ---- Along the rows ---- */

/* Lists of taps combine rows, so transpose_in() first turns positions along x into rows. With
 * blocks of B pixels and one channel, `transposed` is this, where each entry is a vector that holds
 * that pixel of `lanes` image rows:
 *
 *                block 0   block 1   block 2
 *     row 0      x = 0     x = B     x = 2B     ...
 *     row 1      x = 1     x = B+1   x = 2B+1   ...
 *
 * One run of a list along these rows then does every block, and a row that is entered n vectors
 * late stands for the block n further on. Channels take turns among the rows. */
static void point_at_transposed_rows(const strip *strip, const buffers *buffers, int channel) {
    const multipole_taps *line = &buffers->shape.across;
    const int64_t channels = strip->problem->channels, lanes = strip->simd->lanes;
    void **row = buffers->table;
    for (int64_t k = 0; k < line->block; k++) /* the head */
        *row++ = sample_at(buffers->transposed, k * channels + channel, 0);
    for (int64_t k = 0; k < line->tail; k++) {
        int64_t block = 1 + line->far_blocks + k / line->block;
        *row++ =
            sample_at(buffers->transposed, k % line->block * channels + channel, block * lanes);
    }
    for (int node = 0; node < NODES; node++)
        *row++ = sample_at(buffers->row_locals, node, 0);
    for (int64_t block = 1; block <= line->far_blocks; block++)
        for (int node = 0; node < NODES; node++)
            *row++ = sample_at(buffers->row_moments, node, block * lanes);
    assert(row - buffers->table == multipole_taps_table_rows(line));
}

static void sum_transposed_channel(const strip *strip, const buffers *buffers, int channel,
                                   prefetcher *ahead) {
    const multipole_taps *line = &buffers->shape.across;
    const int64_t channels = strip->problem->channels, lanes = strip->simd->lanes;
    const int64_t samples = blocks_across(strip, buffers) * lanes;
    const scratch_rows moments = buffers->row_moments, locals = buffers->row_locals;
    const void *lists = buffers->taps->across;
    point_at_transposed_rows(strip, buffers, channel);
    /* The last block of outputs needs the moments of `far_blocks` more. */
    run_list(strip, lists, MOMENTS_LIST, buffers->table,
             scratch_output(moments.first, moments.stride, samples + line->far_blocks * lanes),
             ahead);
    run_list(strip, lists, LOCALS_LIST, buffers->table,
             scratch_output(locals.first, locals.stride, samples), ahead);
    for (int k = 0; k < line->block; k += TILE_ROWS)
        run_list(strip, lists, FIRST_OUTPUT_LIST + k / TILE_ROWS, buffers->table,
                 scratch_output(sample_at(buffers->results, k * channels + channel, 0),
                                buffers->results.stride * channels, samples),
                 ahead);
}

/* Finishes `count` rows from `y`, which are no more than a vector has lanes. */
static void finish_rows(strip *strip, const buffers *buffers, int64_t y, int count) {
    const multipole_taps *line = &buffers->shape.across;
    assert(count <= strip->simd->lanes && strip->simd->lanes <= MOST_LANES);
    void *rows[MOST_LANES];
    for (int k = 0; k < strip->simd->lanes; k++)
        rows[k] = sample_at(buffers->columns, (y + min64(k, count - 1)) % buffers->column_rows, 0);
    for (int k = 0; k < count && buffers->summed_pixels < padded_pixels(strip); k++)
        strip_fill_border(strip, rows[k]);
    if (line->far_blocks == 0) {
        for (int k = 0; k < count; k++) {
            strip->simd->filter_row(&buffers->taps->row, rows[k], strip_samples(strip),
                                    buffers->results.first, &(prefetcher){0});
            strip_store(strip, y + k, 0, buffers->results.first);
        }
        return;
    }
    const int64_t period = (int64_t)line->block * strip->problem->channels;
    int64_t calls = 0;
    for (const tap_list *list = buffers->taps->across; list->blocks; list++)
        calls += strip_calls(strip, list, blocks_across(strip, buffers) * strip->simd->lanes);
    prefetcher ahead = {
        .out = strip_output_range(strip, y, 0, AXIS_Y, count, calls * strip->problem->channels)};
    strip->simd->transpose_in(rows, strip_padded_samples(strip), period, buffers->transposed.first,
                              buffers->transposed.stride);
    for (int channel = 0; channel < strip->problem->channels; channel++)
        sum_transposed_channel(strip, buffers, channel, &ahead);
    strip->simd->transpose_out(rows, strip_samples(strip), period, buffers->results.first,
                               buffers->results.stride);
    for (int k = 0; k < count; k++)
        strip_store(strip, y + k, 0, rows[k]);
}

static void filter(strip *strip, const void *prepared) {
    buffers buffers = take_buffers(strip);
    buffers.taps = prepared;
    /* The sum down a column of the border is that of the column behind it. */
    const bool skips_border = strip_holds_border(strip);
    buffers.first_summed = skips_border ? strip->before : 0;
    buffers.summed_pixels = skips_border ? strip->inside : padded_pixels(strip);
    const int64_t height = strip->operands.out.height, lanes = strip->simd->lanes;
    keep_first_moments(strip, &buffers);
    for (int64_t number = 0, done = 0; done < height; number++) {
        point_at_near_rows(&buffers);
        for (int64_t index = 0; index * buffers.substrip_pixels < buffers.summed_pixels; index++)
            sum_substrip(strip, &buffers, index, number);
        int64_t ready = (number + 1) * buffers.shape.down.block;
        for (; done < height && min64(done + lanes, height) <= ready; done += lanes)
            finish_rows(strip, &buffers, done, (int)min64(lanes, height - done));
    }
}

/* ---- The variant ---- */

static working_set working_set_of(const problem *problem, int64_t layout) {
    lines shape = lines_of(problem, layout);
    working_set working_set = working_set_of_passing_rows(problem, layout);
    working_set.prepared_bytes =
        multipole_taps_bytes(&shape.across) + multipole_taps_bytes(&shape.down);
    return working_set;
}

static const strip_method multipole_method = {
    .working_set = working_set_of, .reserve = reserve, .filter = filter};

static block_sizes choose_blocks(const problem *problem) {
    const product *product = problem->filter->terms;
    const stencil *row = &product->row, *column = &product->column;
    bool divides = problem_divides(problem);
    return (block_sizes){
        .across = multipole_taps_fit(row->weights, row->width, product->row_fit, divides),
        .down = multipole_taps_fit(column->weights, column->height, product->column_fit, divides)};
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = problem_separable_refusal(problem, 1);
    if (why)
        return why;
    block_sizes blocks = choose_blocks(problem);
    bool row_is_too_wide = blocks.across == 0 && problem->filter->trimmed.width > WIDEST_ROW;
    if ((blocks.across == 0 && blocks.down == 0) || row_is_too_wide)
        return "its lines are not long and smooth";
    return grid_refusal((grid_task){&multipole_method, device, problem, operands, blocks.bits});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const level_costs *level = costs_of(level_of(device));
    int64_t layout = choose_blocks(problem).bits;
    lines shape = lines_of(problem, layout);
    double line_share = (double)level_of(device)->lanes * sizeof(float) / CACHE_LINE;
    double matrix = fmax(line_share * level->matrix_tap_fmas, 1),
           transposing = line_share * level->transposing_fmas;
    double down = matrix * multipole_taps_fmas(&shape.down) +
                  level->reload_fmas * shape.down.tail / shape.down.block;
    row_costs costs = {.per_input_row = NODES * matrix, .rows_at_once = level_of(device)->lanes};
    if (operands->in.width > operands->out.width)
        costs.per_wide_row = down;
    else /* beside a whole row lies only the border, which is not summed */
        costs.per_output_row = down;
    if (shape.across.far_blocks > 0) {
        costs.per_wide_row += transposing / 2;
        costs.per_output_row += matrix * multipole_taps_fmas(&shape.across) + transposing / 2;
    } else {
        costs.per_output_row +=
            row_taps_fmas(level_of(device), shape.across.length, problem->channels) +
            line_share * level->between_axes_fmas;
    }
    return (cost){
        .run_ms = grid_ms((grid_task){&multipole_method, device, problem, operands, layout}, costs),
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
    passes *passes = calloc(1, sizeof *passes + (size_t)shape.across.length * sizeof(float));
    if (!passes)
        return OUT_OF_MEMORY(error);
    passes->row = row_taps_write(level_of(device), &problem->filter->terms->row, problem->channels,
                                 1, passes->weights);
    conv_status status = multipole_taps_prepare(device, problem, &shape.down, &passes->down, error);
    if (status == CONV_OK && shape.across.far_blocks > 0)
        status = multipole_taps_prepare(device, problem, &shape.across, &passes->across, error);
    if (status == CONV_OK)
        kernel->prepared = passes;
    else
        release(device, passes);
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
