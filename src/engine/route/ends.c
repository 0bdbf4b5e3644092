#include "engine/route/ends.h"

#include "base/precision.h"

enum { MOST_INTERLEAVED = 4 };

static bool variants_take(const route *way, const rules *law, conv_type type) {
    return law->asked.precise ? type == CONV_F64
                              : type == CONV_U8 || type == CONV_U16 || type == CONV_F32 ||
                                    (type == CONV_I16 && way->takes_signed);
}

/* A variant knows of no missing data but the NaN that spreads. */
static bool is_plain(const route *way, const rules *law, const encoding *kind) {
    bool has_other_nodata = kind->has_nodata && !(isnan(kind->nodata) && type_is_float(kind->type));
    return variants_take(way, law, kind->type) && kind->white == 0 && !has_other_nodata &&
           kind->alpha != CONV_ALPHA_MASK;
}

static bool is_interleaved(const array *view) {
    return array_has_packed_rows(view) && view->channels <= MOST_INTERLEAVED;
}

/* What a band promises its variant, and a part's slice of the source needs. */
static bool needs_padding(const route *way, const rules *law, const array *in, const array *out) {
    if (law->asked.border_colour != 0)
        return true;
    if (way->is_split)
        return law->overhangs || law->asked.border == CONV_BORDER_WRAP;
    return law->overhangs && way->whole->weights.trimmed.depth == 1 &&
           (in->depth > 1 || out->depth > 1);
}

static bool variant_handles_alpha(const route *way, const rules *law, const array *in) {
    return !way->is_split && !law->overhangs && !law->asked.precise && in->channels % 2 == 0 &&
           way->whole->weights.trimmed.depth == 1 && is_interleaved(in);
}

void ends_decide(route *way, const rules *law, const array *in, const array *out) {
    way->loads = way->loads || !is_plain(way, law, &law->asked.in) || law->skips_missing ||
                 needs_padding(way, law, in, out) || !(is_interleaved(in) || is_planar(in));
    way->planar = way->loads || !is_interleaved(in);
    bool layouts_agree = way->planar && out->channels > 1 ? is_planar(out) : is_interleaved(out);
    way->finishes = !is_plain(way, law, &law->asked.out) || law->skips_missing || !layouts_agree ||
                    way->part_count > 1 || way->parts[0].pass_count == 0 ||
                    (way->is_split && way->whole->filter->magnitude);
    if (law->alpha != ALPHA_ABSENT &&
        (way->loads || way->finishes || !variant_handles_alpha(way, law, in)))
        way->loads = way->finishes = way->planar = true;
}

static int flags_for(const rules *law, const encoding *kind) {
    return (kind->has_nodata || law->has_missing ? HAS_MISSING : 0) |
           (kind->alpha == CONV_ALPHA_MASK ? HAS_MASK : 0) | (kind->white != 0 ? IS_SRGB : 0) |
           (law->alpha != ALPHA_ABSENT ? HAS_ALPHA : 0) | (rules_divide(law) ? HAS_WEIGHTS : 0) |
           (law->alpha == ALPHA_WEIGHTED ? WEIGHS_BY_ALPHA : 0) |
           (law->skips_missing ? SKIPS_MISSING : 0);
}

/* As the samples would hold it. */
static double stored_nodata(const encoding *kind) {
    return kind->type == CONV_F32 ? (float)kind->nodata : kind->nodata;
}

pointwise ends_load(const rules *law, const array *source, const int64_t origin[FILTER_AXES],
                    const array *target) {
    const stage *asked = &law->asked;
    pointwise load = step_begin(STEP_LOAD, asked->precise, target);
    step_frame *frame = &load.frame;
    step_set_operand(&load, SOURCE, source);
    frame->flags = flags_for(law, &asked->in);
    frame->border = (int)asked->border;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        frame->origin[axis] = (int)origin[axis];
        frame->extent[axis] = (int)source->size[axis];
    }
    frame->nodata = step_number(&load, stored_nodata(&asked->in));
    frame->white = step_number(&load, asked->in.white);
    frame->border_colour = step_number(&load, asked->border_colour);
    frame->border_alpha = step_number(&load, asked->border_alpha);
    return load;
}

/* The next value of the type on that side, or on the other where the type ends. */
static double beside(conv_type type, double value, double side) {
    const type_facts *facts = facts_of(type);
    if (value == (side < 0 ? facts->lowest : facts->highest))
        side = -side;
    double next = type == CONV_F32 ? nextafterf((float)value, (float)side * INFINITY)
                                   : nextafter(value, side * INFINITY);
    return type_is_float(type) || fabs(next - value) > 1 ? next : value + side;
}

static void set_target_type(pointwise *finish, const encoding *kind) {
    step_frame *frame = &finish->frame;
    double nodata = kind->has_nodata ? stored_nodata(kind)
                    : type_is_float(kind->type) && kind->alpha != CONV_ALPHA_MASK ? NAN
                                                                                  : 0;
    frame->nodata = frame->below_nodata = frame->above_nodata = step_number(finish, nodata);
    if (kind->has_nodata) {
        frame->below_nodata = step_number(finish, beside(kind->type, nodata, -1));
        frame->above_nodata = step_number(finish, beside(kind->type, nodata, 1));
    }
    frame->lowest = step_number(finish, facts_of(kind->type)->lowest);
    frame->highest = step_number(finish, facts_of(kind->type)->highest);
    frame->opaque = step_number(finish, type_full_scale(kind->type));
    frame->white = step_number(finish, kind->white);
}

/* Dividing by the valid weight takes the weights' own sum out, so the gain puts it back. */
static double gain_of(const route *way, const rules *law, const route_part *part) {
    if (!rules_divide(law))
        return part->gain;
    if (!way->is_split)
        return law->sum;
    double gain = part->gain;
    for (int k = 0; k < part->pass_count; k++)
        gain *= filter_sum(part->passes[k].filter->filter, 0);
    return gain;
}

pointwise ends_finish(const route *way, const rules *law, const array *centre, const array *sums,
                      const array *target) {
    const stage *asked = &law->asked;
    array colours = array_slice(*target, AXIS_CHANNEL, 0, sums->channels);
    pointwise finish = step_begin(STEP_FINISH, asked->precise, &colours);
    step_frame *frame = &finish.frame;
    step_set_operand(&finish, SOURCE, centre);
    frame->sums = way->part_count;
    for (int t = 0; t < way->part_count; t++) {
        step_set_operand(&finish, FIRST_SUM + t, &sums[t]);
        frame->gains[t] = step_number(&finish, gain_of(way, law, &way->parts[t]));
    }
    frame->flags = flags_for(law, &asked->out) | (law->alpha == ALPHA_KEPT ? KEEPS_ALPHA : 0) |
                   (law->keeps_holes ? KEEPS_HOLES : 0) | (asked->absolute ? TAKES_ABSOLUTE : 0) |
                   (way->is_split && way->whole->filter->magnitude ? TAKES_HYPOT : 0);
    frame->scale = step_number(&finish, law->scale);
    frame->bias = step_number(&finish, asked->bias);
    frame->alpha_gain = step_number(&finish, law->alpha_gain);
    set_target_type(&finish, &asked->out);
    return finish;
}

static bool can_leave_range(const problem *problem, double scale) {
    if (type_is_float(problem->out_type))
        return false;
    if (facts_of(problem->in_type)->lowest < 0)
        return true;
    const analysis *filter = problem->filter;
    double gain = scale * type_full_scale(problem->in_type);
    double most = filter->magnitude ? analysis_magnitude(filter) : filter->positive_sum;
    double least = filter->magnitude ? 0 : filter->negative_sum;
    double low = fmin(gain * most, gain * least), high = fmax(gain * most, gain * least);
    if (problem->absolute) {
        high = fmax(high, -low);
        low = 0;
    }
    /* A quarter step of slack for rounding errors; clamping starts at half a step. */
    return low + problem->bias < facts_of(problem->out_type)->lowest - 0.25 ||
           high + problem->bias > type_full_scale(problem->out_type) + 0.25;
}

problem ends_problem(const route *way, const rules *law, const route_pass *pass,
                     const operands *operands, bool is_last) {
    const stage *asked = &law->asked;
    problem problem = {.filter = &pass->filter->weights,
                       .border = way->loads ? CONV_BORDER_EDGE : asked->border,
                       .in_type = operands->in.type,
                       .out_type = operands->out.type,
                       .channels = (int)operands->in.channels,
                       .scale = 1,
                       .alpha_gain = 1,
                       .divided_later = way->loads && rules_divide(law),
                       .reproducible = law->reproducible,
                       .is_rough = asked->is_rough};
    if (!is_last || way->finishes)
        return problem;
    double scale = law->scale * gain_of(way, law, &way->parts[0]);
    problem.alpha = law->alpha;
    problem.alpha_gain = (float)law->alpha_gain;
    problem.scale = as_held(scale, asked->precise);
    problem.bias = as_held(asked->bias, asked->precise);
    problem.absolute = asked->absolute;
    problem.may_clamp = can_leave_range(&problem, law->scale * way->parts[0].gain);
    return problem;
}
