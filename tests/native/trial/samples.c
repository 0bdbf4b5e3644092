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
    paint background, foreground;
    outline shape;
    int axis;   /* across the stripe */
    int one_in; /* of the points */
    int64_t first[FILTER_AXES], end[FILTER_AXES];
} picture;

static paint draw_paint(uint64_t *random, conv_type type, bool is_alpha, texture last) {
    paint paint = {(texture)random_int(random, 0, (int)last), type_full_scale(type)};
    if (one_in(random, 3))
        paint.kind = SIGNED;
    if (is_alpha && paint.kind == SIGNED)
        paint.kind = POSITIVE;
    if (!type_is_float(type))
        paint.top = one_in(random, 6) ? 2 : paint.top;
    else if (is_alpha)
        paint.top = one_in(random, 4) ? pow(10, -random_int(random, 1, 6)) : 1;
    else if (type == CONV_F16)
        paint.top = pow(10, random_int(random, -6, 4));
    else if (one_in(random, 3))
        paint.top = pow(10, random_int(random, -30, 30));
    else
        paint.top = one_in(random, 4) ? pow(10, random_int(random, -2, 9)) : 255;
    return paint;
}

static picture draw_picture(uint64_t *random, const array *view, bool is_alpha, bool is_finite) {
    picture picture = {.shape = (outline)random_int(random, 0, OUTLINES - 1)};
    picture.background = draw_paint(random, view->type, is_alpha, ZERO);
    picture.foreground = draw_paint(random, view->type, is_alpha, ZERO);
    if (!is_finite && type_is_float(view->type) && one_in(random, 4))
        picture.foreground.kind = NOT_FINITE;
    picture.axis = random_int(random, AXIS_X, view->depth > 1 ? AXIS_Z : AXIS_Y);
    picture.one_in =
        (int)(view->width * view->height * view->depth / random_int(random, 2, 12) + 2);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int size = (int)view->size[axis], first = random_int(random, 0, size / 2);
        picture.first[axis] = first;
        picture.end[axis] = picture.shape == STRIPE ? first + random_int(random, 1, 3)
                                                    : random_int(random, first + 1, size);
    }
    return picture;
}

static bool is_foreground(uint64_t *random, const picture *picture,
                          const int64_t position[FILTER_AXES]) {
    if (picture->shape == NOTHING || picture->shape == POINTS)
        return picture->shape == POINTS && one_in(random, picture->one_in);
    bool inside = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (picture->shape != STRIPE || axis == picture->axis)
            inside = inside && position[axis] >= picture->first[axis] &&
                     position[axis] < picture->end[axis];
    return inside != (picture->shape == RIM);
}

static double draw_value(uint64_t *random, const picture *picture,
                         const int64_t position[FILTER_AXES], conv_type type) {
    static const double non_finite[] = {NAN, NAN, INFINITY, -INFINITY};
    paint paint =
        is_foreground(random, picture, position) ? picture->foreground : picture->background;
    switch (paint.kind) {
    case FULL:
        return paint.top;
    case TWO_LEVELS:
        return one_in(random, 2) ? paint.top : 0;
    case ZERO:
        return 0;
    case NOT_FINITE:
        return non_finite[random_int(random, 0, COUNT_OF(non_finite) - 1)];
    default:
        break;
    }
    double low = paint.kind == SIGNED ? fmax(-paint.top, facts_of(type)->lowest) : 0;
    double value = random_double(random, low, paint.top);
    return paint.kind == WHOLE || !type_is_float(type) ? rint(value) : value;
}

void draw_samples(uint64_t *random, const array *view, last_channel last) {
    picture colour = draw_picture(random, view, false, last == SHARE);
    picture alpha = draw_picture(random, view, true, true);
    int64_t colours = view->channels - (last != COLOUR);
    for (int64_t row = 0; row < row_count(view); row++) {
        char *samples = nth_row(view, row);
        int64_t position[FILTER_AXES] = {0, row % view->height, row / view->height % view->depth};
        for (; position[AXIS_X] < view->width; position[AXIS_X]++) {
            int64_t first = position[AXIS_X] * view->channels;
            double share = last == COLOUR ? 1 : draw_value(random, &alpha, position, view->type);
            if (last != COLOUR)
                sample_store(samples, view->type, first + colours, share);
            for (int64_t c = 0; c < colours; c++)
                sample_store(samples, view->type, first + c,
                             draw_value(random, &colour, position, view->type) *
                                 (last == SHARE ? share : 1));
        }
    }
}
