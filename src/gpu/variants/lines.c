/* Separable filters of any length, by kernels/lines.cl. A pass filters down the columns, and writes
 * its result transposed, so that a second pass of the same kind filters the rows.
 *
 * `lines` sums every tap, in one launch for a pass. `multipole` takes flat and smooth lines in
 * nearly constant time, in three: moments, locals, outputs. Neither is built for a filter's size.
 */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/tuning.h"
#include "gpu/variants/line_pass.h"

#define MOST_SCRATCH_BYTES (1024 * MIB)

enum { THREADS = GROUP_COLUMNS * GROUP_BLOCKS };

typedef struct lines {
    int count;
    line_pass passes[2];
    void *const *functions[2];
    line_table tables[2];
} lines;

/* ---- The work of each pass. Its `out` has the size that it would have untransposed. ---- */

static array transposed(array view) {
    int64_t width = view.width;
    view.width = view.height;
    view.height = width;
    return view;
}

/* Returns the bytes of the array between the passes, which has no base yet. */
static int64_t lay_out(const line_pass passes[2], int count, const operands *operands,
                       struct operands arrays[2]) {
    arrays[0] = *operands;
    if (count == 1)
        return 0;
    int64_t first = operands->left - passes[1].anchor,
            width = operands->out.width + passes[1].length - 1;
    /* The border along x falls to the second pass where that leaves the first less to do. */
    if (width > operands->in.width) {
        first = 0;
        width = operands->in.width;
    }
    array between = transposed(operands->out);
    between.height = width;
    between.type = passes[0].problem.out_type;
    between.offset = 0;
    int64_t size = array_pack(&between, 128);
    arrays[0].left = first;
    arrays[0].out = transposed(between);
    arrays[1] = (struct operands){
        .in = between, .out = transposed(operands->out), .top = operands->left - first};
    return size;
}

static int64_t local_blocks(const line_pass *pass, const array *out) {
    return round_up(divide_up(out->height, pass->size.block), BLOCKS_PER_THREAD);
}

static int64_t moment_blocks(const line_pass *pass, const array *out) {
    return round_up(local_blocks(pass, out) + line_far_blocks(pass), GROUP_BLOCKS);
}

static int64_t node_bytes(const line_pass *pass, const array *out) {
    return (local_blocks(pass, out) + moment_blocks(pass, out)) * pass->size.nodes *
           round_up(array_row_samples(out), GROUP_COLUMNS) * array_pages(out) *
           gpu_real_bytes(&pass->problem);
}

static int64_t scratch_bytes(const line_pass passes[2], int count, const operands *operands) {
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

static const char *refusal(const device *device, const problem *problem, const operands *operands,
                           bool by_blocks) {
    const gpu *gpu = (const struct gpu *)device;
    if (problem_separable_refusal(problem, 1))
        return problem_separable_refusal(problem, 1);
    if (problem->alpha == ALPHA_KEPT || problem->alpha == ALPHA_WEIGHTED)
        return "it takes colours that are already weighted by their alpha";
    if (stencil_weight(&problem->filter->terms->z_line, 0) != 1)
        return "it takes no gain along z";
    if (gpu->most_threads < THREADS)
        return "the device has no groups of 128 threads";
    line_pass passes[2];
    int count = line_passes_for(problem, by_blocks, passes);
    if (by_blocks && !passes[0].size.nodes && !passes[count - 1].size.nodes)
        return "no line of the filter is long and smooth";
    for (int k = 0; k < count; k++)
        if (passes[k].length > CONV_MAX_FILTER_SIDE * (passes[k].size.nodes ? SHORT_BLOCK : 1))
            return "one running sum along so long a line would drift";
    struct operands page = first_page(*operands);
    if (scratch_bytes(passes, count, &page) > min64(operands->memory, device->largest_buffer) ||
        max64(operands->out.width, count > 1 ? operands->out.height : 0) * problem->channels >
            (int64_t)GROUP_COLUMNS * (LONGEST_GRID_SIDE / 2))
        return "the image is too large for it under the memory cap";
    return gpu->why_no_compiler ? gpu->why_no_compiler : gpu_type_refusal(gpu, problem);
}

/* With nodes: a block's two ends and its locals, the inputs left over, and its store. */
static double filter_instructions(const line_pass *pass) {
    const int block = pass->size.block;
    return MULTIPOLE_SAMPLE_COST + (pass->size.nodes
                                        ? block + MULTIPOLE_NEAR_TAP_COST * (pass->length % block)
                                        : LINE_TAP_COST * (double)round_up(pass->length, block));
}

/* Of all its launches. The moments, and the locals, are each `share` of an array. */
static double pass_ms(const gpu *gpu, const line_pass *pass, const operands *operands) {
    const double nodes = pass->size.nodes, share = nodes / pass->size.block;
    const gpu_tiling tiles = {.width = GROUP_COLUMNS, .height = GROUP_BLOCKS * pass->size.block};
    const double waste = gpu_tiling_waste(gpu, &tiles, operands);
    const double instructions = filter_instructions(pass) * waste;
    if (nodes == 0)
        return gpu_kernel_ms(gpu, operands, instructions,
                             MULTIPOLE_PASSES *
                                 (gpu_is_aligned(gpu, operands) ? 1 : LINE_UNALIGNED));
    double spread = (double)(moment_blocks(pass, &operands->out) * pass->size.block) /
                    (double)operands->out.height;
    return gpu_kernel_ms(gpu, operands, instructions, MULTIPOLE_PASSES + share / 2) +
           gpu_kernel_ms(gpu, operands, MULTIPOLE_MOMENTS_COST * spread * waste,
                         (1 + share) / 2 * spread) +
           gpu_kernel_ms(gpu, operands,
                         MULTIPOLE_COUPLING_COST * nodes * share * line_far_blocks(pass) * waste,
                         share);
}

/* The layout is `by_blocks`. */
static cost estimate(const device *device, const problem *problem, const operands *operands,
                     bool by_blocks) {
    const gpu *gpu = (const struct gpu *)device;
    line_pass passes[2];
    struct operands arrays[2];
    int count = line_passes_for(problem, by_blocks, passes);
    lay_out(passes, count, operands, arrays);
    cost total = {.layout = by_blocks};
    for (int k = 0; k < count; k++) {
        program_spec spec = line_spec(&passes[k]);
        total.setup_ms += program_setup_ms(gpu, &spec, TILE_KERNEL_CODE);
        total.run_ms += pass_ms(gpu, &passes[k], &arrays[k]);
    }
    return total;
}

static void passed_over(device *device, const kernel *kernel, double lost_ms) {
    line_pass passes[2];
    for (int k = line_passes_for(kernel->problem, kernel->layout, passes) - 1; k >= 0; k--) {
        program_spec spec = line_spec(&passes[k]);
        program_missed((gpu *)device, &spec, TILE_KERNEL_CODE, lost_ms / 2);
    }
}

static conv_status prepare(gpu_kernel *kernel, conv_error *error) {
    lines *lines = (struct lines *)kernel->state;
    lines->count = line_passes_for(kernel->problem, kernel->layout, lines->passes);
    for (int k = 0; k < lines->count; k++) {
        program_spec spec = line_spec(&lines->passes[k]);
        TRY(gpu_program_for(kernel, &spec, &lines->functions[k], error));
        TRY(line_table_for(kernel, &lines->passes[k], &lines->tables[k], error));
    }
    return CONV_OK;
}

/* ---- Running ---- */

static conv_status launch_pass(const lines *lines, int k, const gpu_dispatch *dispatch,
                               const operands *operands, gpu_buffer nodes, conv_error *error) {
    const gpu_api *api = dispatch->gpu->api;
    const line_pass *pass = &lines->passes[k];
    frame frame = gpu_frame(dispatch->gpu, &pass->problem, operands);
    frame.ones_margin = gpu_ones_margin(&pass->problem, pass->ones_margin);
    line_frame line = {.length = pass->length,
                       .anchor = pass->anchor,
                       .far_blocks = line_far_blocks(pass),
                       .columns = (int)array_row_samples(&operands->out),
                       .outputs = (int)operands->out.height,
                       .pages = (int)array_pages(&operands->out),
                       .local_blocks = (int)local_blocks(pass, &operands->out),
                       .moment_blocks = (int)moment_blocks(pass, &operands->out)};
    gpu_grid grid = {line.moment_blocks / GROUP_BLOCKS, divide_up(line.columns, GROUP_COLUMNS),
                     array_pages(&operands->out), .threads = THREADS};
    gpu_argument in = GPU_BUFFER_ARGUMENT(operands->in.base), found = GPU_BUFFER_ARGUMENT(nodes);
    gpu_argument table = GPU_BUFFER_ARGUMENT(lines->tables[k].buffer);
    gpu_argument start = {lines->tables[k].start, .size = lines->tables[k].start_size};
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
        TRY(api->launch(dispatch->queue, lines->functions[k][FIND_MOMENTS], grid, to_find,
                        COUNT_OF(to_find), error));
        grid.across = divide_up(line.local_blocks / BLOCKS_PER_THREAD, GROUP_BLOCKS);
        TRY(api->launch(dispatch->queue, lines->functions[k][FIND_LOCALS], grid, to_couple,
                        COUNT_OF(to_couple), error));
    }
    grid.across = divide_up(line.outputs, (int64_t)GROUP_BLOCKS * pass->size.block);
    return api->launch(dispatch->queue, lines->functions[k][FILTER_COLUMNS], grid, to_filter,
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
    const lines *lines = state;
    const operands *operands = dispatch->operands;
    struct operands part = first_page(*operands), arrays[2];
    int64_t memory =
        min64(min64(operands->memory, dispatch->gpu->base.largest_buffer), MOST_SCRATCH_BYTES);
    int64_t pages =
        min64(max64(memory / max64(scratch_bytes(lines->passes, lines->count, &part), 1), 1),
              LONGEST_GRID_SIDE);
    part = part_of(*operands, pages, 0, 0);
    gpu_buffer between, nodes[2];
    TRY(gpu_scratch_for(dispatch, max64(lay_out(lines->passes, lines->count, &part, arrays), 1),
                        &between, error));
    for (int k = 0; k < lines->count; k++)
        TRY(gpu_scratch_for(dispatch, max64(node_bytes(&lines->passes[k], &arrays[k].out), 1),
                            &nodes[k], error));
    for (int64_t item = 0; item < operands->out.items; item += part.out.items)
        for (int64_t z = 0; z < operands->out.depth; z += part.out.depth) {
            part = part_of(*operands, pages, item, z);
            if (lay_out(lines->passes, lines->count, &part, arrays))
                arrays[0].out.base = arrays[1].in.base = between;
            for (int k = 0; k < lines->count; k++)
                TRY(launch_pass(lines, k, dispatch, &arrays[k], nodes[k], error));
        }
    return CONV_OK;
}

static const gpu_method method = {
    .state_size = sizeof(lines), .prepare = prepare, .launch = launch};

#define LINES_VARIANT(kind, by_blocks)                                                             \
    static const char *kind##_refusal(const device *device, const problem *problem,                \
                                      const operands *operands) {                                  \
        return refusal(device, problem, operands, by_blocks);                                      \
    }                                                                                              \
    static cost kind##_estimate(const device *device, const problem *problem,                      \
                                const operands *operands) {                                        \
        return estimate(device, problem, operands, by_blocks);                                     \
    }                                                                                              \
    const variant gpu_##kind = {.name = #kind,                                                     \
                                .algorithm = CONV_ALGORITHM_SEPARABLE,                             \
                                .serves = WITH_ALL_TYPES | WITH_TERMS_ONLY,                        \
                                .refusal = kind##_refusal,                                         \
                                .estimate = kind##_estimate,                                       \
                                .prepare = gpu_prepare,                                            \
                                .release = gpu_release,                                            \
                                .passed_over = passed_over,                                        \
                                .method = &method}

LINES_VARIANT(lines, false);
LINES_VARIANT(multipole, true);
