#include "engine/launches.h"

#include <assert.h>

#include "base/numbers.h"
#include "base/precision.h"
#include "core/border.h"
#include "graph/program.h"
#include "graph/weights.h"

/* ---- Correlations ---- */

static array as_operand(const node *value, const array *samples) {
    if (value->layout != LAYOUT_PLANAR)
        return *samples;
    array planes = array_planes(samples);
    planes.channels += value->is_pair;
    return planes;
}

static int page_axis(const node *correlate) {
    return weights_stand_for_z(correlate->correlate.weights) ? AXIS_Y : AXIS_Z;
}

int64_t launch_pages(const graph *graph, node_id id, const window *values) {
    return values[id].samples.size[page_axis(&graph->nodes[id])];
}

operands launch_operands(const graph *graph, node_id id, const window *values, int64_t first) {
    const node *correlate = &graph->nodes[id];
    const analysis *filter = &correlate->correlate.weights->analysis;
    const window *in = &values[correlate->args[0]], *out = &values[id];
    const struct axis_footprint *along = correlate->footprint.along;
    operands made = {.in = as_operand(graph_arg(graph, correlate, 0), &in->samples),
                     .out = as_operand(correlate, &out->samples)};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        made.origin[axis] =
            out->first[axis] * along[axis].step + along[axis].start - in->first[axis];
    if (page_axis(correlate) == AXIS_Y)
        made = (operands){.in = array_swap(made.in, AXIS_Y, AXIS_Z),
                          .out = array_swap(made.out, AXIS_Y, AXIS_Z),
                          .origin = {made.left, made.front, made.top}};
    made.skipped[AXIS_X] = along[AXIS_X].step - 1;
    made.skipped[AXIS_Y] = along[page_axis(correlate) == AXIS_Y ? AXIS_Z : AXIS_Y].step - 1;
    if (filter->trimmed.depth == 1) {
        int64_t page = border_fold(CONV_BORDER_WRAP, made.front + first, made.in.depth);
        int64_t count = min64(made.out.depth - first, made.in.depth - page);
        array_narrow(&made.in, AXIS_Z, page, count);
        array_narrow(&made.out, AXIS_Z, first, count);
        made.front = 0;
    }
    if (filter->members > 1) {
        made.first_member = out->first[AXIS_ITEM];
        made.items_per_member = made.out.items / out->samples.items;
    }
    return made;
}

static bool can_leave_range(const problem *problem) {
    if (type_is_float(problem->out_type))
        return false;
    if (facts_of(problem->in_type)->lowest < 0)
        return true;
    const analysis *filter = problem->filter;
    double gain = problem->scale * type_full_scale(problem->in_type);
    double most = filter->magnitude ? analysis_magnitude(filter) : filter->positive_sum;
    double least = filter->magnitude ? 0 : filter->negative_sum;
    most = problem->alpha == ALPHA_WEIGHTED ? 1 : most;
    double low = fmin(gain * most, gain * least), high = fmax(gain * most, gain * least);
    if (problem->absolute) {
        high = fmax(high, -low);
        low = 0;
    }
    /* A quarter of a level is slack for rounding errors; clamping starts at half a level. */
    return low + problem->bias < facts_of(problem->out_type)->lowest - 0.25 ||
           high + problem->bias > type_full_scale(problem->out_type) + 0.25;
}

problem launch_problem(const graph *graph, node_id id, const operands *operands) {
    const node *correlate = &graph->nodes[id];
    const correlation *own = &correlate->correlate;
    const bool is_precise = graph->real == CONV_F64;
    problem made = {.filter = &own->weights->analysis,
                    .border = correlate->footprint.has_border ? correlate->footprint.border
                                                              : CONV_BORDER_EDGE,
                    .in_type = operands->in.type,
                    .out_type = operands->out.type,
                    .channels = (int)operands->in.channels,
                    .alpha = own->alpha,
                    .scale = as_held(own->scale, is_precise),
                    .bias = as_held(own->bias, is_precise),
                    .alpha_gain = (float)own->alpha_gain,
                    .absolute = own->absolute,
                    .on_differences = own->kernel_takes_differences,
                    .has_step = node_has_step(correlate),
                    .divided_later = correlate->is_pair};
    made.may_clamp = can_leave_range(&made);
    return made;
}

/* ---- Programs ---- */

/* Steps and repeats go into the strides, so that a load only ever adds an origin. */
static void set_view(const graph *graph, const struct view_source *source,
                     const int64_t extent[AXES], const box *over, const window *values, int index,
                     pointwise *work) {
    const node *value = &graph->nodes[source->convert ? source->convert : source->array];
    const window *whole = &values[source->array];
    array view = whole->samples;
    view.offset +=
        source->channel * view.channel_stride + (int64_t)source->part * type_size(view.type);
    view.channel_stride *= source->channels > 1;
    int64_t origin[AXES] = {0};
    for (int axis = 0; axis < AXES; axis++) {
        if (axis == AXIS_CHANNEL)
            continue;
        const bool moves = source->convert && axis < FILTER_AXES;
        if (moves && node_is_adjoint(value)) {
            const int64_t first = value->footprint.along[axis].before - whole->first[axis];
            view.offset += first * view.strides[axis];
            view.size[axis] = value->extent[axis];
            origin[axis] = over->along[axis].first;
            continue;
        }
        const bool repeats = value->extent[axis] != extent[axis];
        const int64_t step = repeats ? 0 : moves ? value->footprint.along[axis].step : 1;
        const int64_t start = moves ? value->footprint.along[axis].start : 0;
        origin[axis] = start + step * over->along[axis].first - whole->first[axis];
        if (repeats && moves && value->footprint.has_border) {
            /* The one place that it reads may lie in the border, which a stride cannot apply. */
            origin[axis] = border_fold(value->footprint.border, origin[axis], view.size[axis]);
            if (origin[axis] == OUTSIDE) {
                origin[axis] = view.size[axis]; /* so that every load lies past the end */
                continue;
            }
        }
        if (step != 1 || axis == AXIS_ITEM) {
            array_narrow(&view, axis, origin[axis], over->along[axis].count);
            view.strides[axis] *= step;
            origin[axis] = 0;
        }
    }
    pointwise_set_view(work, index, &view, origin);
}

static void begin_work(const fused_program *program, const box *outputs, const double *parameters,
                       pointwise *work) {
    int64_t size[AXES];
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = axis == AXIS_CHANNEL ? program->channels : outputs->along[axis].count;
    pointwise_begin(work, &program->code, size);
    for (int index = 0; index < program->code.constant_count; index++) {
        const struct constant_source *source = &program->constants[index];
        pointwise_set_constant(
            work, index, source->parameter ? parameters[source->parameter - 1] : source->value);
    }
}

static inline bool is_inside(const pointwise_frame *frame, int index) {
    const pointwise_view *view = &frame->views[index];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (view->origin[axis] < 0 || view->origin[axis] + frame->size[axis] > view->extent[axis])
            return false;
    return true;
}

void launch_pointwise(const graph *graph, node_id id, const window *values,
                      const double *parameters, pointwise *work) {
    const node *root = &graph->nodes[id];
    const fused_program *program = root->program;
    const box outputs = box_of(&values[id]);
    begin_work(program, &outputs, parameters, work);
    for (int index = 0; index < program->view_count; index++) {
        set_view(graph, &program->views[index], root->extent, &outputs, values, index, work);
        assert(!(program->code.formats[index] & STAYS_INSIDE) || is_inside(&work->frame, index));
    }
    pointwise_merge_channels(work, program->view_count);
}

/* ---- Programs with sums ---- */

/* Each view lies over the box of its own value. A thread that asks for any other place, at the edge
 * of a tile, gets some sample of that box. */
static void set_fused_view(const graph *graph, const node *root, const box *outputs,
                           const box *boxes, const window *values, int index, pointwise *work) {
    const fused_program *program = root->program;
    const struct view_source *source = &program->views[index];
    const node_id value = source->convert ? source->convert : source->array;
    const int placed = program->sums.views[index].placement;
    int64_t extent[AXES];
    memcpy(extent, root->extent, sizeof extent);
    box over = boxes[value];
    over.along[AXIS_ITEM] = outputs->along[AXIS_ITEM];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        extent[axis] = program->sums.placements[placed].along[axis].extent;
        if (graph->nodes[value].extent[axis] != extent[axis]) /* it repeats at every place */
            over.along[axis] = (span){-LONGEST_FUSED_AXIS, INT64_C(4) * LONGEST_FUSED_AXIS};
    }
    set_view(graph, source, extent, &over, values, index, work);
    pointwise_view *view = &work->frame.views[index];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        view->origin[axis] +=
            (int)((placed ? 0 : outputs->along[axis].first) - over.along[axis].first);
}

void launch_fused(const graph *graph, node_id id, const box *boxes, const window *values,
                  const double *parameters, fused_work *work) {
    const node *root = &graph->nodes[id];
    const fused_program *program = root->program;
    box outputs = boxes[id];
    for (int index = program->load_count; index < program->view_count; index++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            outputs.along[axis] =
                span_hull(outputs.along[axis], boxes[program->views[index].array].along[axis]);
    begin_work(program, &outputs, parameters, &work->pointwise);
    for (int index = 0; index < program->view_count; index++)
        set_fused_view(graph, root, &outputs, boxes, values, index, &work->pointwise);
    work->sums = &program->sums;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        work->first[axis] = (int)outputs.along[axis].first;
}
