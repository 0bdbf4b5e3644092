/* All are surveyed first, and then all are solved. So the search and the solution each have one
 * solver and the whole memory cap, and a volume that cannot be done is found before any is. */
#include "deconvolve/volumes.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/samples.h"
#include "deconvolve/spread.h"
#include "deconvolve/steps.h"
#include "deconvolve/stopping.h"

/* For the choice of a device and of kernels, before the count is known. */
enum { LIKELY_ITERATIONS = 40 };

/* Of the progress. */
#define SHARE_OF_SEARCH 0.15

typedef struct findings {
    levels levels;
    int iterations;
} findings;

typedef struct batch {
    deconvolution *call;
    int64_t member, members;
    int64_t count;      /* of volumes */
    findings *findings; /* of each */
    int64_t iterations; /* of all their pages */
} batch;

static volume volume_at(const job *whole, int64_t item, int64_t channel) {
    const array in = array_slice(whole->in->part.samples, AXIS_ITEM, item, 1);
    const array out = array_slice(whole->out->part.samples, AXIS_ITEM, item, 1);
    volume found = {.in = array_slice(in, AXIS_CHANNEL, channel, 1),
                    .out = array_slice(out, AXIS_CHANNEL, channel, 1)};
    if (whole->in->encoding.alpha == CONV_ALPHA_MASK) {
        found.in_mask = array_slice(in, AXIS_CHANNEL, in.channels - 1, 1);
        found.out_mask = array_slice(out, AXIS_CHANNEL, out.channels - 1, 1);
    }
    return found;
}

/* A bank has a PSF for each channel, or else for each item. */
static volume nth_volume(const batch *self, int64_t index) {
    const job *whole = &self->call->whole;
    const int64_t colours = job_colours(whole->in);
    if (self->members == 1)
        return volume_at(whole, index / colours, index % colours);
    return self->members == colours ? volume_at(whole, index, self->member)
                                    : volume_at(whole, self->member, index);
}

/* Under a 2-D PSF, each page is solved alone. */
static int64_t solved_depth(const deconvolution *call) {
    return call->psf->size[AXIS_Z] > 1 ? call->whole.in->extent[AXIS_Z] : 1;
}

/* It never goes back, though the work may after a device has failed. */
static void advance(const batch *self, double share) {
    self->call->done =
        fmax(self->call->done, ((double)self->member + share) / (double)self->members);
}

static double share_before_solving(const deconvolution *call) {
    return call->options.iterations ? 0 : SHARE_OF_SEARCH;
}

/* ---- Surveying ---- */

/* A blank volume, as a broken-off acquisition leaves, stays blank. */
static conv_status check_levels(deconvolution *call, const volume *part, const levels *found,
                                conv_error *error) {
    const double background = call->options.background;
    const bool is_blank = found->highest < found->lowest || (!found->highest && !found->lowest);
    if (background > fmax(found->highest, 0) && !is_blank)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the background of %g is above every sample, the highest being %g; give the "
                    "level of the image's empty parts",
                    background, found->highest);
    double negatives = 0;
    if (found->lowest < -found->lift)
        TRY(survey_excess(call, job_reading(call, part), -found->lift, true, &negatives, error));
    call->report->negatives += (int64_t)negatives;
    return CONV_OK;
}

/* `searcher` is NULL where the count is given. */
static conv_status survey_all(solver *searcher, void *user, conv_error *error) {
    const batch *self = user;
    deconvolution *call = self->call;
    for (int64_t index = 0; index < self->count; index++) {
        const volume part = nth_volume(self, index);
        findings *found = &self->findings[index];
        patch patches[MOST_PATCHES];
        cell_ranges cells;
        conv_status status = survey_volume(call, &part, &cells, &found->levels, error);
        if (status == CONV_OK && searcher)
            status = patches_pick(&cells, part.in.size, searcher->arrays->size, patches, error);
        cell_ranges_release(&cells);
        TRY(status);
        TRY(check_levels(call, &part, &found->levels, error));
        found->iterations = call->options.iterations;
        if (searcher)
            TRY(stopping_find(searcher, &part, &found->levels, patches, &found->iterations, error));
        advance(self, share_before_solving(call) * (double)(index + 1) / (double)self->count);
    }
    return CONV_OK;
}

/* ---- Solving ---- */

static conv_status iterate(solver *solver, const batch *self, int iterations, int64_t *done,
                           conv_error *error) {
    deconvolution *call = self->call;
    const double before = share_before_solving(call);
    for (int iteration = 1; iteration <= iterations; iteration++) {
        double fit = NAN;
        TRY(solver_predict(solver, error));
        TRY(solver_correct(solver, iteration, iteration == iterations, error));
        if (call->options.measures_fit)
            TRY(solver_fit(solver, &fit, error));
        const double left = (double)(self->iterations - ++*done) / (double)self->iterations;
        advance(self, 1 - (1 - before) * left);
        TRY(tell_progress(call, iteration, fit, error));
    }
    return CONV_OK;
}

static conv_status solve_all(solver *solver, void *user, conv_error *error) {
    const batch *self = user;
    int64_t done = 0;
    for (int64_t index = 0; index < self->count; index++) {
        const volume whole = nth_volume(self, index);
        const findings *found = &self->findings[index];
        box pages = box_of_size(solver->arrays[IMAGE].size);
        for (span *z = &pages.along[AXIS_Z]; z->first < whole.in.depth; z->first += z->count) {
            const volume part = volume_crop(whole, &pages);
            TRY(samples_load(solver, &part, &found->levels, 0, error));
            TRY(solver_start(solver, &found->levels, error));
            TRY(iterate(solver, self, found->iterations, &done, error));
            TRY(samples_store(solver, &part, error));
        }
    }
    return CONV_OK;
}

static conv_status copy_alpha(deconvolution *call, conv_error *error) {
    const array *in = &call->whole.in->part.samples;
    const conv_alpha alpha = call->whole.in->encoding.alpha;
    for (int64_t item = 0; item < in->items; item++) {
        const volume part = volume_at(&call->whole, item, in->channels - 1);
        if (alpha != CONV_ALPHA_NONE && alpha != CONV_ALPHA_MASK)
            TRY(samples_copy_alpha(call, &part, error));
    }
    return CONV_OK;
}

static bool needs_doubles(const batch *self) {
    const conv_deconvolve_options *options = &self->call->options;
    bool needs = false;
    for (int64_t index = 0; index < self->count; index++)
        needs |= self->findings[index].levels.needs_doubles;
    return needs && !options->reproducible &&
           (options->algorithm == CONV_ALGORITHM_AUTO || options->algorithm == CONV_ALGORITHM_FFT);
}

/* A named device that has no doubles does what it can. */
static conv_status solve_in_best_type(const batch *self, const solver_task *solution,
                                      conv_error *error) {
    deconvolution *call = self->call;
    conv_status status = CONV_ERROR_UNSUPPORTED;
    if (call->real == CONV_F32 && needs_doubles(self)) {
        call->real = CONV_F64;
        status = solver_run(call, solution, error);
        call->real = CONV_F32;
    }
    return status == CONV_ERROR_UNSUPPORTED && !call->is_cancelled
               ? solver_run(call, solution, error)
               : status;
}

/* The search does without the PSF's wings, which leaves its work to the patches themselves. An
 * anchor would only shift its estimates. */
static conv_status survey_and_search(batch *self, conv_error *error) {
    deconvolution *call = self->call;
    const conv_filter *psf = call->psf;
    const conv_deconvolve_options options = call->options;
    conv_filter *core;
    TRY(spread_core(psf, &core, error));
    if (core) {
        call->psf = core;
        call->options.anchor_x = call->options.anchor_y = call->options.anchor_z = -1;
    }
    solver_task search = {survey_all, self, .volumes = self->count,
                          .iterations = self->count * LIKELY_ITERATIONS};
    patches_lay_out(call->psf, call->whole.in->extent, call->cell, search.size);
    const conv_status status =
        options.iterations ? survey_all(NULL, self, error) : solver_run(call, &search, error);
    call->psf = psf;
    call->options = options;
    conv_filter_destroy(core);
    return status;
}

static conv_status run_batch(batch *self, conv_error *error) {
    deconvolution *call = self->call;
    const int64_t *extent = call->whole.in->extent, parts = extent[AXIS_Z] / solved_depth(call);
    TRY(survey_and_search(self, error));
    for (int64_t index = 0; index < self->count; index++) {
        self->iterations += parts * self->findings[index].iterations;
        call->report->iterations =
            max64(call->report->iterations, self->findings[index].iterations);
    }
    if (call->only_counts)
        return CONV_OK;
    const solver_task solution = {solve_all,
                                  self,
                                  {extent[AXIS_X], extent[AXIS_Y], solved_depth(call), 1, 1},
                                  self->count * parts,
                                  self->iterations};
    TRY(solve_in_best_type(self, &solution, error));
    return self->member == 0 ? copy_alpha(call, error) : CONV_OK;
}

conv_status volumes_deconvolve(deconvolution *call, int64_t member, int64_t members,
                               conv_error *error) {
    const int64_t count =
        call->whole.in->part.samples.items * job_colours(call->whole.in) / members;
    batch own = {call, member, members, count, calloc((size_t)count, sizeof(findings)), 0};
    conv_status status = own.findings ? run_batch(&own, error) : OUT_OF_MEMORY(error);
    free(own.findings);
    return status;
}
