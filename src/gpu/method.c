#include "gpu/method.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"

enum { VECTOR_BYTES = 16, LINE_BYTES = 128, READY_THREADS = 128, MOST_ARGUMENTS = 8 };

_Static_assert((int)SAMPLE_U16 == CONV_U16 && (int)SAMPLE_F32 == CONV_F32, "types differ");
_Static_assert((int)FOLD_ZERO == CONV_BORDER_ZERO && (int)FOLD_SYMMETRIC == CONV_BORDER_SYMMETRIC &&
                   (int)FOLD_WRAP == CONV_BORDER_WRAP,
               "borders differ");
_Static_assert((int)RULE_KEPT == ALPHA_KEPT && (int)RULE_WEIGHTED == ALPHA_WEIGHTED,
               "alpha rules differ");

typedef struct prepared_method {
    const gpu_method *method;
    max_align_t state[];
} prepared_method;

conv_status gpu_prepare(device *where, const gpu_method *method, const void *subject,
                        void **prepared, conv_error *error) {
    prepared_method *made = calloc(1, sizeof *made + method->state_size);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->method = method;
    gpu *card = (gpu *)where;
    gpu_lock(card);
    conv_status status = method->fill(card, subject, made->state, error);
    gpu_unlock(card);
    if (status == CONV_OK)
        *prepared = made;
    else
        gpu_release(where, made);
    return status;
}

void gpu_release(device *where, void *prepared) {
    prepared_method *made = prepared;
    gpu *card = (gpu *)where;
    gpu_lock(card);
    made->method->clear(card, made->state);
    gpu_unlock(card);
    free(made);
}

conv_status gpu_launch(gpu *card, const kernel *code, const gpu_band *rows, conv_error *error) {
    const prepared_method *made = code->prepared;
    return made->method->launch(card, made->state, rows, error);
}

gpu_band gpu_band_for(const gpu *card, const problem *task, const band *rows, gpu_rows in,
                      gpu_rows out, gpu_queue queue, bool counted) {
    frame view = {.in_offset = in.offset,
                  .in_stride = in.stride,
                  .out_offset = out.offset,
                  .out_stride = out.stride,
                  .width = (int)rows->in.width,
                  .in_height = (int)rows->in.height,
                  .out_height = (int)rows->out.height,
                  .top = (int)rows->top,
                  .aligned = (in.offset | in.stride | out.offset | out.stride) % VECTOR_BYTES == 0,
                  .in_type = (int)task->in_type,
                  .out_type = (int)task->out_type,
                  .channels = task->channels,
                  .border = (int)task->border,
                  .alpha = (int)task->alpha,
                  .absolute = task->absolute,
                  .premultiply = task->alpha == ALPHA_WEIGHTED,
                  .scale = task->scale,
                  .bias = task->bias,
                  .alpha_gain = task->alpha_gain,
                  .opaque_margin = OPAQUE_MARGIN};
    return (gpu_band){queue, in.buffer, out.buffer,
                      counted ? card->counters : card->unread_counters, view};
}

static gpu_rows rows_in_place(const conv_image *image) {
    int64_t offset = (int64_t)((uintptr_t)image->data % VECTOR_BYTES);
    return (gpu_rows){(char *)image->data - offset, offset, image->stride};
}

gpu_band gpu_band_in_place(const gpu *card, const problem *task, const band *rows, gpu_queue queue,
                           bool counted) {
    return gpu_band_for(card, task, rows, rows_in_place(&rows->in), rows_in_place(&rows->out),
                        queue, counted);
}

gpu_band gpu_band_slice(const gpu_band *whole, int64_t first, int64_t count) {
    gpu_band slice = *whole;
    slice.view.out_offset += first * whole->view.out_stride;
    slice.view.top += (int)first;
    slice.view.out_height = (int)count;
    return slice;
}

bool gpu_is_aligned(const conv_image *image) {
    return ((uintptr_t)image->data | (uintptr_t)image->stride) % VECTOR_BYTES == 0;
}

/* Rows that are aligned already stay packed, since they then travel as one block. */
int64_t gpu_stride(const conv_image *image) {
    int64_t size = image_row_bytes(image);
    bool pad_to_lines = size % VECTOR_BYTES != 0 && size > INT64_C(16) * LINE_BYTES;
    return round_up(size, pad_to_lines ? LINE_BYTES : VECTOR_BYTES);
}

conv_status gpu_launch_tiles(gpu *card, const gpu_tiling *tiles, const gpu_band *rows,
                             const gpu_argument *extras, int extra_count, conv_error *error) {
    int64_t most_rows = (int64_t)MOST_GROUP_ROWS * tiles->height, height = rows->view.out_height;
    for (int64_t first = 0; first < height; first += most_rows) {
        gpu_band part = gpu_band_slice(rows, first, min64(most_rows, height - first));
        gpu_argument arguments[MOST_ARGUMENTS] = {
            GPU_BUFFER_ARGUMENT(part.in), GPU_BUFFER_ARGUMENT(part.out),
            GPU_BUFFER_ARGUMENT(part.counters), GPU_ARGUMENT(part.view)};
        int count = 4;
        for (int i = 0; i < extra_count; i++)
            arguments[count++] = extras[i];
        gpu_grid grid = {divide_up((int64_t)part.view.width * part.view.channels, tiles->width),
                         divide_up(part.view.out_height, tiles->height), tiles->threads,
                         tiles->shared_bytes};
        TRY(card->api->launch(rows->queue, tiles->function, grid, arguments, count, error));
    }
    return CONV_OK;
}

int gpu_ready_threads(const gpu *card) {
    return (int)min64(READY_THREADS, card->most_threads);
}
