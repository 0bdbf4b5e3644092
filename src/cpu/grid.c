#include "cpu/grid.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    STRIP_BYTES = 256 << 10, /* under the filter; wide rows stream best, within the L2 cache */
    SLAB_BYTES = 640 << 10,  /* the same for whole pages of a strip */
    PASSING_ROWS = 16,       /* what a method that keeps no rows has in the cache at once */
    STRIPS_PER_THREAD = 8,   /* so that a thread that starts late holds nobody up */
    HALOS_PER_STRIP = 8,     /* a strip's least side, where there is a choice */
    TAP_SAMPLES_PER_THREAD = 1 << 19, /* less work than this does not repay waking a thread */
    OVERHEAD_TAPS = 12,               /* loading and storing a sample, in those terms */
};

/* Loading or storing a vector, in multiply-adds, besides one for each byte of a sample. */
#define TRANSFER_STEPS 3.0
#define ROW_NS 40.0

typedef struct grid {
    int64_t size[FILTER_AXES];   /* of a strip */
    int64_t counts[FILTER_AXES]; /* of strips in one item */
    int threads;                 /* 0 when the memory does not suffice for one */
    int64_t scratch_bytes;       /* for each thread */
} grid;

static int64_t strip_count(const grid *cuts, const band *work) {
    return cuts->counts[AXIS_X] * cuts->counts[AXIS_Y] * cuts->counts[AXIS_Z] * work->out.items;
}

static strip strip_of(const assignment *job) {
    return (strip){.task = job->task,
                   .simd = level_for(job->where, job->task),
                   .layout = job->layout,
                   .work = *job->work};
}

static int64_t scratch_bytes(const assignment *job, const grid *cuts) {
    strip part = strip_of(job);
    memcpy(part.work.out.size, cuts->size, sizeof cuts->size);
    strip_begin(&part);
    job->how->reserve(&part);
    return part.scratch.used;
}

static int useful_threads(const assignment *job) {
    double work = (double)array_samples(&job->work->out) *
                  (double)(job->task->filter->tap_count + OVERHEAD_TAPS);
    return (int)fmin(pool_threads(job->where->pool), ceil(work / TAP_SAMPLES_PER_THREAD));
}

/* Cuts an axis into about `count` equal parts of whole steps. */
static void cut(grid *cuts, const array *out, int axis, int64_t count, int64_t step) {
    cuts->size[axis] = min64(round_up(divide_up(out->size[axis], count), step), out->size[axis]);
    cuts->counts[axis] = divide_up(out->size[axis], cuts->size[axis]);
}

static bool has_slabs(const assignment *job) {
    return job->how->keeps_pages && job->task->filter->trimmed.depth > 1;
}

/* The largest strips whose rows, or pages, stay in the cache. */
static void fit_cache(const assignment *job, extent step, grid *cuts) {
    const stencil *filter = &job->task->filter->trimmed;
    const array *out = &job->work->out;
    int64_t pixel_bytes = (int64_t)level_for(job->where, job->task)->real_size * out->channels;
    int64_t rows = job->how->keeps_no_rows ? PASSING_ROWS : filter->height + TILE_ROWS;
    if (has_slabs(job))
        rows *= filter->depth + TILE_ROWS;
    int64_t widest =
        max64(STRIP_BYTES / (pixel_bytes * rows), HALOS_PER_STRIP * (int64_t)filter->width);
    cut(cuts, out, AXIS_X, job->how->block ? out->width : divide_up(out->width, widest),
        step.width);
    int64_t tallest = out->height;
    if (has_slabs(job))
        tallest =
            max64(SLAB_BYTES / (pixel_bytes * cuts->size[AXIS_X] * (filter->depth + TILE_ROWS)),
                  filter->height);
    cut(cuts, out, AXIS_Y, divide_up(out->height, tallest), step.height);
    cut(cuts, out, AXIS_Z, filter->depth > 1 ? 1 : out->depth, filter->depth > 1 ? step.depth : 1);
}

/* Halves the strips until every thread has room, or else drops threads. */
static void fit_memory(const assignment *job, extent step, grid *cuts) {
    const array *out = &job->work->out;
    int64_t memory = job->work->memory;
    if (job->how->prepared_bytes)
        memory -= job->how->prepared_bytes(job->task, job->layout);
    while ((cuts->scratch_bytes = scratch_bytes(job, cuts)) * cuts->threads > memory) {
        if (has_slabs(job) && cuts->size[AXIS_Y] > step.height)
            cut(cuts, out, AXIS_Y, 2 * cuts->counts[AXIS_Y], step.height);
        else if (cuts->size[AXIS_X] > step.width)
            cut(cuts, out, AXIS_X, 2 * cuts->counts[AXIS_X], step.width);
        else
            break;
    }
    cuts->threads = (int)min64(cuts->threads, max64(memory, 0) / cuts->scratch_bytes);
}

/* Each strip loads its halo again, so more strips than threads are made only from long ones. */
static void fit_threads(const assignment *job, int axis, int64_t side, int64_t step, grid *cuts) {
    const array *out = &job->work->out;
    int64_t others = strip_count(cuts, job->work) / cuts->counts[axis];
    int64_t plenty = (int64_t)cuts->threads * STRIPS_PER_THREAD;
    int64_t count = min64(out->size[axis] / (HALOS_PER_STRIP * side), divide_up(plenty, others));
    count = max64(max64(count, cuts->counts[axis]), divide_up(cuts->threads, others));
    /* Few strips must come out even among the threads. */
    while (count * others < plenty && count * others % cuts->threads != 0)
        count++;
    cut(cuts, out, axis, count, step);
}

static grid divide(const assignment *job) {
    const stencil *filter = &job->task->filter->trimmed;
    extent step = {level_for(job->where, job->task)->tile_samples, TILE_ROWS, TILE_ROWS};
    if (job->how->block)
        step = job->how->block(job->task, job->layout);
    grid cuts = {.threads = useful_threads(job)};
    fit_cache(job, step, &cuts);
    fit_memory(job, step, &cuts);
    if (cuts.threads > 1)
        fit_threads(job, AXIS_Y, filter->height, step.height, &cuts);
    if (cuts.threads > 1 && filter->depth > 1)
        fit_threads(job, AXIS_Z, filter->depth, step.depth, &cuts);
    cuts.threads = (int)min64(cuts.threads, strip_count(&cuts, job->work));
    return cuts;
}

const char *grid_refusal(assignment job) {
    if (divide(&job).threads == 0)
        return "its rows for so large a filter do not fit in the working memory";
    return NULL;
}

double grid_ms(assignment job, effort each) {
    const problem *task = job.task;
    const simd_level *simd = level_for(job.where, task);
    const stencil *filter = &task->filter->trimmed;
    const array *out = &job.work->out;
    grid cuts = divide(&job);
    int64_t width = job.how->block ? job.how->block(task, job.layout).width : cuts.size[AXIS_X];
    double vectors = (double)round_up(width * task->channels, simd->tile_samples) / simd->lanes;
    double padding = (double)(filter->width - 1) * task->channels / simd->lanes;
    double input_steps = each.per_input_row + TRANSFER_STEPS + type_size(task->in_type);
    double output_steps = each.per_output_row + TRANSFER_STEPS + type_size(task->out_type);
    double input_ns = (vectors + padding) * input_steps * simd->step_ns;
    double output_ns = vectors * output_steps * simd->step_ns + ROW_NS;
    double input_rows = (double)(out->height + cuts.counts[AXIS_Y] * (filter->height - 1)) *
                        (double)(out->depth + cuts.counts[AXIS_Z] * (filter->depth - 1));
    double column_ns = input_ns * input_rows + output_ns * (double)(out->height * out->depth);
    return column_ns * (double)(cuts.counts[AXIS_X] * out->items) / (double)max64(cuts.threads, 1) /
           1e6;
}

typedef struct shared_work {
    assignment job;
    const void *prepared;
    grid cuts;
    char *scratch;
    atomic_int_fast64_t next_strip, clamped;
} shared_work;

static strip strip_at(const shared_work *shared, int64_t index) {
    const grid *cuts = &shared->cuts;
    strip part = strip_of(&shared->job);
    band *work = &part.work;
    for (int axis = 0; axis < FILTER_AXES; index /= cuts->counts[axis++]) {
        int64_t first = index % cuts->counts[axis] * cuts->size[axis];
        *work =
            band_slice(*work, axis, first, min64(cuts->size[axis], work->out.size[axis] - first));
    }
    if (part.task->filter->trimmed.depth == 1) {
        work->in = array_slice(work->in, AXIS_Z, work->front, 1);
        work->front = 0;
    }
    work->in = array_slice(work->in, AXIS_ITEM, index, 1);
    work->out = array_slice(work->out, AXIS_ITEM, index, 1);
    part.member = band_member(work, index);
    return part;
}

static void filter_strips(void *argument, int thread) {
    shared_work *shared = argument;
    char *scratch = shared->scratch + thread * shared->cuts.scratch_bytes;
    int64_t count = strip_count(&shared->cuts, shared->job.work), clamped = 0;
    int64_t index = shared->next_strip++;
    /* Tiles overhang the loaded samples, and leftover bits there could be slow subnormals. */
    if (index < count)
        memset(scratch, 0, (size_t)shared->cuts.scratch_bytes);
    for (; index < count; index = shared->next_strip++) {
        strip part = strip_at(shared, index);
        part.scratch.memory = scratch;
        strip_begin(&part);
        shared->job.how->filter(&part, shared->prepared);
        clamped += part.clamped;
    }
    shared->clamped += clamped;
}

conv_status grid_launch(session *run, const kernel *code, const band *work, conv_error *error) {
    spare_memory *spare = &((cpu_device *)run->where)->scratch;
    shared_work shared = {
        .job = {code->variant->method, run->where, code->task, work, code->layout},
        .prepared = code->prepared};
    shared.cuts = divide(&shared.job);
    int threads = (int)max64(shared.cuts.threads, 1);
    shared.scratch = spare_take(spare, threads * shared.cuts.scratch_bytes, work->memory);
    if (!shared.scratch)
        return OUT_OF_MEMORY(error);
    pool_run(run->where->pool, threads, filter_strips, &shared);
    spare_give(spare, shared.scratch);
    run->clamped += shared.clamped;
    return CONV_OK;
}
