/* Means of resident arrays, by kernels/means.cl. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/programs.h"
#include "gpu/session.h"
#include "gpu/sources.h"

conv_status gpu_add_to_means(session *session, void *means, means_frame frame, conv_error *error) {
    static const program_spec spec = {.functions = {"add_to_means"},
                                      .files = {means_header_source, means_source},
                                      .is_built_in = true,
                                      .defines = {{"PRECISE", 1}},
                                      .define_count = 1};
    gpu *gpu = session_gpu(session);
    void **functions;
    TRY(program_keep(gpu, &spec, &functions, error));
    int64_t count = 1, rows = 1;
    for (int axis = 0; axis < AXES; axis++) {
        count *= frame.kept[axis];
        rows *= axis == AXIS_X ? 1 : frame.summed[axis];
    }
    for (frame.lanes = 1;
         frame.lanes < min64(divide_up(frame.summed[AXIS_X], MEANS_LOADS), MEANS_THREADS);)
        frame.lanes *= 2;
    frame.parts =
        (int)min64(divide_up(MEANS_GROUPS, count), divide_up(rows * frame.lanes, MEANS_THREADS));
    session_launching(session);
    for (int adds_parts = 0; adds_parts <= 1; adds_parts++) {
        const gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(session->workspace[session->queue]),
                                          GPU_BUFFER_ARGUMENT(means), GPU_ARGUMENT(frame),
                                          GPU_ARGUMENT(adds_parts)};
        const gpu_grid grid = {count * (adds_parts ? 1 : frame.parts), 1, 1,
                               .threads = MEANS_THREADS};
        TRY(gpu->api->launch(session_queue(session), functions[0], grid, arguments,
                             COUNT_OF(arguments), error));
    }
    return CONV_OK;
}
