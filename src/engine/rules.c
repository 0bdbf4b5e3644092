#include "engine/rules.h"

#include "base/error.h"

static bool is_near_one(double value) {
    return fabs(value - 1) < 0.01;
}

static double srgb_to_linear(double level) {
    return level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
}

/* Values keep their units, unless the scale is there to bring them into the output's. */
static double output_white(const conv_plan *plan, const job *work) {
    double in = type_full_scale(work->in_kind.type), out = type_full_scale(work->out_kind.type);
    double scale = plan->options.scale * in / out;
    bool rescales =
        is_near_one(scale) || is_near_one(scale * plan->links[plan->link_count - 1].sum);
    return rescales ? out : in;
}

/* Between stages, missing samples are NaN. */
static encoding between_stages(const job *work, bool precise) {
    bool has_mask = work->in_kind.alpha == CONV_ALPHA_MASK;
    return (encoding){.type = precise ? CONV_F64 : CONV_F32,
                      .alpha = has_mask ? CONV_ALPHA_NONE : work->in_kind.alpha,
                      .has_nodata = has_mask || work->in_kind.has_nodata,
                      .nodata = NAN};
}

static stage define(const conv_plan *plan, const job *work, const rules *before, int index) {
    const conv_plan_options *options = &plan->options;
    bool precise = type_is_wide(work->in_kind.type) || type_is_wide(work->out_kind.type);
    bool is_last = index == plan->link_count - 1;
    const conv_filter *filter = plan->links[index].filter;
    double white = type_full_scale(work->in_kind.type), value = options->border_value;
    stage asked = {.filter = filter,
                   .border = options->border,
                   .border_colour =
                       before && options->linear ? white * srgb_to_linear(value / white) : value,
                   .border_alpha = before ? value / white : value,
                   .missing = options->missing,
                   .scale = is_last ? options->scale : 1,
                   .bias = is_last ? options->bias : 0,
                   .normalize = options->normalize && filter->members == 1,
                   .absolute = is_last && options->absolute,
                   .precise = precise,
                   .is_rough = plan->is_rough,
                   .in = before ? before->asked.out : work->in_kind,
                   .out = is_last ? work->out_kind : between_stages(work, precise)};
    if (options->linear && !before)
        asked.in.white = white;
    if (options->linear && is_last)
        asked.out.white = output_white(plan, work);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        asked.extent[axis] = before
                                 ? before->asked.extent[axis] + link_growth(plan, index - 1, axis)
                                 : work->extent[axis];
    return asked;
}

static alpha_rule choose_alpha_rule(conv_alpha alpha, const chain_link *link) {
    if (alpha == CONV_ALPHA_NONE || alpha == CONV_ALPHA_MASK)
        return ALPHA_ABSENT;
    if (!link->is_blur)
        return ALPHA_KEPT;
    /* One tap mixes nothing, so the colour under a clear pixel can stay. */
    return alpha == CONV_ALPHA_STRAIGHT && link->has_several_taps ? ALPHA_WEIGHTED : ALPHA_BLURRED;
}

conv_status rules_for_stage(const conv_plan *plan, const job *work, const rules *before, rules *law,
                            conv_error *error) {
    int index = before ? before->link + 1 : 0;
    const chain_link *link = &plan->links[index];
    stage asked = define(plan, work, before, index);
    if (!link->is_blur && !link->filter->terms_are_blurs)
        asked.missing = CONV_MISSING_SPREAD;
    bool wraps_between = asked.border == CONV_BORDER_WRAP && index < plan->link_count - 1;
    *law = (rules){.asked = asked,
                   .link = index,
                   .alpha = choose_alpha_rule(asked.in.alpha, link),
                   .has_missing = asked.in.has_nodata || asked.in.alpha == CONV_ALPHA_MASK,
                   .overhangs = plan->options.mode == CONV_MODE_FULL || wraps_between,
                   .reproducible = plan->options.reproducible,
                   .sum = asked.precise ? link->sum : link->rounded_sum};
    law->skips_missing = law->has_missing && asked.missing != CONV_MISSING_SPREAD;
    law->keeps_holes = law->skips_missing && asked.missing != CONV_MISSING_FILL;
    law->scale = asked.normalize ? asked.scale / law->sum : asked.scale;
    law->alpha_gain = type_full_scale(asked.out.type) / type_full_scale(asked.in.type);
    bool blurs_alpha = law->alpha == ALPHA_BLURRED || law->alpha == ALPHA_WEIGHTED;
    if (blurs_alpha)
        law->alpha_gain /= law->sum;
    if ((blurs_alpha || law->skips_missing) && !link->sums_agree)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "to blur alpha or missing data, a bank's filters must have one sum; normalize "
                    "them");
    return CONV_OK;
}
