/* The results are judged in patches. For each, every expression is worked out over the box that
 * the patch needs of it, as a value and a bound. None of the graph's passes or kernels is used. */
#include "engine/formula_verify.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"
#include "engine/formula_graph.h"
#include "engine/tiler.h"
#include "graph/stages.h"
#include "serial/bounded.h"

enum { PARTS = 32 };

/* A patch's side in the inputs: of a sample, and otherwise at least. */
enum { SAMPLED_SIDE = 8, LEAST_SIDE = 24 };

typedef struct check {
    const conv_plan *plan;
    const job *job;
    int first, end; /* results */
    bool is_precise, is_local, is_sampled;
    expression_facts *facts;
    tiling patches;
    const verdict *whole;
    verdict parts[PARTS];
    _Atomic conv_status status;
} check;

/* One channel of one item in a box of the results. */
typedef struct patch {
    const check *check;
    box results;
    int64_t channel;
    bounded_box *values; /* of each expression */
} patch;

/* ---- Boxes ---- */

static int64_t place_under(const conv_plan *plan, int axis, int64_t result) {
    return plan->along[axis].start + plan->options.step[axis] * result;
}

/* Where an expression holds its value for a place; or OUTSIDE. Under a wrapping border all values
 * repeat, so they are simply worked out beyond their ends. */
static int64_t held_place(const patch *self, expression_id id, int axis, int64_t place) {
    const int64_t extent = self->check->facts[id].extent[axis];
    const conv_border border = self->check->plan->options.border;
    return border == CONV_BORDER_WRAP && extent > 1 ? place : border_fold(border, place, extent);
}

static void need(const patch *self, expression_id id, int axis, int64_t place) {
    span *needed = &self->values[id].along[axis];
    const int64_t first = needed->count ? min64(needed->first, place) : place;
    *needed =
        (span){first, (needed->count ? max64(span_end(*needed), place + 1) : place + 1) - first};
}

/* An expression that is one long is repeated. */
static int64_t own_place(const patch *self, expression_id id, int axis, int64_t place) {
    return self->check->facts[id].extent[axis] > 1 ? place : 0;
}

static void need_repeated(const patch *self, expression_id id, int axis, int64_t first,
                          int64_t last) {
    need(self, id, axis, own_place(self, id, axis, first));
    need(self, id, axis, own_place(self, id, axis, last));
}

static int side_of(const formula *formula, const expression *filter, int axis) {
    return filter->kind == EXPRESSION_FILTER ? formula->filters[filter->index]->size[axis]
                                             : (int)max64(formula->sides[filter->index][axis], 1);
}

static void need_arguments(const patch *self, expression_id id, int axis) {
    const formula *formula = self->check->plan->formula;
    const expression *own = &formula->expressions[id];
    const span places = self->values[id].along[axis];
    for (int k = 0; k < COUNT_OF(own->args) && own->args[k] && own->kind == EXPRESSION_OPERATION;
         k++)
        need_repeated(self, own->args[k], axis, places.first, span_end(places) - 1);
    if (own->kind < EXPRESSION_FILTER)
        return;
    const int reach = side_of(formula, own, axis) - 1;
    for (int64_t place = places.first - reach; place < span_end(places) + reach; place++) {
        const int64_t held = held_place(self, id, axis, place);
        if (held != OUTSIDE || self->check->plan->options.border == CONV_BORDER_WRAP)
            need_repeated(self, own->args[0], axis, held, held);
    }
}

static void find_boxes(const patch *self) {
    const conv_plan *plan = self->check->plan;
    const formula *formula = plan->formula;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const span results = self->results.along[axis];
        for (int k = self->check->first; k < self->check->end; k++)
            need_repeated(self, formula->results[k], axis, place_under(plan, axis, results.first),
                          place_under(plan, axis, span_end(results) - 1));
        for (expression_id id = formula->end - 1; id > NO_EXPRESSION; id--)
            if (self->values[id].along[axis].count > 0)
                need_arguments(self, id, axis);
    }
}

/* ---- Values ---- */

/* A place that the window lacks wraps round to one that it has, or is not really needed. */
static double sample_at(const job_array *given, const int64_t place[FILTER_AXES], int64_t channel,
                        int64_t item) {
    const array *samples = &given->part.samples;
    const int64_t whole[AXES] = {place[AXIS_X], place[AXIS_Y], place[AXIS_Z], channel, item};
    int64_t offset = samples->offset;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t own = whole[axis] - given->part.first[axis];
        if (axis < FILTER_AXES && (own < 0 || own >= samples->size[axis]))
            own = border_fold(CONV_BORDER_WRAP, own, given->extent[axis]);
        offset += max64(min64(own, samples->size[axis] - 1), 0) * samples->strides[axis];
    }
    return sample_load((const char *)samples->base + offset, samples->type, 0);
}

static bounded input_at(const patch *self, int index, const int64_t place[FILTER_AXES]) {
    const check *check = self->check;
    const job_array *given = &check->job->in[index];
    const encoding as = formula_input(check->plan, check->job, index);
    const int64_t item = self->results.along[AXIS_ITEM].first, colours = job_colours(given);
    const double value = sample_at(given, place, colours > 1 ? self->channel : 0, item);
    if (value == nodata_of(&as) ||
        (as.alpha == CONV_ALPHA_MASK && sample_at(given, place, colours, item) == 0))
        return (bounded){NAN, 0};
    if (as.white != 0)
        return bounded_rounding((bounded){light_from_srgb(value, as.white), 0}, CURVE_STEPS,
                                check->is_precise);
    return bounded_rounding((bounded){value, 0}, 0, check->is_precise);
}

/* With 1 for opaque. */
static double alpha_at(const patch *self, const int64_t place[FILTER_AXES]) {
    const job_array *source = job_alpha_source(self->check->job);
    return sample_at(source, place, job_colours(source), self->results.along[AXIS_ITEM].first) /
           type_full_scale(source->encoding.type);
}

static bounded number_at(const check *check, double number) {
    const double held = as_held(number, check->is_precise);
    return bounded_rounding((bounded){number, fabs(held - number)}, 0, check->is_precise);
}

static bounded value_at(const patch *self, expression_id id, const int64_t place[FILTER_AXES]) {
    int64_t own[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        own[axis] = own_place(self, id, axis, place[axis]);
    return id ? *bounded_box_at(&self->values[id], own) : (bounded){0};
}

static bounded operation_at(const patch *self, expression_id id, const int64_t place[FILTER_AXES]) {
    const expression *own = &self->check->plan->formula->expressions[id];
    bounded args[3];
    for (int k = 0; k < COUNT_OF(args); k++)
        args[k] = value_at(self, own->args[k], place);
    if (self->check->facts[id].has_missing && operation_hides_holes(own->index) &&
        (isnan(args[0].value) || (own->index != OP_SELECT && isnan(args[1].value))))
        return (bounded){NAN, 0};
    return bounded_operation(own->index, args, self->check->is_precise);
}

/* The weights of an input that serve this patch. */
static conv_status draw_weights(const patch *self, expression_id id, conv_filter **filter,
                                conv_error *error) {
    const formula *formula = self->check->plan->formula;
    const expression *own = &formula->expressions[id];
    bounded_box taps;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const bool is_bank = !formula->sides[own->index][axis];
        taps.along[axis] =
            (span){is_bank ? self->values[id].along[axis].first : 0, side_of(formula, own, axis)};
    }
    conv_filter *drawn;
    TRY(filter_allocate(taps.along[AXIS_X].count, taps.along[AXIS_Y].count,
                        taps.along[AXIS_Z].count, 1, &drawn, error));
    for (int64_t index = 0; index < filter_volume(drawn); index++) {
        int64_t place[FILTER_AXES];
        bounded_box_place(&taps, index, place);
        drawn->weights[index] = input_at(self, own->index, place).value;
    }
    const bool flips = (own->kind == EXPRESSION_CONVOLUTION) != self->check->plan->options.flip;
    const conv_status status = filter_orient(drawn, drawn->anchor, flips, filter, error);
    conv_filter_destroy(drawn);
    return status;
}

static conv_status correlate(const patch *self, expression_id id, const conv_filter *filter,
                             const filter_traits *traits, conv_error *error) {
    const check *check = self->check;
    const stage definition =
        formula_stage(check->plan, check->job, filter, check->facts[id].has_missing);
    bounded_box padded = self->values[id];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        padded.along[axis].first -= filter->anchor[axis];
        padded.along[axis].count += filter->size[axis] - 1;
    }
    const bool heeds_alpha =
        traits && check->facts[id].has_alpha && stage_heeds_alpha(&definition, traits);
    bounded_box alpha = padded;
    alpha.samples = NULL;
    TRY(bounded_box_allocate(&padded, error));
    conv_status status = heeds_alpha ? bounded_box_allocate(&alpha, error) : CONV_OK;
    for (int64_t index = 0; index < bounded_box_count(&padded) && status == CONV_OK; index++) {
        int64_t place[FILTER_AXES];
        bounded_box_place(&padded, index, place);
        bool is_outside = false;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            place[axis] = held_place(self, id, axis, place[axis]);
            is_outside |= place[axis] == OUTSIDE && definition.border == CONV_BORDER_CONSTANT;
        }
        padded.samples[index] =
            is_outside ? number_at(check, definition.border_colour)
                       : value_at(self, check->plan->formula->expressions[id].args[0], place);
        if (heeds_alpha)
            alpha.samples[index].value =
                is_outside ? definition.border_alpha : alpha_at(self, place);
    }
    const bounded_filter how = {&definition, traits && stage_skips_missing(&definition, traits),
                                heeds_alpha ? &alpha : NULL, check->is_local};
    if (status == CONV_OK)
        status = bounded_correlate(&how, &padded, &self->values[id], error);
    free(alpha.samples);
    free(padded.samples);
    return status;
}

static conv_status evaluate(const patch *self, expression_id id, conv_error *error) {
    const conv_plan *plan = self->check->plan;
    const expression *own = &plan->formula->expressions[id];
    bounded_box *values = &self->values[id];
    TRY(bounded_box_allocate(values, error));
    if (own->kind == EXPRESSION_FILTER)
        return correlate(self, id, plan->formula->filters[own->index],
                         &plan->formula_traits[own->index], error);
    if (own->kind > EXPRESSION_FILTER) {
        conv_filter *filter;
        TRY(draw_weights(self, id, &filter, error));
        const conv_status status = correlate(self, id, filter, NULL, error);
        conv_filter_destroy(filter);
        return status;
    }
    for (int64_t index = 0; index < bounded_box_count(values); index++) {
        int64_t place[FILTER_AXES];
        bounded_box_place(values, index, place);
        values->samples[index] = own->kind == EXPRESSION_NUMBER
                                     ? number_at(self->check, own->number)
                                 : own->kind == EXPRESSION_INPUT ? input_at(self, own->index, place)
                                                                 : operation_at(self, id, place);
    }
    return CONV_OK;
}

/* ---- Judging ---- */

static expectation finish(const check *check, bounded value, double white) {
    const conv_plan_options *options = &check->plan->options;
    const bool is_precise = check->is_precise;
    if (options->scale != 1)
        value = bounded_operation(
            OP_MULTIPLY, (bounded[3]){value, number_at(check, options->scale)}, is_precise);
    value.value = options->absolute ? fabs(value.value) : value.value;
    if (options->bias != 0)
        value = bounded_operation(OP_ADD, (bounded[3]){value, number_at(check, options->bias)},
                                  is_precise);
    if (white != 0) {
        const double encoded = srgb_from_light(value.value, white);
        const double error = fmax(encoded - srgb_from_light(value.value - value.error, white),
                                  srgb_from_light(value.value + value.error, white) - encoded);
        value = bounded_rounding((bounded){encoded, error}, CURVE_STEPS, is_precise);
    }
    return (expectation){isinf(value.error) ? UNDEFINED : WITHIN_BOUNDS, value.value,
                         value.value - value.error, value.value + value.error};
}

static void judge_alpha(const patch *self, const job_array *out, const int64_t under[FILTER_AXES],
                        int64_t place[AXES], verdict *result) {
    const job_array *source = job_alpha_source(self->check->job);
    const double gain =
        type_full_scale(out->encoding.type) / type_full_scale(source->encoding.type);
    const bounded alpha = bounded_rounding(
        (bounded){gain * sample_at(source, under, job_colours(source), place[AXIS_ITEM]), 0}, 2,
        self->check->is_precise);
    place[AXIS_CHANNEL] = job_colours(out);
    verdict_judge(&out->encoding, sample_at(out, place, place[AXIS_CHANNEL], place[AXIS_ITEM]),
                  &(expectation){isinf(alpha.error) ? UNDEFINED : WITHIN_BOUNDS, alpha.value,
                                 alpha.value - alpha.error, alpha.value + alpha.error},
                  place, result);
}

static void judge(const patch *self, int index, verdict *result) {
    const check *check = self->check;
    const job_array *out = &check->job->out[index];
    const encoding as = formula_result(check->plan, check->job, index);
    bounded_box results;
    memcpy(results.along, self->results.along, sizeof results.along);
    for (int64_t sample = 0; sample < bounded_box_count(&results); sample++) {
        int64_t place[AXES] = {[AXIS_CHANNEL] = self->channel,
                               self->results.along[AXIS_ITEM].first};
        int64_t under[FILTER_AXES];
        bounded_box_place(&results, sample, place);
        for (int axis = 0; axis < FILTER_AXES; axis++)
            under[axis] = place_under(check->plan, axis, place[axis]);
        const expectation wanted =
            finish(check, value_at(self, check->plan->formula->results[index], under), as.white);
        verdict_judge(&as, sample_at(out, place, self->channel, place[AXIS_ITEM]), &wanted, place,
                      result);
        if (self->channel == 0 && as.alpha != CONV_ALPHA_NONE && as.alpha != CONV_ALPHA_MASK)
            judge_alpha(self, out, under, place, result);
    }
}

static conv_status check_patch(patch *self, verdict *result) {
    const formula *formula = self->check->plan->formula;
    if (!(self->values = calloc((size_t)formula->end, sizeof *self->values)))
        return CONV_ERROR_MEMORY;
    find_boxes(self);
    conv_status status = CONV_OK;
    EACH_EXPRESSION (id, formula)
        if (status == CONV_OK && bounded_box_count(&self->values[id]) > 0)
            status = evaluate(self, id, NULL);
    for (int k = self->check->first; k < self->check->end && status == CONV_OK; k++)
        judge(self, k, result);
    EACH_EXPRESSION (id, formula)
        free(self->values[id].samples);
    free(self->values);
    return status;
}

/* A sample has the corners, and then patches that a golden ratio scatters. */
static box sampled_patch(const tiling *patches, int part) {
    const int64_t count = tiling_count(patches);
    if (part >= 1 << FILTER_AXES)
        return tiling_at(patches, (int64_t)(fmod(part * 0.6180339887498949, 1) * (double)count));
    box corner = tiling_at(patches, 0);
    const box last = tiling_at(patches, count - 1);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        corner.along[axis] = part >> axis & 1 ? last.along[axis] : corner.along[axis];
    corner.along[AXIS_ITEM] = part % 2 ? last.along[AXIS_ITEM] : corner.along[AXIS_ITEM];
    return corner;
}

static void check_part(void *argument, int part) {
    check *check = argument;
    const verdict *whole = check->whole;
    const int64_t count = check->is_sampled ? PARTS : tiling_count(&check->patches);
    for (int64_t index = part; index < count; index += PARTS) {
        patch each = {check, .results = check->is_sampled ? sampled_patch(&check->patches, part)
                                                          : tiling_at(&check->patches, index)};
        for (; each.channel < job_colours(&check->job->out[check->first]); each.channel++) {
            if (check->status != CONV_OK || !watch_goes_on(whole->watch))
                return;
            if (check_patch(&each, &check->parts[part]) != CONV_OK)
                check->status = CONV_ERROR_MEMORY;
        }
    }
}

static tiling cut_patches(const conv_plan *plan, const window *results, bool is_sample) {
    const box whole = box_of(results);
    tiling patches = tiling_uncut(&whole);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t halo = plan->formula->before[axis] + plan->formula->after[axis];
        const int64_t side = is_sample ? SAMPLED_SIDE : max64(LEAST_SIDE, 2 * halo);
        const bool is_alone =
            !plan->along[axis].is_filtered && (axis == AXIS_Z || plan->weight_inputs);
        tiling_set(&patches, axis, is_alone ? 1 : side / plan->options.step[axis]);
    }
    tiling_set(&patches, AXIS_ITEM, 1);
    return patches;
}

conv_status formula_verify(const conv_plan *plan, const job *job, int first, int count,
                           conv_algorithm algorithm, verdict *result, conv_error *error) {
    const bool is_sample = plan->options.verify == CONV_VERIFY_SAMPLE;
    check all = {plan,
                 job,
                 first,
                 first + count,
                 .is_precise = job_real(plan, job) == CONV_F64,
                 .is_local = algorithm == CONV_ALGORITHM_FFT,
                 .patches = cut_patches(plan, &job->out[first].part, is_sample),
                 .whole = result};
    all.is_sampled = is_sample && tiling_count(&all.patches) > PARTS;
    int64_t extent[AXES];
    TRY(formula_study(plan, job, &all.facts, extent, error));
    pool_run(plan->context->pool, PARTS, check_part, &all);
    free(all.facts);
    if (all.status != CONV_OK)
        return OUT_OF_MEMORY(error);
    for (int part = 0; part < PARTS; part++)
        verdict_add(result, &all.parts[part]);
    return watch_status(result->watch, error);
}
