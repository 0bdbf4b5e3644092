/* Named filters made of Gaussians. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "filter/makers.h"
#include "filter/terms.h"

/* One term. A sigma of 0 leaves its axis alone, so one with no sigma is the identity. */
typedef struct gaussian_term {
    double gain;
    double sigma[FILTER_AXES];
    int order[FILTER_AXES]; /* of the derivative, up to 2 */
} gaussian_term;

static gaussian_term term_of(double gain, const double *sigmas, int count) {
    gaussian_term gaussian = {.gain = gain};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        gaussian.sigma[axis] = along_axis(sigmas, count, axis, 0);
    return gaussian;
}

static double radius_of(double sigma) {
    return floor(4 * sigma + 0.5);
}

/* A Gaussian that sums to 1, or its derivative as a correlation applies it. */
static void draw_line(double sigma, int order, double *centre) {
    int radius = (int)radius_of(sigma);
    double sum = centre[0] = 1, variance = sigma * sigma;
    for (int x = 1; x <= radius; x++) {
        centre[x] = exp(-0.5 * (x / sigma) * (x / sigma));
        sum += 2 * centre[x];
    }
    for (int x = 0; x <= radius; x++) {
        double factor = order == 0   ? 1
                        : order == 1 ? x / variance
                                     : (x * x / variance - 1) / variance;
        centre[x] = factor * (centre[x] / sum);
        centre[-x] = order == 1 && x > 0 ? -centre[x] : centre[x];
    }
}

static conv_status draw_terms(const gaussian_term *terms, int count, conv_filter **filter,
                              conv_error *error) {
    int size[FILTER_AXES] = {1, 1, 1};
    for (int t = 0; t < count; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            if (terms[t].sigma[axis] < 0)
                return FAIL(error, CONV_ERROR_ARGUMENT, "SIGMA must not be negative");
            double side = 2 * radius_of(terms[t].sigma[axis]) + 1;
            TRY(check_side(side, error));
            size[axis] = (int)max64(size[axis], (int64_t)side);
        }
    TRY(filter_allocate_terms(size, count, filter, error));
    for (int t = 0; t < count; t++) {
        term *part = &(*filter)->terms[t];
        part->gain = terms[t].gain;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            draw_line(terms[t].sigma[axis], terms[t].order[axis],
                      part->lines[axis] + size[axis] / 2);
    }
    return CONV_OK;
}

static conv_status finish(conv_filter **filter, conv_error *error) {
    if (!(terms_largest(*filter) <= FLT_MAX))
        return filter_discard(
            filter, FAIL(error, CONV_ERROR_ARGUMENT, "a weight is too large for a 32-bit float"));
    terms_tidy(*filter);
    return CONV_OK;
}

static conv_status make_blurs(const gaussian_term *terms, int count, conv_filter **filter,
                              conv_error *error) {
    TRY(draw_terms(terms, count, filter, error));
    (*filter)->terms_are_blurs = true;
    return finish(filter, error);
}

conv_status make_gaussian(const double *values, int count, conv_filter **filter,
                          conv_error *error) {
    return make_blurs((gaussian_term[]){term_of(1, values, count)}, 1, filter, error);
}

conv_status make_unsharp(const double *values, int count, conv_filter **filter, conv_error *error) {
    double amount = values[count - 1];
    return make_blurs((gaussian_term[]){{.gain = 1 + amount}, term_of(-amount, values, count - 1)},
                      2, filter, error);
}

conv_status make_highpass(const double *values, int count, conv_filter **filter,
                          conv_error *error) {
    return make_blurs((gaussian_term[]){{.gain = 1}, term_of(-1, values, count)}, 2, filter, error);
}

conv_status make_dog(const double *values, int count, conv_filter **filter, conv_error *error) {
    int each = count / 2;
    return make_blurs((gaussian_term[]){term_of(1, values, each), term_of(-1, values + each, each)},
                      2, filter, error);
}

/* One term for each axis that has a sigma, with a derivative along that axis. */
static conv_status make_derivatives(gaussian_term gaussian, int order, conv_filter **filter,
                                    conv_error *error) {
    gaussian_term terms[FILTER_AXES];
    int count = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (gaussian.sigma[axis] != 0) {
            terms[count] = gaussian;
            terms[count++].order[axis] = order;
        }
    TRY(check_positive(count, "SIGMA", error));
    TRY(draw_terms(terms, count, filter, error));
    (*filter)->magnitude = order == 1;
    return finish(filter, error);
}

conv_status make_log(const double *values, int count, conv_filter **filter, conv_error *error) {
    return make_derivatives(term_of(1, values, count), 2, filter, error);
}

conv_status make_gradient(const double *values, int count, conv_filter **filter,
                          conv_error *error) {
    return make_derivatives(term_of(1, values, count), 1, filter, error);
}

/* A sine or cosine that should be 0 comes out as a rounding error of its angle. */
static double unless_negligible(double value) {
    return fabs(value) < 64 * DBL_EPSILON ? 0 : value;
}

/* cos(a + b) = cos a cos b - sin a sin b parts the wave into two terms. */
conv_status make_gabor(const double *values, int count, conv_filter **filter, conv_error *error) {
    double sigma = values[0], wavelength = values[1], angle = fmod(values[2], 360) * M_PI / 180;
    TRY(check_positive(sigma, "SIGMA", error));
    TRY(check_positive(wavelength, "WAVELENGTH", error));
    double gain = 1 / (2 * M_PI * sigma * sigma);
    TRY(draw_terms((gaussian_term[]){term_of(gain, values, 1), term_of(-gain, values, 1)}, 2,
                   filter, error));
    const double directions[] = {unless_negligible(cos(angle)), -unless_negligible(sin(angle))};
    const double phases[] = {count > 3 ? fmod(values[3], 360) * M_PI / 180 : 0, 0};
    term *terms = (*filter)->terms;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        for (int i = 0; i < (*filter)->size[axis]; i++) {
            int x = i - (*filter)->anchor[axis];
            double envelope = exp(-0.5 * (x / sigma) * (x / sigma));
            double phase = 2 * M_PI * x * directions[axis] / wavelength + phases[axis];
            terms[0].lines[axis][i] = envelope * unless_negligible(cos(phase));
            terms[1].lines[axis][i] = envelope * unless_negligible(sin(phase));
        }
    return finish(filter, error);
}
