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
                         .files = {pointwise_header_source, pointwise_runs_source,
                                   elementary_source, srgb_source, pointwise_source},
                         .is_built_in = true};
    spec_define(&spec, "PRECISE", is_precise);
    spec_define(&spec, "RUN", run_length(gpu));
    return spec;
}

conv_status gpu_prepare_pointwise(device *device, const pointwise_program *program,
                                  double samples_ahead, void **prepared, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    if (program->is_precise && !gpu->has_doubles)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s: " NO_DOUBLES, device->name);
    program_spec interpreter = interpreter_spec(gpu, program->is_precise), own = interpreter;
    own.is_built_in = false;
    spec_list_instructions(&own, "INSTRUCTIONS", program, 0, program->instruction_count);
    double code_size = program->instruction_count * COMPILED_COST * THREAD_RUN;
    double operations = samples_ahead * program->instruction_count;
    double lost_ms = gpu_launch_ms(gpu, operations * INTERPRETED_COST, 0) -
                     gpu_launch_ms(gpu, operations * COMPILED_COST, 0);
    if (!gpu->why_no_compiler) {
        if (program_setup_ms(gpu, &own, code_size) <= lost_ms &&
            program_keep(gpu, &own, prepared, NULL) == CONV_OK)
            return CONV_OK;
        program_missed(gpu, &own, code_size, lost_ms);
    }
    return program_keep(gpu, &interpreter, prepared, error);
}

double gpu_pointwise_ms(const device *device, int64_t operations, int64_t size) {
    return gpu_launch_ms((const gpu *)device, (double)operations * COMPILED_COST, (double)size);
}

conv_status gpu_launch_program(session *session, void *function, gpu_grid grid,
                               const pointwise *work, const void *frame, size_t frame_size,
                               conv_error *error) {
    gpu *gpu = session_gpu(session);
    gpu_buffer counters = session_launching(session);
    gpu_argument arguments[MOST_VIEWS + 2] = {[MOST_VIEWS] = GPU_BUFFER_ARGUMENT(counters),
                                              gpu_frame_argument(gpu, frame, frame_size)};
    for (int i = 0; i < MOST_VIEWS; i++)
        arguments[i] = GPU_BUFFER_ARGUMENT(work->bases[i]);
    return gpu->api->launch(session_queue(session), function, grid, arguments, COUNT_OF(arguments),
                            error);
}

conv_status gpu_pointwise(session *session, void *prepared, const pointwise *work,
                          conv_error *error) {
    const gpu *gpu = session_gpu(session);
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
    return gpu_launch_program(session, prepared, grid, work, &work->frame, sizeof work->frame,
                              error);
}
