#include "trial.h"

#include <inttypes.h>

#include "../check.h"
#include "../random.h"
#include "base/precision.h"
#include "filter/factor.h"
#include "filters.h"

/* A filter that sums to within this of 1 is a blur. */
#define BLUR_SUM_MARGIN 2e-3

static void choose_filter(trial *trial, unsigned features, bool precise) {
    uint64_t *random = &trial->random;
    conv_filter *centred = draw_filter(random, features);
    int anchor[FILTER_AXES];
    bool is_shifted = one_in(random, 4);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        anchor[axis] = is_shifted ? random_int(random, 0, centred->size[axis] - 1) : -1;
    CHECK_OK(filter_orient(centred, anchor, one_in(random, 4), &trial->filter, &error));
    conv_filter_destroy(centred);
    if (trial->filter->members > 1)
        normalize_bank(trial->filter);
    CHECK_OK(filter_factor(trial->filter, precise, &error));
    CHECK_OK(analysis_create(trial->filter, precise, false, &trial->weights, &error));
}

/* A blur, where no weight is negative; or a power of two, which makes ties; or neither. */
static double draw_scale(uint64_t *random, double magnitude) {
    int choice = random_int(random, 0, 5);
    if (magnitude > 0 && choice < 3)
        return 1 / magnitude;
    if (magnitude > 0 && choice == 3)
        return exp2(1 - ceil(log2(magnitude)));
    return choice == 4 ? random_double(random, -2, 2) : 1;
}

static void choose_finish(trial *trial) {
    uint64_t *random = &trial->random;
    problem *problem = &trial->problem;
    stage *stage = &trial->definition;
    double scale = draw_scale(random, filter_magnitude(trial->filter, 0));
    double bias = !one_in(random, 4) ? 0 : one_in(random, 2) ? 128 : random_double(random, -50, 50);
    problem->scale = stage->scale = as_held(scale, stage->precise);
    problem->bias = stage->bias = as_held(bias, stage->precise);
    problem->absolute = stage->absolute = one_in(random, 6);
}

static void choose_alpha(trial *trial) {
    problem *problem = &trial->problem;
    stage *stage = &trial->definition;
    conv_alpha alpha = one_in(&trial->random, 3) ? CONV_ALPHA_PREMULTIPLIED : CONV_ALPHA_STRAIGHT;
    double sum = filter_sum(trial->filter, 0);
    bool is_blur = filter_is_positive(trial->filter) &&
                   fmin(fabs(sum - 1), fabs(stage->scale * sum - 1)) <= BLUR_SUM_MARGIN;
    /* A plan gives a kernel straight alpha with no other filter that hidden colour could spoil. */
    alpha = is_blur ? alpha : CONV_ALPHA_PREMULTIPLIED;
    stage->in.alpha = stage->out.alpha = alpha;
    bool weighs = is_blur && alpha == CONV_ALPHA_STRAIGHT && trial->weights.tap_count > 1;
    problem->alpha = weighs ? ALPHA_WEIGHTED : is_blur ? ALPHA_BLURRED : ALPHA_KEPT;
    problem->alpha_gain = (float)(type_full_scale(problem->out_type) /
                                  type_full_scale(problem->in_type) / (is_blur ? sum : 1));
    if (weighs)
        problem->scale = (float)(stage->scale * sum);
}

static bool could_be_pairs(const problem *problem) {
    return problem->channels == 2 && type_is_float(problem->in_type) &&
           !type_is_half(problem->in_type) && problem->out_type == problem->in_type;
}

static bool can_divide_later(const trial *trial) {
    return could_be_pairs(&trial->problem) && filter_is_positive(trial->filter) &&
           trial->weights.tap_count > 1;
}

/* The stage defines the quotient, which is a blur under straight alpha. */
static void divide_later(trial *trial) {
    trial->problem.divided_later = true;
    trial->definition.normalize = true;
    trial->definition.in.alpha = trial->definition.out.alpha = CONV_ALPHA_STRAIGHT;
}

static bool stays_in_range(const trial *trial) {
    const problem *problem = &trial->problem;
    double highest = trial->definition.scale * analysis_magnitude(problem->filter) *
                         type_full_scale(problem->in_type) +
                     problem->bias;
    return facts_of(problem->in_type)->lowest == 0 && filter_is_positive(trial->filter) &&
           problem->scale >= 0 && problem->bias >= 0 &&
           highest <= type_full_scale(problem->out_type) + 0.25;
}

bool trial_create(trial *trial, trial_kind kind, const variant *variant, uint64_t seed) {
    bool precise = kind.in_type == CONV_F64;
    *trial = (struct trial){.random = seed, .algorithm = variant->algorithm};
    uint64_t *random = &trial->random;
    choose_filter(trial, variant->serves, precise);
    problem *problem = &trial->problem;
    *problem =
        (struct problem){.filter = &trial->weights,
                         .border = kind.border,
                         .in_type = kind.in_type,
                         .out_type = kind.out_type,
                         .channels = kind.channels,
                         .scale = 1,
                         .alpha_gain = 1,
                         .is_rough = kind.is_rough,
                         .reproducible = trial->weights.trimmed.weights && one_in(random, 4)};
    trial->definition = (stage){.filter = trial->filter,
                                .border = kind.border,
                                .scale = 1,
                                .precise = precise,
                                .is_rough = kind.is_rough,
                                .in.type = kind.in_type,
                                .out.type = kind.out_type};
    if (can_divide_later(trial) && !one_in(random, 3)) {
        divide_later(trial);
    } else {
        choose_finish(trial);
        if (kind.channels % 2 == 0 && !precise &&
            !(problem_needs(problem) & (WITH_SIGNED | WITH_HALVES)) &&
            trial->weights.trimmed.depth == 1 && !one_in(random, 3))
            choose_alpha(trial);
    }
    problem->may_clamp = !type_is_float(kind.out_type) && !stays_in_range(trial);
    /* Few kinds can be pairs, so most of theirs should be. */
    if (could_be_pairs(problem) && !problem->divided_later && !one_in(random, 8))
        return false;
    return (problem_needs(problem) & ~variant->serves) == 0;
}

void trial_destroy(trial *trial) {
    analysis_release(&trial->weights);
    conv_filter_destroy(trial->filter);
}

static void print_array(const char *name, const array *view) {
    printf("  %s: %s, %" PRId64 "x%" PRId64 "x%" PRId64 ", %" PRId64 " channels, %" PRId64
           " items, offset %" PRId64 ", strides %" PRId64 " %" PRId64 " %" PRId64 "\n",
           name, type_name(view->type), view->width, view->height, view->depth, view->channels,
           view->items, view->offset, view->stride, view->page_stride, view->item_stride);
}

void trial_print(const trial *trial, const operands *operands) {
    const problem *problem = &trial->problem;
    const analysis *filter = problem->filter;
    const stencil *taps = &filter->trimmed;
    printf("  filter: %dx%dx%d, anchor %d,%d,%d, %" PRId64 " taps, sums %g %g, whole %d, %d terms, "
           "needs %#x\n",
           taps->width, taps->height, taps->depth, taps->anchor_x, taps->anchor_y, taps->anchor_z,
           filter->tap_count, filter->positive_sum, filter->negative_sum, filter->whole,
           filter->term_count, problem_needs(problem));
    printf("  problem: border %d, alpha %d, scale %g, bias %g, absolute %d, divided later %d, "
           "reproducible %d, rough %d\n",
           (int)problem->border, (int)problem->alpha, problem->scale, problem->bias,
           problem->absolute, problem->divided_later, problem->reproducible, problem->is_rough);
    printf("  operands: origin %" PRId64 ",%" PRId64 ",%" PRId64 ", members from %" PRId64
           " for %" PRId64 " items each, memory %" PRId64 "\n",
           operands->left, operands->top, operands->front, operands->first_member,
           operands->items_per_member, operands->memory);
    print_array("in", &operands->in);
    print_array("out", &operands->out);
}
