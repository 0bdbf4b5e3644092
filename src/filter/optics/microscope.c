/* The filters `widefield` and `confocal`.
 *
 * A widefield microscope lights the whole sample, so its PSF is the image of the emitted beam. A
 * confocal one lights a point by a second beam, and counts only what passes a pinhole. A source
 * glows as brightly as that beam is where it lies, so
 *
 *     confocal(r, z) = excitation(r, z) * (the emission on a disk that is centred at r)(z)
 *
 * Each weight is the light on a whole pixel of one plane, and the middle plane is the brightest.
 * The light of a widefield PSF is the same on every plane and never ends, so its size is a choice:
 * it reaches a fixed number of dark rings and dark points, and further where the focus is drawn
 * out.
 */
#include <math.h>
#include <stdlib.h>

#include "filter/makers.h"
#include "filter/optics/diffraction.h"

/* The parameters, in the order of their signatures. */
enum { APERTURE, WAVELENGTH, IMMERSION, SAMPLE, DEPTH, EXCITATION, PINHOLE };

#define HIGHEST_INDEX 4.5 /* above germanium's, for a solid immersion lens */
#define WIDEST_PINHOLE 50 /* Airy units */

/* The reach of a stack's PSF in Airy radii and focal depths, and of a single plane's. */
#define STACK_RADII 20.0
#define STACK_DEPTHS 6.0
#define PLANE_RADII 10.0

/* A drawn-out focus lasts while the axis has this share of its peak. */
#define FOCUS_TAIL 0.02

/* Of Nyquist's spacing. Up to here, little of the light is in the ripples that are lost. */
#define COARSE_SAMPLING 1.5

typedef struct microscope {
    beam emission, excitation; /* a widefield microscope has the same for both */
    double pinhole;            /* its diameter in Airy units; 0 for none */
    double step[FILTER_AXES];  /* of the image; 0 along z for a single plane */
} microscope;

static double value_or(const filter_parameters *given, int index, double otherwise) {
    return given->values[index].is_given ? given->values[index].number : otherwise;
}

static conv_status check_index(double index, const char *name, conv_error *error) {
    return index >= 1 && index <= HIGHEST_INDEX
               ? CONV_OK
               : FAIL(error, CONV_ERROR_ARGUMENT,
                      "%s is a refractive index, such as 1 for air, 1.333 for water or 1.515 for "
                      "oil, and cannot be %g",
                      name, index);
}

static conv_status check_wavelength(double wavelength, const char *name, conv_error *error) {
    return wavelength >= 1e-9 && wavelength <= 1e-3
               ? CONV_OK
               : FAIL(error, CONV_ERROR_ARGUMENT, "%s must be from 1nm to 1mm, such as 520nm",
                      name);
}

static conv_status read_beam(const filter_parameters *given, beam *light, conv_error *error) {
    double immersion = value_or(given, IMMERSION, 1);
    *light = (beam){.wavelength = given->values[WAVELENGTH].number,
                    .aperture = given->values[APERTURE].number,
                    .immersion = immersion,
                    .sample = value_or(given, SAMPLE, immersion),
                    .depth = given->values[DEPTH].number};
    TRY(check_wavelength(light->wavelength, "wavelength", error));
    TRY(check_index(light->immersion, "immersion", error));
    TRY(check_index(light->sample, "sample", error));
    if (light->aperture < 1e-3)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "na, the numerical aperture, must be at least 0.001");
    if (light->aperture >= immersion)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the aperture, na=%g, must be under the immersion's refractive index of %g; "
                    "give that as immersion=, which is 1.333 for water and 1.515 for oil",
                    light->aperture, immersion);
    if (light->depth < 0 || light->depth > 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "depth is the distance from the coverslip, from 0 to 1m, such as 10um");
    return CONV_OK;
}

static conv_status read_steps(const conv_spacing *spacing, microscope *scope, conv_error *error) {
    int axes = spacing && spacing->unit[AXIS_Z] != CONV_UNIT_NONE ? 3 : 2;
    for (int axis = 0; axis < axes; axis++)
        TRY(spacing_step(spacing, axis, UNIT_METRE, &scope->step[axis], error));
    return CONV_OK;
}

/* The intensity on the axis, for a small pinhole. The caller frees its values. */
static conv_status trace_axis(const microscope *scope, focal_planes planes, radial_profile *axis,
                              conv_error *error) {
    TRY(beam_image(&scope->emission, planes, 0, axis, error));
    if (scope->pinhole == 0)
        return CONV_OK;
    radial_profile lit;
    conv_status status = beam_image(&scope->excitation, planes, 0, &lit, error);
    for (int z = 0; status == CONV_OK && z < planes.count; z++)
        axis->values[z] *= lit.values[z];
    free(lit.values);
    return status;
}

/* The brightest place on the axis, by a parabola through the nearest planes, and how far from it
 * the focus lasts. */
static void locate_focus(const double *axis, focal_planes planes, double *focus, double *tail) {
    int peak = 1;
    for (int z = 1; z < planes.count - 1; z++)
        peak = axis[z] > axis[peak] ? z : peak;
    double rise = axis[peak] - axis[peak - 1], fall = axis[peak] - axis[peak + 1];
    double shift = rise >= 0 && fall > 0 ? (rise - fall) / (rise + fall) / 2 : 0;
    *focus = planes.first + (peak + shift) * planes.step;
    *tail = 0;
    for (int z = 0; z < planes.count; z++)
        if (axis[z] > FOCUS_TAIL * axis[peak])
            *tail = fmax(*tail, abs(z - peak) * planes.step);
}

static conv_status find_focus(const microscope *scope, double *focus, double *tail,
                              conv_error *error) {
    enum { PLANES_PER_DEPTH = 24, MOST_PLANES = 1 << 20 };
    double nearest, farthest, depth = beam_focal_depth(&scope->excitation);
    beam_focus_range(&scope->emission, &nearest, &farthest);
    double step = depth / PLANES_PER_DEPTH, middle = (nearest + farthest) / 2;
    int half = (int)fmin(ceil((farthest - middle + STACK_DEPTHS * depth) / step), MOST_PLANES);
    focal_planes planes = {middle - half * step, step, 2 * half + 1};
    radial_profile axis;
    conv_status status = trace_axis(scope, planes, &axis, error);
    if (status == CONV_OK)
        locate_focus(axis.values, planes, focus, tail);
    free(axis.values);
    return status;
}

/* How far the PSF goes from its peak along each axis. A small pinhole cuts off most of the haze. */
static void choose_reach(const microscope *scope, double tail, double reach[FILTER_AXES]) {
    double radii = scope->step[AXIS_Z] > 0 ? STACK_RADII : PLANE_RADII, depths = STACK_DEPTHS;
    if (scope->pinhole > 0) {
        radii = fmin(radii, 6 + 2 * scope->pinhole);
        depths = fmin(depths, 3 + scope->pinhole);
    }
    reach[AXIS_X] = reach[AXIS_Y] = radii * beam_airy_radius(&scope->emission);
    reach[AXIS_Z] = fmax(depths * beam_focal_depth(&scope->emission), tail);
}

static conv_status choose_size(const microscope *scope, const double reach[FILTER_AXES],
                               int size[FILTER_AXES], conv_error *error) {
    double sides[FILTER_AXES], volume = 1, longest = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        double step = scope->step[axis];
        sides[axis] = step > 0 ? 2 * round(reach[axis] / step) + 1 : 1;
        volume *= sides[axis];
        longest = fmax(longest, sides[axis]);
    }
    if (longest > CONV_MAX_FILTER_SIDE || volume > (double)CONV_MAX_WEIGHTS)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF would be %.9gx%.9gx%.9g pixels, which is over the limit for a filter; "
                    "check the aperture, the wavelength and the spacing",
                    sides[AXIS_X], sides[AXIS_Y], sides[AXIS_Z]);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size[axis] = (int)sides[axis];
    return CONV_OK;
}

/* In a product of two beams, the frequencies add up. */
static double finest_period(const microscope *scope) {
    return beam_period(&scope->excitation) / (scope->pinhole > 0 ? 2 : 1);
}

/* The caller frees the values, also after a failure. */
static conv_status image_point(const microscope *scope, focal_planes planes, double reach,
                               radial_profile *image, conv_error *error) {
    TRY(beam_image(&scope->excitation, planes, reach, image, error));
    if (scope->pinhole == 0)
        return CONV_OK;
    double radius = scope->pinhole * beam_airy_radius(&scope->emission);
    radial_profile emitted, caught = {0};
    conv_status status =
        beam_image(&scope->emission, planes, image->radii * image->step + radius, &emitted, error);
    if (status == CONV_OK)
        status = radial_allocate(reach, image->period, planes.count, &caught, error);
    if (status == CONV_OK)
        status = radial_catch_in_disk(&emitted, radius, &caught, error);
    for (int64_t i = 0; status == CONV_OK && i < (int64_t)image->radii * image->planes; i++)
        image->values[i] *= caught.values[i];
    image->period = finest_period(scope);
    free(emitted.values);
    free(caught.values);
    return status;
}

static conv_status draw_psf(const microscope *scope, int64_t memory, conv_filter **filter,
                            conv_error *error) {
    double focus, tail, reach[FILTER_AXES], extent[2];
    int size[FILTER_AXES];
    TRY(find_focus(scope, &focus, &tail, error));
    choose_reach(scope, tail, reach);
    TRY(choose_size(scope, reach, size, error));
    TRY(filter_check_memory((int64_t)size[AXIS_X] * size[AXIS_Y] * size[AXIS_Z] *
                                FILTER_BYTES_PER_WEIGHT,
                            memory, error));
    /* Only a pixel that is wider than the reach is cut short. */
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        extent[axis] = fmin(size[axis] * scope->step[axis] / 2, 1.5 * reach[axis]);
    TRY(radial_check_pixels(finest_period(scope), extent, size, error));
    int before = size[AXIS_Z] / 2;
    focal_planes planes = {focus - before * scope->step[AXIS_Z], scope->step[AXIS_Z], size[AXIS_Z]};

    radial_profile image;
    conv_status status =
        image_point(scope, planes, hypot(extent[AXIS_X], extent[AXIS_Y]), &image, error);
    if (status == CONV_OK)
        status = filter_allocate(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], 1, filter, error);
    if (status == CONV_OK) {
        radial_catch_in_pixels(&image, scope->step, extent, *filter);
        filter_normalize(*filter);
    }
    free(image.values);
    return status;
}

/* Nyquist's spacing is half the period of the finest ripple, which along z is the focal depth. */
static void note_sampling(const microscope *scope, conv_filter *filter) {
    double across = beam_period(&scope->excitation) / 2,
           along = beam_focal_depth(&scope->excitation) / 2;
    double pixel = fmax(scope->step[AXIS_X], scope->step[AXIS_Y]);
    bool is_wide = pixel > COARSE_SAMPLING * across;
    if (!is_wide && scope->step[AXIS_Z] <= COARSE_SAMPLING * along)
        return;
    filter_add_note(filter,
                    "the image is sampled too coarsely for these optics: its %s are %.3gum apart, "
                    "where Nyquist's limit is %.3gum, so the finest detail cannot be restored",
                    is_wide ? "pixels" : "planes", 1e6 * (is_wide ? pixel : scope->step[AXIS_Z]),
                    1e6 * (is_wide ? across : along));
}

/* What was assumed for a parameter that was left out, where that matters; or NULL. */
static const char *assumption(const microscope *scope, const filter_parameters *given) {
    const parameter_value *values = given->values;
    if (!values[IMMERSION].is_given && (scope->step[AXIS_Z] > 0 || values[SAMPLE].is_given))
        return "without immersion= the objective is taken to be dry, in air";
    if (scope->pinhole > 0 && !values[EXCITATION].is_given)
        return "without excitation= the laser is taken to have the emitted wavelength";
    if (values[SAMPLE].is_given && !values[DEPTH].is_given &&
        scope->emission.sample != scope->emission.immersion)
        return "sample= changes nothing at the coverslip; also give depth=, such as 10um";
    if (values[DEPTH].number > 0 && !values[SAMPLE].is_given)
        return "depth= changes nothing without sample=, the sample's refractive index";
    return NULL;
}

static conv_status make_psf(microscope *scope, const filter_parameters *given, conv_filter **filter,
                            conv_error *error) {
    TRY(read_beam(given, &scope->emission, error));
    scope->excitation = scope->emission;
    scope->excitation.wavelength = value_or(given, EXCITATION, scope->emission.wavelength);
    TRY(check_wavelength(scope->excitation.wavelength, "excitation", error));
    double stokes_ratio = scope->emission.wavelength / scope->excitation.wavelength;
    if (stokes_ratio < 1 - 1e-9 || stokes_ratio > 3)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "excitation must be somewhat shorter than wavelength, which is the emitted "
                    "light's, as in excitation=488nm,wavelength=520nm");
    TRY(read_steps(given->spacing, scope, error));
    TRY(draw_psf(scope, given->memory, filter, error));
    note_sampling(scope, *filter);
    const char *assumed = assumption(scope, given);
    if (assumed)
        filter_add_note(*filter, "%s", assumed);
    return CONV_OK;
}

conv_status make_widefield(const filter_parameters *given, conv_filter **filter,
                           conv_error *error) {
    return make_psf(&(microscope){.pinhole = 0}, given, filter, error);
}

conv_status make_confocal(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    double pinhole = value_or(given, PINHOLE, 1);
    if (pinhole < 0.01 || pinhole > WIDEST_PINHOLE)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "pinhole is a diameter in Airy units, from 0.01 to %d, and usually 1",
                    WIDEST_PINHOLE);
    return make_psf(&(microscope){.pinhole = pinhole}, given, filter, error);
}
