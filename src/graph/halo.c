#include "graph/halo.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* The samples of a value that a border puts at the wanted places. */
static span through_border(span wanted, conv_border border, const node *value, int axis,
                           placing how) {
    const int64_t extent = value->extent[axis];
    int64_t first = wanted.first, end = span_end(wanted);
    if (how == AT_ITS_PLACE && first >= 0 && end <= extent)
        return wanted;
    bool wraps = border == CONV_BORDER_WRAP;
    if (wraps && !(value->periodic_axes >> axis & 1))
        return (span){0, extent};
    if (wraps || how == ANYWHERE)
        return wanted.count < extent ? wanted : (span){0, extent};
    if (border == CONV_BORDER_SYMMETRIC || border == CONV_BORDER_REFLECT101) {
        first = min64(first, 2 * extent - 1 - end);
        end = max64(end, 1 - wanted.first);
    }
    first = min64(max64(first, 0), extent - 1);
    return (span){first, max64(min64(end, extent) - first, 1)};
}

static span span_to_upsample(int64_t step, int64_t extent, span outputs, placing how) {
    if (how != AT_ITS_PLACE)
        return (span){0, min64(divide_up(outputs.count - 1, step) + 1, extent)};
    const int64_t first = outputs.first / step;
    return (span){first, (span_end(outputs) - 1) / step + 1 - first};
}

/* An output that is near an end takes that end's margin, or the other's if they wrap round. */
static span span_to_fold(const node *fold, int axis, span outputs, placing how) {
    const int64_t before = fold->footprint.along[axis].before;
    const int64_t after = fold->footprint.along[axis].after;
    const int64_t extent = fold->extent[axis], padded = before + extent + after;
    if (fold->footprint.border == CONV_BORDER_WRAP && padded > extent)
        return (span){0, padded};
    if (how != AT_ITS_PLACE)
        return (span){0, min64(outputs.count + 2 * (before + after), padded)};
    const int64_t first = outputs.first <= before ? 0 : outputs.first + before;
    const int64_t end = span_end(outputs) >= extent - after ? padded : span_end(outputs) + before;
    return (span){first, end - first};
}

/* The places of an argument that some outputs of a node depend on. */
static span span_needed(const graph *graph, const node *user, int index, int axis, span outputs,
                        placing how) {
    const node *arg = graph_arg(graph, user, index);
    if (axis == AXIS_CHANNEL)
        return (span){0, arg->extent[axis]};
    if (user->kind == NODE_UPSAMPLE && axis != AXIS_ITEM)
        return span_to_upsample(user->footprint.along[axis].step, arg->extent[axis], outputs, how);
    if (user->kind == NODE_FOLD && axis != AXIS_ITEM)
        return span_to_fold(user, axis, outputs, how);
    bool has_footprint = user->kind == NODE_CONVERT || node_is_filter(user);
    if (user->kind == NODE_CORRELATE_ARRAYS && axis != AXIS_ITEM)
        has_footprint = !node_has_bank_along(graph, user, axis);
    if (has_footprint && index == 1) /* weights */
        return (span){0, arg->extent[axis]};
    if (!has_footprint || axis == AXIS_ITEM)
        return arg->extent[axis] == user->extent[axis] ? outputs : (span){0, 1};
    const struct axis_footprint *reach = &user->footprint.along[axis];
    const int64_t lowest = reach->step > 0 ? outputs.first : span_end(outputs) - 1;
    span wanted = {reach->start + reach->step * lowest - reach->before,
                   llabs(reach->step) * (outputs.count - 1) + 1 + reach->before + reach->after};
    /* A NODE_CONVERT with a border may itself be asked for places outside. */
    bool can_leave = user->kind != NODE_CORRELATE || reach->before + reach->after > 0 ||
                     node_grows(graph, user, axis);
    if (!user->footprint.has_border || !can_leave || how == UNBOUNDED)
        return wanted;
    return through_border(wanted, user->footprint.border, arg, axis, how);
}

static void add_need(const node *value, int axis, span wanted, placing how, span *needed) {
    if (needed->count > 0) {
        wanted = span_hull(*needed, wanted);
        bool is_periodic = axis < FILTER_AXES && value->periodic_axes >> axis & 1;
        if (is_periodic && how != UNBOUNDED && wanted.count >= value->extent[axis])
            wanted = (span){0, value->extent[axis]};
    }
    *needed = wanted;
}

void graph_boxes(const graph *graph, const box *results, placing how, box *boxes) {
    memset(boxes, 0, (size_t)graph->end * sizeof *boxes);
    for (node_id id = graph->end - 1; id > NO_NODE; id--) {
        const node *user = &graph->nodes[id];
        if (user->result) {
            boxes[id] = *results;
            boxes[id].along[AXIS_CHANNEL] = (span){0, user->extent[AXIS_CHANNEL]};
        }
        for (int k = 0; k < MOST_ARGS && boxes[id].along[AXIS_X].count > 0; k++)
            for (int axis = 0; axis < AXES && user->args[k]; axis++) {
                const node *arg = graph_arg(graph, user, k);
                add_need(arg, axis, span_needed(graph, user, k, axis, boxes[id].along[axis], how),
                         how, &boxes[user->args[k]].along[axis]);
            }
    }
}

conv_status graph_allocate_boxes(graph *graph) {
    graph->boxes = malloc((size_t)graph->end * sizeof *graph->boxes);
    return graph->boxes ? CONV_OK : OUT_OF_MEMORY(graph->error);
}

box graph_input_box(graph *graph, int input, const box *results, placing how) {
    graph_boxes(graph, results, how, graph->boxes);
    EACH_NODE (id, graph)
        if (graph->nodes[id].kind == NODE_INPUT && graph->nodes[id].input == input)
            return graph->boxes[id];
    return graph->boxes[NO_NODE];
}

void graph_halo(graph *graph, int64_t halo[AXES]) {
    graph_boxes(graph, &FIRST_SAMPLE, UNBOUNDED, graph->boxes);
    memset(halo, 0, AXES * sizeof *halo);
    EACH_NODE (id, graph)
        for (int axis = 0; axis < FILTER_AXES && graph->nodes[id].kind == NODE_INPUT; axis++)
            halo[axis] = max64(halo[axis], graph->boxes[id].along[axis].count - 1);
}
