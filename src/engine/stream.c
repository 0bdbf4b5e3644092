/* Filtering an array slab by slab between two callbacks. While one slab is filtered, the next is
 * read and the last is written. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/execute.h"
#include "engine/slabs.h"
#include "os/clock.h"

enum { ALIGNMENT = 64 };

typedef enum duty { WRITE, READ, FILTER, DUTY_COUNT } duty;

typedef struct stream {
    execution call;
    slabs cut;
    job like_each; /* with the largest slab's sizes */
    conv_pages_fn *read, *write;
    void *user;
    array in[2], out[2];
    void *blocks[4]; /* that hold them */
    int block_count;

    int64_t turn; /* the slab being filtered */
    conv_status statuses[DUTY_COUNT];
    conv_error errors[DUTY_COUNT];
} stream;

static window input_of(const stream *flow, int64_t index) {
    return window_over(&flow->in[index % flow->cut.buffers], slab_input(&flow->cut, index));
}

static window output_of(const stream *flow, int64_t index) {
    return window_over(&flow->out[index % flow->cut.buffers], slab_output(&flow->cut, index));
}

static conv_status for_each_page(const stream *flow, conv_pages_fn *move, const int64_t first[AXES],
                                 const array *samples, conv_error *error) {
    for (int64_t z = 0; z < samples->depth; z++)
        for (int64_t item = 0; item < samples->items; item++) {
            array page = array_page(samples, item, z);
            conv_image rows = array_as_image(&page);
            rows.alpha = flow->like_each.in_kind.alpha;
            TRY(move(flow->user, first[AXIS_ITEM] + item, first[AXIS_Z] + z, first[AXIS_Y], &rows,
                     error));
        }
    return CONV_OK;
}

static conv_status read_part(void *user, const window *from, const array *to, conv_error *error) {
    const stream *flow = user;
    return for_each_page(flow, flow->read, from->first, to, error);
}

/* Moves what the slab before has in common with this one, and returns its thickness. */
static int64_t keep_overlap(const stream *flow, int64_t index, const window *now) {
    int axis = flow->cut.axis;
    if (slab_output(&flow->cut, index).along[axis].first == 0)
        return 0;
    window before = input_of(flow, index - 1);
    int64_t skipped = now->first[axis] - before.first[axis];
    int64_t kept = min64(before.samples.size[axis] - skipped, now->samples.size[axis]);
    array from = array_slice(before.samples, axis, skipped, kept);
    for (int64_t z = 0; z < (axis == AXIS_Y ? from.depth : 1); z++)
        memmove(array_row(&now->samples, 0) + z * from.page_stride,
                array_row(&from, 0) + z * from.page_stride, (size_t)(kept * from.strides[axis]));
    return kept;
}

static conv_status read_slab(stream *flow, int64_t index, conv_error *error) {
    window rest = input_of(flow, index);
    int axis = flow->cut.axis;
    int64_t kept = keep_overlap(flow, index, &rest);
    rest.first[axis] += kept;
    rest.samples = array_slice(rest.samples, axis, kept, rest.samples.size[axis] - kept);
    return window_gather(&flow->cut.whole->in, &rest, read_part, flow, error);
}

static conv_status filter_slab(stream *flow, int64_t index, conv_error *error) {
    job work = flow->like_each;
    work.in = input_of(flow, index);
    work.out = output_of(flow, index);
    return execution_run(&flow->call, &work, error);
}

static conv_status write_slab(stream *flow, int64_t index, conv_error *error) {
    window done = output_of(flow, index);
    return for_each_page(flow, flow->write, done.first, &done.samples, error);
}

static conv_status do_duty(stream *flow, duty which, int64_t index, conv_error *error) {
    if (index < 0 || index >= flow->cut.count)
        return CONV_OK;
    if (which == FILTER)
        return filter_slab(flow, index, error);
    double start = clock_ms();
    conv_status status = (which == READ ? read_slab : write_slab)(flow, index, error);
    conv_report *report = flow->call.report;
    *(which == READ ? &report->read_ms : &report->write_ms) += clock_ms() - start;
    return status;
}

static void do_duty_of_turn(void *argument, int which) {
    stream *flow = argument;
    int64_t index = flow->turn + (which == READ) - (which == WRITE);
    flow->statuses[which] = do_duty(flow, (duty)which, index, &flow->errors[which]);
}

static conv_status run_overlapped(stream *flow, conv_error *error) {
    for (flow->turn = -1; flow->turn <= flow->cut.count; flow->turn++) {
        pool_run(flow->call.plan->context->pool, DUTY_COUNT, do_duty_of_turn, flow);
        for (int which = 0; which < DUTY_COUNT; which++)
            if (flow->statuses[which] != CONV_OK)
                return FAIL(error, flow->statuses[which], "%s", flow->errors[which].message);
    }
    return CONV_OK;
}

static conv_status run_in_turn(stream *flow, conv_error *error) {
    for (int64_t index = 0; index < flow->cut.count; index++) {
        TRY(do_duty(flow, READ, index, error));
        TRY(do_duty(flow, FILTER, index, error));
        TRY(do_duty(flow, WRITE, index, error));
    }
    return CONV_OK;
}

/* Aligns by hand: glibc does not reuse a freed block of aligned_alloc() for another of its size, so
 * a batch of files would keep growing the heap. */
static conv_status allocate(stream *flow, bool is_input, array *buffer, conv_error *error) {
    int64_t bytes = slab_buffer(&flow->cut, is_input, buffer);
    char *block = malloc((size_t)bytes + ALIGNMENT);
    if (!block)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %" PRId64 " bytes of pixels",
                    bytes);
    flow->blocks[flow->block_count++] = block;
    buffer->base = block + -(uintptr_t)block % ALIGNMENT;
    flow->like_each.memory -= bytes;
    return CONV_OK;
}

static conv_status run_stream(stream *flow, const job *whole, conv_error *error) {
    TRY(slabs_cut(flow->call.plan, whole, &flow->cut, error));
    flow->like_each = *whole;
    for (int k = 0; k < flow->cut.buffers; k++) {
        TRY(allocate(flow, true, &flow->in[k], error));
        TRY(allocate(flow, false, &flow->out[k], error));
    }
    flow->like_each.in.samples = flow->in[0];
    flow->like_each.out.samples = flow->out[0];
    flow->like_each.repeats = flow->cut.count;
    TRY(execution_begin(&flow->call, &flow->like_each, error));
    return flow->cut.buffers == 2 ? run_overlapped(flow, error) : run_in_turn(flow, error);
}

conv_status conv_run_pages(conv_plan *plan, const conv_array *in, const conv_array *out,
                           conv_pages_fn *read, conv_pages_fn *write, void *user,
                           conv_report *report, conv_error *error) {
    conv_report unwanted;
    conv_error unread;
    error = error ? error : &unread;
    stream flow = {.call = {.plan = plan, .report = report ? report : &unwanted},
                   .read = read,
                   .write = write,
                   .user = user};
    *flow.call.report = (conv_report){0};
    if (!read || !write)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_run_pages: a callback is NULL");
    job whole;
    TRY(job_take(plan, in, out, false, &whole, error));
    whole.repeats = 1;
    conv_status status = run_stream(&flow, &whole, error);
    for (int k = 0; k < flow.block_count; k++)
        free(flow.blocks[k]);
    return execution_end(&flow.call, status, error);
}
