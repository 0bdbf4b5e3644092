/* Named filters made of Gaussians. */
#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "filter/makers.h"
#include "filter/terms.h"

/* An unsharp mask this weak hardly shows, but it is what ImageMagick's thresholds look like. */
#define FAINT_AMOUNT 0.2

/* One term. A sigma of 0 leaves its axis alone, so one with no sigma is the identity. */
typedef struct gaussian_term {
    double gain;
    double sigma[FILTER_AXES];
    double truncate;        /* the radius in sigmas */
    int order[FILTER_AXES]; /* of the derivative, up to 2 */
} gaussian_term;

static gaussian_term term_of(double gain, const parameter_value *sigma) {
    gaussian_term gaussian = {.gain = gain, .truncate = 4};
    memcpy(gaussian.sigma, sigma->pixels, sizeof gaussian.sigma);
    return gaussian;
}

static double radius_of(const gaussian_term *gaussian, int axis) {
    return floor(gaussian->truncate * gaussian->sigma[axis] + 0.5);
}

/* A Gaussian g that sums to 1, or its derivative as a correlation applies it. That is p(n, x) g(x),
 * where Hermite's recurrence gives p(0) = 1 and p(n + 1) = (x p(n) - n p(n - 1)) / sigma^2. */
static void draw_line(double sigma, int order, int64_t radius, double *centre) {
    double sum = centre[0] = 1;
    for (int64_t x = 1; x <= radius; x++) {
        double distance = (double)x / sigma;
        centre[x] = exp(-0.5 * distance * distance);
        sum += 2 * centre[x];
    }
    for (int64_t x = 0; x <= radius; x++) {
        double factor = 1, earlier = 0;
        for (int n = 0; n < order; n++) {
            double next = ((double)x * factor - n * earlier) / (sigma * sigma);
            earlier = factor;
            factor = next;
        }
        centre[x] = factor * (centre[x] / sum);
        centre[-x] = order % 2 && x > 0 ? -centre[x] : centre[x];
    }
}

conv_status conv_gaussian_line(double sigma, int order, int64_t radius, double *weights,
                               conv_error *error) {
    if (!weights || !(sigma > 0) || order < 0 || radius < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a Gaussian needs a sigma above 0, an order and a radius from 0 up, and room "
                    "for its weights");
    draw_line(sigma, order, radius, weights + radius);
    return CONV_OK;
}

static conv_status draw_terms(const gaussian_term *terms, int count, conv_filter **filter,
                              conv_error *error) {
    int size[FILTER_AXES] = {1, 1, 1};
    for (int t = 0; t < count; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            if (terms[t].sigma[axis] < 0)
                return FAIL(error, CONV_ERROR_ARGUMENT, "SIGMA must not be negative");
            double side = 2 * radius_of(&terms[t], axis) + 1;
            TRY(check_side(side, error));
            size[axis] = (int)max64(size[axis], (int64_t)side);
        }
    TRY(filter_allocate_terms(size, count, filter, error));
    for (int t = 0; t < count; t++) {
        term *part = &(*filter)->terms[t];
        part->gain = terms[t].gain;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            draw_line(terms[t].sigma[axis], terms[t].order[axis],
                      (int64_t)radius_of(&terms[t], axis), part->lines[axis] + size[axis] / 2);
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

conv_status make_gaussian(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    gaussian_term gaussian = term_of(1, given->values);
    if (given->values[1].is_given)
        gaussian.truncate = given->values[1].number;
    TRY(check_positive(gaussian.truncate, "truncate", error));
    return make_blurs(&gaussian, 1, filter, error);
}

conv_status make_unsharp(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    double amount = given->values[1].number;
    TRY(make_blurs((gaussian_term[]){{.gain = 1 + amount}, term_of(-amount, given->values)}, 2,
                   filter, error));
    if (given->axis_count > 1 && amount >= 0 && amount <= FAINT_AMOUNT)
        filter_add_note(*filter,
                        "the last number is the AMOUNT, and the others are sigmas along the axes. "
                        "If it is ImageMagick's threshold, write unsharp:SIGMA,AMOUNT,threshold=T, "
                        "with T in the "
                        "samples' own units");
    return CONV_OK;
}

conv_status make_highpass(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    return make_blurs((gaussian_term[]){{.gain = 1}, term_of(-1, given->values)}, 2, filter, error);
}

conv_status make_dog(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    return make_blurs((gaussian_term[]){term_of(1, given->values), term_of(-1, given->values + 1)},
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
    (*filter)->is_derivative = true;
    return finish(filter, error);
}

conv_status make_log(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    return make_derivatives(term_of(1, given->values), 2, filter, error);
}

conv_status make_gradient(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    return make_derivatives(term_of(1, given->values), 1, filter, error);
}

/* The letters that end the name are the axes, as in gaussian-xy. */
conv_status make_gaussian_derivative(const filter_parameters *given, conv_filter **filter,
                                     conv_error *error) {
    gaussian_term gaussian = term_of(1, given->values);
    for (const char *axis = strchr(given->name, '-') + 1; *axis; axis++) {
        if (gaussian.sigma[*axis - 'x'] == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "a derivative along %c needs a SIGMA above 0 for that axis, as in %s:2,2%s",
                        *axis, given->name, strchr(given->name, 'z') ? ",1" : "");
        gaussian.order[*axis - 'x']++;
    }
    TRY(draw_terms(&gaussian, 1, filter, error));
    (*filter)->is_derivative = true;
    return finish(filter, error);
}

/* A sine or cosine that should be 0 comes out as a rounding error of its angle. */
static double unless_negligible(double value) {
    return fabs(value) < 64 * DBL_EPSILON ? 0 : value;
}

/* cos(a + b) = cos a cos b - sin a sin b parts the wave into two terms. */
conv_status make_gabor(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    const double *sigma = given->values[0].pixels, *wavelength = given->values[1].pixels;
    double angle = fmod(given->values[2].number, 360) * M_PI / 180;
    TRY(check_positive(fmin(sigma[AXIS_X], sigma[AXIS_Y]), "SIGMA", error));
    TRY(check_positive(fmin(wavelength[AXIS_X], wavelength[AXIS_Y]), "WAVELENGTH", error));
    double gain = 1 / (2 * M_PI * sigma[AXIS_X] * sigma[AXIS_Y]);
    TRY(draw_terms((gaussian_term[]){term_of(gain, given->values), term_of(-gain, given->values)},
                   2, filter, error));
    const double directions[] = {unless_negligible(cos(angle)), -unless_negligible(sin(angle))};
    const double phases[] = {fmod(given->values[3].number, 360) * M_PI / 180, 0};
    term *terms = (*filter)->terms;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        for (int i = 0; i < (*filter)->size[axis]; i++) {
            int x = i - (*filter)->anchor[axis];
            double envelope = exp(-0.5 * (x / sigma[axis]) * (x / sigma[axis]));
            double phase = 2 * M_PI * x * directions[axis] / wavelength[axis] + phases[axis];
            terms[0].lines[axis][i] = envelope * unless_negligible(cos(phase));
            terms[1].lines[axis][i] = envelope * unless_negligible(sin(phase));
        }
    return finish(filter, error);
}
