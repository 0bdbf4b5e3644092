#include "cpu/grid.h"

#include <assert.h>
#include <math.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    PAGE_RING_BYTES = 640 << 10, /* of the pages that a strip keeps */
    MOST_RING_BYTES = 4 << 20,   /* where that would leave it mostly halo */
    AMPLE_ROW_BYTES = 1 << 10,
    AMPLE_HALOS = 3,
    CACHED_BYTES = 1 << 20, /* operands of at most this size are not prefetched */
    HUGE_BYTES = 32 << 20,  /* so large an output would leave the cache, so it passes it by */
    PASSING_ROWS = 16,      /* what a method that keeps no rows has in the cache at once */
    STRIPS_PER_THREAD = 8,  /* so that a thread that starts late holds nobody up */
    TURNS_PER_THREAD = 32,  /* the most that it takes at the list of strips */
    HALOS_PER_STRIP = 8,    /* a strip's least side, where there is a choice */
    TAP_SAMPLES_PER_THREAD = 1 << 19, /* less work than this does not repay waking a thread */
    FEWEST_WATCHED_TAPS = 1 << 12,    /* under fewer, the engine's tiles are short enough */
    OVERHEAD_TAPS = 12,               /* loading and storing a sample, in those terms */
};

typedef struct grid {
    working_set working_set;
    int64_t size[FILTER_AXES], multiples[FILTER_AXES]; /* of a strip */
    int64_t counts[FILTER_AXES];                       /* of strips in one item */
    int threads;           /* 0 when the memory does not suffice for one */
    int64_t scratch_bytes; /* for each thread */
} grid;

working_set working_set_of_passing_rows(const problem *problem, int64_t layout) {
    (void)problem, (void)layout;
    return (working_set){.rows = PASSING_ROWS};
}

static int64_t bytes_of(const array *view) {
    return array_samples(view) * type_size(view->type);
}

static int64_t strip_count(const grid *grid, const operands *operands) {
    return grid->counts[AXIS_X] * grid->counts[AXIS_Y] * grid->counts[AXIS_Z] * operands->out.items;
}

bool exceeds_cache(const operands *operands) {
    return bytes_of(&operands->in) + bytes_of(&operands->out) > CACHED_BYTES;
}

static strip strip_of(const grid_task *task) {
    return (strip){.problem = task->problem,
                   .simd = level_for(task->device, task->problem),
                   .layout = task->layout,
                   .operands = *task->operands,
                   .prefetches = exceeds_cache(task->operands),
                   .is_huge = bytes_of(&task->operands->out) >= HUGE_BYTES};
}

static int64_t scratch_bytes(const grid_task *task, const grid *grid) {
    strip strip = strip_of(task);
    memcpy(strip.operands.out.size, grid->size, sizeof grid->size);
    strip_begin(&strip);
    task->method->reserve(&strip);
    return strip.scratch.used;
}

int useful_threads(const device *device, const problem *problem, const operands *operands) {
    double work = (double)array_samples(&operands->out) *
                  (double)(problem->filter->tap_count + OVERHEAD_TAPS);
    return (int)fmin(pool_threads(device->pool), ceil(work / TAP_SAMPLES_PER_THREAD));
}

int64_t turn_share(int64_t count, int threads) {
    return threads > 1 ? divide_up(count, (int64_t)threads * TURNS_PER_THREAD) : count;
}

watch watch_of_launch(const session *session, const problem *problem) {
    return problem->filter->tap_count >= FEWEST_WATCHED_TAPS ? session->watch : (watch){0};
}

double memory_ns(const level_costs *costs, const operands *operands) {
    const int sample_bytes = type_size(operands->in.type) + type_size(operands->out.type);
    return exceeds_cache(operands)
               ? costs->memory_byte_ns * (double)(array_samples(&operands->out) * sample_bytes)
               : 0;
}

/* Cuts an axis into about `count` equal parts that are whole multiples. */
static void cut(grid *grid, const array *out, int axis, int64_t count) {
    int64_t size = round_up(divide_up(out->size[axis], count), grid->multiples[axis]);
    grid->size[axis] = min64(size, out->size[axis]);
    grid->counts[axis] = divide_up(out->size[axis], grid->size[axis]);
}

/* The largest strips whose rows, or pages, stay in the cache. */
static void fit_cache(const grid_task *task, grid *grid) {
    const stencil *filter = &task->problem->filter->trimmed;
    const array *out = &task->operands->out;
    const working_set *working_set = &grid->working_set;
    int64_t pixel_bytes =
        (int64_t)level_for(task->device, task->problem)->real_size * out->channels;
    int64_t widest =
        ((const cpu_device *)task->device)->strip_bytes / (pixel_bytes * working_set->rows);
    int64_t lowest = max64(filter->height, 4 * (int64_t)TILE_ROWS);
    const int64_t ample = working_set->pages * AMPLE_ROW_BYTES * AMPLE_HALOS * filter->height;
    const int64_t ring_bytes = min64(max64(ample, PAGE_RING_BYTES), MOST_RING_BYTES);
    if (working_set->pages)
        widest = min64(widest, ring_bytes / (pixel_bytes * working_set->pages * lowest));
    widest = max64(widest, HALOS_PER_STRIP * (int64_t)filter->width);
    cut(grid, out, AXIS_X, divide_up(out->width, widest));
    int64_t tallest = out->height;
    if (working_set->pages)
        tallest =
            max64(ring_bytes / (pixel_bytes * grid->size[AXIS_X] * working_set->pages), lowest);
    cut(grid, out, AXIS_Y, divide_up(out->height, tallest));
    cut(grid, out, AXIS_Z, filter->depth > 1 ? 1 : out->depth);
}

/* Halves the strips until every thread has room, or else drops threads. */
static void fit_memory(const grid_task *task, grid *grid) {
    int64_t memory = task->operands->memory - grid->working_set.prepared_bytes;
    while ((grid->scratch_bytes = scratch_bytes(task, grid)) * grid->threads > memory) {
        bool is_narrowest = grid->size[AXIS_X] <= grid->multiples[AXIS_X];
        bool may_lower = grid->working_set.pages && grid->size[AXIS_Y] > grid->multiples[AXIS_Y];
        if (is_narrowest && !may_lower)
            break;
        int axis = is_narrowest ? AXIS_Y : AXIS_X;
        cut(grid, &task->operands->out, axis, 2 * grid->counts[axis]);
    }
    grid->threads = (int)min64(grid->threads, max64(memory, 0) / grid->scratch_bytes);
}

/* Narrow strips are slow, so rows are cut only to keep this share of the threads busy. */
#define BUSY_SHARE_ALONG_X 0.75

static double busy_share(int64_t strips, int threads) {
    return (double)strips / (double)round_up(strips, threads);
}

/* Each strip loads its halo again, so more strips than threads are made only from long ones. */
static void fit_threads(const grid_task *task, int axis, int64_t side, grid *grid) {
    const array *out = &task->operands->out;
    int64_t others = strip_count(grid, task->operands) / grid->counts[axis];
    int64_t plenty = (int64_t)grid->threads * STRIPS_PER_THREAD;
    int64_t count = min64(out->size[axis] / (HALOS_PER_STRIP * side), divide_up(plenty, others));
    count = max64(max64(count, grid->counts[axis]), divide_up(grid->threads, others));
    /* Few strips must come out even among the threads. */
    const double wanted = axis == AXIS_X ? BUSY_SHARE_ALONG_X : 1;
    while (count * others < plenty && busy_share(count * others, grid->threads) < wanted)
        count++;
    cut(grid, out, axis, count);
}

static grid make_grid(const grid_task *task) {
    const stencil *filter = &task->problem->filter->trimmed;
    grid grid = {.working_set = task->method->working_set(task->problem, task->layout),
                 .threads = useful_threads(task->device, task->problem, task->operands)};
    grid.multiples[AXIS_X] = level_for(task->device, task->problem)->tile_samples;
    grid.multiples[AXIS_Y] = TILE_ROWS;
    grid.multiples[AXIS_Z] = filter->depth > 1 ? TILE_ROWS : 1;
    fit_cache(task, &grid);
    fit_memory(task, &grid);
    if (grid.threads > 1) {
        fit_threads(task, AXIS_Y, filter->height, &grid);
        if (filter->depth > 1)
            fit_threads(task, AXIS_Z, filter->depth, &grid);
        if ((double)strip_count(&grid, task->operands) < BUSY_SHARE_ALONG_X * grid.threads)
            fit_threads(task, AXIS_X, task->operands->out.width, &grid);
    }
    grid.threads = (int)min64(grid.threads, strip_count(&grid, task->operands));
    return grid;
}

const char *grid_refusal(grid_task task) {
    if (make_grid(&task).threads == 0)
        return "its rows for so large a filter do not fit in the working memory";
    return NULL;
}

/* Of loading or storing a vector's samples. */
static double transfer_fmas(const level_costs *level, const row_costs *costs, conv_type type) {
    if (costs->keeps_bytes)
        return 1 + type_size(type);
    return level->transfer_fmas + type_size(type) +
           (type_is_float(type) ? 0 : level->converting_fmas);
}

double grid_ms(grid_task task, row_costs costs) {
    const problem *problem = task.problem;
    const simd_level *simd = level_for(task.device, problem);
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &task.operands->out;
    const grid grid = make_grid(&task);
    const level_costs *level = costs_of(simd);
    const int64_t samples = grid.size[AXIS_X] * problem->channels;
    const int64_t rest = samples % simd->tile_samples;
    double vectors = (double)round_up(samples, simd->tile_samples) / simd->lanes;
    if (costs.has_narrow_tiles && rest <= simd->tile_samples / 2)
        vectors = (double)(samples - rest) / simd->lanes +
                  level->narrow_tile_factor * (double)divide_up(rest, simd->lanes);
    const double padded = vectors + (double)(filter->width - 1) * problem->channels / simd->lanes;

    /* Rows and pages of one column of strips. */
    double rows =
        (double)(grid.counts[AXIS_Y] * round_up(grid.size[AXIS_Y], max64(costs.rows_at_once, 1)));
    double tall = (double)(out->height + grid.counts[AXIS_Y] * (filter->height - 1));
    double pages = (double)out->depth;
    double deep = pages + (double)grid.counts[AXIS_Z] * (filter->depth - 1);

    double loads = costs.per_input_row + transfer_fmas(level, &costs, problem->in_type);
    double stores = costs.per_output_row + transfer_fmas(level, &costs, problem->out_type);
    double fmas = (loads * padded + costs.per_tall_row * vectors) * tall * deep +
                  (costs.per_wide_row * padded + costs.per_deep_row * vectors) * rows * deep +
                  stores * vectors * rows * pages;
    const int64_t border = max64(out->width + filter->width - 1 - task.operands->in.width, 0);
    const double row_ns =
        level->row_ns +
        costs.row_starts * (level->row_ns / 2 + costs.per_row_start * level->fma_ns) +
        (problem->border == CONV_BORDER_ZERO ? 0 : level->border_pixel_ns) * (double)border /
            (double)grid.counts[AXIS_X];
    double ns =
        (fmas * level->fma_ns + row_ns * tall * deep) * (double)(grid.counts[AXIS_X] * out->items) +
        level->strip_ns * (double)strip_count(&grid, task.operands);
    if (!grid.working_set.pages && grid.working_set.rows > PASSING_ROWS &&
        grid.working_set.rows * samples * (int64_t)simd->real_size >
            ((const cpu_device *)task.device)->strip_bytes)
        ns *= level->spilling_factor;
    /* Arithmetic and the wait for memory overlap, but not wholly. */
    ns = hypot(ns, memory_ns(level, task.operands));
    return ns / (double)max64(grid.threads, 1) / 1e6;
}

typedef struct shared_work {
    grid_task task;
    const void *prepared;
    grid grid;
    char *scratch;
    watch watch;
    atomic_int_fast64_t next_strip, clamped;
} shared_work;

static strip strip_at(const shared_work *shared, int64_t index) {
    const grid *grid = &shared->grid;
    strip strip = strip_of(&shared->task);
    operands *operands = &strip.operands;
    for (int axis = 0; axis < FILTER_AXES; index /= grid->counts[axis++]) {
        int64_t first = index % grid->counts[axis] * grid->size[axis];
        *operands = operands_slice(*operands, axis, first,
                                   min64(grid->size[axis], operands->out.size[axis] - first));
    }
    if (strip.problem->filter->trimmed.depth == 1) {
        operands->in = array_slice(operands->in, AXIS_Z, operands->front, 1);
        operands->front = 0;
    }
    operands->in = array_slice(operands->in, AXIS_ITEM, index, 1);
    operands->out = array_slice(operands->out, AXIS_ITEM, index, 1);
    strip.member = operands_member(operands, index);
    return strip;
}

static void filter_strips(void *argument, int thread) {
    shared_work *shared = argument;
    char *scratch = shared->scratch + thread * shared->grid.scratch_bytes;
    int64_t count = strip_count(&shared->grid, shared->task.operands), clamped = 0;
    const int64_t share = turn_share(count, shared->grid.threads);
    int64_t index = atomic_fetch_add(&shared->next_strip, share);
    /* Tiles overhang the loaded samples, and leftover bits there could be slow subnormals. */
    if (index < count && !buffer_cache_gives_zeros(shared->grid.scratch_bytes))
        memset(scratch, 0, (size_t)shared->grid.scratch_bytes);
    while (index < count && watch_goes_on(shared->watch)) {
        strip strip = strip_at(shared, index);
        strip.scratch.memory = scratch;
        strip.watch = shared->watch;
        strip_begin(&strip);
        shared->task.method->filter(&strip, shared->prepared);
        assert(strip.scratch.used <= shared->grid.scratch_bytes); /* as reserve() promised */
        clamped += strip.clamped;
        if (++index % share == 0)
            index = atomic_fetch_add(&shared->next_strip, share);
    }
    shared->clamped += clamped;
}

conv_status grid_launch(session *session, const kernel *kernel, const operands *operands,
                        conv_error *error) {
    buffer_cache *cache = &((cpu_device *)session->device)->scratch;
    shared_work shared = {.task = {kernel->variant->method, session->device, kernel->problem,
                                   operands, kernel->layout},
                          .prepared = kernel->prepared};
    shared.grid = make_grid(&shared.task);
    int threads = (int)max64(shared.grid.threads, 1);
    shared.scratch =
        buffer_cache_acquire(cache, threads * shared.grid.scratch_bytes, operands->memory);
    if (!shared.scratch)
        return OUT_OF_MEMORY(error);
    shared.watch = watch_of_launch(session, kernel->problem);
    pool_run_watched(session->device->pool, threads, filter_strips, &shared, shared.watch);
    buffer_cache_release(cache, shared.scratch);
    session->clamped += shared.clamped;
    return watch_status(shared.watch, error);
}
