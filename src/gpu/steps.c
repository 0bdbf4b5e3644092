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
static int run_length(const gpu *gpu) {
    return gpu->is_gpu ? STEP_RUN : 1;
}

conv_status gpu_prepare_steps(device *device, bool precise, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    if (gpu->sessions->step_kernels[precise])
        return CONV_OK;
    if (precise && !gpu->has_doubles)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s: " NO_DOUBLES, device->name);
    program_spec spec = {.functions = {precise ? "take_precise_steps" : "take_steps"},
                         .files = {precise ? "#define STEP_KERNEL take_precise_steps\n" : "",
                                   step_frame_source, step_runs_source, srgb_source, steps_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", precise);
    spec_define(&spec, "RUN", run_length(gpu));
    void *function;
    gpu_enter(gpu);
    conv_status status = program_keep(gpu, &spec, &function, error);
    gpu_leave(gpu);
    if (status == CONV_OK)
        gpu->sessions->step_kernels[precise] = function;
    return status;
}

double gpu_step_ms(const device *device, int64_t samples, int64_t size) {
    return gpu_launch_ms((const gpu *)device, (double)samples * INSTRUCTIONS_PER_SAMPLE,
                         (double)size);
}

conv_status gpu_step(session *session, const pointwise *work, conv_error *error) {
    gpu *gpu = session_gpu(session);
    gpu_buffer counters = session_launching(session);
    gpu_argument arguments[STEP_OPERANDS + 2] = {[STEP_OPERANDS] = GPU_BUFFER_ARGUMENT(counters),
                                                 GPU_ARGUMENT(work->frame)};
    for (int i = 0; i < STEP_OPERANDS; i++)
        arguments[i] = GPU_BUFFER_ARGUMENT(work->bases[i]);
    /* A row is shared evenly among its groups, which take only the warps that they fill. */
    int64_t width = work->frame.size[AXIS_X], runs = divide_up(width, STEP_RUN);
    int64_t most = gpu_usual_threads(gpu);
    int threads = (int)min64(most, round_up(divide_up(runs, divide_up(runs, most)), 32));
    if (!gpu->is_gpu)
        threads = gpu_usual_threads(gpu); /* each size of group would be another build */
    gpu_grid grid = {divide_up(width, (int64_t)threads * run_length(gpu)),
                     min64(work->frame.rows, LONGEST_GRID_SIDE), 1, threads, 0};
    TRY(gpu_prepare_steps(session->device, work->precise, error));
    return gpu->api->launch(session_queue(session), gpu->sessions->step_kernels[work->precise],
                            grid, arguments, COUNT_OF(arguments), error);
}
