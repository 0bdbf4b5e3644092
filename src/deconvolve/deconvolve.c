/* The call itself: its checks, and its PSFs. */
#include "deconvolve/measured_psf.h"
#include "deconvolve/volumes.h"
#include "engine/arguments.h"
#include "engine/options.h"

enum { MOST_ITERATIONS = 1000000 };

void conv_deconvolve_options_init(conv_deconvolve_options *options, size_t size) {
    conv_deconvolve_options defaults = {.anchor_x = -1, .anchor_y = -1, .anchor_z = -1};
    options_give(&defaults, sizeof defaults, options, size);
}

static conv_status check_psf(const conv_filter *psf, conv_error *error) {
    if (!filter_is_positive(psf))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF has negative weights, which no light has; clip them to 0 first");
    if (filter_sum(psf, 0) == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF is empty: all its weights are 0; give an image of a point of light");
    return CONV_OK;
}

/* One PSF of a bank, as the solver takes it. */
typedef struct taken_psf {
    const conv_filter *filter; /* one of the next two, or the caller's own */
    conv_filter *member, *prepared;
    char note[PSF_NOTE_SIZE];
} taken_psf;

/* Release it after a failure too. */
static conv_status take_psf(const conv_filter *bank, int64_t member,
                            const conv_deconvolve_options *options, taken_psf *taken,
                            conv_error *error) {
    *taken = (taken_psf){0};
    if (bank->members > 1)
        TRY(filter_member(bank, member, &taken->member, error));
    const conv_filter *given = taken->member ? taken->member : bank;
    const bool has_anchor =
        options->anchor_x != -1 || options->anchor_y != -1 || options->anchor_z != -1;
    if (!options->psf_as_is)
        TRY(psf_prepare(given, has_anchor, &taken->prepared, taken->note, error));
    taken->filter = taken->prepared ? taken->prepared : given;
    return check_psf(taken->filter, error);
}

/* Without a call, it only checks them. */
static conv_status run_members(deconvolution *call, const conv_filter *bank,
                               const conv_deconvolve_options *options, conv_error *error) {
    conv_status status = CONV_OK;
    for (int64_t member = 0; member < bank->members && status == CONV_OK; member++) {
        taken_psf taken;
        status = take_psf(bank, member, options, &taken, error);
        if (status == CONV_OK && call) {
            if (*taken.note && options->note)
                options->note(options->user, taken.note);
            call->psf = taken.filter;
            status = volumes_deconvolve(call, member, bank->members, error);
            call->psf = NULL;
        }
        conv_filter_destroy(taken.member);
        conv_filter_destroy(taken.prepared);
    }
    return status;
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
    if (options->iterations < 0 || options->iterations > MOST_ITERATIONS)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the iterations must be from 1 to %d, or 0 to find them, not %d",
                    MOST_ITERATIONS, options->iterations);
    if (options->whole && options->whole_count < 3)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the whole volume's lattice has no samples");
    if ((unsigned)options->method > CONV_METHOD_PLAIN)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown method %d", (int)options->method);
    if (!(options->background >= 0 && isfinite(options->background)))
        return FAIL(error, CONV_ERROR_ARGUMENT, "the background must be a number from 0 up, not %g",
                    options->background);
    if ((unsigned)options->missing > CONV_MISSING_FILL)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a deconvolution can keep missing data or fill it, but not spread it");
    return CONV_OK;
}

conv_status conv_deconvolve_check(const conv_filter *psf, const conv_deconvolve_options *options,
                                  conv_error *error) {
    conv_deconvolve_options taken;
    TRY(take_options(psf, options, &taken, error));
    return run_members(NULL, psf, &taken, error);
}

static conv_status check_arrays(const deconvolution *call, const conv_filter *psf,
                                conv_error *error) {
    const job *whole = &call->whole;
    const array *in = &whole->in->part.samples;
    if (!call->only_counts && job_overlaps(whole))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a deconvolution's arrays must not overlap");
    if (psf->size[AXIS_Z] > 1 && in->depth == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF is 3-D, but the image is one picture; give the PSF's page in focus");
    if (psf->members > 1 && psf->members != job_colours(whole->in) && psf->members != in->items)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the PSF has %d channels, but the image has %d; give one PSF, or one for each",
                    (int)psf->members, (int)job_colours(whole->in));
    return CONV_OK;
}

/* The arrays are checked as those of a plan that copies them. */
static conv_status take_arrays(deconvolution *call, const conv_array *in, const conv_array *out,
                               conv_error *error) {
    conv_plan *identity;
    conv_status status =
        plan_create_identity(call->context, conv_plan_defaults(), &identity, error);
    if (status == CONV_OK)
        status = job_from_arrays(identity, in, out, true, &call->whole, error);
    conv_plan_destroy(identity);
    call->whole.memory = call->context->memory - call->options.memory_held;
    call->real = type_is_wide(in->type) || type_is_wide(out->type) ? CONV_F64 : CONV_F32;
    return status;
}

conv_status conv_deconvolve(conv_context *context, const conv_filter *psf,
                            const conv_deconvolve_options *options, const conv_array *in,
                            const conv_array *out, conv_report *report, conv_error *error) {
    conv_report unwanted;
    conv_error unread;
    deconvolution call = {
        .context = context, .only_counts = !out, .report = report ? report : &unwanted};
    *call.report = (conv_report){0};
    error = error ? error : &unread;
    if (!context || !in)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_deconvolve: an argument is NULL");
    if (!out && in->memory != CONV_MEMORY_HOST)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an input in CUDA memory needs an output");
    TRY(take_options(psf, options, &call.options, error));
    TRY(take_arrays(&call, in, out ? out : in, error));
    TRY(check_arrays(&call, psf, error));
    TRY(device_open(context, CPU_BACKEND, DEFAULT_DEVICE, &call.cpu, error));
    TRY(run_members(&call, psf, &call.options, error));
    call.report->light_lost = call.light_lost > 0 ? call.light_lost / call.light : 0;
    return CONV_OK;
}
