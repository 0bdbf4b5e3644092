/* Gives a correlation the nodes round it that its kernel does at no cost:
 *
 *     convert -> correlate -> scale and bias -> encode
 *
 * Most plans are then one launch, from the caller's input to the caller's output. */
#include "core/problem.h"
#include "graph/lower/lower.h"

enum { MOST_INTERLEAVED = 4 };

/* A kernel writes as it reads. Other values lie as the first result does, to spare a last copy. */
layout layout_of(const graph *graph, const node *value, const target *target) {
    while (value->kind == NODE_CORRELATE && !value->result)
        value = graph_arg(graph, value, 0);
    if (value->kind == NODE_INPUT)
        return target->inputs[value->input];
    if (value->result)
        return target->results[value->result - 1];
    const int64_t channels = value->extent[AXIS_CHANNEL];
    bool interleaves =
        channels == 1 || (channels <= MOST_INTERLEAVED && target->results[0] == LAYOUT_INTERLEAVED);
    return interleaves && !value->is_pair ? LAYOUT_INTERLEAVED : LAYOUT_PLANAR;
}

bool kernels_take(const graph *graph, conv_type type, const target *target) {
    if (graph->real == CONV_F64)
        return type == CONV_F64;
    return type == CONV_U8 || type == CONV_U16 || type == CONV_F32 ||
           type_needs(type) & target->kernels_serve & (WITH_SIGNED | WITH_HALVES);
}

/* A kernel knows of no missing sample but the NaN that spreads. */
bool kernels_encode(const graph *graph, const node *encode, const target *target) {
    const encoding *as = &encode->encode.as;
    return kernels_take(graph, as->type, target) && !encode->args[2] &&
           as->alpha != CONV_ALPHA_MASK && (!as->has_nodata || isnan(as->nodata));
}

bool only_converts(const graph *graph, const node *tested) {
    return tested->kind == NODE_CONVERT && !tested->footprint.has_border &&
           node_keeps_places(graph, tested) && isnan(tested->convert.nodata) &&
           !graph_arg(graph, tested, 0)->is_pair;
}

bool take_scale(const graph *graph, const node *scale, correlation *into) {
    if (!(node_is(scale, OP_SCALE) || node_is(scale, OP_SCALE_ABSOLUTE)) ||
        !node_is_number(graph_arg(graph, scale, 1)) || !node_is_number(graph_arg(graph, scale, 2)))
        return false;
    into->scale = graph_arg(graph, scale, 1)->constant.value;
    into->bias = graph_arg(graph, scale, 2)->constant.value;
    into->absolute = node_is(scale, OP_SCALE_ABSOLUTE);
    return true;
}

static node read_directly(const graph *graph, node correlate, const target *target) {
    const node *convert = graph_arg(graph, &correlate, 0), *source = graph_arg(graph, convert, 0);
    if (only_converts(graph, convert) &&
        convert->extent[AXIS_CHANNEL] == source->extent[AXIS_CHANNEL] &&
        kernels_take(graph, source->type, target) &&
        layout_of(graph, source, target) != LAYOUT_STRIDED)
        correlate.args[0] = convert->args[0];
    return correlate;
}

node_id fuse_kernels(graph *to, const node *old, const void *user) {
    const target *target = user;
    if (old->kind == NODE_CORRELATE) {
        node direct = read_directly(to, *old, target);
        return graph_add(to, &direct);
    }
    node fused = *graph_arg(to, old, 0);
    if (fused.kind != NODE_CORRELATE || fused.uses > 1 || fused.is_pair || fused.stage)
        return graph_add(to, old);
    fused.uses = old->uses;
    const correlation *own = &fused.correlate;
    if (own->scale == 1 && own->bias == 0 && !own->absolute &&
        take_scale(to, old, &fused.correlate))
        return graph_add(to, &fused);
    if (old->kind != NODE_ENCODE || old->args[1] || !kernels_encode(to, old, target) ||
        memcmp(old->extent, fused.extent, sizeof old->extent) != 0 ||
        layout_of(to, old, target) != layout_of(to, &fused, target))
        return graph_add(to, old);
    fused.type = old->type;
    fused.result = old->result;
    fused.stage = old->stage;
    return graph_add(to, &fused);
}
