/* Pointwise programs, by kernels/pointwise.cl. One built-in kernel interprets them all, and a
 * program that has enough work ahead gets a kernel of its own. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/tuning.h"
#include "gpu/variant.h"

/* The machine instructions for one operation on one sample. */
enum { INTERPRETED_COST = 30, COMPILED_COST = 4 };

/* Threads take many rows each, so that they set their registers up once. */
enum { GROUPS_PER_UNIT = 64 };

/* A CPU gains nothing from several loads at once, and its compiler is slow over the longer code. */
static int run_length(const gpu *gpu) {
    return gpu->is_gpu ? THREAD_RUN : 1;
}

static program_spec interpreter_spec(const gpu *gpu, bool is_precise) {
    program_spec spec = {.functions = {is_precise ? "precise_pointwise" : "pointwise"},
                         .files = {is_precise ? "#define POINTWISE_KERNEL precise_pointwise\n" : "",
                                   pointwise_header_source, pointwise_runs_source,
                                   elementary_source, srgb_source, pointwise_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", is_precise);
    spec_define(&spec, "RUN", run_length(gpu));
    return spec;
}

static conv_status keep(gpu *gpu, const program_spec *spec, void **function, conv_error *error) {
    gpu_enter(gpu);
    conv_status status = program_keep(gpu, spec, function, error);
    gpu_leave(gpu);
    return status;
}

conv_status gpu_prepare_pointwise(device *device, const pointwise_program *program,
                                  double samples_ahead, void **prepared, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    if (program->is_precise && !gpu->has_doubles)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s: " NO_DOUBLES, device->name);
    program_spec interpreter = interpreter_spec(gpu, program->is_precise), own = interpreter;
    own.is_built_in = false;
    own.pointwise = *program;
    double code_size = program->instruction_count * COMPILED_COST * THREAD_RUN;
    double operations = samples_ahead * program->instruction_count;
    double lost_ms = gpu_launch_ms(gpu, operations * INTERPRETED_COST, 0) -
                     gpu_launch_ms(gpu, operations * COMPILED_COST, 0);
    if (!gpu->why_no_compiler) {
        if (program_setup_ms(gpu, &own, code_size) <= lost_ms &&
            keep(gpu, &own, prepared, NULL) == CONV_OK)
            return CONV_OK;
        program_missed(gpu, &own, code_size, lost_ms);
    }
    return keep(gpu, &interpreter, prepared, error);
}

double gpu_pointwise_ms(const device *device, int64_t operations, int64_t size) {
    return gpu_launch_ms((const gpu *)device, (double)operations * COMPILED_COST, (double)size);
}

conv_status gpu_pointwise(session *session, void *prepared, const pointwise *work,
                          conv_error *error) {
    gpu *gpu = session_gpu(session);
    gpu_buffer counters = session_launching(session);
    gpu_argument arguments[MOST_VIEWS + 2] = {
        [MOST_VIEWS] = GPU_BUFFER_ARGUMENT(counters),
        gpu_frame_argument(gpu, &work->frame, sizeof work->frame)};
    for (int i = 0; i < MOST_VIEWS; i++)
        arguments[i] = GPU_BUFFER_ARGUMENT(work->bases[i]);
    /* A row is shared evenly among its groups, which take only the warps that they fill. */
    int64_t width = work->frame.size[AXIS_X], runs = divide_up(width, THREAD_RUN);
    int64_t most = gpu_usual_threads(gpu);
    int threads = (int)min64(most, round_up(divide_up(runs, divide_up(runs, most)), 32));
    if (!gpu->is_gpu)
        threads = gpu_usual_threads(gpu); /* each size of group would be another build */
    int64_t across = divide_up(width, (int64_t)threads * run_length(gpu));
    int64_t down = divide_up((int64_t)gpu->compute_units * GROUPS_PER_UNIT, across);
    gpu_grid grid = {across, min64(work->frame.rows, min64(down, LONGEST_GRID_SIDE)), 1, threads,
                     0};
    return gpu->api->launch(session_queue(session), prepared, grid, arguments, COUNT_OF(arguments),
                            error);
}
