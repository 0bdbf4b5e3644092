/* Walking a route: where each pass and step reads and writes. */
#include "base/error.h"
#include "base/numbers.h"
#include "engine/pieces.h"
#include "engine/route/ends.h"

/* Padding on the left comes in these, which keeps the rows' vectors aligned. */
enum { ALIGNED_PIXELS = 4 };

/* An array as the passes take it, and the place in it of the stage's first output. */
typedef struct cursor {
    array samples;
    int64_t origin[FILTER_AXES];
} cursor;

typedef struct journey {
    const route *way;
    const rules *law;
    walker *visitor;
    const window *out;
    int64_t channels; /* that are filtered */
} journey;

static array as_operand(const journey *trip, const array *samples) {
    return trip->way->planar ? channels_of(samples, trip->channels) : *samples;
}

static conv_status take_step(const journey *trip, pointwise work, conv_error *error) {
    return trip->visitor->on_step ? trip->visitor->on_step(trip->visitor, &work, error) : CONV_OK;
}

static conv_status load(const journey *trip, const array *in, cursor *source, conv_error *error) {
    const conv_filter *filter = trip->way->whole->filter;
    array padded = {.type = rules_real_type(trip->law),
                    .channels = rules_divide(trip->law) ? 2 : 1,
                    .items = in->items * trip->channels};
    int64_t from[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int64_t before = round_up(filter->anchor[axis], axis == AXIS_X ? ALIGNED_PIXELS : 1);
        int64_t after = filter->size[axis] - 1 - filter->anchor[axis];
        padded.size[axis] = before + trip->out->samples.size[axis] + after;
        from[axis] = source->origin[axis] - before;
        source->origin[axis] = before;
    }
    source->samples = workspace_take(trip->visitor->space, padded, false);
    array target = as_operand(trip, &source->samples);
    return take_step(trip, ends_load(trip->law, in, from, &target), error);
}

static conv_status run_pass(const journey *trip, const route_pass *pass, operands operands,
                            bool is_last, conv_error *error) {
    if (!trip->visitor->on_pass)
        return CONV_OK;
    if (form_stands_for_z(pass->filter))
        operands = (struct operands){.in = array_swap(operands.in, AXIS_Y, AXIS_Z),
                                     .out = array_swap(operands.out, AXIS_Y, AXIS_Z),
                                     .origin = {operands.left, operands.front, operands.top}};
    if (pass->filter->weights.trimmed.depth == 1) {
        array_narrow(&operands.in, AXIS_Z, operands.front, operands.out.depth);
        operands.front = 0;
    }
    if (pass->filter->weights.members > 1) {
        operands.first_member = trip->out->first[AXIS_ITEM];
        operands.items_per_member = trip->way->planar ? trip->channels : 1;
    }
    operands.memory = trip->visitor->kernel_memory;
    problem problem = ends_problem(trip->way, trip->law, pass, &operands, is_last);
    return trip->visitor->on_pass(trip->visitor, pass, &problem, &operands, error);
}

/* A pass's output: the stage's own along most axes, but all that is needed along those that later
 * passes will filter. Moves the cursor's origin into it. */
static operands lay_out_pass(const journey *trip, unsigned later_axes, cursor *at) {
    const conv_filter *filter = trip->way->whole->filter;
    operands operands = {.in = at->samples, .out = at->samples};
    operands.out.type = rules_real_type(trip->law);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        span kept = {at->origin[axis], trip->out->samples.size[axis]};
        if (later_axes & 1u << axis)
            kept = trip->way->loads ? (span){0, at->samples.size[axis]}
                                    : span_needed(filter, axis, trip->law->asked.border, kept,
                                                  at->samples.size[axis]);
        operands.origin[axis] = kept.first;
        operands.out.size[axis] = kept.count;
        at->origin[axis] -= kept.first;
    }
    return operands;
}

/* Leaves the part's result in `sums`, which is the last pass's output. */
static conv_status walk_part(const journey *trip, const route_part *part, cursor at,
                             const array *sums, conv_error *error) {
    workspace *space = trip->visitor->space;
    int64_t used = space->used;
    for (int k = 0; k < part->pass_count; k++) {
        unsigned later_axes = 0;
        for (int later = k + 1; later < part->pass_count; later++)
            later_axes |= part->passes[later].filter->axes;
        operands operands = lay_out_pass(trip, later_axes, &at);
        at.samples = operands.out = later_axes ? workspace_take(space, operands.out, false) : *sums;
        TRY(run_pass(trip, &part->passes[k], operands, !later_axes, error));
    }
    space->used = used;
    return CONV_OK;
}

static conv_status walk_and_finish(const journey *trip, cursor source, conv_error *error) {
    const route *way = trip->way;
    array centre = source.samples, sums[CONV_MAX_TERMS];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        array_narrow(&centre, axis, source.origin[axis], trip->out->samples.size[axis]);
    array like = centre;
    like.type = rules_real_type(trip->law);
    for (int t = 0; t < way->part_count; t++) {
        array result =
            way->parts[t].pass_count ? workspace_take(trip->visitor->space, like, false) : centre;
        TRY(walk_part(trip, &way->parts[t], source, &result, error));
        sums[t] = as_operand(trip, &result);
    }
    centre = as_operand(trip, &centre);
    return take_step(trip, ends_finish(way, trip->law, &centre, sums, &trip->out->samples), error);
}

window window_swap(window part, int axis) {
    int64_t first = part.first[AXIS_X];
    part.first[AXIS_X] = part.first[axis];
    part.first[axis] = first;
    part.samples = array_swap(part.samples, AXIS_X, axis);
    return part;
}

conv_status route_walk(const route *way, const rules *law, window in, window out, walker *visitor,
                       conv_error *error) {
    if (way->whole->fit.swapped != AXIS_X) {
        in = window_swap(in, way->whole->fit.swapped);
        out = window_swap(out, way->whole->fit.swapped);
    }
    journey trip = {way, law, visitor, &out, filtered_channels(law, &in.samples)};
    cursor source = {.samples = way->planar ? planes_of(&in.samples) : in.samples};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        source.origin[axis] = out.first[axis] - in.first[axis];
    int64_t used = visitor->space->used;
    if (way->loads)
        TRY(load(&trip, &in.samples, &source, error));
    array target = way->planar ? planes_of(&out.samples) : out.samples;
    TRY(way->finishes ? walk_and_finish(&trip, source, error)
                      : walk_part(&trip, &way->parts[0], source, &target, error));
    visitor->space->used = used;
    return CONV_OK;
}
