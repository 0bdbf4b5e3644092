/* Reads a correlation's argument with its border, where no kernel could apply that border. */
#include "base/error.h"
#include "graph/lower/lower.h"

/* A load's places are 32-bit, and one that wraps round sees the whole axis. */
#define LONGEST_WRAPPED_AXIS (INT64_C(1) << 30)

node_id graph_reread(graph *graph, node_id value, const footprint *footprint,
                     const int64_t extent[AXES]) {
    const bool is_pair = graph->nodes[value].is_pair;
    node_id parts[2];
    for (int part = 0; part <= is_pair; part++) {
        node read = convert_node(graph, value, 0, extent[AXIS_CHANNEL]);
        read.footprint = *footprint;
        read.convert.part = part;
        memcpy(read.extent, extent, sizeof read.extent);
        parts[part] = graph_add(graph, &read);
    }
    return is_pair ? graph_pair(graph, parts[0], parts[1]) : parts[0];
}

static int64_t longest_wrapped_axis(const node *correlate) {
    int64_t longest = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *reach = &correlate->footprint.along[axis];
        if (correlate->footprint.border == CONV_BORDER_WRAP && reach->before + reach->after > 0)
            longest = correlate->extent[axis] > longest ? correlate->extent[axis] : longest;
    }
    return longest;
}

/* A kernel counts the samples of a row in 32 bits, so one channel may be as long as four. */
static bool kernels_can_wrap(const node *correlate) {
    const int64_t *extent = correlate->extent;
    return longest_wrapped_axis(correlate) <= CONV_MAX_IMAGE_SIDE ||
           (extent[AXIS_X] * extent[AXIS_CHANNEL] <= 4 * CONV_MAX_IMAGE_SIDE &&
            extent[AXIS_Y] <= CONV_MAX_IMAGE_SIDE && extent[AXIS_Z] <= CONV_MAX_IMAGE_SIDE);
}

/* A kernel for a flat filter takes each page alone, and knows of no page outside. */
static bool needs_pages_outside(const graph *graph, const node *correlate) {
    const weights *own = correlate->correlate.weights;
    return own->analysis.trimmed.depth == 1 &&
           node_grows(graph, correlate, weights_stand_for_z(own) ? AXIS_Y : AXIS_Z);
}

bool border_needs_padding(const graph *graph, const node *correlate) {
    return correlate->footprint.has_border &&
           (!kernels_can_wrap(correlate) || needs_pages_outside(graph, correlate));
}

node_id pad_borders(graph *to, const node *old, const void *user) {
    (void)user;
    if (old->kind != NODE_CORRELATE || !border_needs_padding(to, old))
        return graph_add(to, old);
    if (longest_wrapped_axis(old) > LONGEST_WRAPPED_AXIS)
        graph_check(to, FAIL(to->error, CONV_ERROR_ARGUMENT,
                             "an axis that wraps round may have at most 2^30 samples"));
    const node value = *graph_arg(to, old, 0);
    footprint padded = {{{.step = 1}, {.step = 1}, {.step = 1}}, old->footprint.border, true};
    node inside = *old;
    if (only_converts(to, &value)) {
        node read = value;
        read.footprint = padded;
        inside.args[0] = graph_add(to, &read);
    } else {
        inside.args[0] = graph_reread(to, old->args[0], &padded, value.extent);
    }
    inside.footprint.has_border = false;
    return graph_add(to, &inside);
}
