#include "filters.h"

#include <math.h>

#include "../check.h"
#include "../random.h"
#include "base/numbers.h"
#include "core/problem.h"
#include "filter/terms.h"

typedef enum weight_kind {
    SMALL_INTEGERS,
    EXTREME_INTEGERS,
    SIGNED_REALS,
    POSITIVE_REALS,
    GAUSSIAN,
    EQUAL,
    WEIGHT_KINDS
} weight_kind;

typedef struct style {
    uint64_t *random;
    weight_kind kind;
    int zero_in; /* one weight in so many is 0 */
    double divisor;
    int size[FILTER_AXES];
} style;

/* `position` runs from -1 to 1. */
static double draw_weight(uint64_t *random, weight_kind kind, double position) {
    static const double extremes[] = {-128, -127, 127, 127, 1, 255};
    switch (kind) {
    case SMALL_INTEGERS:
        return random_int(random, -4, 9);
    case EXTREME_INTEGERS:
        return extremes[random_int(random, 0, COUNT_OF(extremes) - (one_in(random, 50) ? 1 : 2))];
    case SIGNED_REALS:
        return random_double(random, -1, 1);
    case POSITIVE_REALS:
        return random_double(random, 0, 1);
    case GAUSSIAN:
        return exp(-8 * position * position);
    default:
        return 1;
    }
}

static void fill(const style *style, double *weights, int64_t count, double divisor) {
    for (int64_t k = 0; k < count; k++) {
        double position = 2 * (double)k / (double)count - 1;
        weights[k] = one_in(style->random, style->zero_in)
                         ? 0
                         : draw_weight(style->random, style->kind, position) / divisor;
    }
}

static int draw_side(uint64_t *random, bool is_deep) {
    static const int limits[] = {3, 5, 5, 9, 9, 17, 17, 40, 70};
    return random_int(random, 1, limits[random_int(random, 0, is_deep ? 5 : COUNT_OF(limits) - 1)]);
}

static style draw_style(uint64_t *random, bool is_deep) {
    style style = {.random = random};
    style.kind = (weight_kind)random_int(random, 0, WEIGHT_KINDS - 1);
    style.zero_in = one_in(random, 3) ? random_int(random, 2, 6) : 1 << 30;
    style.divisor = one_in(random, 5) ? 7 : 1;
    style.size[AXIS_X] = draw_side(random, is_deep);
    style.size[AXIS_Y] = one_in(random, 2) ? style.size[AXIS_X] : draw_side(random, is_deep);
    style.size[AXIS_Z] = is_deep ? random_int(random, 2, 9) : 1;
    if (!is_deep && one_in(random, 20)) {
        int axis = random_int(random, AXIS_X, AXIS_Y);
        style.size[axis] = random_int(random, 100, 400);
    }
    return style;
}

static conv_filter *allocate(const style *style, int members) {
    conv_filter *filter;
    CHECK_OK(filter_allocate(style->size[AXIS_X], style->size[AXIS_Y], style->size[AXIS_Z], members,
                             &filter, &error));
    return filter;
}

static conv_filter *draw_dense(const style *style, int members) {
    conv_filter *filter = allocate(style, members);
    int64_t volume = filter_volume(filter);
    for (int member = 0; member < members; member++) {
        fill(style, filter->weights + member * volume, volume, style->divisor);
        if (members > 1 && filter_magnitude(filter, member) == 0)
            filter->weights[member * volume] = 1;
    }
    return filter;
}

static conv_filter *draw_terms(const style *style, int count, bool magnitude) {
    conv_filter *filter;
    CHECK_OK(filter_allocate_terms(style->size, count, &filter, &error));
    filter->magnitude = magnitude;
    for (int t = 0; t < count; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            if (style->size[axis] == 1)
                filter->terms[t].lines[axis][0] = 1;
            else
                fill(style, filter->terms[t].lines[axis], style->size[axis],
                     axis == AXIS_X ? style->divisor : 1);
    terms_tidy(filter);
    return filter;
}

/* Weights whose terms are left for the analysis to find. */
static conv_filter *draw_low_rank(const style *style, int rank) {
    conv_filter *terms = draw_terms(style, rank, false), *filter = allocate(style, 1);
    conv_array weights = {.size = sizeof weights, .data = filter->weights};
    CHECK_OK(conv_filter_draw(terms, &weights, &error));
    conv_filter_destroy(terms);
    return filter;
}

static conv_filter *parse(const char *description) {
    conv_filter *filter;
    CHECK_OK(conv_filter_parse(description, &filter, &error));
    return filter;
}

/* A wide one has too many weights to be drawn. */
static conv_filter *draw_named(const style *style, bool is_wide) {
    static const char *const names[] = {"gaussian", "gaussian", "gaussian",
                                        "highpass", "log",      "gradient"};
    uint64_t *random = style->random;
    int size[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size[axis] = style->size[axis];
    for (int axis = AXIS_X; is_wide && axis <= AXIS_Y; axis++)
        size[axis] = random_int(random, 132,
                                size[AXIS_Z] > 1    ? 140
                                : one_in(random, 3) ? 1100
                                                    : 300);
    char text[96];
    int choice = random_int(random, 0, COUNT_OF(names) + 3);
    if (choice < COUNT_OF(names))
        snprintf(text, sizeof text, "%s:%d/8,%d/8,%d/8", names[choice], size[AXIS_X], size[AXIS_Y],
                 size[AXIS_Z] - 1);
    else if (choice == COUNT_OF(names))
        snprintf(text, sizeof text, "gabor:%d/8,%d,%d", (int)min64(size[AXIS_X], 160),
                 size[AXIS_Y] + 2, 15 * random_int(random, 0, 12));
    else if (choice == COUNT_OF(names) + 1)
        snprintf(text, sizeof text, "disk:%d", (int)min64(size[AXIS_X] / 2, 35));
    else
        snprintf(text, sizeof text, "box:%d,%d,%d", size[AXIS_X], size[AXIS_Y], size[AXIS_Z]);
    return parse(text);
}

conv_filter *draw_filter(uint64_t *random, unsigned features) {
    style style = draw_style(random, features & WITH_DEPTH && one_in(random, 3));
    if (features & WITH_BANK && one_in(random, 4))
        return draw_dense(&style, random_int(random, 2, 4));
    if (features & WITH_MAGNITUDE && one_in(random, 3))
        return one_in(random, 3) ? parse("sobel")
                                 : draw_terms(&style, random_int(random, 1, 3), true);
    if (features & WITH_TERMS_ONLY && one_in(random, 12))
        return draw_named(&style, true);
    int count = one_in(random, 2) ? 1 : random_int(random, 2, CONV_MAX_TERMS);
    switch (random_int(random, 0, 5)) {
    case 0:
        return draw_named(&style, false);
    case 1:
        return draw_terms(&style, count, false);
    case 2:
        return draw_low_rank(&style, count);
    default:
        return draw_dense(&style, 1);
    }
}

void normalize_bank(conv_filter *bank) {
    int64_t volume = filter_volume(bank);
    if (!filter_is_positive(bank))
        return;
    for (int64_t member = 0; member < bank->members; member++) {
        double sum = filter_sum(bank, member);
        for (int64_t k = 0; k < volume; k++)
            bank->weights[member * volume + k] /= sum;
    }
}
