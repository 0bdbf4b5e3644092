/* Every tap in turn, on register tiles. Each page of the filter has a ring of its own. */
#include "cpu/variants/direct.h"

#include "base/numbers.h"

/* Past this many weights, counting a list would show in a plan's time. */
enum { MOST_COUNTED_WEIGHTS = 1 << 12 };

/* Writing a list looks at each weight twice, and a plan waits for that. */
#define WEIGHT_SETUP_NS 12.0

typedef void row_loader(const strip *part, int64_t y, int64_t z, void *row);

static void **take_table(strip *part, int lead) {
    int rows = part->task->filter->trimmed.depth * ring_height(part->task);
    return strip_take_led_rows(part, rows, strip_padded_samples(part), lead);
}

static void reserve(strip *part) {
    take_table(part, 0);
}

/* Fills a ring for TILE_ROWS rows from `y`, which is 0 or TILE_ROWS more than it was. */
static void load_ring(const strip *part, void **rows, int64_t y, int64_t z, row_loader *load) {
    const int height = ring_height(part->task);
    if (y > 0)
        ring_turn(rows, height);
    for (int k = y > 0 ? height - TILE_ROWS : 0; k < height && y + k < strip_input_rows(part); k++)
        load(part, y + k, z, rows[k]);
}

static void filter(strip *part, const void *prepared) {
    static row_loader *const loaders[TAP_FORMS] = {strip_load, strip_load_pairs, strip_load_raw};
    const tap_list *taps = (const tap_list *)prepared + part->member;
    const int height = ring_height(part->task), depth = part->task->filter->trimmed.depth;
    const int64_t calls = strip_calls(part, taps, strip_samples(part));
    const int lead = part->gathered ? 0 : strip_lead(part);
    void **table = take_table(part, lead);
    for (int64_t z = 0; z < part->work.out.depth; z++)
        for (int64_t y = 0; y < part->work.out.height; y += TILE_ROWS) {
            for (int64_t k = 0; k < depth; k++)
                load_ring(part, table + k * height, y, z + k, loaders[taps->form]);
            lookahead ahead = {strip_input_run(part, y + height, z + depth - 1, TILE_ROWS, calls),
                               strip_output_run(part, y + TILE_ROWS, z, AXIS_Y, TILE_ROWS, calls)};
            target to = strip_target(part, y, z, AXIS_Y);
            to.lead = lead;
            part->clamped += part->simd->filter(taps, table, 0, &to, &ahead);
        }
}

static footprint footprint_of(const problem *task, int64_t layout) {
    (void)layout;
    const analysis *filter = task->filter;
    int depth = filter->trimmed.depth;
    return (footprint){.rows = (int64_t)depth * ring_height(task),
                       .pages = depth > 1 ? depth + 1 : 0,
                       .prepared_bytes =
                           taps_bytes(filter->members, filter->members * filter->tap_count)};
}

const strip_method direct_method = {
    .footprint = footprint_of, .reserve = reserve, .filter = filter};

void direct_write(tap_list *list, int64_t member, double gain) {
    const stencil *weights = &list->task->filter->trimmed;
    patch page = {.weights = weights,
                  .first = member * stencil_volume(weights),
                  .width = weights->width,
                  .height = weights->height,
                  .gain = gain};
    for (int k = 0; k < weights->depth; k++) {
        taps_add(list, page);
        page.first += (int64_t)page.width * page.height;
        page.top += ring_height(list->task);
    }
    taps_end(list, SUM_ENDS);
}

const char *direct_refusal(const device *where, const problem *task, const band *work) {
    return task->reproducible ? "it fuses and reorders the reference's operations"
                              : grid_refusal((assignment){&direct_method, where, task, work, 0});
}

cost direct_estimate(tap_source taps, const band *work) {
    const analysis *filter = taps.task->filter;
    int64_t weights = stencil_volume(&filter->trimmed);
    /* In a large filter, a tap on its own costs about two more than one of a column. */
    double sparseness = 1 - (double)filter->tap_count / (double)weights;
    effort each = {.per_output_row = (double)filter->tap_count * (1.1 + 2 * pow(sparseness, 3)),
                   .rows_at_once = TILE_ROWS,
                   .reloads_pages = true};
    if (weights <= MOST_COUNTED_WEIGHTS) {
        tap_list counted = taps_count(taps, 0);
        each.per_output_row = counted.steps;
        each.keeps_bytes = counted.form == TAP_BYTES;
    }
    return (cost){.setup_ms = WEIGHT_SETUP_NS * (double)(weights * filter->members) / 1e6,
                  .run_ms =
                      grid_ms((assignment){&direct_method, taps.where, taps.task, work, 0}, each)};
}

static void write_reals(tap_list *list, int64_t member, const void *unused) {
    (void)unused;
    direct_write(list, member, 1);
}

static cost estimate(const device *where, const problem *task, const band *work) {
    return direct_estimate((tap_source){where, task, write_reals, NULL}, work);
}

static conv_status prepare(device *where, kernel *code, conv_error *error) {
    return taps_prepare((tap_source){where, code->task, write_reals, NULL},
                        code->task->filter->members, &code->prepared, error);
}

const variant direct_variant = {.name = "float tiles",
                                .algorithm = CONV_ALGORITHM_DIRECT,
                                .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK | WITH_SIGNED,
                                .refusal = direct_refusal,
                                .estimate = estimate,
                                .prepare = prepare,
                                .release = taps_release,
                                .method = &direct_method};
