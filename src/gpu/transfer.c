/* Filtering host images. Bands take the lanes in turn, so that one band's upload, another's kernel
 * and a third's download overlap. Ordinary memory goes through a lane's pinned memory, copied by
 * the thread pool. */
#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "gpu/method.h"
#include "gpu/staging.h"

/* Measured on PCIe 5, with both directions busy. */
#define BYTES_PER_MS 25e6
#define ROUND_TRIP_MS 0.03

/* Up to this size, a kernel that writes to the host's memory itself beats a download. */
#define MOST_MAPPED_BYTES (8 * MIB)

/* A band's input and output together. Small bands overlap sooner, but each costs a few calls, and
 * a staged one must also wake the threads. */
#define SMALLEST_BAND_BYTES (640 * KIB)
#define LARGEST_BAND_BYTES (16 * MIB)
#define SMALLEST_STAGED_BAND_BYTES (4 * MIB)

enum { BANDS_WANTED = 16, BAND_ROWS_PER_HALO_ROW = 4, REGION_ALIGNMENT = 256 };

typedef struct pipeline {
    gpu *card;
    const kernel *code;
    const band *whole;
    bool stage_in, stage_out;
    bool write_in_place;
    int64_t in_stride, out_stride; /* on the device and in staging */
    int64_t band_rows, out_offset; /* a lane holds a window, then the output */
    int lane_count;
    conv_image staged[GPU_LANES]; /* the output rows that each lane has yet to hand over */
} pipeline;

double gpu_transfer_ms(const band *rows) {
    double row_bytes = (double)(image_row_bytes(&rows->in) + image_row_bytes(&rows->out));
    return ROUND_TRIP_MS + row_bytes * (double)rows->out.height / BYTES_PER_MS;
}

static int64_t wanted_rows(const pipeline *flow) {
    int64_t row_bytes = flow->in_stride + flow->out_stride, height = flow->whole->out.height;
    int64_t smallest =
        flow->stage_in || flow->stage_out ? SMALLEST_STAGED_BAND_BYTES : SMALLEST_BAND_BYTES;
    int64_t size = min64(max64(row_bytes * height / BANDS_WANTED, smallest), LARGEST_BAND_BYTES);
    int64_t rows = max64(divide_up(height, divide_up(row_bytes * height, size)),
                         BAND_ROWS_PER_HALO_ROW * band_halo(flow->code->task));
    return min64(round_up(rows, max64(flow->code->band_rows, 1)), height);
}

static int64_t rows_within_cap(const pipeline *flow, int lanes) {
    const gpu *card = flow->card;
    int64_t share = (card->base.memory - gpu_scratch_limit(card)) / (INT64_C(2) * lanes);
    return band_rows_within(flow->code->task, flow->whole->in.height, flow->in_stride,
                            flow->out_stride,
                            min64(share, card->largest_buffer) - REGION_ALIGNMENT);
}

static conv_status size_bands(pipeline *flow, conv_error *error) {
    const problem *task = flow->code->task;
    int64_t wanted = wanted_rows(flow);
    bool overlap =
        wanted < flow->whole->out.height && rows_within_cap(flow, GPU_LANES) > band_halo(task);
    flow->lane_count = overlap ? GPU_LANES : 1;
    flow->band_rows = min64(wanted, rows_within_cap(flow, flow->lane_count));
    if (flow->band_rows == 0)
        return band_too_large(task, flow->whole, error);
    int64_t window_rows = min64(flow->band_rows + band_halo(task), flow->whole->in.height);
    flow->out_offset = round_up(window_rows * flow->in_stride, REGION_ALIGNMENT);
    return CONV_OK;
}

static conv_status reserve_lanes(const pipeline *flow, conv_error *error) {
    gpu *card = flow->card;
    int64_t size = flow->out_offset + flow->band_rows * flow->out_stride;
    if (size > card->lane_bytes || flow->lane_count > card->lane_count) {
        gpu_release_lanes(card);
        card->lane_bytes = size;
        card->lane_count = flow->lane_count;
    }
    for (int i = 0; i < flow->lane_count; i++) {
        gpu_lane *lane = &card->lanes[i];
        if (!lane->buffer)
            TRY(card->api->allocate(card, (size_t)card->lane_bytes, &lane->buffer, error));
        if (!lane->staging && (flow->stage_in || flow->stage_out))
            TRY(card->api->pin(card, (size_t)card->lane_bytes, &lane->staging, error));
    }
    return CONV_OK;
}

static conv_image in_staging(const gpu_lane *lane, conv_image like, int64_t offset,
                             int64_t stride) {
    like.data = (char *)lane->staging + offset;
    like.stride = stride;
    return like;
}

/* Padding in staging is ours, so it may travel too, which makes the rows one block. */
static conv_image as_block(const conv_image *staged) {
    return gpu_byte_row(staged->data, (size_t)(staged->height * staged->stride));
}

static conv_status send(const pipeline *flow, const gpu_lane *lane, window rows,
                        conv_error *error) {
    const conv_image *in = &flow->whole->in;
    for (int64_t done = 0; done < rows.count;) {
        window piece = window_piece(rows, done, in->height);
        conv_image source = image_rows(in, piece.first, piece.count);
        gpu_rows target = {lane->buffer, done * flow->in_stride, flow->in_stride};
        if (flow->stage_in) {
            conv_image staged = in_staging(lane, source, target.offset, target.stride);
            staging_copy(flow->card->base.pool, &source, &staged);
            source = as_block(&staged);
            target.stride = source.stride;
        }
        TRY(flow->card->api->upload(lane->queue, &source, target, error));
        done += piece.count;
    }
    return CONV_OK;
}

static conv_status receive(pipeline *flow, int lane_index, conv_image target, conv_error *error) {
    const gpu_lane *lane = &flow->card->lanes[lane_index];
    gpu_rows source = {lane->buffer, flow->out_offset, flow->out_stride};
    if (flow->stage_out) {
        flow->staged[lane_index] = target;
        conv_image staged = in_staging(lane, target, source.offset, source.stride);
        target = as_block(&staged);
        source.stride = target.stride;
    }
    return flow->card->api->download(lane->queue, source, &target, error);
}

/* Waits for the lane, and hands over what it has staged. */
static conv_status drain(pipeline *flow, int lane_index, conv_error *error) {
    const gpu_lane *lane = &flow->card->lanes[lane_index];
    conv_image *target = &flow->staged[lane_index];
    TRY(flow->card->api->finish(lane->queue, error));
    if (target->data) {
        conv_image staged = in_staging(lane, *target, flow->out_offset, flow->out_stride);
        staging_copy(flow->card->base.pool, &staged, target);
    }
    target->data = NULL;
    return CONV_OK;
}

static conv_status queue_band(pipeline *flow, int lane_index, int64_t first, conv_error *error) {
    const problem *task = flow->code->task;
    const gpu_lane *lane = &flow->card->lanes[lane_index];
    band part =
        band_slice(flow->whole, first, min64(flow->band_rows, flow->whole->out.height - first));
    window rows = band_window(task, part.in.height, part.top, part.out.height);
    TRY(send(flow, lane, rows, error));
    part.in.height = rows.count;
    part.top -= rows.first;
    gpu_rows in = {lane->buffer, 0, flow->in_stride},
             out = {lane->buffer, flow->out_offset, flow->out_stride};
    if (flow->write_in_place)
        out = (gpu_rows){part.out.data, 0, part.out.stride};
    gpu_band on_device = gpu_band_for(flow->card, task, &part, in, out, lane->queue, true);
    TRY(gpu_launch(flow->card, flow->code, &on_device, error));
    return flow->write_in_place ? CONV_OK : receive(flow, lane_index, part.out, error);
}

static conv_status run_in_bands(pipeline *flow, conv_error *error) {
    TRY(size_bands(flow, error));
    TRY(reserve_lanes(flow, error));
    int64_t count = divide_up(flow->whole->out.height, flow->band_rows);
    for (int64_t i = 0; i < count + flow->lane_count; i++) {
        int lane_index = (int)(i % flow->lane_count);
        if (i >= flow->lane_count && (i >= count || flow->stage_in || flow->stage_out))
            TRY(drain(flow, lane_index, error));
        if (i < count)
            TRY(queue_band(flow, lane_index, i * flow->band_rows, error));
    }
    return CONV_OK;
}

static conv_status run_in_place(gpu *card, const kernel *code, const band *rows,
                                conv_error *error) {
    gpu_band on_device = gpu_band_in_place(card, code->task, rows, card->lanes[0].queue, true);
    TRY(gpu_launch(card, code, &on_device, error));
    return card->api->finish(on_device.queue, error);
}

static conv_status run_anywhere(gpu *card, const kernel *code, const band *rows,
                                conv_error *error) {
    if (rows->in.memory == CONV_MEMORY_CUDA)
        return run_in_place(card, code, rows, error);
    gpu_reach in = card->api->reach(card, &rows->in), out = card->api->reach(card, &rows->out);
    pipeline flow = {.card = card,
                     .code = code,
                     .whole = rows,
                     .stage_in = in == PAGEABLE,
                     .stage_out = out == PAGEABLE,
                     .write_in_place = out == MAPPED && gpu_is_aligned(&rows->out) &&
                                       image_extent(&rows->out) <= MOST_MAPPED_BYTES,
                     .in_stride = gpu_stride(&rows->in),
                     .out_stride = gpu_stride(&rows->out)};
    return run_in_bands(&flow, error);
}

static conv_status run_counting(gpu *card, const kernel *code, const band *rows, int64_t *clamped,
                                conv_error *error) {
    uint32_t counts[CLAMP_COUNTERS] = {0};
    conv_image row = gpu_byte_row(counts, sizeof counts);
    gpu_queue queue = card->lanes[0].queue;
    TRY(card->api->clear(queue, card->counters, sizeof counts, error));
    TRY(card->api->finish(queue, error));
    TRY(run_anywhere(card, code, rows, error));
    TRY(card->api->download(queue, (gpu_rows){card->counters, 0, row.stride}, &row, error));
    TRY(card->api->finish(queue, error));
    for (int i = 0; i < CLAMP_COUNTERS; i++)
        *clamped += counts[i];
    return CONV_OK;
}

conv_status gpu_run(device *where, const kernel *code, const band *rows, int64_t *clamped,
                    conv_error *error) {
    gpu *card = (gpu *)where;
    gpu_lock(card);
    conv_status status = code->task->may_clamp ? run_counting(card, code, rows, clamped, error)
                                               : run_anywhere(card, code, rows, error);
    /* Nothing may still be writing to the caller's memory. */
    for (int i = 0; i < GPU_LANES && status != CONV_OK; i++)
        card->api->finish(card->lanes[i].queue, NULL);
    gpu_unlock(card);
    return status;
}
