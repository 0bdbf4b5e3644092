/* Moving host arrays to and from the device. Pinned ones with packed rows travel as they lie. Any
 * others go through their queue's pinned memory, copied by the thread pool. */
#include <assert.h>

#include "base/error.h"
#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/session.h"
#include "gpu/staging.h"

/* Up to this size, a kernel that writes to the host's memory itself beats a download. */
#define MOST_MAPPED_BYTES (8 * MIB)

/* Small tiles overlap sooner, but each costs a few calls, and a staged one must also wake the
 * threads. */
#define SMALLEST_TILE_BYTES (512 * KIB)
#define SMALLEST_STAGED_TILE_BYTES (4 * MIB)
#define LARGEST_TILE_BYTES (16 * MIB)

/* Pinning takes longer than copying, so a larger array is staged part by part. */
#define MOST_STAGING_BYTES (64 * MIB)

enum { TILES_WANTED = 16, LINE_BYTES = 64 };

/* From the outermost. */
static const int outer_axes[] = {AXIS_ITEM, AXIS_Z, AXIS_Y, AXIS_X};

double gpu_transfer_ms(int64_t size) {
    return ROUND_TRIP_MS + (double)size / TRANSFER_BYTES_PER_MS;
}

static int64_t sample_bytes(const array *view) {
    return array_samples(view) * type_size(view->type);
}

static bool copies_directly(gpu *gpu, const array *host) {
    int64_t low, high;
    array_reach(host, &low, &high);
    bool rows_ascend =
        host->height == 1 || (host->stride >= array_row_bytes(host) && host->stride <= INT32_MAX);
    return host->base && array_has_packed_rows(host) && rows_ascend &&
           gpu->api->is_pinned(gpu, (char *)host->base + low, high - low);
}

int64_t gpu_tile_bytes(device *device, const array *in, const array *out) {
    bool is_staged = !copies_directly((gpu *)device, in) || !copies_directly((gpu *)device, out);
    int64_t total = sample_bytes(in) + sample_bytes(out);
    int64_t smallest = is_staged ? SMALLEST_STAGED_TILE_BYTES : SMALLEST_TILE_BYTES;
    return min64(max64(total / TILES_WANTED, smallest), LARGEST_TILE_BYTES);
}

bool gpu_writes_in_place(device *device, const array *out) {
    gpu *gpu = (struct gpu *)device;
    int64_t address_bits = (int64_t)(uintptr_t)out->base + out->offset;
    for (int i = 0; outer_axes[i] != AXIS_X; i++)
        address_bits |= out->size[outer_axes[i]] > 1 ? out->strides[outer_axes[i]] : 0;
    if (!gpu->api->is_mapped || address_bits % VECTOR_BYTES != 0 ||
        sample_bytes(out) > MOST_MAPPED_BYTES || !copies_directly(gpu, out))
        return false;
    gpu_enter(gpu);
    bool is_mapped = gpu->api->is_mapped(array_row(out, 0));
    gpu_leave(gpu);
    return is_mapped;
}

typedef conv_status move_fn(gpu_queue *queue, const gpu_rows *rows, conv_error *error);

/* Takes in one more axis of both arrays, if that still leaves rows evenly spaced. */
static bool merge_axis(gpu_rows *rows, int64_t count, int64_t host_stride, int64_t stride) {
    if (count == 1)
        return true;
    if (rows->count == 1 && host_stride == rows->size && stride == rows->size) {
        rows->host_stride = rows->stride = rows->size *= count;
        return true;
    }
    if (rows->count == 1 && min64(host_stride, stride) >= rows->size &&
        max64(host_stride, stride) <= INT32_MAX) {
        rows->host_stride = host_stride;
        rows->stride = stride;
    } else if (host_stride != rows->count * rows->host_stride ||
               stride != rows->count * rows->stride) {
        return false;
    }
    rows->count *= count;
    return true;
}

/* Between two arrays with packed rows, in as few calls as their strides allow. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static conv_status move_directly(gpu_queue *queue, move_fn *move, const array *host,
                                 const array *resident, conv_error *error) {
    gpu_rows rows = gpu_one_row(array_row(host, 0), resident->base, array_row_bytes(host));
    rows.offset = resident->offset;
    for (int i = COUNT_OF(outer_axes) - 2; i >= 0; i--) {
        int axis = outer_axes[i];
        if (merge_axis(&rows, host->size[axis], host->strides[axis], resident->strides[axis]))
            continue;
        for (int64_t k = 0; k < host->size[axis]; k++) {
            array host_part = array_slice(*host, axis, k, 1),
                  device_part = array_slice(*resident, axis, k, 1);
            TRY(move_directly(queue, move, &host_part, &device_part, error));
        }
        return CONV_OK;
    }
    return move(queue, &rows, error);
}

static queue_transfers *transfers_of(const session *session) {
    return &session_gpu(session)->sessions->transfers[session->queue];
}

conv_status gpu_wait(session *session, conv_error *error) {
    gpu *gpu = session_gpu(session);
    conv_status status = gpu->api->finish(session_queue(session), error);
    if (session->on_stream)
        return status;
    queue_transfers *transfers = transfers_of(session);
    for (int i = 0; i < transfers->download_count && status == CONV_OK; i++)
        staging_copy(gpu->base.pool, &transfers->downloads[i].staged,
                     &transfers->downloads[i].target);
    transfers->in.used = transfers->out.used = transfers->download_count = 0;
    transfers->has_launched = false;
    return status;
}

/* Gives `staged` packed rows in pinned memory. */
static conv_status make_room(session *session, staging *area, array *staged, conv_error *error) {
    gpu *gpu = session_gpu(session);
    int64_t size = round_up(array_pack(staged, 1), LINE_BYTES), wanted = area->used + size;
    if ((area->used > 0 && wanted > area->size) ||
        transfers_of(session)->download_count == MOST_STAGED_ARRAYS)
        TRY(gpu_wait(session, error));
    if (min64(wanted, MOST_STAGING_BYTES) > area->size || size > area->size) {
        if (area->data)
            gpu->api->unpin(gpu, area->data);
        *area = (staging){0};
        /* An eighth more serves the next tile too, which may have a longer halo. */
        int64_t new_size = max64(size, min64(wanted + wanted / 8, MOST_STAGING_BYTES));
        void *data;
        TRY(gpu->api->pin(gpu, (size_t)new_size, &data, error));
        *area = (staging){data, new_size, 0};
    }
    staged->base = area->data;
    staged->offset = area->used;
    area->used += size;
    return CONV_OK;
}

static conv_status stage_upload(session *session, const array *host, const array *resident,
                                conv_error *error) {
    gpu *gpu = session_gpu(session);
    array staged = *host;
    if (transfers_of(session)->has_launched)
        TRY(gpu_wait(session, error));
    TRY(make_room(session, &transfers_of(session)->in, &staged, error));
    staging_copy(gpu->base.pool, host, &staged);
    return move_directly(session_queue(session), gpu->api->upload, &staged, resident, error);
}

static conv_status stage_download(session *session, const array *host, const array *resident,
                                  conv_error *error) {
    queue_transfers *transfers = transfers_of(session);
    array staged = *host;
    TRY(make_room(session, &transfers->out, &staged, error));
    TRY(move_directly(session_queue(session), session_gpu(session)->api->download, &staged,
                      resident, error));
    assert(transfers->download_count < MOST_STAGED_ARRAYS); /* make_room() has seen to it */
    transfers->downloads[transfers->download_count].staged = staged;
    transfers->downloads[transfers->download_count++].target = *host;
    return CONV_OK;
}

typedef conv_status stage_fn(session *session, const array *host, const array *resident,
                             conv_error *error);

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static conv_status stage_in_parts(session *session, stage_fn *stage, const array *host,
                                  const array *resident, conv_error *error) {
    if (sample_bytes(host) <= MOST_STAGING_BYTES)
        return stage(session, host, resident, error);
    const int *axis = outer_axes;
    while (host->size[*axis] == 1)
        axis++;
    int64_t size = host->size[*axis];
    int64_t chunk = max64(LARGEST_TILE_BYTES / (sample_bytes(host) / size), 1);
    for (int64_t first = 0; first < size; first += chunk) {
        int64_t count = min64(chunk, size - first);
        array host_part = array_slice(*host, *axis, first, count);
        array device_part = array_slice(*resident, *axis, first, count);
        TRY(stage_in_parts(session, stage, &host_part, &device_part, error));
    }
    return CONV_OK;
}

conv_status gpu_upload(session *session, const array *from, const array *to, conv_error *error) {
    gpu *gpu = session_gpu(session);
    if (!copies_directly(gpu, from))
        return stage_in_parts(session, stage_upload, from, to, error);
    if (transfers_of(session)->download_count > 0)
        TRY(gpu_wait(session, error));
    return move_directly(session_queue(session), gpu->api->upload, from, to, error);
}

conv_status gpu_download(session *session, const array *from, const array *to, conv_error *error) {
    gpu *gpu = session_gpu(session);
    if (!copies_directly(gpu, to))
        return stage_in_parts(session, stage_download, to, from, error);
    return move_directly(session_queue(session), gpu->api->download, to, from, error);
}
