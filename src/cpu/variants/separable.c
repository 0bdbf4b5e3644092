/* A sum or magnitude of terms, in one pass over memory. A term's weights are column[j] * row[i], so
 *
 *     out[y][x] = SUM over j of column[j] * (SUM over i of row[i] * in[y + j][x + i])
 *
 * takes width + height products instead of width * height. Each input row is filtered along x into
 * a ring for each term, and register tiles go down the columns of all the rings. Under a 3-D filter
 * each term also keeps a ring of such pages, and the last tiles go through those.
 *
 * A derivative's term starts from the differences of neighbouring samples, rows or pages. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/ring.h"
#include "cpu/variants/variants.h"

/* A row's middle is read apart from its ends, if it has enough chunks of so many samples. Every
 * level sums such a chunk at full speed. */
enum { CHUNK_SAMPLES = 64, FEWEST_CHUNKS_IN_PLACE = 8 };

/* The lists of taps: the one that gives the output, and under a 3-D filter one for each term's
 * pages. */
enum { LAST_PASS, FIRST_PAGE_PASS };

typedef struct passes {
    void *lists;
    row_taps rows[CONV_MAX_TERMS];
    double weights[]; /* room for the rows' */
} passes;

static bool has_depth(const problem *problem) {
    return problem->filter->trimmed.depth > 1;
}

static int list_count(const problem *problem) {
    return FIRST_PAGE_PASS + (has_depth(problem) ? problem->filter->term_count : 0);
}

static int ring_depth(const problem *problem) {
    return problem->filter->trimmed.depth + TILE_ROWS - 1;
}

/* ---- Taps ---- */

static const stencil *line_of(const problem *problem, int term_index, int axis) {
    const product *product = &problem->filter->terms[term_index];
    if (problem->on_differences && axis == product->differences.axis)
        return &product->line_on_differences;
    return product_line(product, axis);
}

/* The pixels from the whole filter's left edge to the term's. */
static int64_t left_of(const problem *problem, int term_index) {
    return problem->filter->trimmed.anchor_x - line_of(problem, term_index, AXIS_X)->anchor_x;
}

/* The ring of such a term can point at the image's own rows. */
static bool keeps_rows(const problem *problem, int term_index) {
    const stencil *row = line_of(problem, term_index, AXIS_X);
    return row->width == 1 && stencil_weight(row, 0) == 1;
}

/* A power of two that moves the term's gain from its column to its row. The first pass then neither
 * overflows nor vanishes unless the result does. */
static double gain_of(const problem *problem, int term_index) {
    const stencil *column = line_of(problem, term_index, AXIS_Y);
    double magnitude = 0;
    for (int k = 0; k < column->height; k++)
        magnitude += fabs(stencil_weight(column, k));
    return isnormal(magnitude) && !keeps_rows(problem, term_index) ? ldexp(1, ilogb(magnitude)) : 1;
}

static patch column_of(const problem *problem, int term_index) {
    const stencil *column = line_of(problem, term_index, AXIS_Y);
    const stencil *z_line = line_of(problem, term_index, AXIS_Z);
    return (patch){.weights = column,
                   .width = 1,
                   .height = column->height,
                   .gain = (has_depth(problem) ? 1 : stencil_weight(z_line, 0)) /
                           gain_of(problem, term_index),
                   .top = term_index * ring_height(problem) + problem->filter->trimmed.anchor_y -
                          column->anchor_y};
}

static patch z_line_of(const problem *problem, int term_index) {
    const stencil *z_line = line_of(problem, term_index, AXIS_Z);
    return (patch){.weights = z_line,
                   .width = 1,
                   .height = z_line->depth,
                   .gain = 1,
                   .top = term_index * ring_depth(problem) + problem->filter->trimmed.anchor_z -
                          z_line->anchor_z};
}

static void write_pass(tap_list *list, int64_t index, const void *unused) {
    (void)unused;
    const problem *problem = list->problem;
    list->longest_sum /= has_depth(problem) ? 4 : 2; /* the row has the other half of the drift */
    list->ones_margin = index == LAST_PASS ? ones_margin_by_lines(problem) : 0;
    if (index != LAST_PASS)
        taps_add(list, column_of(problem, (int)index - FIRST_PAGE_PASS));
    for (int t = 0; index == LAST_PASS && t < problem->filter->term_count; t++) {
        taps_add(list, (has_depth(problem) ? z_line_of : column_of)(problem, t));
        if (problem->filter->magnitude)
            taps_end(list, TERM_ENDS);
    }
    if (list->term_count == 0)
        taps_end(list, SUM_ENDS);
}

/* The terms that usually need a pass along x. */
static int summed_rows(const problem *problem) {
    int count = 0;
    for (int t = 0; t < problem->filter->term_count; t++)
        count +=
            !keeps_rows(problem, t) || !type_is_float(problem->in_type) || problem->on_differences;
    return count;
}

/* ---- Rows ---- */

/* Some of a row's sums. */
typedef struct piece {
    int64_t first, end;
    strip columns; /* the pixels that they need */
    bool may_lie_in_place;
} piece;

typedef struct buffers {
    const passes *taps;
    char *loaded[4], *differences; /* a row; and three neighbours along y or z */
    bool holds_border;             /* so that differences can be taken where the rows lie */
    int64_t lefts[CONV_MAX_TERMS]; /* the bytes from the filter's left edge to each term's */
    void **rows, **pages;          /* each term's ring, one after another */
    void **table;                  /* the same rows, or the image's own in their place */
    int64_t pitch;                 /* samples from row to row in a page */
    int piece_count;
    piece pieces[3];
} buffers;

static piece piece_of(const strip *strip, int64_t first, int64_t end, bool may_lie_in_place) {
    const int64_t channels = strip->problem->channels, left = first / channels;
    const int64_t right = divide_up(end, channels) + strip->problem->filter->trimmed.width - 1;
    return (piece){first, end, strip_columns_of(strip, left, right - left), may_lie_in_place};
}

static void cut_rows(const strip *strip, buffers *buffers) {
    const int64_t channels = strip->problem->channels,
                  reach = strip->problem->filter->trimmed.width - 1;
    const int64_t first = strip->lead + round_up(strip->before * channels, CHUNK_SAMPLES);
    const int64_t chunks =
        ((strip->before + strip->inside - reach) * channels - strip->simd->lanes - first) /
        CHUNK_SAMPLES;
    const bool has_middle = chunks >= FEWEST_CHUNKS_IN_PLACE && strip_may_lie_in_place(strip);
    const int64_t end = has_middle ? first + chunks * CHUNK_SAMPLES : 0;
    if (has_middle) {
        buffers->pieces[buffers->piece_count++] = piece_of(strip, 0, first, false);
        buffers->pieces[buffers->piece_count++] = piece_of(strip, first, end, true);
    }
    buffers->pieces[buffers->piece_count++] = piece_of(strip, end, strip_samples(strip), false);
}

static void take_buffers(strip *strip, buffers *buffers) {
    const problem *problem = strip->problem;
    int terms = problem->filter->term_count;
    buffers->pitch = round_up(strip_samples(strip), strip->simd->tile_samples);
    for (int k = 0; k < (problem->on_differences ? COUNT_OF(buffers->loaded) : 1); k++)
        buffers->loaded[k] = strip_take_row(strip, strip_padded_samples(strip));
    if (problem->on_differences)
        buffers->differences = strip_take_row(strip, strip_padded_samples(strip));
    buffers->rows = strip_take_led_rows(strip, terms * ring_height(problem), strip_samples(strip));
    buffers->table =
        arena_take(&strip->scratch, (int64_t)terms * ring_height(problem), sizeof(void *));
    if (has_depth(problem))
        buffers->pages =
            strip_take_rows(strip, terms * ring_depth(problem),
                            buffers->pitch * round_up(strip->operands.out.height, TILE_ROWS));
}

static void reserve(strip *strip) {
    take_buffers(strip, &(buffers){0});
}

/* The input under a piece's first sum: in the image, or loaded into `room`. */
static const char *input_of(const strip *strip, const piece *piece, int64_t y, int64_t z,
                            char *room) {
    const int64_t size = (int64_t)strip->simd->real_size, channels = strip->problem->channels;
    const char *inside = piece->may_lie_in_place ? strip_inside_in_place(strip, y, z) : NULL;
    if (inside)
        return inside + (piece->first - strip->before * channels) * size;
    strip_load(&piece->columns, y, z, room);
    return piece->first ? room + piece->first % channels * size : room;
}

/* Straight from the image, with the border filled in afterwards. Returns whether that could be. */
static bool take_differences_in_place(const strip *strip, const buffers *buffers, differences by,
                                      int64_t y, int64_t z) {
    const void *rows[3];
    for (int64_t step = -1; step <= 1; step++)
        if (!(rows[1 + step] = strip_inside(strip, y + step * (by.axis == AXIS_Y),
                                            z + step * (by.axis == AXIS_Z))))
            return false;
    const int64_t channels = strip->problem->channels;
    strip->simd->take_differences(by, strip->problem->in_type, rows, strip->inside * channels,
                                  buffers->differences +
                                      strip->before * channels * (int64_t)strip->simd->real_size);
    strip_fill_border(strip, buffers->differences);
    return true;
}

/* Writes a row of them with its border. Along x they need the input's row to be loaded. */
static void take_differences(const strip *strip, const buffers *buffers, differences by, int64_t y,
                             int64_t z) {
    const simd_level *simd = strip->simd;
    if (by.axis != AXIS_X && buffers->holds_border &&
        take_differences_in_place(strip, buffers, by, y, z))
        return;
    const int64_t pixel =
        by.axis == AXIS_X ? strip->problem->channels * (int64_t)simd->real_size : 0;
    const void *rows[3];
    for (int64_t step = -1; step <= 1; step++) {
        char *row = buffers->loaded[by.axis == AXIS_X ? 0 : 2 + step];
        if (by.axis != AXIS_X)
            strip_load(strip, y + step * (by.axis == AXIS_Y), z + step * (by.axis == AXIS_Z), row);
        rows[1 + step] = row + step * pixel; /* no tap lies on what this takes from beyond a row */
    }
    simd->take_differences(by, real_type(simd), rows,
                           round_up(strip_padded_samples(strip), simd->lanes),
                           buffers->differences);
}

/* The row at that slot in each term's ring. */
static void sum_differences(const strip *strip, const buffers *buffers, int slot, int64_t y,
                            int64_t z, prefetcher *ahead) {
    const analysis *filter = strip->problem->filter;
    bool is_loaded = false;
    for (int t = 0; t < filter->term_count; t++, slot += ring_height(strip->problem)) {
        const differences by = filter->terms[t].differences;
        if (by.axis == AXIS_X && !is_loaded)
            strip_load(strip, y, z, buffers->loaded[0]);
        is_loaded |= by.axis == AXIS_X;
        take_differences(strip, buffers, by, y, z);
        strip->simd->filter_row(&buffers->taps->rows[t], buffers->differences + buffers->lefts[t],
                                strip_samples(strip), buffers->rows[slot], ahead);
    }
}

/* The same for a piece of a row of samples. */
static void sum_piece(const strip *strip, const buffers *buffers, const piece *piece, int slot,
                      int64_t y, int64_t z, prefetcher *ahead) {
    const problem *problem = strip->problem;
    const char *input = input_of(strip, piece, y, z, buffers->loaded[0]);
    for (int t = 0; t < problem->filter->term_count; t++, slot += ring_height(problem))
        if (buffers->table[slot] == buffers->rows[slot])
            strip->simd->filter_row(
                &buffers->taps->rows[t], input + buffers->lefts[t], piece->end - piece->first,
                (char *)buffers->rows[slot] + piece->first * (int64_t)strip->simd->real_size,
                ahead);
}

static void sum_samples(const strip *strip, const buffers *buffers, int slot, int64_t y, int64_t z,
                        prefetcher *ahead) {
    const problem *problem = strip->problem;
    for (int t = 0; t < problem->filter->term_count; t++) {
        const int at = t * ring_height(problem) + slot;
        const void *in_place =
            keeps_rows(problem, t) ? strip_tiles_in_place(strip, left_of(problem, t), y, z) : NULL;
        buffers->table[at] = in_place ? (void *)in_place : buffers->rows[at];
    }
    for (int k = 0; k < buffers->piece_count; k++)
        sum_piece(strip, buffers, &buffers->pieces[k], slot, y, z, ahead);
}

/* Fills the rings for TILE_ROWS rows from `y`, which is 0 or TILE_ROWS more than it was. */
static void sum_rows(const strip *strip, const buffers *buffers, int64_t y, int64_t z,
                     prefetcher *ahead) {
    const int height = ring_height(strip->problem);
    for (int64_t t = 0; y > 0 && t < strip->problem->filter->term_count; t++) {
        ring_turn(buffers->rows + t * height, height);
        ring_turn(buffers->table + t * height, height);
    }
    for (int k = y > 0 ? height - TILE_ROWS : 0; k < height && y + k < strip_input_rows(strip); k++)
        (strip->problem->on_differences ? sum_differences : sum_samples)(strip, buffers, k, y + k,
                                                                         z, ahead);
}

/* ---- Pages ---- */

static const tap_list *list_at(const buffers *buffers, int index) {
    return (const tap_list *)buffers->taps->lists + index;
}

/* The calls that a prefetcher gets for TILE_ROWS rows of a page. */
static int64_t calls_in_page(const strip *strip, const buffers *buffers) {
    int64_t calls = buffers->pitch / strip->simd->lanes / ROW_VECTORS_PER_CALL * TILE_ROWS *
                    summed_rows(strip->problem);
    for (int k = buffers->pages ? FIRST_PAGE_PASS : LAST_PASS; k < list_count(strip->problem); k++)
        calls += strip_calls(strip, list_at(buffers, k), strip_samples(strip));
    return calls;
}

/* Differences read one row or page further, so the prefetcher must too. */
static int lookahead(const strip *strip) {
    return strip->problem->on_differences;
}

static void filter_page(strip *strip, const buffers *buffers) {
    const int64_t calls = calls_in_page(strip, buffers);
    for (int64_t y = 0; y < strip->operands.out.height && watch_goes_on(strip->watch);
         y += TILE_ROWS) {
        prefetcher ahead = {strip_input_range(strip,
                                              y + ring_height(strip->problem) + lookahead(strip), 0,
                                              TILE_ROWS, calls),
                            strip_output_range(strip, y + TILE_ROWS, 0, AXIS_Y, TILE_ROWS, calls)};
        sum_rows(strip, buffers, y, 0, &ahead);
        output_rows to = strip_output(strip, y, 0, AXIS_Y);
        strip->clamped +=
            strip->simd->filter(list_at(buffers, LAST_PASS), buffers->table, 0, &to, &ahead);
    }
}

/* Filters input page `z` along x and y, into that slot in each term's ring. */
static void keep_page(const strip *strip, const buffers *buffers, int64_t z, int slot) {
    const problem *problem = strip->problem;
    const int64_t height = strip->operands.out.height;
    const int64_t stride = buffers->pitch * (int64_t)strip->simd->real_size;
    const int64_t calls = calls_in_page(strip, buffers) * divide_up(height, TILE_ROWS);
    prefetcher ahead = {.in = strip_input_range(strip, 0, z + 1 + lookahead(strip),
                                                strip_input_rows(strip), calls)};
    for (int64_t y = 0; y < height; y += TILE_ROWS) {
        sum_rows(strip, buffers, y, z, &ahead);
        for (int t = 0; t < problem->filter->term_count; t++) {
            char *page = buffers->pages[t * ring_depth(problem) + slot];
            output_rows to = scratch_output(page + y * stride, stride, strip_samples(strip));
            strip->simd->filter(list_at(buffers, FIRST_PAGE_PASS + t), buffers->table, 0, &to,
                                &ahead);
        }
    }
}

static void filter_pages(strip *strip, const buffers *buffers) {
    const analysis *filter = strip->problem->filter;
    const tap_list *last = list_at(buffers, LAST_PASS);
    const int depth = ring_depth(strip->problem);
    const int64_t calls = strip_calls(strip, last, strip_samples(strip));
    const int64_t needed = strip->operands.out.depth + filter->trimmed.depth - 1;
    for (int64_t z = 0; z < strip->operands.out.depth && watch_goes_on(strip->watch);
         z += TILE_ROWS) {
        for (int64_t t = 0; z > 0 && t < filter->term_count; t++)
            ring_turn(buffers->pages + t * depth, depth);
        for (int k = z > 0 ? depth - TILE_ROWS : 0;
             k < depth && z + k < needed && watch_goes_on(strip->watch); k++)
            keep_page(strip, buffers, z + k, k);
        for (int64_t y = 0; y < strip->operands.out.height; y++) {
            prefetcher ahead = {.out =
                                    strip_output_range(strip, y + 1, z, AXIS_Z, TILE_ROWS, calls)};
            output_rows to = strip_output(strip, y, z, AXIS_Z);
            strip->clamped +=
                strip->simd->filter(last, buffers->pages, y * buffers->pitch, &to, &ahead);
        }
    }
}

static void filter_strip(strip *strip, const void *prepared) {
    buffers buffers = {.taps = prepared};
    if (!has_depth(strip->problem))
        strip_align(strip);
    take_buffers(strip, &buffers);
    memcpy(buffers.table, buffers.rows,
           sizeof(void *) * strip->problem->filter->term_count * ring_height(strip->problem));
    cut_rows(strip, &buffers);
    const problem *problem = strip->problem;
    for (int t = 0; t < problem->filter->term_count; t++)
        buffers.lefts[t] =
            left_of(problem, t) * problem->channels * (int64_t)strip->simd->real_size;
    buffers.holds_border = problem->on_differences && problem->alpha != ALPHA_WEIGHTED &&
                           strip_holds_border(strip) &&
                           strip->inside * problem->channels >= strip->simd->lanes;
    (buffers.pages ? filter_pages : filter_page)(strip, &buffers);
}

/* ---- The variant ---- */

static working_set working_set_of(const problem *problem, int64_t layout) {
    (void)layout;
    const stencil *whole = &problem->filter->trimmed;
    int64_t terms = problem->filter->term_count;
    int64_t taps = terms * (whole->width + whole->height + whole->depth);
    return (working_set){.rows = max64(summed_rows(problem), 1) * ring_height(problem),
                         .pages = has_depth(problem) ? terms * ring_depth(problem) : 0,
                         .prepared_bytes = taps_bytes(list_count(problem), taps)};
}

static const strip_method by_terms = {
    .working_set = working_set_of, .reserve = reserve, .filter = filter_strip};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = problem_separable_refusal(problem, CONV_MAX_TERMS);
    if (!why && problem->filter->trimmed.width > WIDEST_ROW)
        why = "the filter is too wide for it";
    return why ? why : grid_refusal((grid_task){&by_terms, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const level_costs *level = costs_of(level_of(device));
    row_costs costs = {.rows_at_once = TILE_ROWS, .has_narrow_tiles = true};
    for (int t = 0; t < problem->filter->term_count; t++)
        costs.per_tall_row += row_taps_fmas(level_for(device, problem),
                                            line_of(problem, t, AXIS_X)->width, problem->channels) +
                              level->between_passes_fmas +
                              (problem->on_differences ? 2 * level->load_fmas : 0);
    costs.row_starts = problem->filter->term_count;
    if (level_of(device)->shifts_lanes) /* phases run a vector ahead, and wait for their latency */
        costs.per_row_start = 2 * problem->filter->trimmed.width;
    for (int k = 0; k < list_count(problem); k++) {
        double fmas = taps_count((tap_source){device, problem, write_pass, NULL}, k).fmas;
        if (k == LAST_PASS)
            costs.per_output_row = fmas;
        else
            costs.per_deep_row += fmas + level->between_passes_fmas;
    }
    return (cost){.run_ms = grid_ms((grid_task){&by_terms, device, problem, operands, 0}, costs)};
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    const problem *problem = kernel->problem;
    const size_t width = (size_t)problem->filter->trimmed.width;
    passes *passes = malloc(sizeof *passes + problem->filter->term_count * width * sizeof(double));
    if (!passes)
        return OUT_OF_MEMORY(error);
    for (int t = 0; t < problem->filter->term_count; t++)
        passes->rows[t] =
            row_taps_write(level_for(device, problem), line_of(problem, t, AXIS_X),
                           problem->channels, gain_of(problem, t), passes->weights + t * width);
    conv_status status = taps_prepare((tap_source){device, problem, write_pass, NULL},
                                      list_count(problem), &passes->lists, error);
    if (status == CONV_OK)
        kernel->prepared = passes;
    else
        free(passes);
    return status;
}

static void release(device *device, void *prepared) {
    taps_release(device, ((passes *)prepared)->lists);
    free(prepared);
}

const variant separable_variant = {.name = "rows then columns",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_DEPTH | WITH_DOUBLES | WITH_MAGNITUDE |
                                             WITH_TERMS_ONLY | WITH_SIGNED | WITH_DIFFERENCES |
                                             WITH_ANY_DIFFERENCES,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .prepare = prepare,
                                   .release = release,
                                   .method = &by_terms};
