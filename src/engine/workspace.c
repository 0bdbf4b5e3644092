#include "engine/workspace.h"

#include <assert.h>

#include "base/numbers.h"
#include "graph/program.h"

enum { VECTOR_BYTES = 16, LINE_BYTES = 128, ARRAY_ALIGNMENT = 256 };

/* Rows that are aligned already stay packed, since they then travel as one block. They still take
 * the room of padded ones, so that a smaller array never needs more than a larger. */
int64_t workspace_shape(array *view, bool planar) {
    array packed = planar ? array_planes(view) : *view;
    const int64_t row_bytes = array_row_bytes(&packed);
    int64_t bytes =
        array_pack(&packed, row_bytes > INT64_C(16) * LINE_BYTES ? LINE_BYTES : VECTOR_BYTES);
    if (row_bytes % VECTOR_BYTES == 0)
        array_pack(&packed, 1);
    *view = planar ? array_of_planes(&packed, view->channels) : packed;
    return bytes;
}

/* The job's array that a value is, or NULL. */
static const job_array *array_of(const job *job, const node *value) {
    return value->kind == NODE_INPUT ? &job->in[value->input]
           : value->result           ? &job->out[value->result - 1]
                                     : NULL;
}

static bool lies_in(const workspace *space, const node *value) {
    return value->kind == NODE_INPUT ? space->holds_inputs
           : value->result           ? space->holds_results
                                     : value->is_stored;
}

/* A pair is planar, with its two parts side by side. */
static int64_t shape_value(const node *value, const box *part, window *shaped) {
    *shaped = window_over(&(array){.type = value->type}, part);
    array *view = &shaped->samples;
    if (!value->is_pair)
        return workspace_shape(view, value->layout == LAYOUT_PLANAR);
    const int64_t channels = view->channels;
    view->items *= channels;
    view->channels = 2;
    int64_t bytes = workspace_shape(view, false);
    *view = array_of_planes(view, channels);
    return bytes;
}

/* Whether a value is still needed when a later one is made. */
static bool lasts_until(const graph *graph, const workspace *space, node_id id, node_id later) {
    const node *value = &graph->nodes[id];
    if (value->result || (space->keeps_stages && (value->stage || value->kind == NODE_INPUT)))
        return true;
    for (node_id user = later; user < graph->end; user++)
        if (launch_uses(&graph->nodes[user], id))
            return true;
    return false;
}

/* The lowest offset at which a value meets no earlier one that is still needed. */
static int64_t first_fit(const graph *graph, const workspace *space, node_id id) {
    int64_t offset = 0;
    for (node_id other = 1; other < id; other++) {
        const node *placed = &graph->nodes[other];
        if (offset < placed->offset + placed->capacity &&
            placed->offset < offset + graph->nodes[id].capacity &&
            lasts_until(graph, space, other, id)) {
            offset = placed->offset + placed->capacity;
            other = NO_NODE;
        }
    }
    return offset;
}

int64_t workspace_plan(graph *graph, const int64_t size[AXES], const workspace *space) {
    box tile = box_of_size(size), *boxes = graph->boxes;
    graph_boxes(graph, &tile, ANYWHERE, boxes);
    int64_t total = 0;
    EACH_NODE (id, graph) {
        node *value = &graph->nodes[id];
        window unused;
        value->offset = value->capacity = 0;
        if (!lies_in(space, value))
            continue;
        value->capacity = round_up(shape_value(value, &boxes[id], &unused), ARRAY_ALIGNMENT);
        value->offset = first_fit(graph, space, id);
        total = max64(total, value->offset + value->capacity);
    }
    return total;
}

void workspace_bind(const graph *graph, const job *job, const box *tile, placing how,
                    const workspace *space, box *boxes, window *values) {
    graph_boxes(graph, tile, how, boxes);
    EACH_NODE (id, graph) {
        const node *value = &graph->nodes[id];
        const job_array *given = array_of(job, value);
        if (lies_in(space, value)) {
            int64_t bytes = shape_value(value, &boxes[id], &values[id]);
            assert(bytes <= value->capacity);
            (void)bytes;
            values[id].samples.base = space->base;
            values[id].samples.offset = value->offset;
            values[id].samples.resident = space->resident;
        } else if (given) {
            values[id] = how == AT_ITS_PLACE ? window_crop(&given->part, &boxes[id])
                                             : window_over(&given->part.samples, &boxes[id]);
        }
    }
}
