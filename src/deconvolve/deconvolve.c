/* The call itself: its checks, its device, and the volumes that it falls into. */
#include "deconvolve/volume.h"
#include "engine/arguments.h"
#include "engine/options.h"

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

static conv_status take_options(const conv_filter *psf, const conv_deconvolve_options *given,
                                conv_deconvolve_options *options, conv_error *error) {
    if (!psf)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_deconvolve: an argument is NULL");
    if (psf->formula)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a PSF must have weights, and this is a formula");
    conv_deconvolve_options_init(options, sizeof *options);
    TRY(options_take(options, sizeof *options, given, error));
    if (options->memory_held < 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the memory that the caller holds is negative");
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

conv_status conv_deconvolve_check(const conv_filter *psf, const conv_deconvolve_options *options,
                                  conv_error *error) {
    conv_deconvolve_options taken;
    return take_options(psf, options, &taken, error);
}

static int64_t colour_count(const job *whole) {
    return whole->in->part.samples.channels - (whole->in->encoding.alpha != CONV_ALPHA_NONE);
}

static conv_status check_arrays(const job *whole, const conv_filter *psf, conv_error *error) {
    const array *in = &whole->in->part.samples;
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

/* The work of one PSF. */
typedef struct workload {
    deconvolution *call;
    const conv_filter *psf;
    int64_t volumes;
} workload;

static conv_status time_on(void *user, device_handle *handle, double *ms, conv_error *error) {
    const workload *work = user;
    solver trial;
    conv_status status = solver_plan(&trial, work->call, work->psf, handle, work->volumes, error);
    if (status == CONV_OK)
        status = solver_time(&trial, ms, error);
    solver_release(&trial);
    return status;
}

/* ---- The volumes ---- */

static volume volume_at(const job *whole, int64_t item, int64_t channel, span pages) {
    array views[] = {whole->in->part.samples, whole->out->part.samples};
    volume found = {0};
    for (int k = 0; k < 2; k++) {
        array view = array_slice(array_slice(views[k], AXIS_ITEM, item, 1), AXIS_Z, pages.first,
                                 pages.count);
        *(k ? &found.out : &found.in) = array_slice(view, AXIS_CHANNEL, channel, 1);
        if (whole->in->encoding.alpha == CONV_ALPHA_MASK)
            *(k ? &found.out_mask : &found.in_mask) =
                array_slice(view, AXIS_CHANNEL, view.channels - 1, 1);
    }
    return found;
}

/* Those that take this member of the PSF. Alpha goes with the first channel. */
static conv_status run_volumes(const solver *self, int64_t member, int64_t members,
                               conv_error *error) {
    const job *whole = &self->call->whole;
    const array *in = &whole->in->part.samples;
    int64_t colours = colour_count(whole), depth = self->grid.extent[AXIS_Z];
    bool has_alpha = colours < in->channels && whole->in->encoding.alpha != CONV_ALPHA_MASK;
    for (int64_t index = 0; index < in->items * colours; index++) {
        int64_t item = index / colours, channel = index % colours;
        if (members > 1 && member != (members == colours ? channel : item))
            continue;
        for (span pages = {0, depth}; pages.first < in->depth; pages.first += depth) {
            volume part = volume_at(whole, item, channel, pages);
            volume alpha = volume_at(whole, item, in->channels - 1, pages);
            TRY(volume_deconvolve(self, &part, error));
            if (has_alpha && channel == 0)
                TRY(volume_copy_alpha(self, &alpha, error));
        }
    }
    return CONV_OK;
}

static conv_status run_member(deconvolution *call, const conv_filter *psf, int64_t member,
                              int64_t members, conv_error *error) {
    const array *in = &call->whole.in->part.samples;
    const int64_t volumes =
        in->items * colour_count(&call->whole) * (psf->size[AXIS_Z] > 1 ? 1 : in->depth);
    const device_choice choice = {time_on, &(workload){call, psf, volumes}, job_bytes(&call->whole),
                                  1};
    for (const conv_report before = *call->report;; *call->report = before) {
        device_handle *handle;
        TRY(device_choose(call->context, &choice, &handle, error));
        solver own;
        conv_status status = solver_plan(&own, call, psf, handle, volumes / members, error);
        call->done = (double)member / (double)members;
        call->tile_share = 1 / (double)(volumes * tile_count(&own.grid));
        if (status == CONV_OK)
            status = solver_allocate(&own, error);
        if (status == CONV_OK)
            status = run_volumes(&own, member, members, error);
        solver_release(&own);
        if (call->is_cancelled || !device_fall_back(call->context, handle, status))
            return status;
    }
}

static conv_status run_all(deconvolution *call, const conv_filter *psf, conv_error *error) {
    if (psf->members == 1)
        return run_member(call, psf, 0, 1, error);
    for (int64_t member = 0; member < psf->members; member++) {
        conv_filter *one;
        TRY(filter_member(psf, member, &one, error));
        conv_status status = run_member(call, one, member, psf->members, error);
        conv_filter_destroy(one);
        TRY(status);
    }
    return CONV_OK;
}

static conv_status take_and_run(deconvolution *call, const conv_filter *psf, const conv_array *in,
                                const conv_array *out, conv_error *error) {
    job *whole = &call->whole;
    if (in->memory != CONV_MEMORY_HOST)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a deconvolution takes arrays in host memory, and moves them itself");
    TRY(job_from_arrays(call->identity, in, out, true, whole, error));
    TRY(check_arrays(whole, psf, error));
    whole->memory = call->context->memory - call->options.memory_held;
    call->real = type_is_wide(in->type) || type_is_wide(out->type) ? CONV_F64 : CONV_F32;
    TRY(device_open(call->context, CPU_BACKEND, DEFAULT_DEVICE, &call->cpu, error));
    return run_all(call, psf, error);
}

conv_status conv_deconvolve(conv_context *context, const conv_filter *psf,
                            const conv_deconvolve_options *options, const conv_array *in,
                            const conv_array *out, conv_report *report, conv_error *error) {
    conv_report unwanted;
    conv_error unread;
    deconvolution call = {.context = context, .report = report ? report : &unwanted};
    *call.report = (conv_report){0};
    error = error ? error : &unread;
    if (!context || !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_deconvolve: an argument is NULL");
    TRY(take_options(psf, options, &call.options, error));
    conv_status status = plan_create_identity(context, conv_plan_defaults(), &call.identity, error);
    if (status == CONV_OK)
        status = take_and_run(&call, psf, in, out, error);
    conv_plan_destroy(call.identity);
    return status;
}
