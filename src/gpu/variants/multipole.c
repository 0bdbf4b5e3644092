/* The multipole method of filter/multipole.h, by kernels/multipole.cl. A pass filters down the
 * columns in three launches: moments, locals, outputs. It writes its result transposed, so that a
 * second pass of the same kind filters the rows. */
#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

#define MOST_SCRATCH_BYTES (1024 * MIB)

enum { MOMENTS, LOCALS, FILTER }; /* the functions of its programs */
enum { THREADS = GROUP_COLUMNS * GROUP_BLOCKS };
enum { LONGEST_DIRECT_LINE = 160 };

/* Down the column; and unless the row is a single 1, down the row of the transposed results. */
typedef struct multipole_pass {
    problem problem;
    multipole_line line; /* without nodes, it is summed directly */
    int anchor;
    bool transposes;
} multipole_pass;

typedef struct multipole {
    int count;
    multipole_pass passes[2];
    float table_starts[2][(2 + MOST_NODES) * LONG_BLOCK];
    void *const *functions[2];
    gpu_buffer tables[2];
} multipole;

static multipole_pass pass_along(const problem *problem, const stencil *line, multipole_fit fit) {
    multipole_size size = problem_divides(problem) ? fit.to_divide : fit.to_sum;
    return (multipole_pass){*problem,
                            {line->weights, (int)stencil_volume(line), size.block, size.nodes},
                            .anchor = line->anchor_x + line->anchor_y};
}

/* Returns their count. */
static int plan_passes(const problem *problem, multipole_pass passes[2]) {
    const product *lines = problem->filter->terms;
    passes[0] = pass_along(problem, &lines->column, lines->column_fit);
    if (lines->row.width == 1 && lines->row.weights[0] == 1)
        return 1;
    passes[1] = pass_along(problem, &lines->row, lines->row_fit);
    passes[0].transposes = passes[1].transposes = true;
    passes[0].problem = (struct problem){.border = problem->border,
                                         .in_type = problem->in_type,
                                         .out_type = passes[1].problem.in_type = CONV_F32,
                                         .channels = problem->channels,
                                         .scale = 1};
    return 2;
}

static int nodes_of(const multipole_pass *pass) {
    return (int)max64(pass->line.nodes, 2);
}

static int far_blocks_of(const multipole_pass *pass) {
    return pass->line.nodes ? multipole_far_blocks(&pass->line) : 0;
}

static program_spec spec_for(const multipole_pass *pass) {
    program_spec spec = {.functions = {"find_moments", "find_locals", "filter_columns"},
                         .files = {multipole_source}};
    design_define_format(&spec, &pass->problem);
    spec_define(&spec, "HAS_FAR_BLOCKS", pass->line.nodes > 0);
    spec_define(&spec, "BLOCK", pass->line.block);
    spec_define(&spec, "NODES", nodes_of(pass));
    spec_define(&spec, "TRANSPOSES", pass->transposes);
    return spec;
}

/* ---- The work of each pass. Its `out` has the size that it would have untransposed. ---- */

static array transposed(array view) {
    int64_t width = view.width;
    view.width = view.height;
    view.height = width;
    return view;
}

/* Returns the bytes of the array between the passes, which has no base yet. */
static int64_t lay_out(const multipole_pass passes[2], int count, const operands *operands,
                       struct operands arrays[2]) {
    arrays[0] = *operands;
    if (count == 1)
        return 0;
    int64_t first = operands->left - passes[1].anchor,
            width = operands->out.width + passes[1].line.length - 1;
    if (first < 0 || first + width > operands->in.width) {
        first = 0;
        width = operands->in.width;
    }
    array between = transposed(operands->out);
    between.height = width;
    between.type = CONV_F32;
    between.offset = 0;
    int64_t size = array_pack(&between, 128);
    arrays[0].left = first;
    arrays[0].out = transposed(between);
    arrays[1] = (struct operands){
        .in = between, .out = transposed(operands->out), .top = operands->left - first};
    return size;
}

static int64_t local_blocks(const multipole_pass *pass, const array *out) {
    return round_up(divide_up(out->height, pass->line.block), BLOCKS_PER_THREAD);
}

static int64_t moment_blocks(const multipole_pass *pass, const array *out) {
    return round_up(local_blocks(pass, out) + far_blocks_of(pass), GROUP_BLOCKS);
}

static int64_t node_bytes(const multipole_pass *pass, const array *out) {
    return (local_blocks(pass, out) + moment_blocks(pass, out)) * nodes_of(pass) *
           round_up(array_row_samples(out), GROUP_COLUMNS) * array_pages(out) *
           (int64_t)sizeof(float);
}

static int64_t scratch_bytes(const multipole_pass passes[2], int count, const operands *operands) {
    struct operands arrays[2];
    int64_t size = lay_out(passes, count, operands, arrays);
    for (int k = 0; k < count; k++)
        size += node_bytes(&passes[k], &arrays[k].out);
    return size;
}

/* ---- Choosing ---- */

static operands first_page(operands operands) {
    operands.out = array_page(&operands.out, 0, 0);
    return operands;
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    if (problem_separable_refusal(problem, 1))
        return problem_separable_refusal(problem, 1);
    if (problem->alpha == ALPHA_KEPT || problem->alpha == ALPHA_WEIGHTED)
        return "it takes colours that are already weighted by their alpha";
    if (gpu->most_threads < THREADS)
        return "the device has no groups of 128 threads";
    multipole_pass passes[2];
    int count = plan_passes(problem, passes), nodes = 0;
    for (int k = 0; k < count; k++) {
        nodes += passes[k].line.nodes;
        if (!passes[k].line.nodes && passes[k].line.length > LONGEST_DIRECT_LINE)
            return "a line of the filter is not smooth";
    }
    if (nodes == 0 || problem->filter->terms->z_line.weights[0] != 1)
        return "no line of the filter is long and smooth";
    struct operands page = first_page(*operands);
    if (scratch_bytes(passes, count, &page) > min64(operands->memory, device->largest_buffer) ||
        max64(operands->out.width, operands->out.height) * problem->channels >
            (int64_t)GROUP_COLUMNS * (LONGEST_GRID_SIDE / 2))
        return "the image is too large for it under the memory cap";
    return gpu->why_no_compiler;
}

/* A block's two ends and its locals, the inputs left over, and its store. */
static double filter_instructions(const multipole_pass *pass) {
    const multipole_line *line = &pass->line;
    int loose = line->nodes ? line->length % line->block : line->length + line->block;
    return MULTIPOLE_NEAR_TAP_COST * loose + line->block + MULTIPOLE_SAMPLE_COST;
}

/* Of the three launches. The moments, and the locals, are each this share of an array. */
static double pass_ms(const gpu *gpu, const multipole_pass *pass, const operands *operands) {
    double nodes = pass->line.nodes, share = nodes / pass->line.block;
    double ms =
        gpu_kernel_ms(gpu, operands, filter_instructions(pass), MULTIPOLE_PASSES + share / 2);
    if (nodes == 0)
        return ms;
    double spread = (double)(moment_blocks(pass, &operands->out) * pass->line.block) /
                    (double)operands->out.height;
    return ms +
           gpu_kernel_ms(gpu, operands, MULTIPOLE_MOMENTS_COST * spread, (1 + share) / 2 * spread) +
           gpu_kernel_ms(gpu, operands,
                         MULTIPOLE_COUPLING_COST * nodes * share * far_blocks_of(pass), share);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    multipole_pass passes[2];
    struct operands arrays[2];
    int count = plan_passes(problem, passes);
    lay_out(passes, count, operands, arrays);
    cost total = {0};
    for (int k = 0; k < count; k++) {
        program_spec spec = spec_for(&passes[k]);
        total.setup_ms += program_setup_ms(gpu, &spec, TILE_KERNEL_CODE);
        total.run_ms += pass_ms(gpu, &passes[k], &arrays[k]);
    }
    return total;
}

static void passed_over(device *device, const problem *problem, double lost_ms) {
    multipole_pass passes[2];
    for (int k = plan_passes(problem, passes) - 1; k >= 0; k--) {
        program_spec spec = spec_for(&passes[k]);
        program_missed((gpu *)device, &spec, TILE_KERNEL_CODE, lost_ms / 2);
    }
}

/* ---- Preparing ---- */

static size_t table_start_count(const multipole_pass *pass) {
    return (size_t)pass->line.block * (size_t)(2 + nodes_of(pass));
}

static conv_status fill_table(gpu_kernel *kernel, const multipole_pass *pass, float *start,
                              gpu_buffer *table, conv_error *error) {
    const multipole_line *line = &pass->line;
    const size_t block = (size_t)line->block, length = (size_t)line->length;
    const int pitch = (int)round_up((int64_t)line->nodes * line->nodes, 4); /* whole float4s */
    size_t couplings = table_start_count(pass);
    size_t weights = couplings + (size_t)far_blocks_of(pass) * pitch + block;
    size_t count = weights + length + block;
    float *numbers = calloc(count, sizeof(float));
    if (!numbers)
        return OUT_OF_MEMORY(error);
    memcpy(numbers + weights, line->weights, length * sizeof(float));
    if (line->nodes) {
        assert(line->block <= LONG_BLOCK && line->nodes <= MOST_NODES); /* as `start` has room */
        memcpy(numbers, line->weights, block * sizeof(float));
        memcpy(numbers + block, line->weights + length - block, block * sizeof(float));
        multipole_write_basis(line, numbers + 2 * block);
        multipole_write_couplings(line, pitch, numbers + couplings);
        memcpy(start, numbers, couplings * sizeof(float));
    }
    conv_status status = gpu_table_for(kernel, numbers, count * sizeof(float), table, error);
    free(numbers);
    return status;
}

static conv_status prepare(gpu_kernel *kernel, conv_error *error) {
    multipole *multipole = (struct multipole *)kernel->state;
    multipole->count = plan_passes(kernel->problem, multipole->passes);
    for (int k = 0; k < multipole->count; k++) {
        program_spec spec = spec_for(&multipole->passes[k]);
        TRY(gpu_program_for(kernel, &spec, &multipole->functions[k], error));
        TRY(fill_table(kernel, &multipole->passes[k], multipole->table_starts[k],
                       &multipole->tables[k], error));
    }
    return CONV_OK;
}

/* ---- Running ---- */

static conv_status launch_pass(const multipole *multipole, int k, const gpu_dispatch *dispatch,
                               const operands *operands, gpu_buffer nodes, conv_error *error) {
    const gpu_api *api = dispatch->gpu->api;
    const multipole_pass *pass = &multipole->passes[k];
    frame frame = gpu_frame(dispatch->gpu, &pass->problem, operands);
    multipole_frame line = {.length = pass->line.length,
                            .anchor = pass->anchor,
                            .far_blocks = far_blocks_of(pass),
                            .columns = (int)array_row_samples(&operands->out),
                            .outputs = (int)operands->out.height,
                            .pages = (int)array_pages(&operands->out),
                            .local_blocks = (int)local_blocks(pass, &operands->out),
                            .moment_blocks = (int)moment_blocks(pass, &operands->out)};
    gpu_grid grid = {line.moment_blocks / GROUP_BLOCKS, divide_up(line.columns, GROUP_COLUMNS),
                     array_pages(&operands->out), THREADS, 0};
    gpu_argument in = GPU_BUFFER_ARGUMENT(operands->in.base), found = GPU_BUFFER_ARGUMENT(nodes);
    gpu_argument table = GPU_BUFFER_ARGUMENT(multipole->tables[k]);
    gpu_argument start = {multipole->table_starts[k],
                          .size = sizeof(float) *
                                  (dispatch->gpu->architecture ? table_start_count(pass) : 1)};
    gpu_argument to_find[] = {in, found, GPU_ARGUMENT(frame), GPU_ARGUMENT(line), table, start};
    gpu_argument to_couple[] = {found, GPU_ARGUMENT(line), table};
    gpu_argument to_filter[] = {in,
                                GPU_BUFFER_ARGUMENT(operands->out.base),
                                GPU_BUFFER_ARGUMENT(dispatch->counters),
                                GPU_ARGUMENT(frame),
                                GPU_ARGUMENT(line),
                                found,
                                table,
                                start};
    if (line.far_blocks) {
        TRY(api->launch(dispatch->queue, multipole->functions[k][MOMENTS], grid, to_find,
                        COUNT_OF(to_find), error));
        grid.across = divide_up(line.local_blocks / BLOCKS_PER_THREAD, GROUP_BLOCKS);
        TRY(api->launch(dispatch->queue, multipole->functions[k][LOCALS], grid, to_couple,
                        COUNT_OF(to_couple), error));
    }
    grid.across = divide_up(line.outputs, (int64_t)GROUP_BLOCKS * pass->line.block);
    return api->launch(dispatch->queue, multipole->functions[k][FILTER], grid, to_filter,
                       COUNT_OF(to_filter), error);
}

/* Whole items, or else pages of one. The first part is the largest. */
static operands part_of(operands operands, int64_t pages, int64_t item, int64_t z) {
    int64_t items = min64(max64(pages / operands.out.depth, 1), operands.out.items - item);
    operands.in = array_slice(operands.in, AXIS_ITEM, item, items);
    operands.out = array_slice(operands.out, AXIS_ITEM, item, items);
    return operands_slice(operands, AXIS_Z, z, min64(pages, operands.out.depth - z));
}

static conv_status launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    const multipole *multipole = state;
    const operands *operands = dispatch->operands;
    struct operands part = first_page(*operands), arrays[2];
    int64_t memory =
        min64(min64(operands->memory, dispatch->gpu->base.largest_buffer), MOST_SCRATCH_BYTES);
    int64_t pages =
        min64(max64(memory / scratch_bytes(multipole->passes, multipole->count, &part), 1),
              LONGEST_GRID_SIDE);
    part = part_of(*operands, pages, 0, 0);
    gpu_buffer between, nodes[2];
    TRY(gpu_scratch_for(dispatch,
                        max64(lay_out(multipole->passes, multipole->count, &part, arrays), 1),
                        &between, error));
    for (int k = 0; k < multipole->count; k++)
        TRY(gpu_scratch_for(dispatch, node_bytes(&multipole->passes[k], &arrays[k].out), &nodes[k],
                            error));
    for (int64_t item = 0; item < operands->out.items; item += part.out.items)
        for (int64_t z = 0; z < operands->out.depth; z += part.out.depth) {
            part = part_of(*operands, pages, item, z);
            if (lay_out(multipole->passes, multipole->count, &part, arrays))
                arrays[0].out.base = arrays[1].in.base = between;
            for (int k = 0; k < multipole->count; k++)
                TRY(launch_pass(multipole, k, dispatch, &arrays[k], nodes[k], error));
        }
    return CONV_OK;
}

static const gpu_method method = {
    .state_size = sizeof(multipole), .prepare = prepare, .launch = launch};

const variant gpu_multipole = {.name = "multipole",
                               .algorithm = CONV_ALGORITHM_SEPARABLE,
                               .serves = WITH_SIGNED | WITH_HALVES | WITH_TERMS_ONLY,
                               .refusal = refusal,
                               .estimate = estimate,
                               .prepare = gpu_prepare,
                               .release = gpu_release,
                               .passed_over = passed_over,
                               .method = &method};
