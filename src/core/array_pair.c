/* A task makes a band of one plane of the output. It pads each row of samples once, and adds its
 * products to every row of the band that it lies under. */
#include "core/array_pair.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/border.h"

/* A band's sums stay in a cache, and there are so many bands for each thread. */
enum { BAND_BYTES = 128 * 1024, BANDS_PER_THREAD = 4 };

/* Fewer multiply-adds than this are not worth waking a thread. */
#define LEAST_SHARED_PRODUCTS 3e5

typedef struct banding {
    const array_pair *work;
    row_products_fn *add;
    int64_t rows, bands, count; /* of a band; of a plane; of all */
    atomic_int_fast64_t next;
    atomic_bool lacks_memory;
} banding;

array array_pair_page(const array_pair *work, int view, int64_t page) {
    const arrays_view *from = &work->frame.views[view];
    array made = {work->bases[view], from->offset,
                  .type = work->frame.is_precise ? CONV_F64 : CONV_F32,
                  .size = {from->size[0], from->size[1], from->size[2], 1, 1},
                  .strides = {from->strides[0], from->strides[1], from->strides[2]}};
    for (int axis = 0; axis < PAGE_AXES; page /= work->frame.pages[axis++])
        made.offset += page % work->frame.pages[axis] * from->page_strides[axis];
    return made;
}

static char *row_at(const array *page, int64_t y, int64_t z) {
    return array_row(page, y) + z * page->page_stride;
}

static void copy_samples(const char *from, int64_t from_stride, char *to, int64_t to_stride,
                         int64_t count, int64_t size) {
    if (from_stride == size && to_stride == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == sizeof(float))
        for (int64_t k = 0; k < count; k++)
            memcpy(to + k * to_stride, from + k * from_stride, sizeof(float));
    else
        for (int64_t k = 0; k < count; k++)
            memcpy(to + k * to_stride, from + k * from_stride, sizeof(double));
}

static void pad_row(const array *page, const char *row, conv_border border, int64_t left,
                    int64_t count, char *to) {
    const int64_t size = type_size(page->type);
    for (int64_t x = left, end = left + count, run; x < end; x += run, to += run * size) {
        const int64_t column = border_fold(border, x, page->width);
        if (column == OUTSIDE) {
            run = (x < 0 ? min64(end, 0) : end) - x;
            memset(to, 0, (size_t)(run * size));
        } else {
            run = column == x ? min64(end, page->width) - x : 1;
            copy_samples(row + column * page->pixel_stride, page->pixel_stride, to, size, run,
                         size);
        }
    }
}

static int64_t sums_pitch(const arrays_frame *frame) {
    return round_up(frame->views[OUT_VIEW].size[0], ROW_SLACK) * (frame->is_precise ? 8 : 4);
}

/* `scratch` has the band's sums, a row of weights and a row of samples. */
static void make_band(const banding *self, int64_t index, char *scratch) {
    const arrays_frame *frame = &self->work->frame;
    const int64_t plane = index / self->bands, depth = frame->views[OUT_VIEW].size[2];
    const array samples = array_pair_page(self->work, SAMPLES_VIEW, plane / depth);
    const array weights = array_pair_page(self->work, WEIGHTS_VIEW, plane / depth);
    const array out = array_pair_page(self->work, OUT_VIEW, plane / depth);
    const int64_t z = plane % depth, top = index % self->bands * self->rows;
    const int64_t rows = min64(self->rows, out.height - top);
    const int64_t size = type_size(out.type), pitch = sums_pitch(frame);
    char *packed = scratch + self->rows * pitch, *padded = packed + weights.width * size;
    memset(scratch, 0, (size_t)(rows * pitch));
    for (int64_t tap_z = 0; tap_z < weights.depth; tap_z++)
        for (int64_t y = 0; y < rows + weights.height - 1; y++) {
            const int64_t row =
                border_fold(frame->border, frame->origin[1] + top + y, samples.height);
            const int64_t page =
                border_fold(frame->border, frame->origin[2] + z + tap_z, samples.depth);
            if (row == OUTSIDE || page == OUTSIDE)
                continue;
            pad_row(&samples, row_at(&samples, row, page), frame->border, frame->origin[0],
                    out.width + weights.width - 1, padded);
            for (int64_t k = max64(y - weights.height + 1, 0); k <= min64(y, rows - 1); k++) {
                const char *taps = row_at(&weights, y - k, tap_z);
                if (weights.pixel_stride != size)
                    copy_samples(taps, weights.pixel_stride, packed, size, weights.width, size);
                self->add(padded, weights.pixel_stride == size ? taps : packed, weights.width,
                          scratch + k * pitch, out.width);
            }
        }
    for (int64_t k = 0; k < rows; k++)
        copy_samples(scratch + k * pitch, size, row_at(&out, top + k, z), out.pixel_stride,
                     out.width, size);
}

static void make_bands(void *argument, int thread) {
    (void)thread;
    banding *self = argument;
    const arrays_frame *frame = &self->work->frame;
    const int64_t row_bytes = 2 * (int64_t)sizeof(double) * frame->views[WEIGHTS_VIEW].size[0];
    char *scratch = calloc(1, (size_t)((self->rows + 2) * sums_pitch(frame) + row_bytes));
    for (int64_t index; scratch && (index = self->next++) < self->count;)
        make_band(self, index, scratch);
    if (!scratch)
        self->lacks_memory = true;
    free(scratch);
}

conv_status array_pair_run(row_products_fn *add, thread_pool *pool, const array_pair *work,
                           conv_error *error) {
    const arrays_frame *frame = &work->frame;
    const arrays_view *out = &frame->views[OUT_VIEW];
    const int64_t planes = frame->page_count * out->size[2];
    const double products = (double)(frame->page_count * view_volume(out)) *
                            (double)view_volume(&frame->views[WEIGHTS_VIEW]);
    const int threads = products < LEAST_SHARED_PRODUCTS ? 1 : pool_threads(pool);
    const int64_t wanted = threads > 1 ? divide_up((int64_t)threads * BANDS_PER_THREAD, planes) : 1;
    banding self = {
        work, add,
        .rows = min64(divide_up(out->size[1], wanted), divide_up(BAND_BYTES, sums_pitch(frame)))};
    self.bands = divide_up(out->size[1], self.rows);
    self.count = planes * self.bands;
    pool_run(pool, (int)min64(threads, self.count), make_bands, &self);
    return self.lacks_memory ? OUT_OF_MEMORY(error) : CONV_OK;
}
