/* What a plan tells of shapes, with no samples. */
#include "base/error.h"
#include "engine/chain.h"
#include "engine/job.h"
#include "graph/halo.h"

conv_status conv_plan_output(const conv_plan *plan, conv_array *shape, int64_t origin[3],
                             conv_error *error) {
    if (!plan || !shape)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_output: an argument is NULL");
    int64_t extent[] = {shape->width, shape->height, shape->depth};
    TRY(chain_resize(plan, extent, error));
    shape->width = extent[AXIS_X];
    shape->height = extent[AXIS_Y];
    shape->depth = extent[AXIS_Z];
    for (int axis = 0; origin && axis < FILTER_AXES; axis++)
        origin[axis] = chain_start(plan, axis);
    return CONV_OK;
}

conv_status conv_plan_reach(const conv_plan *plan, int64_t before[3], int64_t after[3],
                            conv_error *error) {
    if (!plan || !before || !after)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_reach: an argument is NULL");
    const int64_t side = CONV_MAX_IMAGE_SIDE;
    const job_array any = job_array_of(&(array){.type = CONV_U8, .size = {side, side, side, 1, 1}});
    stage stages[CONV_MAX_CHAIN];
    graph graph;
    conv_status status =
        job_graph(plan, &(job){1, 1, {any}, {any}, .memory = 0}, &graph, stages, error);
    if (status == CONV_OK && (status = graph_allocate_boxes(&graph)) == CONV_OK) {
        box needed = graph_input_box(&graph, 0, &FIRST_SAMPLE, UNBOUNDED);
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            before[axis] = chain_start(plan, axis) - needed.along[axis].first;
            after[axis] = needed.along[axis].count - 1 - before[axis];
        }
    }
    graph_release(&graph);
    return status;
}
