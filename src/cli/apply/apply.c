/* conv apply */
#include <math.h>

#include "cli/apply/batch.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "filter/filter.h"

/* A chain whose weights add up to within this of 0, or of 1, is meant to. */
#define GAIN_MARGIN 0.01

typedef struct recipe {
    filter_chain chain;
    conv_plan_options options;
} recipe;

static conv_status make_plan(const operation *self, conv_context *context, int64_t runs,
                             void **prepared, conv_error *error) {
    const recipe *steps = self->subject;
    conv_plan_options options = steps->options;
    options.expected_runs = runs;
    conv_plan *plan;
    TRY(conv_plan_create_chain(context, steps->chain.filters, steps->chain.count, &options, &plan,
                               error));
    *prepared = plan;
    return CONV_OK;
}

static void destroy_plan(void *plan) {
    conv_plan_destroy(plan);
}

static conv_status resize(void *plan, conv_array *shape, int64_t origin[3], conv_error *error) {
    return conv_plan_output(plan, shape, origin, error);
}

static conv_status run_plan(void *plan, const volume *work, conv_report *report,
                            conv_error *error) {
    return conv_run_pages(plan, &work->in, &work->out, work->read, work->write, work->user, report,
                          error);
}

static const char *advise_on_clamping(const recipe *steps) {
    const conv_plan_options *options = &steps->options;
    double sum = 1;
    bool is_positive = true, is_magnitude = false;
    for (int i = 0; i < steps->chain.count; i++) {
        const conv_filter *filter = steps->chain.filters[i];
        is_magnitude |= filter->magnitude;
        is_positive &= filter_is_positive(filter);
        sum *= options->normalize ? 1 : filter_sum(filter, 0);
    }
    double gain = sum * options->scale;
    bool finds_edges = is_magnitude || (!is_positive && fabs(sum) < GAIN_MARGIN);
    if (finds_edges && (is_magnitude || options->absolute || options->bias > 0))
        return "a smaller --scale fits the strongest edges in";
    if (finds_edges || (gain < 0 && !options->absolute && options->bias == 0))
        return "--abs or --bias shows the negative values";
    if (gain > 1 + GAIN_MARGIN && options->scale == 1)
        return "--normalize keeps the brightness";
    if (gain > 1 + GAIN_MARGIN)
        return "a smaller --scale lowers the brightness";
    if (options->bias != 0)
        return "another --bias moves them into it";
    return is_positive ? NULL : "sharpening overshoots at edges, so a gentler filter clamps fewer";
}

conv_status command_apply(const settings *request, conv_error *error) {
    TRY(batch_check(request, "apply", "a filter (-f)",
                    "conv apply -f gaussian:2 photo.jpg -o soft.jpg", error));
    recipe steps = {.options = request->plan};
    steps.options.verify = request->verify ? CONV_VERIFY_ALL : CONV_VERIFY_NONE;
    conv_status status = chain_load(&request->filters, chain_memory(request), &steps.chain, error);
    if (status == CONV_OK) {
        operation task = {.subject = &steps,
                          .rereads = request->plan.border == CONV_BORDER_WRAP,
                          .prepare = make_plan,
                          .release = destroy_plan,
                          .resize = resize,
                          .run = run_plan,
                          .clamping_advice = advise_on_clamping(&steps)};
        memcpy(task.size, steps.chain.size, sizeof task.size);
        status = batch_run(request, &task, error);
    }
    chain_release(&steps.chain);
    return status;
}
