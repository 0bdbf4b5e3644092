/* conv deconvolve */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cli/apply/batch.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "cli/deconvolve/notes.h"
#include "cli/deconvolve/psf.h"
#include "cli/deconvolve/store.h"
#include "cli/messages.h"
#include "io/filter_file.h"
#include "os/clock.h"

/* Of the memory cap, for each of the input and the output. */
enum { STORES_PER_CAP = 8 };

typedef struct deconvolution {
    psf_list psfs;
    number_list backgrounds;
    conv_deconvolve_options options;
} deconvolution;

typedef struct setup {
    const deconvolution *asked;
    conv_context *context;
} setup;

typedef struct run_state {
    const volume *work;
    volume_store in, out;
    channel_psf *psf; /* these two of the current channel of the current item */
    double done;
} run_state;

static int64_t colour_count(const conv_array *view) {
    return view->channels - (view->alpha != CONV_ALPHA_NONE);
}

static conv_status follow(void *user, const conv_progress *progress, conv_error *error) {
    (void)error;
    run_state *state = user;
    const volume *work = state->work;
    volume_store_shed(&state->in);
    volume_store_shed(&state->out);
    work->advance(work->user, (progress->done - state->done) /
                                  (double)(work->in.items * colour_count(&work->in)));
    state->done = progress->done;
    if (progress->iteration && !isnan(progress->fit))
        print_note("iteration %d: fit %.6g", progress->iteration, progress->fit);
    return CONV_OK;
}

static void note_psf(void *user, const char *line) {
    const run_state *state = user;
    if (!atomic_exchange(&state->psf->is_noted, true))
        print_note("%s", line);
}

/* Alpha or a mask comes along. */
static conv_array channel_of(conv_array view, int64_t item, int64_t channel) {
    view.data = (char *)view.data + item * view.item_stride + channel * view.channel_stride;
    view.items = 1;
    if (view.alpha != CONV_ALPHA_NONE)
        view.channel_stride *= view.channels - 1 - channel;
    view.channels = 1 + (view.alpha != CONV_ALPHA_NONE);
    return view;
}

static void add_report(conv_report *total, conv_report part) {
    part.setup_ms += total->setup_ms;
    part.read_ms += total->read_ms;
    part.filter_ms += total->filter_ms;
    part.clamped += total->clamped;
    part.negatives += total->negatives;
    part.largest_error = fmax(part.largest_error, total->largest_error);
    part.light_lost = fmax(part.light_lost, total->light_lost);
    *total = part;
}

/* A hyperstack's channels are pages, and so items here. */
static conv_status pick_for_channel(const volume *work, int64_t item, int64_t colour, int64_t given,
                                    const char *option, int64_t *picked, conv_error *error) {
    const stack_layout *stack = &work->stack;
    const int64_t colours = colour_count(&work->in);
    *picked = given <= 1         ? 0
              : given == colours ? colour
                                 : (work->first_page + item) / stack->channel_step % given;
    if (given > 1 && given != colours && given != stack->channels)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s is given for %d channels, but the image has %d; give one, or one for each",
                    option, (int)given, (int)max64(colours, stack->channels));
    return CONV_OK;
}

static conv_status run_channel(const setup *own, run_state *state, int64_t item, int64_t colour,
                               conv_report *report, conv_error *error) {
    const volume *work = state->work;
    const deconvolution *asked = own->asked;
    int64_t psf, background;
    TRY(pick_for_channel(work, item, colour, asked->psfs.count, "--psf", &psf, error));
    TRY(pick_for_channel(work, item, colour, asked->backgrounds.count, "--background", &background,
                         error));
    state->psf = &asked->psfs.each[psf];
    state->done = 0;
    conv_deconvolve_options options = asked->options;
    options.background = asked->backgrounds.values[background];
    options.progress = follow;
    options.note = note_psf;
    options.user = state;
    options.memory_held = conv_context_memory(own->context) / STORES_PER_CAP * 2;
    const conv_array in = channel_of(state->in.samples, item, colour);
    const conv_array out = channel_of(state->out.samples, item, colour);
    conv_report part;
    TRY(conv_deconvolve(own->context, state->psf->filter, &options, &in, &out, &part, error));
    add_report(report, part);
    if (!options.iterations)
        note_count(work, part.iterations);
    return CONV_OK;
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
        for (int64_t colour = 0; colour < colour_count(&work->in); colour++)
            TRY(run_channel(own, state, item, colour, report, error));
    start = clock_ms();
    TRY(volume_store_visit(&state->out, work->write, work->user, error));
    report->write_ms = clock_ms() - start;
    note_warnings(work, report, own->asked->psfs.lacks_depth);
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
    options.psf_as_is = request->psf_as_is;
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
    psf_list_release(&((deconvolution *)subject)->psfs);
    free(subject);
}

static conv_status make_deconvolution(const settings *request, const conv_spacing *spacing,
                                      operation *op, conv_error *error) {
    deconvolution *asked = malloc(sizeof *asked);
    if (!asked)
        return OUT_OF_MEMORY(error);
    *asked = (deconvolution){.backgrounds = request->backgrounds, .options = options_from(request)};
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
    TRY(psf_list_load(&asked->psfs, &request->filters, loading, error));
    for (int64_t k = 0; k < max64(asked->psfs.count, asked->backgrounds.count); k++) {
        const conv_filter *psf = asked->psfs.each[k % asked->psfs.count].filter;
        conv_deconvolve_options options = asked->options;
        options.background = k < asked->backgrounds.count ? asked->backgrounds.values[k] : 0;
        TRY(conv_deconvolve_check(psf, &options, error));
        conv_filter_info info;
        conv_filter_describe(psf, &info);
        const int size[] = {info.width, info.height, info.depth};
        for (int axis = 0; axis < FILTER_AXES; axis++)
            op->size[axis] = (int)max64(op->size[axis], size[axis]);
    }
    return CONV_OK;
}

conv_status command_deconvolve(const settings *request, conv_error *error) {
    TRY(batch_check(request, "deconvolve", "a point-spread function (--psf)",
                    "conv deconvolve --psf psf.tif stack.tif -o sharp.tif", error));
    return batch_run(request, make_deconvolution, error);
}
