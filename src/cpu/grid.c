#include "cpu/grid.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    SLAB_BYTES = 640 << 10, /* of the pages that a strip keeps */
    CACHED_BYTES = 1 << 20, /* a band of at most this, in and out, is not fetched ahead */
    HUGE_BYTES = 32 << 20,  /* so large an output would leave the cache before it is used */
    PASSING_ROWS = 16,      /* what a method that keeps no rows has in the cache at once */
    STRIPS_PER_THREAD = 8,  /* so that a thread that starts late holds nobody up */
    TURNS_PER_THREAD = 32,  /* the most that it takes at the list of strips */
    HALOS_PER_STRIP = 8,    /* a strip's least side, where there is a choice */
    TAP_SAMPLES_PER_THREAD = 1 << 19, /* less work than this does not repay waking a thread */
    OVERHEAD_TAPS = 12,               /* loading and storing a sample, in those terms */
};

/* Loading or storing a vector, in multiply-adds, besides one for each byte of a sample. */
#define TRANSFER_STEPS 3.0
#define ROW_NS 40.0

/* Measured where a wide filter makes the rows of a strip outgrow their share of the cache. */
#define SPILLING_FACTOR 1.3

/* One core's way to memory and back, for a band that is too large for the cache. */
#define FAR_BYTE_NS 0.085

typedef struct grid {
    footprint held;
    int64_t size[FILTER_AXES], steps[FILTER_AXES]; /* of a strip */
    int64_t counts[FILTER_AXES];                   /* of strips in one item */
    int threads;                                   /* 0 when the memory does not suffice for one */
    int64_t scratch_bytes;                         /* for each thread */
} grid;

footprint footprint_of_passing_rows(const problem *problem, int64_t layout) {
    (void)problem, (void)layout;
    return (footprint){.rows = PASSING_ROWS};
}

static int64_t bytes_of(const array *view) {
    return array_samples(view) * type_size(view->type);
}

static int64_t strip_count(const grid *cuts, const operands *operands) {
    return cuts->counts[AXIS_X] * cuts->counts[AXIS_Y] * cuts->counts[AXIS_Z] * operands->out.items;
}

static bool is_far(const operands *operands) {
    return bytes_of(&operands->in) + bytes_of(&operands->out) > CACHED_BYTES;
}

static strip strip_of(const assignment *job) {
    return (strip){.problem = job->problem,
                   .simd = level_for(job->device, job->problem),
                   .layout = job->layout,
                   .operands = *job->operands,
                   .looks_ahead = is_far(job->operands),
                   .is_huge = bytes_of(&job->operands->out) >= HUGE_BYTES};
}

static int64_t scratch_bytes(const assignment *job, const grid *cuts) {
    strip part = strip_of(job);
    memcpy(part.operands.out.size, cuts->size, sizeof cuts->size);
    strip_begin(&part);
    job->how->reserve(&part);
    return part.scratch.used;
}

static int useful_threads(const assignment *job) {
    double work = (double)array_samples(&job->operands->out) *
                  (double)(job->problem->filter->tap_count + OVERHEAD_TAPS);
    return (int)fmin(pool_threads(job->device->pool), ceil(work / TAP_SAMPLES_PER_THREAD));
}

/* Cuts an axis into about `count` equal parts of whole steps. */
static void cut(grid *cuts, const array *out, int axis, int64_t count) {
    int64_t size = round_up(divide_up(out->size[axis], count), cuts->steps[axis]);
    cuts->size[axis] = min64(size, out->size[axis]);
    cuts->counts[axis] = divide_up(out->size[axis], cuts->size[axis]);
}

/* The largest strips whose rows, or pages, stay in the cache. */
static void fit_cache(const assignment *job, grid *cuts) {
    const stencil *filter = &job->problem->filter->trimmed;
    const array *out = &job->operands->out;
    const footprint *held = &cuts->held;
    int64_t pixel_bytes = (int64_t)level_for(job->device, job->problem)->real_size * out->channels;
    int64_t widest = ((const cpu_device *)job->device)->strip_bytes / (pixel_bytes * held->rows);
    int64_t lowest = max64(filter->height, 4 * (int64_t)TILE_ROWS);
    if (held->pages)
        widest = min64(widest, SLAB_BYTES / (pixel_bytes * held->pages * lowest));
    widest = max64(widest, HALOS_PER_STRIP * (int64_t)filter->width);
    cut(cuts, out, AXIS_X, divide_up(out->width, widest));
    int64_t tallest = out->height;
    if (held->pages)
        tallest = max64(SLAB_BYTES / (pixel_bytes * cuts->size[AXIS_X] * held->pages), lowest);
    cut(cuts, out, AXIS_Y, divide_up(out->height, tallest));
    cut(cuts, out, AXIS_Z, filter->depth > 1 ? 1 : out->depth);
}

/* Halves the strips until every thread has room, or else drops threads. */
static void fit_memory(const assignment *job, grid *cuts) {
    int64_t memory = job->operands->memory - cuts->held.prepared_bytes;
    while ((cuts->scratch_bytes = scratch_bytes(job, cuts)) * cuts->threads > memory) {
        bool is_narrowest = cuts->size[AXIS_X] <= cuts->steps[AXIS_X];
        bool may_lower = cuts->held.pages && cuts->size[AXIS_Y] > cuts->steps[AXIS_Y];
        if (is_narrowest && !may_lower)
            break;
        int axis = is_narrowest ? AXIS_Y : AXIS_X;
        cut(cuts, &job->operands->out, axis, 2 * cuts->counts[axis]);
    }
    cuts->threads = (int)min64(cuts->threads, max64(memory, 0) / cuts->scratch_bytes);
}

/* Each strip loads its halo again, so more strips than threads are made only from long ones. */
static void fit_threads(const assignment *job, int axis, int64_t side, grid *cuts) {
    const array *out = &job->operands->out;
    int64_t others = strip_count(cuts, job->operands) / cuts->counts[axis];
    int64_t plenty = (int64_t)cuts->threads * STRIPS_PER_THREAD;
    int64_t count = min64(out->size[axis] / (HALOS_PER_STRIP * side), divide_up(plenty, others));
    count = max64(max64(count, cuts->counts[axis]), divide_up(cuts->threads, others));
    /* Few strips must come out even among the threads. */
    while (count * others < plenty && count * others % cuts->threads != 0)
        count++;
    cut(cuts, out, axis, count);
}

static grid divide(const assignment *job) {
    const stencil *filter = &job->problem->filter->trimmed;
    grid cuts = {.held = job->how->footprint(job->problem, job->layout),
                 .threads = useful_threads(job)};
    cuts.steps[AXIS_X] = level_for(job->device, job->problem)->tile_samples;
    cuts.steps[AXIS_Y] = TILE_ROWS;
    cuts.steps[AXIS_Z] = filter->depth > 1 ? TILE_ROWS : 1;
    fit_cache(job, &cuts);
    fit_memory(job, &cuts);
    if (cuts.threads > 1) {
        fit_threads(job, AXIS_Y, filter->height, &cuts);
        if (filter->depth > 1)
            fit_threads(job, AXIS_Z, filter->depth, &cuts);
        if (strip_count(&cuts, job->operands) < cuts.threads)
            fit_threads(job, AXIS_X, job->operands->out.width, &cuts);
    }
    cuts.threads = (int)min64(cuts.threads, strip_count(&cuts, job->operands));
    return cuts;
}

const char *grid_refusal(assignment job) {
    if (divide(&job).threads == 0)
        return "its rows for so large a filter do not fit in the working memory";
    return NULL;
}

double grid_ms(assignment job, effort each) {
    const problem *problem = job.problem;
    const simd_level *simd = level_for(job.device, problem);
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &job.operands->out;
    const grid cuts = divide(&job);
    const int64_t samples = round_up(cuts.size[AXIS_X] * problem->channels, simd->tile_samples);
    const double vectors = (double)samples / simd->lanes;
    const double padded = vectors + (double)(filter->width - 1) * problem->channels / simd->lanes;

    /* Rows and pages of one column of strips. */
    double rows =
        (double)(cuts.counts[AXIS_Y] * round_up(cuts.size[AXIS_Y], max64(each.rows_at_once, 1)));
    double tall = (double)(out->height + cuts.counts[AXIS_Y] * (filter->height - 1));
    double pages = (double)out->depth;
    double deep = pages + (double)cuts.counts[AXIS_Z] * (filter->depth - 1);

    double transfer = each.keeps_bytes ? 1 : TRANSFER_STEPS;
    double loads = each.per_input_row + transfer + type_size(problem->in_type);
    double stores = each.per_output_row + transfer + type_size(problem->out_type);
    double steps = (loads * padded + each.per_tall_row * vectors) * tall * deep +
                   (each.per_wide_row * padded + each.per_deep_row * vectors) * rows * deep +
                   stores * vectors * rows * pages;
    double ns =
        (steps * simd->step_ns + ROW_NS * tall * deep) * (double)(cuts.counts[AXIS_X] * out->items);
    if (!cuts.held.pages && cuts.held.rows > PASSING_ROWS &&
        cuts.held.rows * samples * (int64_t)simd->real_size >
            ((const cpu_device *)job.device)->strip_bytes)
        ns *= SPILLING_FACTOR;
    /* Arithmetic and the wait for memory overlap, but not wholly. */
    if (is_far(job.operands))
        ns = hypot(ns, FAR_BYTE_NS * (double)array_samples(out) *
                           (type_size(problem->in_type) + type_size(problem->out_type)));
    return ns / (double)max64(cuts.threads, 1) / 1e6;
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
    operands *operands = &part.operands;
    for (int axis = 0; axis < FILTER_AXES; index /= cuts->counts[axis++]) {
        int64_t first = index % cuts->counts[axis] * cuts->size[axis];
        *operands = operands_slice(*operands, axis, first,
                                   min64(cuts->size[axis], operands->out.size[axis] - first));
    }
    if (part.problem->filter->trimmed.depth == 1) {
        operands->in = array_slice(operands->in, AXIS_Z, operands->front, 1);
        operands->front = 0;
    }
    operands->in = array_slice(operands->in, AXIS_ITEM, index, 1);
    operands->out = array_slice(operands->out, AXIS_ITEM, index, 1);
    part.member = operands_member(operands, index);
    return part;
}

static void filter_strips(void *argument, int thread) {
    shared_work *shared = argument;
    char *scratch = shared->scratch + thread * shared->cuts.scratch_bytes;
    int64_t count = strip_count(&shared->cuts, shared->job.operands), clamped = 0;
    /* Threads that took tiny strips one at a time would spend longer on sharing them. */
    const int64_t share = divide_up(count, max64(shared->cuts.threads, 1) * TURNS_PER_THREAD);
    int64_t index = atomic_fetch_add(&shared->next_strip, share);
    /* Tiles overhang the loaded samples, and leftover bits there could be slow subnormals. */
    if (index < count)
        memset(scratch, 0, (size_t)shared->cuts.scratch_bytes);
    while (index < count) {
        strip part = strip_at(shared, index);
        part.scratch.memory = scratch;
        strip_begin(&part);
        shared->job.how->filter(&part, shared->prepared);
        clamped += part.clamped;
        if (++index % share == 0)
            index = atomic_fetch_add(&shared->next_strip, share);
    }
    shared->clamped += clamped;
}

conv_status grid_launch(session *session, const kernel *kernel, const operands *operands,
                        conv_error *error) {
    spare_memory *spare = &((cpu_device *)session->device)->scratch;
    shared_work shared = {.job = {kernel->variant->method, session->device, kernel->problem,
                                  operands, kernel->layout},
                          .prepared = kernel->prepared};
    shared.cuts = divide(&shared.job);
    int threads = (int)max64(shared.cuts.threads, 1);
    shared.scratch = spare_take(spare, threads * shared.cuts.scratch_bytes, operands->memory);
    if (!shared.scratch)
        return OUT_OF_MEMORY(error);
    pool_run(session->device->pool, threads, filter_strips, &shared);
    spare_give(spare, shared.scratch);
    session->clamped += shared.clamped;
    return CONV_OK;
}
