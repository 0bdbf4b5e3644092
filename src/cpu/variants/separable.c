/* A sum or magnitude of terms, in one pass over memory. Each input row is filtered along x into a
 * ring for each term, and register tiles go down the columns of all the rings. Under a 3-D filter
 * each term also keeps a ring of such pages, and the last tiles go through those. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/ring.h"
#include "cpu/variants/variants.h"

/* Storing a vector between two passes and loading it again, through the L2 cache. */
#define BETWEEN_STEPS 8.0

/* A row's middle is read apart from its ends, if it has enough steps of so many samples. Every
 * level sums such a step at full speed. */
enum { SPAN_STEP = 64, FEWEST_STEPS_IN_PLACE = 8 };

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

/* The ring of such a term can point at the image's own rows. */
static bool keeps_rows(const product *part) {
    return part->row.width == 1 && stencil_weight(&part->row, 0) == 1;
}

/* A power of two that moves the term's gain from its column to its row. The first pass then neither
 * overflows nor vanishes unless the result does. */
static double gain_of(const product *part) {
    double magnitude = 0;
    for (int k = 0; k < part->column.height; k++)
        magnitude += fabs(stencil_weight(&part->column, k));
    return isnormal(magnitude) && !keeps_rows(part) ? ldexp(1, ilogb(magnitude)) : 1;
}

static patch column_of(const problem *problem, int term_index) {
    const product *part = &problem->filter->terms[term_index];
    return (patch){.weights = &part->column,
                   .width = 1,
                   .height = part->column.height,
                   .gain =
                       (has_depth(problem) ? 1 : stencil_weight(&part->z_line, 0)) / gain_of(part),
                   .top = term_index * ring_height(problem) + problem->filter->trimmed.anchor_y -
                          part->column.anchor_y};
}

static patch z_line_of(const problem *problem, int term_index) {
    const stencil *z_line = &problem->filter->terms[term_index].z_line;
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
        count += !keeps_rows(&problem->filter->terms[t]) || !type_is_float(problem->in_type);
    return count;
}

/* ---- Rows ---- */

typedef struct buffers {
    const passes *taps;
    char *loaded;
    void **rows, **pages; /* each term's ring, one after another */
    void **table;         /* the same rows, or the image's own in their place */
    int64_t pitch;        /* samples from row to row in a page */

    /* Sums from `first_in_place` to `end_in_place` can read the image where it lies. */
    int64_t first_in_place, end_in_place;
    strip ends[2]; /* what the others need */
} buffers;

static void find_middle(const strip *part, buffers *held) {
    const int64_t channels = part->problem->channels,
                  reach = part->problem->filter->trimmed.width - 1;
    int64_t first = part->lead + round_up(part->before * channels, SPAN_STEP);
    int64_t steps =
        ((part->before + part->inside - reach) * channels - part->simd->lanes - first) / SPAN_STEP;
    if (steps < FEWEST_STEPS_IN_PLACE)
        return;
    held->first_in_place = first;
    held->end_in_place = first + steps * SPAN_STEP;
    int64_t last_pixels = held->end_in_place / channels;
    held->ends[0] = strip_columns_of(part, 0, divide_up(first, channels) + reach);
    held->ends[1] =
        strip_columns_of(part, last_pixels, part->operands.out.width + reach - last_pixels);
}

static void take_buffers(strip *part, buffers *held) {
    const problem *problem = part->problem;
    int terms = problem->filter->term_count;
    held->pitch = round_up(strip_samples(part), part->simd->tile_samples);
    held->loaded = strip_take_row(part, strip_padded_samples(part));
    held->rows = strip_take_led_rows(part, terms * ring_height(problem), strip_samples(part));
    held->table = arena_take(&part->scratch, (int64_t)terms * ring_height(problem), sizeof(void *));
    if (has_depth(problem))
        held->pages = strip_take_rows(part, terms * ring_depth(problem),
                                      held->pitch * round_up(part->operands.out.height, TILE_ROWS));
}

static void reserve(strip *part) {
    take_buffers(part, &(buffers){0});
}

/* Some of the sums at that place in each term's ring. `from` is the input under the first. */
static void sum_span(const strip *part, const buffers *held, int place, const char *from,
                     int64_t first, int64_t end, lookahead *ahead) {
    const analysis *filter = part->problem->filter;
    const int64_t size = (int64_t)part->simd->real_size;
    for (int t = 0; t < filter->term_count; t++) {
        int64_t left = filter->trimmed.anchor_x - filter->terms[t].row.anchor_x;
        char *sums = held->rows[t * ring_height(part->problem) + place];
        if (sums == held->table[t * ring_height(part->problem) + place])
            part->simd->filter_row(&held->taps->rows[t],
                                   from + left * part->problem->channels * size, end - first,
                                   sums + first * size, ahead);
    }
}

static void point_table(const strip *part, const buffers *held, int place, int64_t y, int64_t z) {
    const analysis *filter = part->problem->filter;
    for (int t = 0; t < filter->term_count; t++, place += ring_height(part->problem)) {
        const product *lines = &filter->terms[t];
        const void *own =
            keeps_rows(lines)
                ? strip_tiles_in_place(part, filter->trimmed.anchor_x - lines->row.anchor_x, y, z)
                : NULL;
        held->table[place] = own ? (void *)own : held->rows[place];
    }
}

static void sum_row(const strip *part, const buffers *held, int place, int64_t y, int64_t z,
                    lookahead *ahead) {
    const int64_t size = (int64_t)part->simd->real_size, channels = part->problem->channels;
    const int64_t first = held->first_in_place, end = held->end_in_place;
    point_table(part, held, place, y, z);
    const char *inside = end > 0 ? strip_inside_in_place(part, y, z) : NULL;
    if (!inside) {
        strip_load(part, y, z, held->loaded);
        sum_span(part, held, place, held->loaded, 0, strip_samples(part), ahead);
        return;
    }
    strip_load(&held->ends[0], y, z, held->loaded);
    sum_span(part, held, place, held->loaded, 0, first, ahead);
    sum_span(part, held, place, inside + (first - part->before * channels) * size, first, end,
             ahead);
    strip_load(&held->ends[1], y, z, held->loaded);
    sum_span(part, held, place, held->loaded + end % channels * size, end, strip_samples(part),
             ahead);
}

/* Fills the rings for TILE_ROWS rows from `y`, which is 0 or TILE_ROWS more than it was. */
static void sum_rows(const strip *part, const buffers *held, int64_t y, int64_t z,
                     lookahead *ahead) {
    const int height = ring_height(part->problem);
    for (int64_t t = 0; y > 0 && t < part->problem->filter->term_count; t++) {
        ring_turn(held->rows + t * height, height);
        ring_turn(held->table + t * height, height);
    }
    for (int k = y > 0 ? height - TILE_ROWS : 0; k < height && y + k < strip_input_rows(part); k++)
        sum_row(part, held, k, y + k, z, ahead);
}

/* ---- Pages ---- */

static const tap_list *list_at(const buffers *held, int index) {
    return (const tap_list *)held->taps->lists + index;
}

/* The calls that a lookahead gets for TILE_ROWS rows of a page. */
static int64_t calls_in_page(const strip *part, const buffers *held) {
    int64_t calls = held->pitch / part->simd->lanes / ROW_VECTORS_PER_CALL * TILE_ROWS *
                    summed_rows(part->problem);
    for (int k = held->pages ? FIRST_PAGE_PASS : LAST_PASS; k < list_count(part->problem); k++)
        calls += strip_calls(part, list_at(held, k), strip_samples(part));
    return calls;
}

static void filter_page(strip *part, const buffers *held) {
    const int64_t calls = calls_in_page(part, held);
    for (int64_t y = 0; y < part->operands.out.height; y += TILE_ROWS) {
        lookahead ahead = {
            strip_input_run(part, y + ring_height(part->problem), 0, TILE_ROWS, calls),
            strip_output_run(part, y + TILE_ROWS, 0, AXIS_Y, TILE_ROWS, calls)};
        sum_rows(part, held, y, 0, &ahead);
        target to = strip_target(part, y, 0, AXIS_Y);
        part->clamped += part->simd->filter(list_at(held, LAST_PASS), held->table, 0, &to, &ahead);
    }
}

/* Filters input page `z` along x and y, into that place in each term's ring. */
static void keep_page(const strip *part, const buffers *held, int64_t z, int place) {
    const problem *problem = part->problem;
    const int64_t height = part->operands.out.height;
    const int64_t stride = held->pitch * (int64_t)part->simd->real_size;
    const int64_t calls = calls_in_page(part, held) * divide_up(height, TILE_ROWS);
    lookahead ahead = {.in = strip_input_run(part, 0, z + 1, strip_input_rows(part), calls)};
    for (int64_t y = 0; y < height; y += TILE_ROWS) {
        sum_rows(part, held, y, z, &ahead);
        for (int t = 0; t < problem->filter->term_count; t++) {
            char *page = held->pages[t * ring_depth(problem) + place];
            target to = scratch_target(page + y * stride, stride, strip_samples(part));
            part->simd->filter(list_at(held, FIRST_PAGE_PASS + t), held->table, 0, &to, &ahead);
        }
    }
}

static void filter_pages(strip *part, const buffers *held) {
    const analysis *filter = part->problem->filter;
    const tap_list *last = list_at(held, LAST_PASS);
    const int depth = ring_depth(part->problem);
    const int64_t calls = strip_calls(part, last, strip_samples(part));
    const int64_t needed = part->operands.out.depth + filter->trimmed.depth - 1;
    for (int64_t z = 0; z < part->operands.out.depth; z += TILE_ROWS) {
        for (int64_t t = 0; z > 0 && t < filter->term_count; t++)
            ring_turn(held->pages + t * depth, depth);
        for (int k = z > 0 ? depth - TILE_ROWS : 0; k < depth && z + k < needed; k++)
            keep_page(part, held, z + k, k);
        for (int64_t y = 0; y < part->operands.out.height; y++) {
            lookahead ahead = {.out = strip_output_run(part, y + 1, z, AXIS_Z, TILE_ROWS, calls)};
            target to = strip_target(part, y, z, AXIS_Z);
            part->clamped += part->simd->filter(last, held->pages, y * held->pitch, &to, &ahead);
        }
    }
}

static void filter_strip(strip *part, const void *prepared) {
    buffers held = {.taps = prepared};
    if (!has_depth(part->problem))
        strip_align(part);
    take_buffers(part, &held);
    memcpy(held.table, held.rows,
           sizeof(void *) * part->problem->filter->term_count * ring_height(part->problem));
    find_middle(part, &held);
    (held.pages ? filter_pages : filter_page)(part, &held);
}

/* ---- The variant ---- */

static footprint footprint_of(const problem *problem, int64_t layout) {
    (void)layout;
    const stencil *whole = &problem->filter->trimmed;
    int64_t terms = problem->filter->term_count;
    int64_t taps = terms * (whole->width + whole->height + whole->depth);
    return (footprint){.rows = max64(summed_rows(problem), 1) * ring_height(problem),
                       .pages = has_depth(problem) ? terms * ring_depth(problem) : 0,
                       .prepared_bytes = taps_bytes(list_count(problem), taps)};
}

static const strip_method by_terms = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter_strip};

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = problem_separable_refusal(problem, CONV_MAX_TERMS);
    if (!why && problem->filter->trimmed.width > WIDEST_ROW)
        why = "the filter is too wide for it";
    return why ? why : grid_refusal((assignment){&by_terms, device, problem, operands, 0});
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    effort each = {.rows_at_once = TILE_ROWS};
    for (int t = 0; t < problem->filter->term_count; t++)
        each.per_tall_row +=
            row_taps_steps(level_for(device, problem), problem->filter->terms[t].row.width,
                           problem->channels) +
            BETWEEN_STEPS;
    for (int k = 0; k < list_count(problem); k++) {
        double steps = taps_count((tap_source){device, problem, write_pass, NULL}, k).steps;
        if (k == LAST_PASS)
            each.per_output_row = steps;
        else
            each.per_deep_row += steps + BETWEEN_STEPS;
    }
    return (cost){.run_ms = grid_ms((assignment){&by_terms, device, problem, operands, 0}, each)};
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    const problem *problem = kernel->problem;
    const size_t width = (size_t)problem->filter->trimmed.width;
    passes *made = malloc(sizeof *made + problem->filter->term_count * width * sizeof(double));
    if (!made)
        return OUT_OF_MEMORY(error);
    for (int t = 0; t < problem->filter->term_count; t++) {
        const product *part = &problem->filter->terms[t];
        made->rows[t] = row_taps_write(level_for(device, problem), &part->row, problem->channels,
                                       gain_of(part), made->weights + t * width);
    }
    conv_status status = taps_prepare((tap_source){device, problem, write_pass, NULL},
                                      list_count(problem), &made->lists, error);
    if (status == CONV_OK)
        kernel->prepared = made;
    else
        free(made);
    return status;
}

static void release(device *device, void *prepared) {
    taps_release(device, ((passes *)prepared)->lists);
    free(prepared);
}

const variant separable_variant = {.name = "rows then columns",
                                   .algorithm = CONV_ALGORITHM_SEPARABLE,
                                   .serves = WITH_DEPTH | WITH_DOUBLES | WITH_MAGNITUDE |
                                             WITH_TERMS_ONLY | WITH_SIGNED,
                                   .refusal = refusal,
                                   .estimate = estimate,
                                   .prepare = prepare,
                                   .release = release,
                                   .method = &by_terms};
