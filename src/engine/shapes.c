#include "engine/shapes.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"
#include "formula/formula.h"
#include "graph/halo.h"

conv_status plan_broadcast(const conv_plan *plan, const job *job, int64_t extent[AXES],
                           conv_error *error) {
    static const char *const units[AXES] = {"columns", "rows", "pages", "channels", "items"};
    for (int axis = 0; axis < AXES; axis++) {
        extent[axis] = 1;
        for (int k = 0; k < job->input_count; k++) {
            const int64_t own = axis < FILTER_AXES     ? job->in[k].extent[axis]
                                : axis == AXIS_CHANNEL ? job_colours(&job->in[k])
                                                       : job->in[k].part.samples.items;
            if (own == 1 || (plan->weight_inputs >> k & 1 && axis < FILTER_AXES &&
                             plan->along[axis].is_filtered))
                continue;
            if (extent[axis] != 1 && extent[axis] != own)
                return FAIL(error, CONV_ERROR_ARGUMENT,
                            "the inputs differ in size: one has %" PRId64
                            " %s, and another %" PRId64,
                            extent[axis], units[axis], own);
            extent[axis] = own;
        }
    }
    return CONV_OK;
}

static conv_status check_regions(const conv_plan_options *options, const int64_t *extent,
                                 conv_error *error) {
    for (int64_t k = 0; k < options->region_count; k++) {
        const conv_region *region = &options->regions[k];
        if (region->x >= extent[AXIS_X] || region->x + region->width <= 0 ||
            region->y >= extent[AXIS_Y] || region->y + region->height <= 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the region %" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64
                        " lies outside the %" PRId64 "x%" PRId64 " image",
                        region->x, region->y, region->width, region->height, extent[AXIS_X],
                        extent[AXIS_Y]);
    }
    return CONV_OK;
}

conv_status plan_resize(const conv_plan *plan, int64_t extent[FILTER_AXES], conv_error *error) {
    static const char *const sides[] = {"wide", "high", "deep"};
    TRY(check_regions(&plan->options, extent, error));
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t growth = plan->along[axis].growth;
        if (extent[axis] + growth < 1)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the mode valid leaves nothing: the filter is %" PRId64
                        " %s, larger than the image's %" PRId64 "; use the mode same",
                        1 - growth, sides[axis], extent[axis]);
        extent[axis] = divide_up(extent[axis] + growth, plan->options.step[axis]);
    }
    return CONV_OK;
}

conv_status conv_plan_output(const conv_plan *plan, conv_array *shape, int64_t origin[3],
                             conv_error *error) {
    if (!plan || !shape)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_output: an argument is NULL");
    int64_t extent[] = {shape->width, shape->height, shape->depth};
    TRY(plan_resize(plan, extent, error));
    shape->width = extent[AXIS_X];
    shape->height = extent[AXIS_Y];
    shape->depth = extent[AXIS_Z];
    const bool has_alpha = shape->alpha != CONV_ALPHA_NONE;
    shape->channels = (shape->channels - has_alpha) * plan->result_count + has_alpha;
    for (int axis = 0; origin && axis < FILTER_AXES; axis++)
        origin[axis] = plan->along[axis].start;
    return CONV_OK;
}

conv_status conv_plan_reach(const conv_plan *plan, int64_t before[3], int64_t after[3],
                            conv_error *error) {
    if (!plan || !before || !after)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_reach: an argument is NULL");
    const int64_t side = CONV_MAX_IMAGE_SIDE;
    job any = {plan->input_count, plan->result_count, .memory = 0};
    for (int k = 0; k < any.input_count; k++) {
        array samples = {.type = CONV_U8, .size = {side, side, side, 1, 1}};
        for (int axis = 0; axis < FILTER_AXES && plan->formula && plan->weight_inputs >> k & 1;
             axis++)
            samples.size[axis] = max64(plan->formula->sides[k][axis], 1);
        any.in[k] = job_array_of(&samples);
    }
    stage stages[CONV_MAX_CHAIN];
    graph graph;
    conv_status status = job_graph(plan, &any, &graph, stages, error);
    if (status == CONV_OK)
        status = graph_allocate_boxes(&graph);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        before[axis] = after[axis] = 0;
    for (int k = 0; k < any.input_count && status == CONV_OK; k++) {
        const box needed = graph_input_box(&graph, k, &FIRST_SAMPLE, UNBOUNDED);
        if (plan->weight_inputs >> k & 1 || box_samples(&needed) == 0)
            continue;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            const int64_t start = plan->along[axis].start;
            before[axis] = max64(before[axis], start - needed.along[axis].first);
            after[axis] = max64(after[axis], span_end(needed.along[axis]) - 1 - start);
        }
    }
    graph_release(&graph);
    return status;
}
