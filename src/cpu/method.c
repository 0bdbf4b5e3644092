#include "cpu/method.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"

enum {
    STRIP_BYTES = 256 << 10, /* under the filter; wide rows stream best, within the L2 cache */
    PASSING_ROWS = 16,       /* what a method that keeps no rows has in the cache at once */
    STRIPS_PER_THREAD = 8,   /* so that a thread that starts late holds nobody up */
    HALOS_PER_STRIP = 8,     /* a strip's least width and height, where there is a choice */
    TAP_SAMPLES_PER_THREAD = 1 << 19, /* less work than this does not repay waking a thread */
    OVERHEAD_TAPS = 12,               /* loading and storing a sample, in those terms */
};

/* Loading or storing a vector, in multiply-adds, besides one for each byte of a sample. */
#define TRANSFER_STEPS 3.0
#define ROW_NS 40.0

/* A band cut into a grid of strips. */
typedef struct division {
    int64_t width, height; /* of a strip */
    int64_t across, down;
    int threads;           /* 0 when the memory does not suffice for one */
    int64_t scratch_bytes; /* for each thread */
} division;

static int64_t scratch_bytes(const method *how, const device *where, const problem *task,
                             int64_t width) {
    strip part = {.task = task, .simd = level_of(where), .width = width};
    strip_begin(&part);
    how->reserve(&part);
    return part.scratch.used;
}

static int useful_threads(const device *where, const problem *task, const conv_image *out) {
    double work = (double)(image_row_samples(out) * out->height) *
                  (double)(task->filter->tap_count + OVERHEAD_TAPS);
    return (int)fmin(pool_threads(where->pool), ceil(work / TAP_SAMPLES_PER_THREAD));
}

/* Equal strips of whole tiles, narrowed until every thread's rows fit in memory. */
static int64_t choose_width(const method *how, const device *where, const problem *task,
                            int64_t image_width, int threads) {
    if (how->block)
        return min64(how->block(task).width, image_width);
    int64_t tile = level_of(where)->tile_samples;
    const stencil *filter = &task->filter->trimmed;
    int64_t rows = how->keeps_no_rows ? PASSING_ROWS : filter->height + TILE_ROWS;
    int64_t column_bytes = (int64_t)sizeof(float) * task->channels * rows;
    int64_t widest = max64(STRIP_BYTES / column_bytes, HALOS_PER_STRIP * (int64_t)filter->width);
    int64_t width = round_up(divide_up(image_width, divide_up(image_width, widest)), tile);
    while (width > tile && scratch_bytes(how, where, task, width) * threads > where->memory)
        width = round_up(width / 2, tile);
    return min64(width, image_width);
}

/* Each strip loads its halo again, so more strips than threads are made only from tall ones. */
static int64_t choose_height(const method *how, const problem *task, int64_t height, int64_t across,
                             int threads) {
    if (threads <= 1)
        return height;
    int64_t tall = HALOS_PER_STRIP * (int64_t)task->filter->trimmed.height;
    int64_t down = min64(height / tall, divide_up((int64_t)threads * STRIPS_PER_THREAD, across));
    down = max64(down, divide_up(threads, across));
    /* Few strips must come out even among the threads. */
    while (down * across < (int64_t)threads * STRIPS_PER_THREAD && down * across % threads != 0)
        down++;
    return round_up(divide_up(height, down), how->block ? how->block(task).height : TILE_ROWS);
}

static division divide(const method *how, const device *where, const problem *task,
                       const conv_image *out) {
    division grid = {.threads = useful_threads(where, task, out)};
    grid.width = choose_width(how, where, task, out->width, grid.threads);
    grid.across = divide_up(out->width, grid.width);
    grid.scratch_bytes = scratch_bytes(how, where, task, grid.width);
    grid.threads = (int)min64(grid.threads, where->memory / grid.scratch_bytes);
    grid.height = choose_height(how, task, out->height, grid.across, grid.threads);
    grid.down = divide_up(out->height, grid.height);
    grid.threads = (int)min64(grid.threads, grid.across * grid.down);
    return grid;
}

const char *method_refusal(const method *how, const device *where, const problem *task,
                           const band *rows) {
    if (divide(how, where, task, &rows->out).threads == 0)
        return "its rows for so large a filter do not fit in the working memory";
    return NULL;
}

double method_ms(const method *how, const device *where, const problem *task, const band *rows,
                 effort work) {
    const simd_level *simd = level_of(where);
    const stencil *filter = &task->filter->trimmed;
    division grid = divide(how, where, task, &rows->out);
    int64_t width = how->block ? how->block(task).width : grid.width;
    double vectors = (double)round_up(width * task->channels, simd->tile_samples) / simd->lanes;
    double padding = (double)(filter->width - 1) * task->channels / simd->lanes;
    double input_steps = work.per_input_row + TRANSFER_STEPS + type_size(task->in_type);
    double output_steps = work.per_output_row + TRANSFER_STEPS + type_size(task->out_type);
    double input_ns = (vectors + padding) * input_steps * simd->step_ns;
    double output_ns = vectors * output_steps * simd->step_ns + ROW_NS;
    double column_ns = input_ns * (double)(rows->out.height + grid.down * (filter->height - 1)) +
                       output_ns * (double)rows->out.height;
    return column_ns * (double)grid.across / (double)max64(grid.threads, 1) / 1e6;
}

typedef struct shared_work {
    const kernel *code;
    const simd_level *simd;
    const band *rows;
    division grid;
    char *scratch;
    atomic_int_fast64_t next_strip, clamped;
} shared_work;

static void filter_strips(void *argument, int thread) {
    shared_work *work = argument;
    const method *how = work->code->variant->code;
    const division *grid = &work->grid;
    const conv_image *out = &work->rows->out;
    char *scratch = work->scratch + thread * grid->scratch_bytes;
    int64_t index = work->next_strip++;
    /* Tiles overhang the loaded samples, and leftover bits there could be slow subnormals. */
    if (index < grid->across * grid->down)
        memset(scratch, 0, (size_t)grid->scratch_bytes);
    for (; index < grid->across * grid->down; index = work->next_strip++) {
        int64_t left = index % grid->across * grid->width;
        int64_t top = index / grid->across * grid->height;
        strip part = {.task = work->code->task,
                      .simd = work->simd,
                      .rows = band_slice(work->rows, top, min64(grid->height, out->height - top)),
                      .left = left,
                      .width = min64(grid->width, out->width - left),
                      .scratch = {.memory = scratch}};
        strip_begin(&part);
        how->filter(&part, work->code->prepared);
        work->clamped += part.clamped;
    }
}

conv_status method_run(device *where, const kernel *code, const band *rows, int64_t *clamped,
                       conv_error *error) {
    shared_work work = {.code = code,
                        .simd = level_of(where),
                        .rows = rows,
                        .grid = divide(code->variant->code, where, code->task, &rows->out)};
    int threads = (int)max64(work.grid.threads, 1);
    work.scratch = aligned_alloc(CACHE_LINE, (size_t)(threads * work.grid.scratch_bytes));
    if (!work.scratch)
        return OUT_OF_MEMORY(error);
    pool_run(where->pool, threads, filter_strips, &work);
    free(work.scratch);
    *clamped += work.clamped;
    return CONV_OK;
}
