/* Filtering an image band by band between two callbacks. While one band is filtered, the next is
 * read and the last is written. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "engine/planner.h"
#include "serial/verify.h"

/* Small enough to stay in cache from one stage to the next. */
#define BAND_BYTES_PER_THREAD (512 * KIB)
#define GPU_BAND_BYTES (8 * MIB)

enum { BAND_ROWS_PER_HALO_ROW = 4 };

typedef enum stage { WRITE, READ, FILTER, STAGE_COUNT } stage;

typedef struct stream {
    const conv_plan *plan;
    choice chosen;
    conv_rows_fn *read, *write;
    void *user;
    int64_t height, band_rows, band_count;
    int depth; /* sets of buffers: 2 when the stages overlap, else 1 */
    conv_image in[2], out[2];
    conv_report *report;
    verdict verified;

    int64_t step; /* the band being filtered */
    conv_status statuses[STAGE_COUNT];
    conv_error errors[STAGE_COUNT];
} stream;

static int64_t rows_in_band(const stream *flow, int64_t index) {
    return min64(flow->band_rows, flow->height - index * flow->band_rows);
}

static window window_of(const stream *flow, int64_t index) {
    return band_window(flow->chosen.code.task, flow->height, index * flow->band_rows,
                       rows_in_band(flow, index));
}

static conv_status read_band(stream *flow, int64_t index, conv_error *error) {
    window rows = window_of(flow, index);
    const conv_image *buffer = &flow->in[index % flow->depth];
    int64_t filled = 0;
    if (index > 0) {
        window before = window_of(flow, index - 1);
        filled = before.first + before.count - rows.first;
        memmove(buffer->data,
                image_row(&flow->in[(index - 1) % flow->depth], rows.first - before.first),
                (size_t)(filled * buffer->stride));
    }
    while (filled < rows.count) {
        window piece = window_piece(rows, filled, flow->height);
        conv_image part = image_rows(buffer, filled, piece.count);
        TRY(flow->read(flow->user, piece.first, &part, error));
        filled += piece.count;
    }
    return CONV_OK;
}

static conv_image output_of(const stream *flow, int64_t index) {
    return image_rows(&flow->out[index % flow->depth], 0, rows_in_band(flow, index));
}

static conv_status filter_band(stream *flow, int64_t index, conv_error *error) {
    const choice *chosen = &flow->chosen;
    window input = window_of(flow, index);
    int64_t first = index * flow->band_rows;
    band rows = {image_rows(&flow->in[index % flow->depth], 0, input.count), output_of(flow, index),
                 first - input.first};
    double start = clock_ms();
    TRY(chosen->backend->run(chosen->device, &chosen->code, &rows, &flow->report->clamped, error));
    flow->report->filter_ms += clock_ms() - start;
    verify_band(chosen->code.task, &rows, first, flow->plan->options.verify,
                chosen->code.variant->algorithm, flow->plan->context->pool, &flow->verified);
    return CONV_OK;
}

static conv_status write_band(stream *flow, int64_t index, conv_error *error) {
    conv_image rows = output_of(flow, index);
    return flow->write(flow->user, index * flow->band_rows, &rows, error);
}

static conv_status run_stage(stream *flow, stage which, int64_t index, conv_error *error) {
    if (index < 0 || index >= flow->band_count)
        return CONV_OK;
    if (which == FILTER)
        return filter_band(flow, index, error);
    double start = clock_ms();
    conv_status status = (which == READ ? read_band : write_band)(flow, index, error);
    *(which == READ ? &flow->report->read_ms : &flow->report->write_ms) += clock_ms() - start;
    return status;
}

static void run_stage_of_step(void *argument, int which) {
    stream *flow = argument;
    int64_t index = flow->step + (which == READ) - (which == WRITE);
    flow->statuses[which] = run_stage(flow, (stage)which, index, &flow->errors[which]);
}

static conv_status run_overlapped(stream *flow, conv_error *error) {
    for (flow->step = -1; flow->step <= flow->band_count; flow->step++) {
        pool_run(flow->plan->context->pool, STAGE_COUNT, run_stage_of_step, flow);
        for (int which = 0; which < STAGE_COUNT; which++)
            if (flow->statuses[which] != CONV_OK)
                return FAIL(error, flow->statuses[which], "%s", flow->errors[which].message);
    }
    return CONV_OK;
}

static conv_status run_in_turn(stream *flow, conv_error *error) {
    for (int64_t index = 0; index < flow->band_count; index++) {
        TRY(run_stage(flow, READ, index, error));
        TRY(run_stage(flow, FILTER, index, error));
        TRY(run_stage(flow, WRITE, index, error));
    }
    return CONV_OK;
}

static conv_status size_bands(stream *flow, const band *whole, conv_error *error) {
    const conv_context *context = flow->plan->context;
    const problem *task = flow->chosen.code.task;
    int64_t in_stride = whole->in.stride, out_stride = whole->out.stride, halo = band_halo(task);
    int threads = pool_threads(context->pool);
    int64_t bytes =
        flow->chosen.backend->transfer_ms ? GPU_BAND_BYTES : threads * BAND_BYTES_PER_THREAD;
    int64_t wanted = max64(bytes / (in_stride + out_stride), BAND_ROWS_PER_HALO_ROW * halo);
    int64_t multiple = max64(flow->chosen.code.band_rows, 1);
    wanted = min64(max64(wanted / multiple, 1) * multiple, flow->height);

    int64_t budget = context->memory / 2;
    int64_t overlapped = band_rows_within(task, flow->height, in_stride, out_stride, budget / 2);
    flow->depth = threads > 1 && wanted < flow->height && overlapped > halo ? 2 : 1;
    flow->band_rows = min64(
        wanted, band_rows_within(task, flow->height, in_stride, out_stride, budget / flow->depth));
    if (flow->band_rows == 0)
        return band_too_large(task, whole, error);
    flow->band_count = divide_up(flow->height, flow->band_rows);
    return CONV_OK;
}

static conv_status run_stream(stream *flow, const band *whole, conv_error *error) {
    TRY(size_bands(flow, whole, error));
    for (int i = 0; i < flow->depth; i++) {
        flow->in[i] = whole->in;
        flow->in[i].height =
            min64(flow->height, flow->band_rows + band_halo(flow->chosen.code.task));
        flow->out[i] = whole->out;
        flow->out[i].height = flow->band_rows;
        TRY(image_allocate(&flow->in[i], error));
        TRY(image_allocate(&flow->out[i], error));
    }
    TRY(flow->depth == 2 ? run_overlapped(flow, error) : run_in_turn(flow, error));
    flow->report->largest_error = flow->verified.largest_error;
    return verdict_status(&flow->verified, error);
}

static conv_image packed_shape(const conv_image *shape, conv_type type) {
    conv_image image = *shape;
    image.data = NULL;
    image.memory = CONV_MEMORY_HOST;
    image.type = type;
    image.stride = image_row_bytes(&image);
    return image;
}

conv_status conv_run_rows(conv_plan *plan, const conv_image *shape, conv_type out_type,
                          conv_rows_fn *read, conv_rows_fn *write, void *user, conv_report *report,
                          conv_error *error) {
    conv_report unwanted;
    conv_error unread;
    report = report ? report : &unwanted;
    error = error ? error : &unread;
    *report = (conv_report){0};
    if (!plan || !shape || !read || !write)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_run_rows: an argument is NULL");
    TRY(image_check_shape(shape, error));
    band whole = {packed_shape(shape, shape->type), packed_shape(shape, out_type), 0};
    TRY(image_check_shape(&whole.out, error));

    stream flow = {.plan = plan,
                   .read = read,
                   .write = write,
                   .user = user,
                   .height = shape->height,
                   .report = report};
    TRY(planner_choose(plan, &whole, &flow.chosen, report, error));
    conv_status status = run_stream(&flow, &whole, error);
    for (int i = 0; i < COUNT_OF(flow.in); i++) {
        free(flow.in[i].data);
        free(flow.out[i].data);
    }
    return status;
}
