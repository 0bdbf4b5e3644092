/* Cross-validation. A few patches are deconvolved with holes in them, and the count is where the
 * samples in the holes are predicted best: up to there an iteration finds more light, and from
 * there more noise. The volume itself then runs that count with all of its samples.
 *
 * Each count is compared with the best before it, hole by hole. The sum of the differences over the
 * root of the sum of their squares is a t statistic, which tells a change from chance. */
#include "deconvolve/stopping.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/holes.h"
#include "deconvolve/samples.h"
#include "deconvolve/scene.h"
#include "deconvolve/spread.h"
#include "deconvolve/steps.h"

/* A picture goes on while its prediction clearly improves. Points go on until it is clearly worse:
 * they still gather light when their blur has long ceased to change. */
#define PICTURE_T (-0.9)
#define POINTS_T 1.75

/* The search ends after so many tried counts in a row that fail. Under a background of this share
 * of the mean, the estimate starts so far too high that momentum makes it swing about its level. */
enum { PATIENCE = 2, PATIENCE_FOR_SWINGS = 8 };
#define SWINGING_BACKGROUND 0.25

/* Bright points are done once each is one sample, which the sum of the estimate's squares shows by
 * passing a peak. Their prediction still improves after that, in the holes that hide one, while the
 * sky's noise grows. A peak under so many times the first sum is only a swing. */
#define LEAST_PEAK 2

/* A hole's errors under this, in its unit, are rounding. */
#define LEAST_ERROR 1e-11

/* A PSF with a flat top and sharp ends, such as a motion blur, has zeros all through its spectrum.
 * Noise that grows beside those changes no prediction, so a picture's best count is this share of
 * the one that predicts best. It takes some iterations to show. */
#define BOX_WIDTH 3.25
#define SHARE_UNDER_A_BOX 0.5
enum { LEAST_SHORTENED = 10 };

/* A hole that is wider than the PSF fills in slowly, so its prediction improves for longer than the
 * picture does. */
#define SHARE_UNDER_WIDE_HOLES 0.8

typedef struct search {
    solver *solver;
    array mirror; /* on the host, of an array that is on a device; or without a base */
    holes holes;
    double *errors, *best_errors;
    double first_energy, energy; /* of the estimate, at the first tried count and the last */
} search;

/* The error changes with the logarithm of the count, so counts are tried a tenth apart. */
static int next_tried(int count) {
    const int next = count + 1 + count / 10;
    return next < MOST_FOUND_ITERATIONS ? next : MOST_FOUND_ITERATIONS;
}

/* What is scored after an iteration is the next one's start, which momentum has carried ahead. From
 * the seventh on, that is by most of a step. */
static int count_reached(int count) {
    return count >= 7 && count < MOST_FOUND_ITERATIONS ? count + 1 : count;
}

/* Replaces an array of the image's size with its mirror, if it has one. */
static conv_status to_host(const search *self, array *view, conv_error *error) {
    if (!self->mirror.base)
        return CONV_OK;
    TRY(step_copy(self->solver->call, self->solver->handle, view, &self->mirror, error));
    *view = self->mirror;
    return CONV_OK;
}

static conv_status cut_holes(search *self, const patch *patches, conv_error *error) {
    const solver *solver = self->solver;
    if (solver->arrays[IMAGE].resident) {
        self->mirror = (array){.type = solver->call->real};
        memcpy(self->mirror.size, solver->arrays[IMAGE].size, sizeof self->mirror.size);
        TRY(array_allocate(&self->mirror, error));
    }
    array image = solver->arrays[IMAGE];
    TRY(to_host(self, &image, error));
    TRY(holes_cut(&self->holes, solver->call->psf, &image, patches, error));
    self->errors = calloc((size_t)(2 * self->holes.count + 1), sizeof *self->errors);
    if (!self->errors)
        return OUT_OF_MEMORY(error);
    self->best_errors = self->errors + self->holes.count;
    return self->mirror.base
               ? step_copy(solver->call, solver->handle, &image, &solver->arrays[IMAGE], error)
               : CONV_OK;
}

/* Negative where the errors are less than the best, and infinite where they are the same. */
static double t_statistic(const search *self) {
    double sum = 0, squares = 0;
    for (int64_t k = 0; k < self->holes.count; k++) {
        const double change =
            fmax(self->errors[k], LEAST_ERROR) - fmax(self->best_errors[k], LEAST_ERROR);
        sum += change;
        squares += change * change;
    }
    return squares > 0 ? sum / sqrt(squares) : INFINITY;
}

/* Leaves the errors of what RATIOS predicts, and gives their t. */
static conv_status score(search *self, bool is_first, double *t, conv_error *error) {
    array predicted = self->solver->arrays[RATIOS];
    TRY(to_host(self, &predicted, error));
    holes_score(&self->holes, &predicted,
                solver_units(self->solver, self->solver->call->options.background), self->errors);
    *t = is_first ? -INFINITY : t_statistic(self);
    if (*t < 0)
        memcpy(self->best_errors, self->errors, (size_t)self->holes.count * sizeof(double));
    return CONV_OK;
}

static conv_status check_peak(search *self, bool *has_passed, conv_error *error) {
    array estimate = solver_middle(self->solver, LAST);
    TRY(to_host(self, &estimate, error));
    const double before = self->energy;
    self->energy = scene_energy(&estimate, self->holes.patches, self->holes.unit);
    self->first_energy = self->first_energy > 0 ? self->first_energy : self->energy;
    *has_passed = self->energy < before && before > LEAST_PEAK * self->first_energy;
    return CONV_OK;
}

/* The next iteration's prediction is free to score. But an estimate that swings is too far from it,
 * and gets a blur of its own. */
static conv_status try_counts(search *self, int *iterations, conv_error *error) {
    const solver *solver = self->solver;
    const conv_deconvolve_options *options = &solver->call->options;
    const bool has_momentum = options->method == CONV_METHOD_ACCELERATED;
    const bool swings =
        has_momentum && options->background > SWINGING_BACKGROUND * solver->levels->mean;
    const double limit = self->holes.has_points ? POINTS_T : PICTURE_T;
    const int patience = swings ? PATIENCE_FOR_SWINGS : PATIENCE;
    TRY(solver_predict(solver, error));
    for (int count = 1, tried = 1, failures = 0;
         count <= MOST_FOUND_ITERATIONS && failures < patience; count++) {
        const bool is_tried = count == tried;
        TRY(solver_correct(solver, count, false, error));
        TRY((is_tried && swings ? solver_predict_result : solver_predict)(solver, error));
        if (!is_tried)
            continue;
        bool has_passed = false;
        if (self->holes.has_points && has_momentum)
            TRY(check_peak(self, &has_passed, error));
        if (has_passed)
            break;
        double t;
        TRY(score(self, count == 1, &t, error));
        if (swings)
            TRY(solver_predict(solver, error));
        if (t < limit)
            *iterations = has_momentum && !swings ? count_reached(count) : count;
        failures = t < limit ? 0 : failures + 1;
        tried = next_tried(count);
    }
    return CONV_OK;
}

static int shorten_for_picture(const holes *cut, spread psf, int count) {
    if (psf.deviation > 0 && psf.width > BOX_WIDTH * psf.deviation)
        return (int)max64(llround(SHARE_UNDER_A_BOX * count), min64(count, LEAST_SHORTENED));
    const bool is_late = cut->are_wider_than_psf && count < MOST_FOUND_ITERATIONS;
    return is_late ? (int)llround(SHARE_UNDER_WIDE_HOLES * count) : count;
}

conv_status stopping_find(solver *self, const volume *whole, const levels *found,
                          const patch *patches, int *iterations, conv_error *error) {
    for (int64_t item = 0; item < self->arrays[IMAGE].items; item++) {
        const volume part = volume_crop(*whole, &patches[item].place);
        TRY(samples_load(self, &part, found, item, error));
    }
    search own = {.solver = self};
    conv_status status = cut_holes(&own, patches, error);
    if (status == CONV_OK)
        status = solver_start(self, found, error);
    if (status == CONV_OK)
        status = try_counts(&own, iterations, error);
    if (status == CONV_OK && !own.holes.has_points)
        *iterations = shorten_for_picture(&own.holes, spread_of(self->call->psf), *iterations);
    free(own.mirror.base);
    free(own.errors);
    holes_release(&own.holes);
    return status;
}
