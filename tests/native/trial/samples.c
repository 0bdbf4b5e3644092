#include "samples.h"

#include "../random.h"
#include "base/numbers.h"
#include "guarded.h"

typedef enum texture { FULL, TWO_LEVELS, WHOLE, POSITIVE, SIGNED, ZERO, NOT_FINITE } texture;
typedef enum outline { NOTHING, POINTS, STRIPE, REGION, RIM, OUTLINES } outline;

typedef struct paint {
    texture kind;
    double top;
} paint;

typedef struct picture {
    paint ground, figure;
    outline shape;
    int axis;   /* across the stripe */
    int one_in; /* of the points */
    int64_t first[FILTER_AXES], end[FILTER_AXES];
} picture;

static paint draw_paint(uint64_t *random, conv_type type, bool is_alpha, texture last) {
    paint made = {(texture)random_int(random, 0, (int)last), type_full_scale(type)};
    if (one_in(random, 3))
        made.kind = SIGNED;
    if (is_alpha && made.kind == SIGNED)
        made.kind = POSITIVE;
    if (!type_is_float(type))
        made.top = one_in(random, 6) ? 2 : made.top;
    else if (is_alpha)
        made.top = one_in(random, 4) ? pow(10, -random_int(random, 1, 6)) : 1;
    else if (one_in(random, 3))
        made.top = pow(10, random_int(random, -30, 30));
    else
        made.top = one_in(random, 4) ? pow(10, random_int(random, -2, 9)) : 255;
    return made;
}

static picture draw_picture(uint64_t *random, const array *view, bool is_alpha, bool is_finite) {
    picture made = {.shape = (outline)random_int(random, 0, OUTLINES - 1)};
    made.ground = draw_paint(random, view->type, is_alpha, ZERO);
    made.figure = draw_paint(random, view->type, is_alpha, ZERO);
    if (!is_finite && type_is_float(view->type) && one_in(random, 4))
        made.figure.kind = NOT_FINITE;
    made.axis = random_int(random, AXIS_X, view->depth > 1 ? AXIS_Z : AXIS_Y);
    made.one_in = (int)(view->width * view->height * view->depth / random_int(random, 2, 12) + 2);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int size = (int)view->size[axis], first = random_int(random, 0, size / 2);
        made.first[axis] = first;
        made.end[axis] = made.shape == STRIPE ? first + random_int(random, 1, 3)
                                              : random_int(random, first + 1, size);
    }
    return made;
}

static bool is_figure(uint64_t *random, const picture *look, const int64_t place[FILTER_AXES]) {
    if (look->shape == NOTHING || look->shape == POINTS)
        return look->shape == POINTS && one_in(random, look->one_in);
    bool inside = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (look->shape != STRIPE || axis == look->axis)
            inside = inside && place[axis] >= look->first[axis] && place[axis] < look->end[axis];
    return inside != (look->shape == RIM);
}

static double draw_value(uint64_t *random, const picture *look, const int64_t place[FILTER_AXES],
                         conv_type type) {
    static const double oddities[] = {NAN, NAN, INFINITY, -INFINITY};
    paint brush = is_figure(random, look, place) ? look->figure : look->ground;
    switch (brush.kind) {
    case FULL:
        return brush.top;
    case TWO_LEVELS:
        return one_in(random, 2) ? brush.top : 0;
    case ZERO:
        return 0;
    case NOT_FINITE:
        return oddities[random_int(random, 0, COUNT_OF(oddities) - 1)];
    default:
        break;
    }
    double low = brush.kind == SIGNED ? fmax(-brush.top, facts_of(type)->lowest) : 0;
    double value = random_double(random, low, brush.top);
    return brush.kind == WHOLE || !type_is_float(type) ? rint(value) : value;
}

void draw_samples(uint64_t *random, const array *view, last_channel last) {
    picture colour = draw_picture(random, view, false, last == SHARE);
    picture alpha = draw_picture(random, view, true, true);
    int64_t colours = view->channels - (last != COLOUR);
    for (int64_t row = 0; row < row_count(view); row++) {
        char *samples = nth_row(view, row);
        int64_t place[FILTER_AXES] = {0, row % view->height, row / view->height % view->depth};
        for (; place[AXIS_X] < view->width; place[AXIS_X]++) {
            int64_t first = place[AXIS_X] * view->channels;
            double share = last == COLOUR ? 1 : draw_value(random, &alpha, place, view->type);
            if (last != COLOUR)
                sample_store(samples, view->type, first + colours, share);
            for (int64_t c = 0; c < colours; c++)
                sample_store(samples, view->type, first + c,
                             draw_value(random, &colour, place, view->type) *
                                 (last == SHARE ? share : 1));
        }
    }
}
