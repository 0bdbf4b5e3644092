/* Pointwise programs, by kernels/pointwise.cl. One built-in kernel interprets them all, and a
 * program that has enough work ahead gets a kernel of its own. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/tuning.h"
#include "gpu/variant.h"

/* The machine instructions for one operation on one sample. */
enum { INTERPRETED_COST = 30, COMPILED_COST = 4 };

/* Threads take several rows each, but too few for the last groups to keep the rest waiting. */
enum { GROUPS_PER_UNIT = 512 };

enum { TRANSPOSING_THREADS = 4 };

/* A program's functions. The interpreter has only the first. */
enum { FOR_ANY_BOX, FOR_ONE_ROW };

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
    own.functions[FOR_ONE_ROW] = "pointwise_row";
    spec_list_instructions(&own, "INSTRUCTIONS", program, 0, program->instruction_count);
    double code_size = program->instruction_count * COMPILED_COST * THREAD_RUN;
    double operations = samples_ahead * program->instruction_count;
    double lost_ms = gpu_launch_ms(gpu, operations * INTERPRETED_COST, 0) -
                     gpu_launch_ms(gpu, operations * COMPILED_COST, 0);
    void **functions = NULL;
    if (!gpu->why_no_compiler && (program_setup_ms(gpu, &own, code_size) > lost_ms ||
                                  program_keep(gpu, &own, &functions, NULL) != CONV_OK))
        program_missed(gpu, &own, code_size, lost_ms);
    if (!functions)
        TRY(program_keep(gpu, &interpreter, &functions, error));
    *prepared = (void *)functions;
    return CONV_OK;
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

/* The axis, y or z, that lies along the memory of a view whose x does not; or AXIS_X. */
static int transposed_axis(const pointwise_frame *frame) {
    for (int i = 0; i < frame->program.instruction_count; i++) {
        const unsigned instruction = frame->program.instructions[i];
        if (FIELD(instruction, FIELD_OPERATION) > OP_STORE)
            continue;
        const int64_t *strides = frame->views[FIELD(instruction, FIELD_A)].strides;
        int nearest = AXIS_X;
        for (int axis = AXIS_Y; axis <= AXIS_Z; axis++)
            if (frame->size[axis] > 1 && strides[axis] &&
                llabs(strides[axis]) < llabs(strides[nearest]))
                nearest = axis;
        if (nearest != AXIS_X)
            return nearest;
    }
    return AXIS_X;
}

/* The threads that share a row. The rest of a group takes the next rows, which keeps it busy on a
 * narrow array, and lets a warp read and write whole sectors of a transposed one. */
static int threads_across(const gpu *gpu, const pointwise_frame *frame, bool is_transposed) {
    const int64_t runs = divide_up(frame->size[AXIS_X], THREAD_RUN), most = gpu_usual_threads(gpu);
    if (!gpu->is_gpu)
        return (int)most; /* each size of group would be another build */
    if (is_transposed)
        return (int)min64(runs, max64(most / frame->rows, TRANSPOSING_THREADS));
    /* A long row is shared evenly among its groups, which take only the warps that they fill. */
    return (int)(runs <= most / 2
                     ? runs
                     : min64(most, round_up(divide_up(runs, divide_up(runs, most)), 32)));
}

conv_status gpu_pointwise(session *session, void *prepared, const pointwise *work,
                          conv_error *error) {
    const gpu *gpu = session_gpu(session);
    pointwise_frame frame = work->frame;
    pointwise_join_rows(&frame);
    const int along_memory = transposed_axis(&frame);
    frame.counts_z_first = along_memory == AXIS_Z;
    const int threads = threads_across(gpu, &frame, along_memory != AXIS_X);
    const int rows = (int)min64(max64(gpu_usual_threads(gpu) / threads, 1), frame.rows);
    const int64_t across = divide_up(frame.size[AXIS_X], (int64_t)threads * run_length(gpu));
    const int64_t enough = divide_up((int64_t)gpu->compute_units * GROUPS_PER_UNIT, across);
    const int64_t down = min64(divide_up(frame.rows, rows), min64(enough, LONGEST_GRID_SIDE));
    const gpu_grid grid = {across, down, 1, threads, .more_rows = rows - 1};
    void *const *functions = (void *const *)prepared;
    const bool is_one_row = frame.rows == 1 && frame.size[AXIS_CHANNEL] == 1;
    void *function = functions[is_one_row && functions[FOR_ONE_ROW] ? FOR_ONE_ROW : FOR_ANY_BOX];
    return gpu_launch_program(session, function, grid, work, &frame, sizeof frame, error);
}
