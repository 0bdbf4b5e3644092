/* The call itself: its checks, its device, and the subjects that it falls into. */
#include "engine/deconvolve/deconvolve.h"

#include "engine/deconvolve/subject.h"
#include "engine/options.h"

/* A GPU must be in sight of repaying this many starts, since it also has kernels to prepare. */
#define STARTS_TO_REPAY 2.0

enum { DEFAULT_ITERATIONS = 20, MOST_ITERATIONS = 1000000 };

void conv_deconvolve_options_init(conv_deconvolve_options *options, size_t size) {
    conv_deconvolve_options defaults = {
        .iterations = DEFAULT_ITERATIONS, .anchor_x = -1, .anchor_y = -1, .anchor_z = -1};
    options_give(&defaults, sizeof defaults, options, size);
}

static conv_status check_psf(const conv_filter *psf, conv_error *error) {
    if (!filter_is_positive(psf))
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "the PSF has negative weights; clip them to 0 first, as numpy.clip(psf, 0, None) "
            "does, or `conv apply -f identity --type u16` for a PSF in a camera's counts");
    for (int64_t member = 0; member < psf->members; member++)
        if (filter_sum(psf, member) == 0)
            return FAIL(
                error, CONV_ERROR_ARGUMENT,
                "the PSF is empty: all its weights are 0; give an image of a point of light");
    return CONV_OK;
}

conv_status deconvolve_check(const conv_filter *psf, const conv_deconvolve_options *options,
                             conv_error *error) {
    if (options->iterations < 1 || options->iterations > MOST_ITERATIONS)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the iterations must be from 1 to %d, not %d",
                    MOST_ITERATIONS, options->iterations);
    if ((unsigned)options->method > CONV_METHOD_PLAIN)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown method %d", (int)options->method);
    if (!(options->background >= 0 && isfinite((float)options->background)))
        return FAIL(error, CONV_ERROR_ARGUMENT, "the background must be a number from 0 up, not %g",
                    options->background);
    if ((unsigned)options->missing > CONV_MISSING_FILL)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a deconvolution can keep missing data or fill it, but not spread it");
    return check_psf(psf, error);
}

static int64_t colour_count(const job *whole) {
    return whole->in.samples.channels - (whole->in_kind.alpha != CONV_ALPHA_NONE);
}

static conv_status check_arrays(const job *whole, const conv_filter *psf, conv_error *error) {
    const array *in = &whole->in.samples;
    if (job_overlaps(whole))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a deconvolution's arrays must not overlap");
    if (psf->size[AXIS_Z] > 1 && in->depth == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF is 3-D, but the image is one picture; give the PSF's page in focus");
    if (psf->members > 1 && psf->members != colour_count(whole) && psf->members != in->items)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF has %d channels, but the image has %d; give one PSF, or one for each",
                    (int)psf->members, (int)colour_count(whole));
    return CONV_OK;
}

/* ---- The device ---- */

/* The time on a site, or infinity where it cannot serve. */
static double time_on(deconvolution *task, const conv_filter *psf, site *place, int64_t runs) {
    solver trial;
    double ms = INFINITY;
    if (solver_plan(&trial, task, psf, place, runs, NULL) == CONV_OK)
        solver_time(&trial, &ms, NULL);
    solver_release(&trial);
    return ms;
}

static site *choose_site(deconvolution *task, const conv_filter *psf, int64_t runs) {
    conv_context *context = task->context;
    if (context->named)
        return context->named;
    double cpu_ms = time_on(task, psf, task->cpu, runs);
    for (int index = CUDA_BACKEND; index < BACKEND_COUNT; index++) {
        const backend *owner = backend_at(index);
        site *place;
        if (owner &&
            (context_has_tried(context, index, ANY_GPU) ||
             cpu_ms > STARTS_TO_REPAY * owner->memory->start_ms) &&
            context_open(context, index, ANY_GPU, &place, NULL) == CONV_OK && !place->is_shunned)
            return time_on(task, psf, place, runs) < cpu_ms ? place : task->cpu;
    }
    return task->cpu;
}

/* ---- The subjects ---- */

static subject subject_at(const job *whole, int64_t item, int64_t channel, span pages) {
    array views[] = {whole->in.samples, whole->out.samples};
    subject found = {0};
    for (int k = 0; k < 2; k++) {
        array view = array_slice(array_slice(views[k], AXIS_ITEM, item, 1), AXIS_Z, pages.first,
                                 pages.count);
        *(k ? &found.out : &found.in) = array_slice(view, AXIS_CHANNEL, channel, 1);
        if (whole->in_kind.alpha == CONV_ALPHA_MASK)
            *(k ? &found.out_mask : &found.in_mask) =
                array_slice(view, AXIS_CHANNEL, view.channels - 1, 1);
    }
    return found;
}

/* Those that take this member of the PSF. Alpha goes with the first channel. */
static conv_status run_subjects(const solver *self, int64_t member, int64_t members,
                                conv_error *error) {
    const job *whole = &self->task->whole;
    const array *in = &whole->in.samples;
    int64_t colours = colour_count(whole), depth = self->grid.extent[AXIS_Z];
    bool has_alpha = colours < in->channels && whole->in_kind.alpha != CONV_ALPHA_MASK;
    for (int64_t index = 0; index < in->items * colours; index++) {
        int64_t item = index / colours, channel = index % colours;
        if (members > 1 && member != (members == colours ? channel : item))
            continue;
        for (span pages = {0, depth}; pages.first < in->depth; pages.first += depth) {
            subject part = subject_at(whole, item, channel, pages);
            subject alpha = subject_at(whole, item, in->channels - 1, pages);
            TRY(subject_deconvolve(self, &part, error));
            if (has_alpha && channel == 0)
                TRY(subject_copy_alpha(self, &alpha, error));
        }
    }
    return CONV_OK;
}

/* Under `auto`, what a GPU fails to do goes to the next device. */
static conv_status run_member(deconvolution *task, const conv_filter *psf, int64_t member,
                              int64_t members, conv_error *error) {
    const array *in = &task->whole.in.samples;
    int64_t subjects =
        in->items * colour_count(&task->whole) * (psf->size[AXIS_Z] > 1 ? 1 : in->depth);
    for (const conv_report before = *task->report;; *task->report = before) {
        site *place = choose_site(task, psf, subjects);
        solver own;
        conv_status status = solver_plan(&own, task, psf, place, subjects / members, error);
        task->done = (double)member / (double)members;
        task->tile_share = 1 / (double)(subjects * tile_count(&own.grid));
        if (status == CONV_OK)
            status = site_check(place, error);
        if (status == CONV_OK)
            status = solver_allocate(&own, error);
        if (status == CONV_OK)
            status = run_subjects(&own, member, members, error);
        solver_release(&own);
        bool is_gpus_fault = status == CONV_ERROR_DEVICE || status == CONV_ERROR_MEMORY;
        if (!is_gpus_fault || !place->owner->memory || task->context->named)
            return status;
        place->is_shunned = true;
    }
}

static conv_status run_all(deconvolution *task, const conv_filter *psf, conv_error *error) {
    if (psf->members == 1)
        return run_member(task, psf, 0, 1, error);
    for (int64_t member = 0; member < psf->members; member++) {
        conv_filter *one;
        TRY(filter_member(psf, member, &one, error));
        conv_status status = run_member(task, one, member, psf->members, error);
        conv_filter_destroy(one);
        TRY(status);
    }
    return CONV_OK;
}

static conv_status take_and_run(deconvolution *task, int64_t memory, const conv_filter *psf,
                                const conv_array *in, const conv_array *out, conv_error *error) {
    job *whole = &task->whole;
    if (in->memory != CONV_MEMORY_HOST)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a deconvolution takes arrays in host memory, and moves them itself");
    TRY(job_take(task->identity, in, out, true, whole, error));
    TRY(check_arrays(whole, psf, error));
    whole->memory = memory;
    task->real = type_is_wide(in->type) || type_is_wide(out->type) ? CONV_F64 : CONV_F32;
    TRY(context_open(task->context, CPU_BACKEND, DEFAULT_DEVICE, &task->cpu, error));
    return run_all(task, psf, error);
}

conv_status deconvolve_within(int64_t memory, conv_context *context, const conv_filter *psf,
                              const conv_deconvolve_options *options, const conv_array *in,
                              const conv_array *out, conv_report *report, conv_error *error) {
    conv_report unwanted;
    conv_error unread;
    deconvolution task = {.context = context, .report = report ? report : &unwanted};
    *task.report = (conv_report){0};
    error = error ? error : &unread;
    conv_deconvolve_options_init(&task.options, sizeof task.options);
    TRY(options_take(&task.options, sizeof task.options, options, error));
    TRY(deconvolve_check(psf, &task.options, error));
    TRY(plan_create_identity(context, conv_plan_defaults(), &task.identity, error));
    conv_status status = take_and_run(&task, memory, psf, in, out, error);
    conv_plan_destroy(task.identity);
    return status;
}

conv_status conv_deconvolve(conv_context *context, const conv_filter *psf,
                            const conv_deconvolve_options *options, const conv_array *in,
                            const conv_array *out, conv_report *report, conv_error *error) {
    if (!context || !psf || !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_deconvolve: an argument is NULL");
    return deconvolve_within(context->memory, context, psf, options, in, out, report, error);
}
