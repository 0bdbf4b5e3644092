/* The engine's steps, by kernels/steps.cl. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/tuning.h"
#include "gpu/variant.h"

/* A load or a finish tests its flags and types for each run of 4 samples, in about 200
 * instructions. */
enum { INSTRUCTIONS_PER_SAMPLE = 50 };

/* A CPU gains nothing from several loads at once, and its compiler is slow over the longer code. */
static int run_length(const gpu *card) {
    return card->is_gpu ? STEP_RUN : 1;
}

conv_status gpu_prepare_steps(device *device, bool precise, conv_error *error) {
    gpu *card = (gpu *)device;
    if (card->sessions->step_kernels[precise])
        return CONV_OK;
    if (precise && !card->has_doubles)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s: " NO_DOUBLES, device->name);
    recipe source = {.functions = {precise ? "take_precise_steps" : "take_steps"},
                     .files = {precise ? "#define STEP_KERNEL take_precise_steps\n" : "",
                               step_frame_source, step_runs_source, srgb_source, steps_source},
                     .is_built_in = true};
    recipe_define(&source, "PRECISE", precise);
    recipe_define(&source, "RUN", run_length(card));
    void *function;
    gpu_enter(card);
    conv_status status = program_keep(card, &source, &function, error);
    gpu_leave(card);
    if (status == CONV_OK)
        card->sessions->step_kernels[precise] = function;
    return status;
}

double gpu_step_ms(const device *device, int64_t samples, int64_t size) {
    return gpu_launch_ms((const gpu *)device, (double)samples * INSTRUCTIONS_PER_SAMPLE,
                         (double)size);
}

conv_status gpu_step(session *session, const pointwise *work, conv_error *error) {
    gpu *card = session_card(session);
    gpu_buffer counters = session_launching(session);
    gpu_argument arguments[STEP_OPERANDS + 2] = {[STEP_OPERANDS] = GPU_BUFFER_ARGUMENT(counters),
                                                 GPU_ARGUMENT(work->frame)};
    for (int i = 0; i < STEP_OPERANDS; i++)
        arguments[i] = GPU_BUFFER_ARGUMENT(work->bases[i]);
    /* A row is shared evenly among its groups, which take only the warps that they fill. */
    int64_t width = work->frame.size[AXIS_X], runs = divide_up(width, STEP_RUN);
    int64_t most = gpu_usual_threads(card);
    int threads = (int)min64(most, round_up(divide_up(runs, divide_up(runs, most)), 32));
    if (!card->is_gpu)
        threads = gpu_usual_threads(card); /* each size of group would be another build */
    gpu_grid grid = {divide_up(width, (int64_t)threads * run_length(card)),
                     min64(work->frame.rows, LONGEST_GRID_SIDE), 1, threads, 0};
    TRY(gpu_prepare_steps(session->device, work->precise, error));
    return card->api->launch(session_queue(session), card->sessions->step_kernels[work->precise],
                             grid, arguments, COUNT_OF(arguments), error);
}
