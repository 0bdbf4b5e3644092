#include "filter/named.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "filter/filter.h"

/* Lengths below this are rounding errors of sine and cosine. */
#define NEGLIGIBLE 1e-9

/* The weight at an offset from the centre, with y downwards. */
typedef double weight_fn(const void *shape, int x, int y);

static conv_status check_side(double side, conv_error *error) {
    if (side > CONV_MAX_FILTER_SIDE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a side of %.9g is over the limit of %d", side,
                    CONV_MAX_FILTER_SIDE);
    return CONV_OK;
}

static conv_status check_positive(double value, const char *name, conv_error *error) {
    return value > 0 ? CONV_OK : FAIL(error, CONV_ERROR_ARGUMENT, "%s must be above 0", name);
}

static conv_status draw(double width, double height, weight_fn *weight, const void *shape,
                        bool normalize, conv_filter **result, conv_error *error) {
    TRY(check_side(fmax(width, height), error));
    TRY(filter_allocate((int64_t)width, (int64_t)height, result, error));
    conv_filter *filter = *result;
    int w = filter->width, h = filter->height;
    double sum = normalize ? 0 : 1;
    for (int i = 0; normalize && i < w * h; i++)
        sum += weight(shape, i % w - w / 2, i / w - h / 2);
    for (int i = 0; i < w * h; i++) {
        filter->weights[i] = (float)(weight(shape, i % w - w / 2, i / w - h / 2) / sum);
        if (!isfinite(filter->weights[i])) {
            conv_filter_destroy(filter);
            *result = NULL;
            return FAIL(error, CONV_ERROR_ARGUMENT, "a weight is too large for a 32-bit float");
        }
    }
    return CONV_OK;
}

static double disk_weight(const void *shape, int x, int y) {
    double radius = *(const double *)shape;
    return x * x + y * y <= radius * radius;
}

static conv_status make_box(const double *values, conv_filter **filter, conv_error *error) {
    double side = values[0], whole_plane = INFINITY;
    if (side < 1 || side != floor(side))
        return FAIL(error, CONV_ERROR_ARGUMENT, "N must be a whole number from 1 up");
    return draw(side, side, disk_weight, &whole_plane, true, filter, error);
}

static conv_status make_disk(const double *values, conv_filter **filter, conv_error *error) {
    if (values[0] < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "RADIUS must not be negative");
    double side = 2 * floor(values[0]) + 1;
    return draw(side, side, disk_weight, values, true, filter, error);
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

static conv_status make_motion(const double *values, conv_filter **filter, conv_error *error) {
    TRY(check_positive(values[0], "LENGTH", error));
    double angle = fmod(values[1], 180) * M_PI / 180;
    line path = {fmax(values[0], 1) / 2, cos(angle), -sin(angle)};
    return draw(side_to_hold(path.half_length * path.dx), side_to_hold(path.half_length * path.dy),
                line_weight, &path, true, filter, error);
}

typedef struct bell {
    double sigma, amount;
    double profile[CONV_MAX_FILTER_SIDE / 2 + 1]; /* one half of a 1-D Gaussian that sums to 1 */
} bell;

static conv_status draw_bell(double sigma, double amount, weight_fn *weight, conv_filter **filter,
                             conv_error *error) {
    TRY(check_positive(sigma, "SIGMA", error));
    double radius = floor(4 * sigma + 0.5), side = 2 * radius + 1, sum = 0;
    TRY(check_side(side, error));
    bell shape = {.sigma = sigma, .amount = amount};
    for (int x = 0; x <= radius; x++) {
        shape.profile[x] = exp(-0.5 * (x / sigma) * (x / sigma));
        sum += (x ? 2 : 1) * shape.profile[x];
    }
    for (int x = 0; x <= radius; x++)
        shape.profile[x] /= sum;
    return draw(side, side, weight, &shape, false, filter, error);
}

static double gaussian_weight(const void *shape, int x, int y) {
    const bell *curve = shape;
    return curve->profile[abs(x)] * curve->profile[abs(y)];
}

static double unsharp_weight(const void *shape, int x, int y) {
    double amount = ((const bell *)shape)->amount;
    return (x == 0 && y == 0 ? 1 + amount : 0) - amount * gaussian_weight(shape, x, y);
}

static double log_weight(const void *shape, int x, int y) {
    double variance = pow(((const bell *)shape)->sigma, 2);
    return ((x * x + y * y) / variance - 2) / variance * gaussian_weight(shape, x, y);
}

static conv_status make_gaussian(const double *values, conv_filter **filter, conv_error *error) {
    return draw_bell(values[0], 0, gaussian_weight, filter, error);
}

static conv_status make_unsharp(const double *values, conv_filter **filter, conv_error *error) {
    return draw_bell(values[0], values[1], unsharp_weight, filter, error);
}

static conv_status make_log(const double *values, conv_filter **filter, conv_error *error) {
    return draw_bell(values[0], 0, log_weight, filter, error);
}

const named_filter named_filters[] = {
    {"identity", "", "changes nothing", .rows = "1"},
    {"box", "N", "blur: the mean of N x N pixels", .make = make_box},
    {"disk", "RADIUS", "blur: the mean of a disk, like a lens out of focus", .make = make_disk},
    {"gaussian", "SIGMA", "blur: a Gaussian, cut off at 4 SIGMA", .make = make_gaussian},
    {"motion", "LENGTH,ANGLE", "blur: a line, ANGLE degrees anticlockwise from horizontal",
     .make = make_motion},
    {"unsharp", "SIGMA,AMOUNT", "sharpen: adds AMOUNT times what gaussian:SIGMA removes",
     .make = make_unsharp},
    {"sharpen", "", "sharpen: 3 x 3", .rows = "0 -1 0; -1 5 -1; 0 -1 0"},
    {"emboss", "", "relief along the diagonal", .rows = "-2 -1 0; -1 1 1; 0 1 2"},
    {"laplacian", "", "edges: the second derivative", .rows = "0 1 0; 1 -4 1; 0 1 0"},
    {"log", "SIGMA", "edges and blobs: the Laplacian of a Gaussian", .make = make_log},
    {"sobel-x", "", "edges: the slope from left to right", .rows = "-1 0 1; -2 0 2; -1 0 1"},
    {"sobel-y", "", "edges: the slope from top to bottom", .rows = "-1 -2 -1; 0 0 0; 1 2 1"},
    {"scharr-x", "", "edges: as sobel-x, truer on diagonals", .rows = "-3 0 3; -10 0 10; -3 0 3"},
    {"scharr-y", "", "edges: as sobel-y, truer on diagonals", .rows = "-3 -10 -3; 0 0 0; 3 10 3"},
    {0},
};
