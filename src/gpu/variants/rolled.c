#include "gpu/variants/rolled.h"

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/sources.h"
#include "gpu/tuning.h"

const char *rolled_refusal(const device *device, const problem *problem, const operands *operands) {
    (void)operands;
    if (problem->reproducible)
        return "only the direct algorithm is reproducible, since the others reorder the sum";
    if (problem->alpha == ALPHA_WEIGHTED)
        return "it takes colours that are already weighted by their alpha";
    const gpu *gpu = (const struct gpu *)device;
    const bool precise = gpu_is_precise(problem);
    int64_t staged =
        (int64_t)(ROLLED_HEIGHT + ROLLED_BLOCK_HEIGHT(precise)) * ROLLED_PITCH(precise);
    if (staged * gpu_real_bytes(problem) > gpu->local_bytes)
        return "the device has no local memory of the size that it takes";
    return gpu->most_threads < ROLLED_THREADS ? "the device has no groups of 128 threads"
                                              : gpu_type_refusal(gpu, problem);
}

static gpu_tiling tiles_for(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    double blocks =
        (double)(divide_up(filter->width, ROLLED_BLOCK_WIDTH) *
                 divide_up(filter->height, ROLLED_BLOCK_HEIGHT(gpu_is_precise(problem))));
    double per_page = ROLLED_ROW_COST * filter->height + ROLLED_BLOCK_COST * blocks;
    return (gpu_tiling){.width = ROLLED_WIDTH * problem->channels,
                        .height = ROLLED_HEIGHT,
                        .threads = ROLLED_THREADS,
                        .ones_margin = ones_margin_by_weights(problem, LONGEST_RUN),
                        .instructions = ROLLED_TAP_COST * (double)problem->filter->tap_count +
                                        per_page * filter->depth + ROLLED_SAMPLE_COST};
}

/* Makes the tiles one long row in pieces, if that wastes less. Returns kernels/pieces.h's `piece`.
 */
static int fit_to_rows(gpu_tiling *tiles, const gpu *gpu, const problem *problem,
                       const operands *operands) {
    gpu_tiling in_pieces = *tiles;
    in_pieces.width *= ROLLED_HEIGHT;
    in_pieces.height = 1;
    if (problem->filter->trimmed.height > 1 ||
        gpu_tiling_waste(gpu, tiles, operands) <= gpu_tiling_waste(gpu, &in_pieces, operands))
        return 0;
    *tiles = in_pieces;
    return ROLLED_WIDTH;
}

double rolled_ms(const gpu *gpu, const problem *problem, const operands *operands) {
    gpu_tiling tiles = tiles_for(problem);
    fit_to_rows(&tiles, gpu, problem, operands);
    double instructions = tiles.instructions * gpu_tiling_waste(gpu, &tiles, operands);
    return gpu_kernel_ms(gpu, operands, instructions, ROLLED_PASSES);
}

/* Its build is no cost of choosing it, since it serves every filter after this one too. */
static cost estimate(const device *device, const problem *problem, const operands *operands) {
    return (cost){.run_ms = rolled_ms((const gpu *)device, problem, operands)};
}

conv_status rolled_prepare(gpu_kernel *kernel, rolled *rolled, conv_error *error) {
    const bool precise = gpu_is_precise(kernel->problem);
    program_spec spec = {.functions = {precise ? "precise_rolled" : "rolled"},
                         .files = {spans_source, pieces_source, marks_source, rolled_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", precise);
    void *const *functions;
    TRY(gpu_program_for(kernel, &spec, &functions, error));
    rolled->tiles = tiles_for(kernel->problem);
    rolled->tiles.function = functions[0];
    return gpu_spans_for(kernel, &rolled->spans, error);
}

conv_status rolled_launch(const rolled *rolled, const gpu_dispatch *dispatch, gpu_buffer marks,
                          mark_frame marked, conv_error *error) {
    gpu_tiling tiles = rolled->tiles;
    const int piece = fit_to_rows(&tiles, dispatch->gpu, dispatch->problem, dispatch->operands);
    gpu_argument extras[] = {GPU_BUFFER_ARGUMENT(rolled->spans.table),
                             GPU_ARGUMENT(rolled->spans.layout), GPU_ARGUMENT(piece),
                             GPU_BUFFER_ARGUMENT(marks), GPU_ARGUMENT(marked)};
    return gpu_launch_tiles(dispatch, &tiles, extras, COUNT_OF(extras), error);
}

static conv_status prepare(gpu_kernel *kernel, conv_error *error) {
    return rolled_prepare(kernel, (rolled *)kernel->state, error);
}

/* The marks are not read, so any buffer will do. */
static conv_status launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    return rolled_launch(state, dispatch, dispatch->counters, (mark_frame){0}, error);
}

static const gpu_method method = {
    .state_size = sizeof(rolled), .prepare = prepare, .launch = launch};

const variant gpu_rolled = {.name = "rolled",
                            .algorithm = CONV_ALGORITHM_DIRECT,
                            .serves = WITH_ALL_TYPES | WITH_DEPTH | WITH_BANK,
                            .takes_long_rows = true,
                            .refusal = rolled_refusal,
                            .estimate = estimate,
                            .prepare = gpu_prepare,
                            .release = gpu_release,
                            .method = &method};
