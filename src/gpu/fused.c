/* Fused launches, by kernels/fused.cl: the choice of a tile, the build's lists and the frame. */
#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/precision.h"
#include "gpu/costs.h"
#include "gpu/design.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/tuning.h"

enum {
    MOST_FUSED_THREADS = 256,
    FEWEST_FUSED_THREADS = 32,
    MOST_ROWS = 16,
    FEWEST_ROWS = FUSED_ROWS_AT_ONCE
};

/* The loads that a thread has under way, and the registers that its sums may take. */
enum { LOADS_AHEAD = 16, SUM_REGISTERS = 64 };

/* All of a thread's, where its sums take fewer than those, as many, and more. */
enum { FEWEST_REGISTERS = 80, REGISTERS = 128, MOST_REGISTERS = 168 };

/* With its buffers and its frame, a launch has 4 KiB of arguments. */
enum { WEIGHT_BYTES = 2048, SHORTEST_BOX = 5 };

/* What the sums of a program come to, whatever the tile. */
typedef struct outline {
    const pointwise_program *program;
    const fused_sums *sums;
    int real_bytes;
    int left, right, top, bottom, dense_left, dense_right, step_x, step_y;
    bool has_row_sums;
    int views, loads, placed_loads; /* each count includes the next */
    int fetches, shifted_rows;      /* of the placed loads: those that read memory for each row */
    int tap_count;
    int first_positions[2 * MOST_SUMS]; /* of the columns, and then the rows */
    bool is_box[2 * MOST_SUMS];
    uint64_t tap_bits[MOST_POSITIONS / 64];
    int position_count;
    _Alignas(double) char weights[WEIGHT_BYTES];
} outline;

typedef struct tile {
    int threads, rows;
} tile;

static tile tile_of(int64_t layout) {
    return (tile){(int)(layout >> 8), (int)(layout & 255)};
}

/* ---- The outline ---- */

static const fused_sum *sum_at(const fused_sums *sums, int k) {
    return k < sums->column_count ? &sums->columns[k] : &sums->rows[k - sums->column_count];
}

static double weight_at(const stencil *filter, int position) {
    return filter->precise_weights ? filter->precise_weights[position] : filter->weights[position];
}

static bool is_box(const stencil *filter, int step) {
    const int length = (int)stencil_volume(filter);
    bool is_even =
        step == 1 && length >= SHORTEST_BOX && (filter->width == 1 || filter->height == 1);
    for (int k = 0; k < length && is_even; k++)
        is_even = weight_at(filter, k) == weight_at(filter, 0) && weight_at(filter, k) != 0;
    return is_even;
}

/* Past the room for weights, it only counts them. */
static void add_weight(outline *made, double weight) {
    const int position = made->position_count++;
    if (weight == 0 || ++made->tap_count * made->real_bytes > WEIGHT_BYTES)
        return;
    made->tap_bits[position / 64] |= UINT64_C(1) << position % 64;
    sample_store(made->weights, made->program->is_precise ? CONV_F64 : CONV_F32,
                 made->tap_count - 1, weight);
}

/* What rounding took from the weight of a mean, if ones would not otherwise give exactly 1. */
static double rest_of_box(const stencil *box, bool is_precise) {
    const double count = (double)stencil_volume(box), weight = weight_at(box, 0);
    const double total = as_held(count * weight, is_precise);
    const bool is_mean = fabs(total - 1) <= 2 * (is_precise ? DBL_EPSILON : FLT_EPSILON);
    return is_mean && total != 1 ? fma(-count, weight, 1) / count : 0;
}

static void add_weights(outline *made, int k, int step) {
    const stencil *filter = sum_at(made->sums, k)->filter;
    made->is_box[k] = is_box(filter, step);
    for (int earlier = 0; earlier < k; earlier++)
        if (sum_at(made->sums, earlier)->filter == filter &&
            made->is_box[earlier] == made->is_box[k]) {
            made->first_positions[k] = made->first_positions[earlier];
            return;
        }
    made->first_positions[k] = made->position_count;
    for (int position = 0; position < (made->is_box[k] ? 1 : stencil_volume(filter)); position++)
        add_weight(made, weight_at(filter, position));
    if (made->is_box[k])
        add_weight(made, rest_of_box(filter, made->program->is_precise));
}

static void widen(int *before, int *after, int anchor, int side) {
    *before = (int)max64(*before, anchor);
    *after = (int)max64(*after, side - 1 - anchor);
}

static bool reads_each_row(const fused_sums *sums, int view) {
    return sums->views[view].source == view && !sums->views[view].repeats;
}

static void outline_init(outline *made, const pointwise_program *program, const fused_sums *sums) {
    _Static_assert(2 * MOST_SUMS * LONGEST_FUSED_LINE <= MOST_POSITIONS,
                   "every position has a bit");
    *made = (outline){program, sums, program->is_precise ? sizeof(double) : sizeof(float),
                      .step_x = sums->placements[1].along[AXIS_X].step,
                      .step_y = sums->placements[1].along[sums->down].step};
    for (int k = 0; k < sums->column_count + sums->row_count; k++) {
        const stencil *filter = sum_at(sums, k)->filter;
        made->first_positions[k] = COPY;
        if (filter && k < sums->column_count) {
            widen(&made->dense_left, &made->dense_right, filter->anchor_x, filter->width);
            widen(&made->top, &made->bottom, filter->anchor_y, filter->height);
            add_weights(made, k, made->step_y);
        } else if (filter) {
            widen(&made->left, &made->right, filter->anchor_x, filter->width);
            add_weights(made, k, made->step_x);
            made->has_row_sums = true;
        }
    }
    for (int i = 0; i < program->instruction_count; i++) {
        const int operation = FIELD(program->instructions[i], FIELD_OPERATION);
        made->views += operation <= OP_STORE;
        made->loads += operation == OP_LOAD;
    }
    for (int view = 0; view < made->loads; view++) {
        const bool is_placed = sums->views[view].placement != OUTPUTS_OWN;
        made->placed_loads += is_placed;
        made->fetches += is_placed && reads_each_row(sums, view);
        made->shifted_rows = (int)max64(made->shifted_rows, sums->views[view].shift);
    }
}

/* ---- The tile ---- */

static int tile_width(const outline *outline, tile tile) {
    const int outputs = (tile.threads - 1 - outline->left - outline->right) / outline->step_x + 1;
    return outline->has_row_sums ? outputs / tile.rows * tile.rows : tile.threads;
}

static int rows_loaded(const outline *outline, tile tile) {
    return (tile.rows - 1) * outline->step_y + outline->top + outline->bottom + 1;
}

static int columns_loaded(const outline *outline) {
    return outline->dense_left + outline->dense_right + 1;
}

static int table_pitch(const outline *outline, tile tile) {
    return (int)round_up(rows_loaded(outline, tile) + outline->shifted_rows, 4);
}

static int sum_registers(const outline *outline, tile tile) {
    return outline->sums->column_count * tile.rows * outline->real_bytes / (int)sizeof(float);
}

static bool tile_fits(const gpu *gpu, const outline *outline, tile tile) {
    const int64_t row_bytes = tile.threads * outline->real_bytes + VECTOR_BYTES;
    const int64_t bytes =
        row_bytes * outline->sums->row_count * tile.rows +
        (int64_t)(sizeof(gpu_buffer) + sizeof(int)) * outline->loads * table_pitch(outline, tile);
    return tile.threads <= gpu->most_threads && tile_width(outline, tile) > 0 &&
           bytes <= design_local_bytes(gpu) &&
           2 * sum_registers(outline, tile) <= 3 * SUM_REGISTERS;
}

/* ---- Costs ---- */

/* The multiply-adds of some sums, for one output. */
static double products_of(const outline *outline, int first, int count) {
    double products = 0;
    for (int k = first; k < first + count; k++) {
        const stencil *filter = sum_at(outline->sums, k)->filter;
        if (filter)
            products += outline->is_box[k] ? FUSED_BOX_COST : (double)stencil_volume(filter);
    }
    return products;
}

/* Threads that are far apart in memory take a line of the cache each. */
static double access_cost(const pointwise_view *view, int step) {
    const double apart = (double)llabs(view->strides[AXIS_X] * step) / sizeof(float);
    return FUSED_ACCESS_COST * fmin(fmax(apart, 1), FUSED_SCATTERED_FACTOR);
}

/* For one row of one thread. With a step along x, only some threads have an output. */
static double instructions_of(const gpu *gpu, const outline *outline, tile tile,
                              const pointwise_view *views) {
    const fused_sums *sums = outline->sums;
    const int *ends = sums->section_ends;
    const double loads = (double)rows_loaded(outline, tile) * columns_loaded(outline) / tile.rows;
    const double outputs = outline->has_row_sums ? 1.0 / outline->step_x : 1;
    const double arithmetic =
        loads * (ends[LOAD_SECTION] - outline->placed_loads - sums->column_count) +
        products_of(outline, 0, sums->column_count) + (ends[MIDDLE_SECTION] - ends[LOAD_SECTION]) +
        outputs * (products_of(outline, sums->column_count, sums->row_count) +
                   FUSED_OPERATION_COST * (ends[STORE_SECTION] - ends[MIDDLE_SECTION]));
    const double window = 1 + outputs * (outline->left + outline->right) / tile.rows;
    double moving = FUSED_PLANE_COST * outline->real_bytes * sums->row_count * window +
                    (FUSED_THREAD_COST + FUSED_VIEW_COST * (double)outline->views) / tile.rows;
    moving += FUSED_TABLE_COST * (double)outline->loads *
              (double)round_up(rows_loaded(outline, tile), 32) / (tile.threads * tile.rows);
    for (int view = 0; view < outline->views; view++)
        if (reads_each_row(sums, view))
            moving +=
                sums->views[view].placement
                    ? loads * access_cost(&views[view], outline->has_row_sums ? 1 : outline->step_x)
                    : outputs * access_cost(&views[view], 1);
    const conv_type real = outline->program->is_precise ? CONV_F64 : CONV_F32;
    return FUSED_STALL_FACTOR * (gpu_instruction_cost(gpu, real) * arithmetic + moving);
}

static double code_size(const outline *outline, tile tile) {
    const fused_sums *sums = outline->sums;
    const int loads = rows_loaded(outline, tile) * columns_loaded(outline);
    const int operations =
        sums->section_ends[LOAD_SECTION] * loads + sums->section_ends[STORE_SECTION] * FEWEST_ROWS;
    return TILE_KERNEL_CODE +
           tile.rows * products_of(outline, 0, sums->column_count + sums->row_count) +
           FUSED_OPERATION_COST * operations;
}

/* ---- The build ---- */

static void list_sums(const outline *outline, const char *name, int first, int count,
                      program_spec *spec) {
    static const stencil copy = {.width = 1, .height = 1};
    spec_begin_list(spec, name, 8);
    for (int k = first; k < first + count; k++) {
        const fused_sum *sum = sum_at(outline->sums, k);
        const stencil *filter = sum->filter ? sum->filter : &copy;
        spec_add_row(spec, (int[]){k - first, sum->source, filter->anchor_x, filter->anchor_y,
                                   filter->width, filter->height, outline->first_positions[k],
                                   outline->is_box[k]});
    }
}

static void list_views(const outline *outline, program_spec *spec) {
    spec_begin_list(spec, "VIEWS", 6);
    for (int view = 0; view < outline->views; view++) {
        const struct fused_view *own = &outline->sums->views[view];
        spec_add_row(spec, (int[]){view, view < outline->loads ? own->placement : STORED,
                                   outline->program->formats[view], own->source, own->shift,
                                   own->repeats});
    }
}

/* The weights fill the arguments to a multiple of 8 bytes. */
static int weight_bytes(const outline *outline) {
    return (int)round_up(max64(outline->tap_count, 1) * outline->real_bytes, sizeof(real_bits));
}

static void spec_init(program_spec *spec, const gpu *gpu, const outline *outline, tile tile) {
    const fused_sums *sums = outline->sums;
    *spec = (program_spec){.functions = {"fused"},
                           .files = {pointwise_header_source, pointwise_runs_source,
                                     elementary_source, srgb_source, pointwise_source,
                                     fused_header_source, taps_source, fused_source},
                           .position_count = (int)max64(outline->position_count, 1)};
    memcpy(spec->tap_bits, outline->tap_bits, sizeof spec->tap_bits);
    const int for_sums = sum_registers(outline, tile);
    const int registers = for_sums > SUM_REGISTERS    ? MOST_REGISTERS
                          : for_sums == SUM_REGISTERS ? REGISTERS
                                                      : FEWEST_REGISTERS;
    const struct {
        const char *name;
        int64_t value;
    } defines[] = {
        {"PRECISE", outline->program->is_precise},
        {"RUN", 1},
        {"THREADS", tile.threads},
        {"RESIDENT_GROUPS", design_resident_groups(registers, tile.threads)},
        {"ROWS", tile.rows},
        {"ROWS_AHEAD", outline->shifted_rows + divide_up(LOADS_AHEAD, max64(outline->fetches, 1) *
                                                                          columns_loaded(outline))},
        {"ONE_COLUMN_VIEWS", sums->one_column_views},
        {"AVERAGED_VIEWS", sums->averaged_views},
        {"TILE_WIDTH", tile_width(outline, tile)},
        {"SHIFTED_ROWS", outline->shifted_rows},
        {"TABLE_PITCH", table_pitch(outline, tile)},
        {"LEFT", outline->left},
        {"RIGHT", outline->right},
        {"TOP", outline->top},
        {"BOTTOM", outline->bottom},
        {"DENSE_LEFT", outline->dense_left},
        {"DENSE_RIGHT", outline->dense_right},
        {"STEP_X", outline->step_x},
        {"STEP_Y", outline->step_y},
        {"HAS_ROW_SUMS", outline->has_row_sums},
        {"VIEW_COUNT", outline->views},
        {"LOAD_COUNT", outline->loads},
        {"COLUMN_SUM_COUNT", sums->column_count},
        {"ROW_SUM_COUNT", sums->row_count},
        {"WEIGHT_ROOM", weight_bytes(outline) / outline->real_bytes},
        {"TAPS_BY_VALUE", gpu->architecture != 0},
    };
    for (int k = 0; k < COUNT_OF(defines); k++)
        spec_define(spec, defines[k].name, (int)defines[k].value);
    static const char *const sections[SECTIONS] = {"LOAD_SECTION", "MIDDLE_SECTION",
                                                   "STORE_SECTION"};
    for (int k = 0; k < SECTIONS; k++)
        spec_list_instructions(spec, sections[k], outline->program,
                               k ? sums->section_ends[k - 1] : 0, sums->section_ends[k]);
    list_views(outline, spec);
    list_sums(outline, "COLUMN_SUMS", 0, sums->column_count, spec);
    list_sums(outline, "ROW_SUMS", sums->column_count, sums->row_count, spec);
}

/* ---- The back end's functions ---- */

static int page_axis(const fused_sums *sums) {
    return sums->down == AXIS_Y ? AXIS_Z : AXIS_Y;
}

static int64_t group_count(const fused_work *work, const outline *outline, tile tile,
                           fused_frame *frame) {
    const int *size = work->pointwise.frame.size;
    frame->across = (int)divide_up(size[AXIS_X], tile_width(outline, tile));
    frame->down = (int)divide_up(size[work->sums->down], tile.rows);
    frame->deep = size[page_axis(work->sums)];
    return (int64_t)frame->across * frame->down * frame->deep * size[AXIS_ITEM];
}

static bool can_run(const gpu *gpu, const outline *outline) {
    return !gpu->why_no_compiler && (gpu->has_doubles || !outline->program->is_precise) &&
           outline->tap_count * outline->real_bytes <= WEIGHT_BYTES;
}

static double run_ms(const gpu *gpu, const fused_work *work, const outline *outline, tile tile,
                     int64_t bytes) {
    const pointwise_frame *given = &work->pointwise.frame;
    fused_frame frame;
    const int64_t groups = group_count(work, outline, tile, &frame);
    if (groups > INT32_MAX)
        return INFINITY;
    /* Too few groups take as long as enough to fill the device. */
    const int64_t threads =
        max64(groups * tile.threads, (int64_t)gpu->compute_units * FUSED_BUSY_THREADS);
    const double rows = (double)threads * tile.rows * given->size[AXIS_CHANNEL];
    return gpu_launch_ms(gpu, rows * instructions_of(gpu, outline, tile, given->views),
                         FUSED_PASSES * (double)bytes);
}

static cost estimate(const device *device, const fused_work *work, int64_t bytes) {
    const gpu *gpu = (const struct gpu *)device;
    outline outline;
    outline_init(&outline, &work->pointwise.frame.program, work->sums);
    cost best = {.run_ms = INFINITY};
    if (!can_run(gpu, &outline))
        return best;
    /* Doubles wait longer for each other, so they need more groups at once. A CPU's compiler is
     * slow. */
    const int most_rows = gpu->is_gpu ? MOST_ROWS >> outline.program->is_precise : FEWEST_ROWS;
    for (int threads = MOST_FUSED_THREADS; threads >= FEWEST_FUSED_THREADS; threads /= 2)
        for (tile tile = {threads, most_rows}; tile.rows >= FEWEST_ROWS; tile.rows /= 2) {
            double ms = tile_fits(gpu, &outline, tile) ? run_ms(gpu, work, &outline, tile, bytes)
                                                       : INFINITY;
            if (ms < best.run_ms)
                best = (cost){0, ms, threads << 8 | tile.rows};
        }
    if (best.layout) {
        program_spec spec;
        spec_init(&spec, gpu, &outline, tile_of(best.layout));
        best.setup_ms = program_setup_ms(gpu, &spec, code_size(&outline, tile_of(best.layout)));
    }
    return best;
}

static conv_status prepare(device *device, const pointwise_program *program, const fused_sums *sums,
                           int64_t layout, void **prepared, conv_error *error) {
    outline outline;
    program_spec spec;
    outline_init(&outline, program, sums);
    spec_init(&spec, (gpu *)device, &outline, tile_of(layout));
    void **functions;
    TRY(program_keep((gpu *)device, &spec, &functions, error));
    *prepared = functions[0];
    return CONV_OK;
}

static void passed_over(device *device, const pointwise_program *program, const fused_sums *sums,
                        int64_t layout, double lost_ms) {
    outline outline;
    program_spec spec;
    outline_init(&outline, program, sums);
    spec_init(&spec, (gpu *)device, &outline, tile_of(layout));
    program_missed((gpu *)device, &spec, code_size(&outline, tile_of(layout)), lost_ms);
}

/* The kernel's y is the axis of the columns. */
static void fill_frame(const fused_work *work, fused_frame *frame) {
    const pointwise_frame *given = &work->pointwise.frame;
    const int order[FILTER_AXES] = {AXIS_X, work->sums->down, page_axis(work->sums)};
    memcpy(frame->views, given->views, sizeof frame->views);
    memcpy(frame->constants, given->constants, sizeof frame->constants);
    frame->channels = given->size[AXIS_CHANNEL];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        for (int k = 0; k < MOST_VIEWS; k++) {
            frame->views[k].strides[axis] = given->views[k].strides[order[axis]];
            frame->views[k].origin[axis] = given->views[k].origin[order[axis]];
            frame->views[k].extent[axis] = given->views[k].extent[order[axis]];
        }
        for (int k = 0; k < MOST_PLACEMENTS; k++) {
            axis_placement *along = &frame->placements[k].along[axis];
            *along = work->sums->placements[k].along[order[axis]];
            along->start += k ? along->step * work->first[order[axis]] : 0;
        }
    }
}

static conv_status launch(session *session, void *prepared, int64_t layout, const fused_work *work,
                          conv_error *error) {
    outline outline;
    outline_init(&outline, &work->pointwise.frame.program, work->sums);
    struct {
        fused_frame frame;
        char weights[WEIGHT_BYTES];
    } given;
    _Static_assert(sizeof given + (MOST_VIEWS + 1) * sizeof(gpu_buffer) <= 4096,
                   "too large for CUDA");
    fill_frame(work, &given.frame);
    memcpy(given.weights, outline.weights, sizeof given.weights);
    const tile tile = tile_of(layout);
    const gpu_grid grid = {group_count(work, &outline, tile, &given.frame), 1, 1,
                           .threads = tile.threads};
    return gpu_launch_program(session, prepared, grid, &work->pointwise, &given,
                              sizeof given.frame + (size_t)weight_bytes(&outline), error);
}

const fuser gpu_fuser = {estimate, prepare, passed_over, launch};
