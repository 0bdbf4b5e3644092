/* Every tap in turn: out[y][x] = SUM over j, i of w[j][i] * in[y + j][x + i].
 *
 * A register tile holds the sums of TILE_ROWS rows. Down a column of taps, input row r is loaded
 * once and added to each output row y with the weight w[r - y][i], so a column of h taps takes
 * h + TILE_ROWS - 1 loads for h * TILE_ROWS multiply-adds. taps.h lists the columns. */
#include "cpu/variants/direct.h"

#include "base/numbers.h"

/* Past this many weights, counting a list would show in a plan's time. */
enum { MOST_COUNTED_WEIGHTS = 1 << 12 };

/* The processor fetches so long a row of output by itself, and a small tile has no time to spare.
 */
enum { LONG_ROW_BYTES = 4096 };

typedef void row_loader(const strip *strip, int64_t y, int64_t z, void *row);

/* Each input row is loaded once. Under a 2-D filter it stays in a ring of rows, and under a 3-D one
 * in a ring of whole pages. */
typedef struct kept_rows {
    void **all, **table; /* the second has those under a tile */
    int64_t per_page;
} kept_rows;

static kept_rows take_rows(strip *strip) {
    const int depth = strip->problem->filter->trimmed.depth, height = ring_height(strip->problem);
    kept_rows kept = {.per_page = depth > 1 ? strip_input_rows(strip) + TILE_ROWS - 1 : height};
    kept.all = strip_take_led_rows(strip, depth * (int)kept.per_page, strip_padded_samples(strip));
    kept.table = arena_take(&strip->scratch, (int64_t)depth * height, sizeof(void *));
    return kept;
}

static void reserve(strip *strip) {
    take_rows(strip);
}

/* Fills the table for TILE_ROWS rows of output. They are taken in order. */
static void load_table(const strip *strip, const kept_rows *kept, int64_t y, int64_t z,
                       row_loader *load) {
    const int depth = strip->problem->filter->trimmed.depth, height = ring_height(strip->problem);
    const int64_t rows_left = strip_input_rows(strip) - y;
    const int64_t first_slot = y % kept->per_page;
    void **row = kept->table;
    for (int64_t page = z; page < z + depth; page++) {
        void **ring = kept->all + page % depth * kept->per_page;
        bool is_new = z == 0 || page == z + depth - 1;
        for (int64_t k = 0, slot = first_slot; k < height; k++, row++) {
            *row = ring[slot];
            slot = slot + 1 < kept->per_page ? slot + 1 : 0;
            if (is_new && k < rows_left && (y == 0 || k >= height - TILE_ROWS))
                load(strip, y + k, page, *row);
        }
    }
}

static void filter(strip *strip, const void *prepared) {
    static row_loader *const loaders[TAP_FORMS] = {strip_load, strip_load_pairs, strip_load_raw};
    const tap_list *taps = (const tap_list *)prepared + strip->member;
    const int height = ring_height(strip->problem), depth = strip->problem->filter->trimmed.depth;
    const int64_t calls = strip_calls(strip, taps, strip_samples(strip));
    if (type_is_float(strip->problem->in_type))
        strip_align(strip);
    const kept_rows kept = take_rows(strip);
    const bool prefetches_output =
        strip->simd->prefetches_by_column || array_row_bytes(&strip->operands.out) < LONG_ROW_BYTES;
    for (int64_t z = 0; z < strip->operands.out.depth; z++)
        for (int64_t y = 0; y < strip->operands.out.height && watch_goes_on(strip->watch);
             y += TILE_ROWS) {
            load_table(strip, &kept, y, z, loaders[taps->form]);
            prefetcher ahead = {
                .in = strip_input_range(strip, y + height, z + depth - 1, TILE_ROWS, calls)};
            if (prefetches_output)
                ahead.out = strip_output_range(strip, y + TILE_ROWS, z, AXIS_Y, TILE_ROWS, calls);
            output_rows to = strip_output(strip, y, z, AXIS_Y);
            strip->clamped += strip->simd->filter(taps, kept.table, 0, &to, &ahead);
        }
}

static working_set working_set_of(const problem *problem, int64_t layout) {
    (void)layout;
    const analysis *filter = problem->filter;
    int depth = filter->trimmed.depth;
    return (working_set){.rows = (int64_t)depth * ring_height(problem),
                         .pages = depth > 1 ? depth + 1 : 0,
                         .prepared_bytes =
                             taps_bytes(filter->members, filter->members * filter->tap_count)};
}

const strip_method direct_method = {
    .working_set = working_set_of, .reserve = reserve, .filter = filter};

void direct_write(tap_list *list, int64_t member, double gain) {
    const stencil *weights = &list->problem->filter->trimmed;
    patch page = {.weights = weights,
                  .first = member * stencil_volume(weights),
                  .width = weights->width,
                  .height = weights->height,
                  .gain = gain};
    list->longest_sum /= ones_margin_by_weights(list->problem, 1) > 0 ? 2 : 1; /* for the margin */
    list->ones_margin = ones_margin_by_weights(list->problem, list->longest_sum);
    for (int k = 0; k < weights->depth; k++) {
        taps_add(list, page);
        page.first += (int64_t)page.width * page.height;
        page.top += ring_height(list->problem);
    }
    taps_end(list, SUM_ENDS);
}

const char *direct_refusal(const device *device, const problem *problem, const operands *operands) {
    return problem->reproducible
               ? "it fuses and reorders the reference's operations"
               : grid_refusal((grid_task){&direct_method, device, problem, operands, 0});
}

cost direct_estimate(tap_source taps, const operands *operands) {
    const analysis *filter = taps.problem->filter;
    const level_costs *level = costs_of(level_of(taps.device));
    int64_t weights = stencil_volume(&filter->trimmed);
    /* A tap is alone if its neighbours in the column are zeros, which is about this cubed. */
    double sparseness = 1 - (double)filter->tap_count / (double)weights;
    row_costs costs = {.per_output_row =
                           (double)filter->tap_count *
                           (level->tap_fmas + level->lone_tap_fmas * pow(sparseness, 3)),
                       .rows_at_once = TILE_ROWS,
                       .has_narrow_tiles = true};
    if (weights <= MOST_COUNTED_WEIGHTS) {
        tap_list counted = taps_count(taps, 0);
        costs.per_output_row = counted.fmas;
        costs.has_narrow_tiles = counted.form == TAP_REAL;
        costs.keeps_bytes = counted.form == TAP_BYTES;
    }
    return (cost){.setup_ms = level->weight_setup_ns * (double)(weights * filter->members) / 1e6,
                  .run_ms = grid_ms(
                      (grid_task){&direct_method, taps.device, taps.problem, operands, 0}, costs)};
}

/* Each weight of the term's row and z line gives a column of taps. */
static void write_term(tap_list *list, const product *product) {
    const stencil *whole = &list->problem->filter->trimmed;
    for (int z = 0; z < product->z_line.depth; z++)
        for (int x = 0; x < product->row.width; x++) {
            int page = whole->anchor_z - product->z_line.anchor_z + z;
            taps_add(list, (patch){.weights = &product->column,
                                   .width = 1,
                                   .height = product->column.height,
                                   .gain = stencil_weight(&product->row, x) *
                                           stencil_weight(&product->z_line, z),
                                   .left = whole->anchor_x - product->row.anchor_x + x,
                                   .top = page * ring_height(list->problem) + whole->anchor_y -
                                          product->column.anchor_y});
        }
    taps_end(list, TERM_ENDS);
}

static void write_reals(tap_list *list, int64_t member, const void *unused) {
    (void)unused;
    const analysis *filter = list->problem->filter;
    for (int t = 0; filter->magnitude && t < filter->term_count; t++)
        write_term(list, &filter->terms[t]);
    if (!filter->magnitude)
        direct_write(list, member, 1);
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const analysis *filter = problem->filter;
    if (filter->magnitude ? stencil_volume(&filter->trimmed) > MOST_COUNTED_WEIGHTS
                          : !filter->trimmed.weights)
        return "the filter is too large for it";
    return direct_refusal(device, problem, operands);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    return direct_estimate((tap_source){device, problem, write_reals, NULL}, operands);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    return taps_prepare((tap_source){device, kernel->problem, write_reals, NULL},
                        kernel->problem->filter->members, &kernel->prepared, error);
}

const variant direct_variant = {.name = "float tiles",
                                .algorithm = CONV_ALGORITHM_DIRECT,
                                .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK | WITH_SIGNED |
                                          WITH_MAGNITUDE | WITH_TERMS_ONLY,
                                .refusal = refusal,
                                .estimate = estimate,
                                .prepare = prepare,
                                .release = taps_release,
                                .method = &direct_method};
