/* The routes that a stage could take, and the choice among them. */
#include "base/error.h"
#include "engine/route/ends.h"
#include "engine/route/price.h"
#include "filter/factor.h"

enum { X = 1 << AXIS_X, Y = 1 << AXIS_Y, Z = 1 << AXIS_Z };

/* The axes of each pass of a term. */
typedef enum split { WHOLE, TERMS, PLANES, LINES, SPLIT_COUNT } split;
static const unsigned splits[SPLIT_COUNT][FILTER_AXES] = {
    [TERMS] = {X | Y | Z}, [PLANES] = {Z, X | Y}, [LINES] = {Z, Y, X}};

/* Rows shorter than this leave most of a kernel's lanes idle. */
enum { NARROW_WIDTH = 64 };

typedef struct selection {
    contest *race;
    const rules *law;
    const window *in, *out;
    priced_route best, ideal; /* without a `whole` until there is one */
    const char *refusal;
} selection;

const char *algorithm_name(conv_algorithm algorithm) {
    static const char *const names[] = {"auto", "direct", "separable", "fft", "tensor"};
    return names[algorithm];
}

static conv_status add_part(conv_plan *plan, route *way, int term_index, split how,
                            conv_error *error) {
    route_part *part = &way->parts[way->part_count++];
    part->gain = way->whole->filter->terms[term_index].gain;
    for (int k = 0; k < FILTER_AXES && splits[how][k]; k++) {
        const form *piece;
        TRY(form_of_part(plan, way->whole, term_index, splits[how][k], &piece, error));
        /* A weight of 0 is no tap, but a gain of 0 would let a NaN through. */
        if (filter_volume(piece->filter) == 1 && filter_sum(piece->filter, 0) != 0)
            part->gain *= filter_sum(piece->filter, 0);
        else
            part->passes[part->pass_count++].filter = piece;
    }
    return CONV_OK;
}

static bool has_lone_blurs(const rules *law, const conv_filter *filter) {
    return law->skips_missing && filter->terms_are_blurs && filter->term_count > 1;
}

/* A finish divides each part by its own weight, which is wrong for the terms of one blur. */
static bool must_stay_whole(const rules *law, const conv_filter *filter) {
    return rules_divide(law) && filter->term_count > 1 && !has_lone_blurs(law, filter);
}

static bool is_allowed(const selection *search, const form *whole, split how) {
    const conv_filter *filter = whole->filter;
    const rules *law = search->law;
    bool blurs_go_alone = has_lone_blurs(law, filter);
    if (whole->fit.drawn)
        return how == (blurs_go_alone || filter->magnitude ? TERMS : WHOLE);
    if (law->reproducible)
        return how == LINES;
    if (how == WHOLE)
        return !blurs_go_alone;
    if (how == TERMS && (filter->term_count == 1 || filter->size[AXIS_Z] == 1))
        return false;
    if (filter->term_count == 0 || must_stay_whole(law, filter))
        return false;
    if (how == PLANES && filter->term_count == 1 && filter->size[AXIS_Z] == 1)
        return false;
    if (blurs_go_alone || !whole->weights.trimmed.weights)
        return true;
    return whole->weights.term_count > 0 && (!rules_divide(law) || whole->weights.terms_are_close);
}

static bool is_better(const contest *race, const priced_route *offer, const priced_route *best) {
    if (!best->way.whole || best->has_only_variant)
        return !best->way.whole;
    return offer->has_only_variant || offer->setup_ms + race->runs * offer->run_ms <
                                          best->setup_ms + race->runs * best->run_ms;
}

static conv_status enter(selection *search, const form *whole, split how, bool loads,
                         conv_error *error) {
    priced_route offer = {.way = {.whole = whole, .is_split = how != WHOLE, .loads = loads}};
    route *way = &offer.way;
    way->takes_signed = search->race->place->owner->variants[0]->serves & WITH_SIGNED &&
                        search->law->alpha == ALPHA_ABSENT;
    if (how == WHOLE)
        way->parts[way->part_count++] = (route_part){1, 1, {{.filter = whole}}};
    for (int t = 0; how != WHOLE && t < whole->filter->term_count; t++)
        TRY(add_part(search->race->plan, way, t, how, error));
    array in = array_swap(search->in->samples, AXIS_X, whole->fit.swapped);
    array out = array_swap(search->out->samples, AXIS_X, whole->fit.swapped);
    ends_decide(way, search->law, &in, &out);
    conv_status status =
        route_price(search->race, search->law, search->in, search->out, &offer, error);
    search->refusal = search->refusal ? search->refusal : offer.refusal;
    if (offer.failure)
        search->race->failure = offer.failure;
    if (status != CONV_OK)
        return status == CONV_ERROR_UNSUPPORTED ? CONV_OK : status;
    if (is_better(search->race, &offer, &search->best))
        search->best = offer;
    if (!search->ideal.way.whole || offer.ideal_ms < search->ideal.ideal_ms)
        search->ideal = offer;
    return CONV_OK;
}

/* A 2-D filter is reproduced from its weights, and a 3-D one from its lines if it was born so. */
static bool must_be_drawn(const conv_plan *plan, const rules *law) {
    const conv_filter *filter = law->asked.filter;
    if (plan->options.algorithm == CONV_ALGORITHM_SEPARABLE)
        return false;
    if (must_stay_whole(law, filter))
        return true;
    if (plan->options.reproducible)
        return filter->weights || filter->size[AXIS_Z] == 1 || filter_terms_cancel(filter);
    return plan->options.algorithm != CONV_ALGORITHM_AUTO;
}

static conv_status enter_all(selection *search, int swapped, conv_error *error) {
    conv_plan *plan = search->race->plan;
    const stage *asked = &search->law->asked;
    fitting fit = {.link = search->law->link,
                   .swapped = swapped,
                   .precise = asked->precise,
                   .drawn = must_be_drawn(plan, search->law)};
    bool may_fold = !search->law->reproducible && !search->law->overhangs;
    for (int axis = 0; axis < FILTER_AXES && may_fold; axis++)
        if (asked->filter->size[axis] > 2 * asked->extent[axis] + 1)
            fit.fold[axis] = asked->extent[axis];
    const form *whole;
    TRY(form_of_whole(plan, fit, &whole, error));
    for (split how = WHOLE; how < SPLIT_COUNT; how++)
        if (is_allowed(search, whole, how))
            TRY(enter(search, whole, how, false, error));
    /* A load lets variants that know nothing of alpha compete. */
    if (search->law->alpha == ALPHA_WEIGHTED && is_allowed(search, whole, WHOLE) &&
        !search->law->reproducible)
        TRY(enter(search, whole, WHOLE, true, error));
    return CONV_OK;
}

/* Another axis that might do better as x: one that is long, or lies along the memory. */
static int other_x(const array *in, const array *out) {
    int64_t pixel_bytes = in->channels * type_size(in->type);
    for (int axis = AXIS_Y; axis <= AXIS_Z; axis++)
        if (in->size[axis] > 1 && in->strides[axis] == pixel_bytes)
            return axis;
    int longer = out->height >= out->depth ? AXIS_Y : AXIS_Z;
    return out->width < NARROW_WIDTH && out->size[longer] > 4 * out->width ? longer : AXIS_X;
}

/* A back end may then build for itself what many short-lived plans keep doing without. */
static void tell_passed_over(const selection *search) {
    double lost_ms = search->race->runs * (search->best.run_ms - search->ideal.ideal_ms);
    const route *way = &search->ideal.way;
    for (int t = 0; t < way->part_count && lost_ms > 0; t++)
        for (int k = 0; k < way->parts[t].pass_count; k++) {
            const slot *faster = way->parts[t].passes[k].fastest;
            if (faster->kernel.variant->passed_over && !slot_is_ready(faster))
                faster->kernel.variant->passed_over(faster->place->device, &faster->problem,
                                                    lost_ms);
        }
}

static conv_status refuse(const selection *search, conv_error *error) {
    conv_algorithm asked = search->race->plan->options.algorithm;
    const char *name = search->race->place->owner->name;
    if (!search->refusal && asked == CONV_ALGORITHM_SEPARABLE)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "the separable algorithm cannot serve here: the filter is not one column times "
                    "one row; try auto");
    if (!search->refusal)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "the %s back end has no %s algorithm; try auto",
                    name, algorithm_name(asked));
    if (asked == CONV_ALGORITHM_AUTO)
        return FAIL(error, search->race->failure ? CONV_ERROR_DEVICE : CONV_ERROR_UNSUPPORTED,
                    "the %s back end cannot serve here: %s", name, search->refusal);
    return FAIL(error, CONV_ERROR_UNSUPPORTED, "the %s algorithm cannot serve here: %s; try auto",
                algorithm_name(asked), search->refusal);
}

conv_status route_choose(contest *race, const rules *law, const window *in, const window *out,
                         route *way, conv_error *error) {
    selection search = {.race = race, .law = law, .in = in, .out = out};
    TRY(enter_all(&search, AXIS_X, error));
    int swapped = law->reproducible ? AXIS_X : other_x(&in->samples, &out->samples);
    if (swapped != AXIS_X)
        TRY(enter_all(&search, swapped, error));
    if (!search.best.way.whole)
        return refuse(&search, error);
    tell_passed_over(&search);
    *way = search.best.way;
    race->has_only_variant |= search.best.has_only_variant;
    race->setup_ms += search.best.setup_ms;
    race->run_ms += search.best.run_ms;
    return CONV_OK;
}
