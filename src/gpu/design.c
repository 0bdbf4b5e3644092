#include "gpu/design.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* Each quarter of a compute unit has 512 for a lane. */
int design_resident_groups(int registers, int threads) {
    int64_t warps = registers ? 4 * (512 / registers) : 0;
    return (int)max64(warps / divide_up(threads, 32), 1);
}

enum { WARP = 32, WIDEST_SMALL_PAGE = 1024, TALLEST_SMALL_PAGE = 64, FEWEST_TILE_ROWS = 8 };

static int round_side(int64_t side, int64_t largest) {
    int64_t unit = 4;
    while (unit < min64(side, WARP))
        unit *= 2;
    return side > largest ? 0 : (int)round_up(side, unit);
}

page_size design_page_size(const operands *operands) {
    return (page_size){round_side(array_row_samples(&operands->out), WIDEST_SMALL_PAGE),
                       round_side(operands->out.height, TALLEST_SMALL_PAGE)};
}

gpu_shape design_narrow(gpu_shape shape, int run, page_size page, int least_width) {
    while (page.row && shape.across > 1 &&
           (int64_t)shape.across * run >= 2 * max64(page.row, least_width)) {
        shape.across /= 2;
        shape.down *= 2;
    }
    while (page.height && shape.across * shape.down > WARP && shape.down > 1 &&
           (int64_t)shape.down * shape.rows >= 2 * max64(page.height, FEWEST_TILE_ROWS))
        shape.down /= 2;
    return shape;
}

void design_define_format(program_spec *spec, const problem *problem, double ones_margin) {
    spec_define(spec, "PRECISE", gpu_is_precise(problem));
    spec_define(spec, "IN_TYPE", (int)problem->in_type);
    spec_define(spec, "OUT_TYPE", (int)problem->out_type);
    spec_define(spec, "CHANNELS", problem->channels);
    spec_define(spec, "BORDER", (int)problem->border);
    spec_define(spec, "ALPHA", (int)problem->alpha);
    spec_define(spec, "ABSOLUTE", problem->absolute);
    spec_define(spec, "ROUNDS_TO_ONE", gpu_ones_margin(problem, ones_margin) > 0);
    spec_define(spec, "MAY_CLAMP", problem->may_clamp);
}

void design_outline(design *design, int run, gpu_tiling tiles, int registers) {
    const problem *problem = design->problem;
    const stencil *filter = &problem->filter->trimmed;
    program_spec *spec = &design->spec;
    tiles.ones_margin = design->tiles.ones_margin;
    design->tiles = tiles;
    design->tiles.resident_groups = design_resident_groups(registers, tiles.threads);
    design_define_format(spec, problem, tiles.ones_margin);
    spec_define(spec, "FILTER_WIDTH", filter->width);
    spec_define(spec, "FILTER_HEIGHT", filter->height);
    spec_define(spec, "ANCHOR_X", filter->anchor_x);
    spec_define(spec, "ANCHOR_Y", filter->anchor_y);
    spec_define(spec, "RUN", run);
    spec_define(spec, "THREADS", tiles.threads);
    spec_define(spec, "RESIDENT_GROUPS", design->tiles.resident_groups);
}

/* Past the limits it only counts, and design_refusal() sees that. */
static void add_position(design *design, const void *tap, bool has_tap) {
    const unsigned position = (unsigned)design->spec.position_count++;
    const size_t size = (size_t)gpu_real_bytes(design->problem),
                 at = size * (size_t)design->tap_count;
    design->tap_count += has_tap;
    if (has_tap && at < MOST_TAP_BYTES && position < MOST_POSITIONS) {
        memcpy(design->taps + at, tap, size);
        design->spec.tap_bits[position / 64] |= UINT64_C(1) << position % 64;
    }
}

void design_add_word(design *design, uint32_t word) {
    add_position(design, &word, word != 0);
}

void design_add_weight(design *design, double weight) {
    const float narrow = (float)weight;
    if (gpu_is_precise(design->problem))
        add_position(design, &weight, weight != 0);
    else
        add_position(design, &narrow, narrow != 0);
}

double design_line_weight(const analysis *filter, int term_index, int axis, int position) {
    const product *part = &filter->terms[term_index];
    const stencil *line = axis == AXIS_X   ? &part->row
                          : axis == AXIS_Y ? &part->column
                                           : &part->z_line;
    const stencil *whole = &filter->trimmed;
    int anchor = (int[]){whole->anchor_x, whole->anchor_y, whole->anchor_z}[axis];
    position += line->anchor_x + line->anchor_y + line->anchor_z - anchor;
    return position >= 0 && position < stencil_volume(line) ? stencil_weight(line, position) : 0;
}

int design_add_line(design *design, const analysis *filter, int term_index, int axis, double gain) {
    const stencil *whole = &filter->trimmed;
    int side = (int[]){whole->width, whole->height, whole->depth}[axis], before = design->tap_count;
    for (int position = 0; position < side; position++)
        design_add_weight(design, gain * design_line_weight(filter, term_index, axis, position));
    return design->tap_count - before;
}

int design_halo(const problem *problem, int run) {
    const stencil *filter = &problem->filter->trimmed;
    int64_t left = filter->anchor_x, right = filter->width - 1 - left;
    return (int)(round_up(left * problem->channels, run) +
                 round_up(right * problem->channels, run));
}

double design_finishing(const problem *problem) {
    return STORE_COST + (type_size(problem->in_type) < 4 ? UNPACK_COST : 0) +
           (type_size(problem->out_type) < 4 ? PACK_COST : 0) +
           (problem->may_clamp ? CLAMP_COST : 0) +
           (problem->alpha == ALPHA_WEIGHTED ? DIVIDE_COST : 0);
}

int design_pitch(const problem *problem, int tile_width) {
    const int run = gpu_lanes(problem);
    return ((tile_width + design_halo(problem, run)) / run | 1) * run;
}

static bool is_normal_float(double value) {
    return value == 0 || (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX);
}

bool design_can_use_unit(const problem *problem, double unit) {
    return is_normal_float(unit * problem->scale) && is_normal_float(unit * problem->alpha_gain);
}

int64_t design_local_bytes(const gpu *gpu) {
    /* More would leave room for too few groups. A driver may keep a few bytes for itself. */
    return min64(gpu->local_bytes, 48 * KIB) - 256;
}

int64_t design_local_reals(const gpu *gpu, const problem *problem) {
    return design_local_bytes(gpu) / gpu_real_bytes(problem);
}

bool design_can_pass_by_value(const gpu *gpu, size_t size) {
    size_t others = 3 * sizeof(gpu_buffer) + sizeof(frame) + VECTOR_BYTES;
    return gpu->architecture && (int64_t)(others + size) <= gpu->argument_bytes;
}

static void write_taps(const design *design, void *data) {
    memcpy(data, design->taps, design->data_size);
}

static const program_spec *complete(const gpu *gpu, design *design) {
    if (!design->write_data) {
        design->write_data = write_taps;
        design->data_size =
            (size_t)max64(design->tap_count, 1) * (size_t)gpu_real_bytes(design->problem);
        design->by_value = design_can_pass_by_value(gpu, design->data_size);
    }
    spec_define(&design->spec, "TAPS_BY_VALUE",
                design->by_value ? (int)design->data_size / gpu_real_bytes(design->problem) : 0);
    return &design->spec;
}

const char *design_refusal(const device *device, const problem *problem, design design) {
    if (gpu_type_refusal((const gpu *)device, problem))
        return NO_DOUBLES;
    if (design.tap_count * gpu_real_bytes(problem) > MOST_TAP_BYTES ||
        design.spec.position_count > MOST_POSITIONS)
        return "the filter is too large to unroll";
    return design.refusal ? design.refusal : ((const gpu *)device)->why_no_compiler;
}

static design design_again(const gpu *gpu, const void *method, const problem *problem,
                           int64_t layout) {
    page_size page = {(int)(layout & INT32_MAX), (int)(layout >> 32)};
    return ((const designed_method *)method)->designer(gpu, problem, page);
}

void design_passed_over(device *device, const kernel *kernel, double lost_ms) {
    gpu *gpu = (struct gpu *)device;
    design design = design_again(gpu, kernel->variant->method, kernel->problem, kernel->layout);
    program_missed(gpu, complete(gpu, &design), design.code_size, lost_ms);
}

cost design_estimate(const device *device, design design, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    const page_size page = design_page_size(operands);
    double slowdown = gpu_is_aligned(gpu, operands) ? 1 : design.unaligned_slowdown;
    double instructions =
        design.tiles.instructions * gpu_tiling_waste(gpu, &design.tiles, operands);
    return (cost){.setup_ms = program_setup_ms(gpu, complete(gpu, &design), design.code_size),
                  .run_ms = slowdown * gpu_kernel_ms(gpu, operands, instructions, design.passes),
                  .layout = (int64_t)page.height << 32 | page.row};
}

conv_status design_prepare(gpu_kernel *kernel, conv_error *error) {
    designed_state *designed = (designed_state *)kernel->state;
    design design = design_again(kernel->gpu, kernel->method, kernel->problem, kernel->layout);
    void *const *functions;
    TRY(gpu_program_for(kernel, complete(kernel->gpu, &design), &functions, error));
    designed->tiles = design.tiles;
    designed->tiles.function = functions[0];
    size_t size = design.data_size;
    void *data = calloc(size, 1);
    if (!data)
        return OUT_OF_MEMORY(error);
    design.write_data(&design, data);
    if (design.by_value) {
        designed->value = (bytes){data, size};
        return CONV_OK;
    }
    conv_status status = gpu_table_for(kernel, data, size, &designed->table, error);
    free(data);
    return status;
}

conv_status design_launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    const designed_state *designed = state;
    gpu_argument data = designed->table
                            ? GPU_BUFFER_ARGUMENT(designed->table)
                            : (gpu_argument){designed->value.data, .size = designed->value.size};
    return gpu_launch_tiles(dispatch, &designed->tiles, &data, 1, error);
}

void design_clear(void *state) {
    free(((designed_state *)state)->value.data);
}
