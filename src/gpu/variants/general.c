/* The variant that takes any problem, with no build of its own. See kernels/general.cl. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/sources.h"
#include "gpu/spans.h"
#include "gpu/tuning.h"

enum { THREADS_IN_STEP = 32 };

typedef struct general {
    gpu_tiling tiles;
    gpu_spans spans;
} general;

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    (void)operands;
    const gpu *gpu = (const struct gpu *)device;
    if (gpu_is_precise(problem))
        return gpu_type_refusal(gpu, problem);
    return problem->reproducible && !gpu->exact_arithmetic
               ? "the device's arithmetic is not IEEE 754's, so its results are not reproducible"
               : NULL;
}

/* Of an axis. Threads that run in step all wait for any that must fold its taps. */
static double share_inside(int side, int in_step, int64_t length) {
    return side > 1 ? fmax(1 - (double)(side + in_step) / (double)length, 0) : 1;
}

/* Its build is no cost of choosing it, since it serves every filter after this one too. */
static cost estimate(const device *device, const problem *problem, const operands *operands) {
    const int64_t height = operands->out.height;
    double instructions = (GENERAL_SAMPLE_COST + gpu_spans_cost(problem)) *
                          (double)round_up(height, GENERAL_ROWS) / (double)height;
    const stencil *filter = &problem->filter->trimmed;
    const double inside = share_inside(filter->width, THREADS_IN_STEP, operands->out.width) *
                          share_inside(filter->height, GENERAL_ROWS, height);
    instructions *= inside + GENERAL_BORDER_FACTOR * (1 - inside);
    return (cost){.run_ms =
                      gpu_kernel_ms((const gpu *)device, operands, instructions, GENERAL_PASSES)};
}

static conv_status prepare(gpu_kernel *kernel, conv_error *error) {
    general *general = (struct general *)kernel->state;
    bool precise = gpu_is_precise(kernel->problem);
    program_spec spec = {.functions = {precise ? "precise_general" : "general"},
                         .files = {spans_source, general_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", precise);
    void *const *functions;
    TRY(gpu_program_for(kernel, &spec, &functions, error));
    general->tiles =
        (gpu_tiling){.function = functions[0],
                     .width = gpu_usual_threads(kernel->gpu),
                     .height = GENERAL_ROWS,
                     .runs_on = true,
                     .ones_margin = ones_margin_by_weights(kernel->problem, LONGEST_RUN),
                     .threads = gpu_usual_threads(kernel->gpu),
                     .instructions = GENERAL_SAMPLE_COST + gpu_spans_cost(kernel->problem)};
    return gpu_spans_for(kernel, &general->spans, error);
}

static conv_status launch(const void *state, gpu_dispatch *dispatch, conv_error *error) {
    const general *general = state;
    gpu_argument extras[] = {GPU_BUFFER_ARGUMENT(general->spans.table),
                             GPU_ARGUMENT(general->spans.layout)};
    return gpu_launch_tiles(dispatch, &general->tiles, extras, 2, error);
}

static const gpu_method method = {
    .state_size = sizeof(general), .prepare = prepare, .launch = launch};

const variant gpu_general = {.name = "general",
                             .algorithm = CONV_ALGORITHM_DIRECT,
                             .serves = WITH_DEPTH | WITH_ALL_TYPES | WITH_BANK,
                             .refusal = refusal,
                             .estimate = estimate,
                             .prepare = gpu_prepare,
                             .release = gpu_release,
                             .method = &method};
