/* The back end sums directly, but for a gradient on the host whose weights and output are both
 * large. Each page then gets a plan of its own, which may transform. */
#include "engine/correlate_arrays.h"

#include "base/numbers.h"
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

/* A plan refuses weights that are not finite, and may lack memory. The direct sum does neither. */
conv_status arrays_run(const schedule *schedule, session *session, node_id id, const window *values,
                       conv_error *error) {
    const backend *backend = schedule->handle->backend;
    array_pair work = describe(&schedule->lowered, id, values);
    work.is_rough = schedule->plan->gradient_inputs &&
                    schedule->plan->options.algorithm != CONV_ALGORITHM_DIRECT;
    work.memory = schedule->kernel_memory;
    int64_t done = 0;
    page_runner *run_page = schedule->plan->run_page;
    if (run_page && planned_products(backend, &work.frame) < direct_products(&work.frame))
        while (done < work.frame.page_count &&
               run_page(schedule->plan->context, &work, done, NULL) == CONV_OK)
            done++;
    if (done == work.frame.page_count)
        return CONV_OK;
    return backend->correlate_arrays(session, schedule->lowered.nodes[id].prepared, &work, error);
}
