/* The variant that takes any problem, with no build of its own. See kernels/general.cl. */
#include "base/error.h"
#include "gpu/sources.h"
#include "gpu/spans.h"
#include "gpu/tuning.h"

/* Finding its place, and finishing by rules that are not known until it runs. */
enum { INSTRUCTIONS_PER_SAMPLE = 100 };

typedef struct general {
    gpu_tiling tiles;
    gpu_spans spans;
} general;

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    (void)operands;
    const gpu *card = (const gpu *)device;
    if (problem->in_type == CONV_F64)
        return card->has_doubles ? NULL : NO_DOUBLES;
    return problem->reproducible && !card->exact_arithmetic
               ? "the device's arithmetic is not IEEE 754's, so its results are not reproducible"
               : NULL;
}

/* Its build is no cost of choosing it, since it serves every filter after this one too. */
static cost estimate(const device *device, const problem *problem, const operands *operands) {
    double instructions = INSTRUCTIONS_PER_SAMPLE + gpu_spans_cost(problem);
    return (cost){.run_ms = gpu_kernel_ms((const gpu *)device, operands, instructions, 1.2)};
}

static conv_status fill(gpu_kernel *made, conv_error *error) {
    general *own = (general *)made->state;
    bool precise = made->problem->in_type == CONV_F64;
    recipe source = {.functions = {precise ? "precise_general" : "general"},
                     .files = {spans_source, general_source},
                     .is_built_in = true};
    recipe_define(&source, "PRECISE", precise);
    void *const *functions;
    TRY(gpu_program_for(made, &source, &functions, error));
    own->tiles =
        (gpu_tiling){.function = functions[0],
                     .width = gpu_usual_threads(made->card),
                     .height = GENERAL_ROWS,
                     .threads = gpu_usual_threads(made->card),
                     .instructions = INSTRUCTIONS_PER_SAMPLE + gpu_spans_cost(made->problem)};
    return gpu_spans_for(made, &own->spans, error);
}

static conv_status launch(const void *state, gpu_job *job, conv_error *error) {
    const general *own = state;
    gpu_argument extras[] = {GPU_BUFFER_ARGUMENT(own->spans.table),
                             GPU_ARGUMENT(own->spans.layout)};
    return gpu_launch_tiles(job, &own->tiles, extras, 2, error);
}

static const gpu_code code = {.state_size = sizeof(general), .fill = fill, .launch = launch};

const variant gpu_general = {.name = "general",
                             .algorithm = CONV_ALGORITHM_DIRECT,
                             .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK,
                             .refusal = refusal,
                             .estimate = estimate,
                             .prepare = gpu_prepare,
                             .release = gpu_release,
                             .method = &code};
