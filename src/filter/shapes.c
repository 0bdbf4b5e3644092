/* Named filters with plain shapes. */
#include <float.h>
#include <math.h>

#include "filter/makers.h"
#include "filter/terms.h"

/* Lengths below this are rounding errors of sine and cosine. */
#define NEGLIGIBLE 1e-9

conv_status draw_shape(double width, double height, weight_fn *weight, const void *shape,
                       int64_t memory, conv_filter **filter, conv_error *error) {
    TRY(check_side(fmax(width, height), error));
    int w = (int)width, h = (int)height;
    TRY(filter_check_memory((int64_t)w * h * FILTER_BYTES_PER_WEIGHT, memory, error));
    TRY(filter_allocate(w, h, 1, 1, filter, error));
    for (int k = 0; k <= w * h / 2; k++)
        (*filter)->weights[k] = (*filter)->weights[w * h - 1 - k] =
            weight(shape, k % w - w / 2, k / w - h / 2);
    filter_normalize(*filter);
    return CONV_OK;
}

conv_status make_box(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    int size[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        double side = given->values[0].pixels[axis];
        if (side < 1 || side != floor(side))
            return FAIL(error, CONV_ERROR_ARGUMENT, "N must be a whole number from 1 up");
        TRY(check_side(side, error));
        size[axis] = (int)side;
    }
    TRY(filter_allocate_terms(size, 1, filter, error));
    (*filter)->terms_are_blurs = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int i = 0; i < size[axis]; i++)
            (*filter)->terms[0].lines[axis][i] = 1.0 / size[axis];
    return CONV_OK;
}

/* An ellipse of pixels, where they are not square. */
static double disk_weight(const void *shape, int x, int y) {
    const double *radius = shape;
    double down = y == 0 ? 0 : y * (radius[AXIS_X] / radius[AXIS_Y]);
    return x * x + down * down <= radius[AXIS_X] * radius[AXIS_X] * (1 + 4 * DBL_EPSILON);
}

conv_status make_disk(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    const double *radius = given->values[0].pixels;
    if (radius[AXIS_X] < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "RADIUS must not be negative");
    return draw_shape(2 * floor(radius[AXIS_X]) + 1, 2 * floor(radius[AXIS_Y]) + 1, disk_weight,
                      radius, given->memory, filter, error);
}

typedef struct line {
    double half_length, dx, dy;
} line;

/* Narrows [*from, *to] to the part of the line that lies within half a pixel of `centre`. */
static void clip_line(double slope, int centre, double *from, double *to) {
    if (fabs(slope) < NEGLIGIBLE)
        return;
    double a = (centre - 0.5) / slope, b = (centre + 0.5) / slope;
    *from = fmax(*from, fmin(a, b));
    *to = fmin(*to, fmax(a, b));
}

/* The length of the line inside the pixel: the time that a moving point spends there. */
static double line_weight(const void *shape, int x, int y) {
    const line *path = shape;
    double from = -path->half_length, to = path->half_length;
    clip_line(path->dx, x, &from, &to);
    clip_line(path->dy, y, &from, &to);
    return to - from > NEGLIGIBLE * path->half_length ? to - from : 0;
}

static double side_to_hold(double reach) {
    return 2 * fmax(0, ceil(fabs(reach) - 0.5 - NEGLIGIBLE)) + 1;
}

conv_status make_motion(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    const double *length = given->values[0].pixels;
    double longest = fmax(length[AXIS_X], length[AXIS_Y]);
    TRY(check_positive(longest, "LENGTH", error));
    double angle = fmod(given->values[1].number, 180) * M_PI / 180;
    line path = {fmax(longest, 1) / 2, cos(angle) * (length[AXIS_X] / longest),
                 -sin(angle) * (length[AXIS_Y] / longest)};
    return draw_shape(side_to_hold(path.half_length * path.dx),
                      side_to_hold(path.half_length * path.dy), line_weight, &path, given->memory,
                      filter, error);
}

/* The magnitude of the differences along x and y, each smoothed across by three weights. */
static conv_status make_edges(double side, double middle, conv_filter **filter, conv_error *error) {
    const double lines[2][7] = {{-1, 0, 1, side, middle, side, 1},
                                {side, middle, side, -1, 0, 1, 1}};
    return conv_filter_from_terms(3, 3, 1, 2, (const double *)lines, true, filter, error);
}

conv_status make_sobel(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    (void)given;
    return make_edges(1, 2, filter, error);
}

conv_status make_scharr(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    (void)given;
    return make_edges(3, 10, filter, error);
}
