/* Every tap in turn, on register tiles. */
#include "cpu/variants/direct.h"

#include "base/numbers.h"

/* Past this many weights, counting a list would show in a plan's time. */
enum { MOST_COUNTED_WEIGHTS = 1 << 12 };

/* Writing a list looks at each weight twice, and a plan waits for that. */
#define WEIGHT_SETUP_NS 12.0

/* The processor fetches so long a row of output by itself, and a small tile has no time to spare.
 */
enum { LONG_ROW_BYTES = 4096 };

typedef void row_loader(const strip *part, int64_t y, int64_t z, void *row);

/* Each input row is loaded once. Under a 2-D filter it stays in a ring of rows, and under a 3-D one
 * in a ring of whole pages. */
typedef struct kept_rows {
    void **all, **table; /* the second has those under a tile */
    int64_t per_page;
} kept_rows;

static kept_rows take_rows(strip *part) {
    const int depth = part->problem->filter->trimmed.depth, height = ring_height(part->problem);
    kept_rows kept = {.per_page = depth > 1 ? strip_input_rows(part) + TILE_ROWS - 1 : height};
    kept.all = strip_take_led_rows(part, depth * (int)kept.per_page, strip_padded_samples(part));
    kept.table = arena_take(&part->scratch, (int64_t)depth * height, sizeof(void *));
    return kept;
}

static void reserve(strip *part) {
    take_rows(part);
}

/* Fills the table for TILE_ROWS rows of output. They are taken in order. */
static void load_table(const strip *part, const kept_rows *kept, int64_t y, int64_t z,
                       row_loader *load) {
    const int depth = part->problem->filter->trimmed.depth, height = ring_height(part->problem);
    const int64_t rows_left = strip_input_rows(part) - y;
    void **row = kept->table;
    for (int64_t page = z; page < z + depth; page++) {
        void **ring = kept->all + page % depth * kept->per_page;
        bool is_new = z == 0 || page == z + depth - 1;
        for (int64_t k = 0, place = y % kept->per_page; k < height; k++, row++) {
            *row = ring[place];
            place = place + 1 < kept->per_page ? place + 1 : 0;
            if (is_new && k < rows_left && (y == 0 || k >= height - TILE_ROWS))
                load(part, y + k, page, *row);
        }
    }
}

static void filter(strip *part, const void *prepared) {
    static row_loader *const loaders[TAP_FORMS] = {strip_load, strip_load_pairs, strip_load_raw};
    const tap_list *taps = (const tap_list *)prepared + part->member;
    const int height = ring_height(part->problem), depth = part->problem->filter->trimmed.depth;
    const int64_t calls = strip_calls(part, taps, strip_samples(part));
    if (!part->gathered)
        strip_align(part);
    const kept_rows kept = take_rows(part);
    const bool fetches_output =
        part->simd->fetches_by_column || array_row_bytes(&part->operands.out) < LONG_ROW_BYTES;
    for (int64_t z = 0; z < part->operands.out.depth; z++)
        for (int64_t y = 0; y < part->operands.out.height; y += TILE_ROWS) {
            load_table(part, &kept, y, z, loaders[taps->form]);
            lookahead ahead = {
                .in = strip_input_run(part, y + height, z + depth - 1, TILE_ROWS, calls)};
            if (fetches_output)
                ahead.out = strip_output_run(part, y + TILE_ROWS, z, AXIS_Y, TILE_ROWS, calls);
            target to = strip_target(part, y, z, AXIS_Y);
            part->clamped += part->simd->filter(taps, kept.table, 0, &to, &ahead);
        }
}

static footprint footprint_of(const problem *problem, int64_t layout) {
    (void)layout;
    const analysis *filter = problem->filter;
    int depth = filter->trimmed.depth;
    return (footprint){.rows = (int64_t)depth * ring_height(problem),
                       .pages = depth > 1 ? depth + 1 : 0,
                       .prepared_bytes =
                           taps_bytes(filter->members, filter->members * filter->tap_count)};
}

const strip_method direct_method = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter};

void direct_write(tap_list *list, int64_t member, double gain) {
    const stencil *weights = &list->problem->filter->trimmed;
    patch page = {.weights = weights,
                  .first = member * stencil_volume(weights),
                  .width = weights->width,
                  .height = weights->height,
                  .gain = gain};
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
               : grid_refusal((assignment){&direct_method, device, problem, operands, 0});
}

cost direct_estimate(tap_source taps, const operands *operands) {
    const analysis *filter = taps.problem->filter;
    int64_t weights = stencil_volume(&filter->trimmed);
    /* In a large filter, a tap on its own costs about two more than one of a column. */
    double sparseness = 1 - (double)filter->tap_count / (double)weights;
    effort each = {.per_output_row = (double)filter->tap_count * (1.1 + 2 * pow(sparseness, 3)),
                   .rows_at_once = TILE_ROWS};
    if (weights <= MOST_COUNTED_WEIGHTS) {
        tap_list counted = taps_count(taps, 0);
        each.per_output_row = counted.steps;
        each.keeps_bytes = counted.form == TAP_BYTES;
    }
    return (cost){.setup_ms = WEIGHT_SETUP_NS * (double)(weights * filter->members) / 1e6,
                  .run_ms = grid_ms(
                      (assignment){&direct_method, taps.device, taps.problem, operands, 0}, each)};
}

/* Each weight of the term's row and z line gives a column of taps. */
static void write_term(tap_list *list, const product *part) {
    const stencil *whole = &list->problem->filter->trimmed;
    for (int z = 0; z < part->z_line.depth; z++)
        for (int x = 0; x < part->row.width; x++) {
            int page = whole->anchor_z - part->z_line.anchor_z + z;
            taps_add(list, (patch){.weights = &part->column,
                                   .width = 1,
                                   .height = part->column.height,
                                   .gain = stencil_weight(&part->row, x) *
                                           stencil_weight(&part->z_line, z),
                                   .left = whole->anchor_x - part->row.anchor_x + x,
                                   .top = page * ring_height(list->problem) + whole->anchor_y -
                                          part->column.anchor_y});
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
