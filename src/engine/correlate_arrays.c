/* The back end sums directly, unless the weights lie on the host and both they and the output are
 * large. Each page of them then becomes a filter with a plan of its own, which may transform. */
#include "engine/correlate_arrays.h"

#include "base/error.h"
#include "base/numbers.h"
#include "engine/execute.h"
#include "filter/filter.h"

/* In direct multiply-adds: what a transform costs for each output and weight, and a new plan. */
#define TRANSFORM_PRODUCTS 300.0
#define PLAN_PRODUCTS 1e7

/* The multiply-adds that take as long as a pointwise program's instruction. */
#define PRODUCTS_PER_INSTRUCTION 3.0

static array_pair describe(const graph *graph, node_id id, const window *values) {
    const node *own = &graph->nodes[id];
    const node_id ids[] = {own->args[0], own->args[1], id};
    array_pair work = {
        .frame = {.page_count = 1,
                  .border = own->footprint.has_border ? own->footprint.border : CONV_BORDER_EDGE,
                  .is_precise = graph->real == CONV_F64}};
    arrays_frame *frame = &work.frame;
    for (int axis = 0; axis < AXES; axis++) {
        const bool has_pages = axis >= FILTER_AXES || node_has_bank_along(graph, own, axis);
        const int64_t first = values[id].first[axis];
        frame->pages[axis] = has_pages ? (int)values[id].samples.size[axis] : 1;
        frame->page_count *= frame->pages[axis];
        for (int index = 0; index < ARRAYS_VIEWS; index++) {
            const window *part = &values[ids[index]];
            arrays_view *view = &frame->views[index];
            if (axis < FILTER_AXES) {
                view->size[axis] = has_pages ? 1 : (int)part->samples.size[axis];
                view->strides[axis] = part->samples.strides[axis];
            }
            if (has_pages && graph->nodes[ids[index]].extent[axis] > 1) {
                view->page_strides[axis] = part->samples.strides[axis];
                view->offset += (first - part->first[axis]) * view->page_strides[axis];
            }
        }
        if (!has_pages)
            frame->origin[axis] =
                (int)(first + own->footprint.along[axis].start - own->footprint.along[axis].before -
                      values[ids[SAMPLES_VIEW]].first[axis]);
    }
    for (int index = 0; index < ARRAYS_VIEWS; index++) {
        work.bases[index] = values[ids[index]].samples.base;
        frame->views[index].offset += values[ids[index]].samples.offset;
    }
    return work;
}

static double direct_products(const arrays_frame *frame) {
    return (double)view_volume(&frame->views[OUT_VIEW]) *
           (double)view_volume(&frame->views[WEIGHTS_VIEW]);
}

static double planned_products(const backend *backend, const arrays_frame *frame) {
    const int *taps = frame->views[WEIGHTS_VIEW].size, *out = frame->views[OUT_VIEW].size;
    if (backend->memory || !backend->thread_alone ||
        filter_check_size(taps[0], taps[1], taps[2], NULL) != CONV_OK ||
        view_volume(&frame->views[WEIGHTS_VIEW]) > CONV_MAX_WEIGHTS)
        return INFINITY;
    double products = TRANSFORM_PRODUCTS;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        products *= taps[axis] + out[axis] - 1;
    return PLAN_PRODUCTS + products;
}

double arrays_ms(const backend *backend, const device *device, const graph *graph, node_id id,
                 const window *values) {
    const arrays_frame frame = describe(graph, id, values).frame;
    const double products = fmin(direct_products(&frame), planned_products(backend, &frame));
    const double instructions = (double)frame.page_count * products / PRODUCTS_PER_INSTRUCTION;
    return backend->pointwise_ms(device, (int64_t)fmin(instructions, 0x1p62),
                                 array_bytes(&values[graph->nodes[id].args[0]].samples) +
                                     array_bytes(&values[id].samples));
}

/* ---- A page by a plan of its own ---- */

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

static conv_status run_page(const schedule *schedule, const array_pair *work, int64_t number,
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
    conv_status status =
        plan_create_graph(schedule->plan->context, build_page, &page, &options, &plan, error);
    if (status == CONV_OK) {
        const job job = {1,
                         1,
                         {job_array_of(&samples)},
                         {job_array_of(&out)},
                         .memory = schedule->kernel_memory};
        execution call;
        execution_init(&call, plan, NULL);
        status = execute(&call, &job, error);
    }
    conv_plan_destroy(plan);
    conv_filter_destroy(page.filter);
    return status;
}

/* A plan refuses weights that are not finite, and may lack memory. The direct sum does neither. */
conv_status arrays_run(const schedule *schedule, session *session, node_id id, const window *values,
                       conv_error *error) {
    const backend *backend = schedule->handle->backend;
    array_pair work = describe(&schedule->lowered, id, values);
    work.is_rough = schedule->plan->gradient_inputs &&
                    schedule->plan->options.algorithm != CONV_ALGORITHM_DIRECT;
    work.memory = schedule->kernel_memory;
    int64_t done = 0;
    if (planned_products(backend, &work.frame) < direct_products(&work.frame))
        while (done < work.frame.page_count && run_page(schedule, &work, done, NULL) == CONV_OK)
            done++;
    if (done == work.frame.page_count)
        return CONV_OK;
    return backend->correlate_arrays(session, schedule->lowered.nodes[id].prepared, &work, error);
}
