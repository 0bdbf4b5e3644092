#include "engine/page_plan.h"

#include "base/error.h"
#include "engine/execute.h"
#include "filter/filter.h"

typedef struct page_filter {
    const arrays_frame *frame;
    conv_filter *filter;
} page_filter;

static void build_page(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                       stage *stages) {
    (void)stages;
    const page_filter *page = plan->subject;
    const node samples = convert_node(graph, inputs[0], 0, 1);
    node sums = correlate_node(graph, graph_add(graph, &samples), page->filter, CONV_MODE_SAME,
                               page->frame->border);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        sums.footprint.along[axis].start = page->frame->origin[axis] + page->filter->anchor[axis];
        sums.extent[axis] = job->out->extent[axis];
    }
    graph_set_result(
        graph,
        graph_encode(graph, graph_add(graph, &sums), NO_NODE, NO_NODE, &job->out->encoding, false),
        0);
}

conv_status page_plan_run(conv_context *context, const array_pair *work, int64_t number,
                          conv_error *error) {
    const array samples = array_pair_page(work, SAMPLES_VIEW, number);
    const array weights = array_pair_page(work, WEIGHTS_VIEW, number);
    const array out = array_pair_page(work, OUT_VIEW, number);
    const conv_array given = {sizeof given,
                              array_row(&weights, 0),
                              weights.type,
                              .items = 1,
                              .depth = weights.depth,
                              .height = weights.height,
                              .width = weights.width,
                              .channels = 1,
                              .page_stride = weights.page_stride,
                              .row_stride = weights.stride,
                              .pixel_stride = weights.pixel_stride};
    page_filter page = {&work->frame, NULL};
    TRY(conv_filter_from_array(&given, &page.filter, error));
    const conv_plan_options options = conv_plan_defaults();
    conv_plan *plan;
    conv_status status = plan_create_graph(context, build_page, &page, &options, &plan, error);
    if (status == CONV_OK) {
        const job job = {1, 1, .in = {job_array_of(&samples)}, .out = {job_array_of(&out)},
                         .memory = work->memory};
        execution call;
        execution_init(&call, plan, NULL);
        status = execute(&call, &job, error);
    }
    conv_plan_destroy(plan);
    conv_filter_destroy(page.filter);
    return status;
}
