/* conv deconvolve */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/apply/batch.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "cli/deconvolve/psf.h"
#include "cli/deconvolve/store.h"
#include "cli/messages.h"
#include "io/filter_file.h"
#include "os/clock.h"

/* Of the memory cap, for each of the input and the output. */
enum { STORES_PER_CAP = 8 };

typedef struct deconvolution {
    psf psf;
    conv_deconvolve_options options;
} deconvolution;

typedef struct setup {
    const deconvolution *asked;
    conv_context *context;
} setup;

typedef struct run_state {
    const volume *work;
    volume_store in, out;
    double done; /* of the current item */
} run_state;

static conv_status follow(void *user, const conv_progress *progress, conv_error *error) {
    (void)error;
    run_state *state = user;
    const volume *work = state->work;
    volume_store_shed(&state->in);
    volume_store_shed(&state->out);
    work->advance(work->user, (progress->done - state->done) / (double)work->in.items);
    state->done = progress->done;
    if (progress->iteration && !isnan(progress->fit))
        print_note("iteration %d: fit %.6g", progress->iteration, progress->fit);
    return CONV_OK;
}

static conv_array item_of(conv_array view, int64_t item) {
    view.data = (char *)view.data + item * view.item_stride;
    view.items = 1;
    return view;
}

static void add_report(conv_report *total, conv_report part) {
    part.setup_ms += total->setup_ms;
    part.read_ms += total->read_ms;
    part.filter_ms += total->filter_ms;
    part.clamped += total->clamped;
    part.negatives += total->negatives;
    part.largest_error = fmax(part.largest_error, total->largest_error);
    *total = part;
}

/* Where a hyperstack's channels are pages, each item is one of them. */
static conv_status run_item(const setup *own, run_state *state, int64_t item, conv_report *report,
                            conv_error *error) {
    const volume *work = state->work;
    const psf *psf = &own->asked->psf;
    const conv_filter *filter = psf->whole;
    if (psf->of_channel && psf->channels == work->stack.channels)
        filter =
            psf->of_channel[(work->first_page + item) / work->stack.channel_step % psf->channels];
    conv_deconvolve_options options = own->asked->options;
    options.progress = follow;
    options.user = state;
    state->done = 0;
    conv_array in = item_of(state->in.samples, item), out = item_of(state->out.samples, item);
    options.memory_held = conv_context_memory(own->context) / STORES_PER_CAP * 2;
    conv_report part;
    conv_status status = conv_deconvolve(own->context, filter, &options, &in, &out, &part, error);
    add_report(report, part);
    return status;
}

static conv_status run_stored(const setup *own, run_state *state, conv_report *report,
                              conv_error *error) {
    const volume *work = state->work;
    int64_t most = conv_context_memory(own->context) / STORES_PER_CAP;
    double start = clock_ms();
    TRY(volume_store_open(&state->in, &work->in, most, error));
    TRY(volume_store_open(&state->out, &work->out, most, error));
    TRY(volume_store_visit(&state->in, work->read, work->user, error));
    *report = (conv_report){.read_ms = clock_ms() - start};
    for (int64_t item = 0; item < work->in.items; item++)
        TRY(run_item(own, state, item, report, error));
    start = clock_ms();
    TRY(volume_store_visit(&state->out, work->write, work->user, error));
    report->write_ms = clock_ms() - start;
    if (report->negatives)
        snprintf(work->note, NOTE_BYTES,
                 "negative samples count as 0; to keep a camera's offset, leave it in the image "
                 "and give it as --background");
    return CONV_OK;
}

static conv_status run_volume(void *prepared, const volume *work, conv_report *report,
                              conv_error *error) {
    run_state state = {.work = work};
    conv_status status = run_stored(prepared, &state, report, error);
    volume_store_close(&state.in);
    volume_store_close(&state.out);
    return status;
}

static conv_status prepare(const operation *self, conv_context *context, int64_t runs,
                           void **prepared, conv_error *error) {
    (void)runs;
    setup *own = *prepared = malloc(sizeof *own);
    if (!own)
        return OUT_OF_MEMORY(error);
    *own = (setup){self->subject, context};
    return CONV_OK;
}

static conv_deconvolve_options options_from(const settings *request) {
    conv_deconvolve_options options;
    conv_deconvolve_options_init(&options, sizeof options);
    options.iterations = request->iterations;
    options.method = request->method;
    options.background = request->backgrounds.values[0];
    options.anchor_x = request->plan.anchor_x;
    options.anchor_y = request->plan.anchor_y;
    options.anchor_z = request->plan.anchor_z;
    options.missing = request->plan.missing;
    options.algorithm = request->plan.algorithm;
    options.reproducible = request->plan.reproducible;
    options.verify = request->verify ? CONV_VERIFY_SAMPLE : CONV_VERIFY_NONE;
    options.measures_fit = request->verbose;
    return options;
}

static void destroy(void *subject) {
    psf_release(&((deconvolution *)subject)->psf);
    free(subject);
}

static conv_status make_deconvolution(const settings *request, const conv_spacing *spacing,
                                      operation *op, conv_error *error) {
    deconvolution *asked = malloc(sizeof *asked);
    if (!asked)
        return OUT_OF_MEMORY(error);
    *asked = (deconvolution){.options = options_from(request)};
    *op = (operation){.subject = asked,
                      .destroy = destroy,
                      .verb = "deconvolved with",
                      .needs_same_spacing = true,
                      .response.gain = 1,
                      .prefers_floats = true,
                      .advances = true,
                      .prepare = prepare,
                      .release = free,
                      .run = run_volume,
                      .clamping.advice =
                          "light gathers into peaks, which a .fits or a .tif holds as floats"};
    filter_options loading = {.may_be_bank = true,
                              .memory = chain_memory(request),
                              .spacing = spacing,
                              .remarks = &op->remarks};
    TRY(filter_load_with(request->filters.names[0], loading, &asked->psf.whole, error));
    TRY(conv_deconvolve_check(asked->psf.whole, &asked->options, error));
    conv_filter_info info;
    conv_filter_describe(asked->psf.whole, &info);
    memcpy(op->size, (int[]){info.width, info.height, info.depth}, sizeof op->size);
    const int anchor[] = {request->plan.anchor_x, request->plan.anchor_y, request->plan.anchor_z};
    return psf_study(&asked->psf, anchor, error);
}

conv_status command_deconvolve(const settings *request, conv_error *error) {
    TRY(batch_check(request, "deconvolve", "a point-spread function (--psf)",
                    "conv deconvolve --psf psf.tif stack.tif -o sharp.tif", error));
    return batch_run(request, make_deconvolution, error);
}
