/* Making a schedule. The order of the axes, derivatives and the use of threads each have two
 * candidates, and for each of those the lowering and the tile's size are chosen together. */
#include "engine/schedule.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/chain.h"

/* Unless the memory cap forces it, no side of a tile is less than so many halos, nor than this. */
static const int64_t halos_per_side[AXES] = {[AXIS_X] = 8, [AXIS_Y] = 6, [AXIS_Z] = 3};
static const int64_t shortest_side[AXES] = {[AXIS_X] = 1024, [AXIS_Y] = 16, 1, 1, 1};
static const int as_given[] = {AXIS_X, AXIS_Y, AXIS_Z};
static const int outermost_first[] = {AXIS_ITEM, AXIS_Z, AXIS_Y, AXIS_X};

/* A tile this much over the wanted size is not worth one more cut. */
#define SIZE_SLACK 1.1

/* A tile of a thread's own still gains at so many times the wanted size. */
#define MOST_OVERSIZE 4

/* A run that can be cancelled has tiles of at most the first time, unless that slows it by the
 * first factor. Past the second time it would seem to hang, and the second factor is worth paying.
 */
#define LONGEST_TILE_MS 120.0
#define MOST_SLOWDOWN 1.1
#define HANGING_TILE_MS 400.0
#define MOST_SLOWDOWN_IF_HANGING 1.5

enum {
    MOST_INTERLEAVED = 4,
    SHORT_HEIGHT = 16,
    DEEP_HALO = 32,
    TALL_HALO = 1 << 14, /* near the most that the tallest transform of a GPU serves */
    ALIGNED_SAMPLES = 64
};

/* A schedule in the making. */
typedef struct scheduler {
    schedule *made;
    job job; /* in the target's order of axes */
    tile_cost bytes;
} scheduler;

device *schedule_device(const schedule *schedule, int session_number) {
    const device_handle *handle = schedule->handle;
    return schedule->sessions > 1 ? handle->backend->thread_alone(handle->device, session_number)
                                  : handle->device;
}

/* ---- The tile ---- */

static double workspace_for(void *user, const int64_t size[AXES]) {
    schedule *made = user;
    return (double)workspace_plan(&made->lowered, size, &made->space);
}

static double page_count(void *user, const int64_t size[AXES]) {
    (void)user;
    return (double)size[AXIS_Z] * (double)size[AXIS_ITEM] * (double)size[AXIS_CHANNEL];
}

/* Kernels count places and pages in 32 bits. */
static void cut_to_limits(tiling *tiles) {
    for (int axis = 0; axis < AXES; axis++)
        if (axis != AXIS_CHANNEL && tiles->size[axis] > CONV_MAX_IMAGE_SIDE) {
            tiling_set(tiles, axis, CONV_MAX_IMAGE_SIDE);
            tiles->size[axis] = round_up(tiles->size[axis], ALIGNED_SAMPLES);
        }
    tiling_cut_along(tiles, AXIS_ITEM, &(tile_cost){.of = page_count}, INT32_MAX / 2, 1);
    tiling_cut_along(tiles, AXIS_Z, &(tile_cost){.of = page_count}, INT32_MAX / 2, 1);
}

static double wanted_bytes(scheduler *self) {
    const schedule *made = self->made;
    const backend *backend = made->handle->backend;
    if (!made->travels)
        return (double)backend->workspace_bytes(schedule_device(made, 0));
    const array *out = &self->job.out->part.samples;
    int64_t travelling =
        backend->memory->tile_bytes(made->handle->device, &self->job.in->part.samples, out);
    return (double)travelling / (double)job_bytes(&self->job) *
           workspace_for(self->made, out->size);
}

/* Rows that travel stay whole. */
static void cut_for_speed(scheduler *self) {
    double most = SIZE_SLACK * wanted_bytes(self);
    for (int k = 0; k < COUNT_OF(outermost_first) - self->made->travels; k++) {
        const int axis = outermost_first[k];
        int64_t least = max64(halos_per_side[axis] * self->bytes.halo[axis], shortest_side[axis]);
        if (tiling_cut_along(&self->made->tiles, axis, &self->bytes, most, least) <= most)
            return;
    }
}

static int correlation_count(const graph *graph) {
    int count = 0;
    EACH_NODE (id, graph)
        count += graph->nodes[id].kind == NODE_CORRELATE;
    return count;
}

static int64_t session_memory(const schedule *made) {
    return min64(made->shape.memory, made->handle->device->memory) / made->sessions;
}

/* The workspace may take half of the memory, and the kernels share what it leaves. What travels may
 * have a twin in pinned memory. */
static conv_status cut(scheduler *self, conv_error *error) {
    schedule *made = self->made;
    const int64_t memory = session_memory(made), copies = made->travels ? 2 : 1;
    const int64_t share = max64(memory, 0) / 2 / copies;
    const int64_t most = min64(share, made->handle->device->largest_buffer);
    if (workspace_for(made, made->tiles.size) > 0)
        cut_for_speed(self);
    int64_t bytes = made->workspace_bytes =
        (int64_t)tiling_cut_to_fit(&made->tiles, &self->bytes, (double)most, NULL);
    if (bytes > most)
        return job_needs_memory(made->plan, &made->shape, 2 * copies * bytes, error);
    made->queues = 1;
    if (made->travels)
        made->queues = (int)min64(min64(share / bytes, tiling_count(&made->tiles)), MOST_QUEUES);
    made->kernel_memory =
        (memory - copies * made->queues * bytes) / max64(correlation_count(&made->lowered), 1);
    return CONV_OK;
}

/* ---- The lowering ---- */

static conv_status choose(scheduler *self, conv_error *error) {
    schedule *made = self->made;
    int64_t turns = divide_up(tiling_count(&made->tiles), made->sessions);
    double tiles = (double)(turns * max64(made->shape.repeats, 1));
    int64_t promised = max64(made->plan->options.expected_runs, 1);
    int64_t runs = made->handle->backend->repeats_bits ? promised : made->assumed_runs;
    price_terms terms = {
        made->plan,  &self->job,       made->handle,         schedule_device(made, 0),
        made->space, made->tiles.size, tiles * (double)runs, made->kernel_memory};
    TRY(choose_lowering(&terms, &made->fitted, &made->target, &made->lowered, &made->price, error));
    made->run_ms = tiles * made->price.run_ms;
    return CONV_OK;
}

static conv_status cut_for_cancelling(scheduler *self, conv_error *error) {
    schedule *made = self->made;
    const double uncut_ms = made->run_ms;
    while (made->plan->options.progress && made->price.run_ms > LONGEST_TILE_MS) {
        const tiling before = made->tiles;
        const bool hangs = made->price.run_ms > HANGING_TILE_MS;
        if (!tiling_cut_once(&made->tiles, self->bytes.halo, 0.5, NULL))
            break;
        TRY(choose(self, error));
        if (made->run_ms > (hangs ? MOST_SLOWDOWN_IF_HANGING : MOST_SLOWDOWN) * uncut_ms) {
            made->tiles = before;
            return choose(self, error);
        }
    }
    return CONV_OK;
}

static layout layout_of_array(const array *view, bool travels) {
    if (array_is_planar(view))
        return LAYOUT_PLANAR;
    bool is_packed = travels || array_has_packed_rows(view);
    return is_packed && view->channels <= MOST_INTERLEAVED ? LAYOUT_INTERLEAVED : LAYOUT_STRIDED;
}

static conv_status fit_graph(scheduler *self, conv_error *error) {
    schedule *made = self->made;
    for (int k = 0; k < self->job.input_count; k++)
        made->target.inputs[k] = layout_of_array(&self->job.in[k].part.samples, made->travels);
    for (int k = 0; k < self->job.result_count; k++)
        made->target.results[k] =
            layout_of_array(&self->job.out[k].part.samples, made->space.holds_results);
    TRY(job_graph(made->plan, &made->shape, &made->fitted, made->stages, error));
    TRY(lower_filters(&made->fitted, &made->target));
    TRY(graph_allocate_boxes(&made->fitted));
    graph_halo(&made->fitted, self->bytes.halo);
    return CONV_OK;
}

/* The lowering decides how large a tile may be, and the tile decides which lowering is best. So it
 * is chosen for the whole, and again if the cut changes the terms. */
static conv_status fill(schedule *made, conv_error *error) {
    scheduler self;
    self.made = made;
    self.bytes = (tile_cost){.of = workspace_for, .user = made};
    job_copy(&self.job, &made->shape);
    job_permute(&self.job, made->target.order);
    if (made->shape.memory <= 0)
        return job_needs_memory(made->plan, &made->shape, MIB, error);
    TRY(fit_graph(&self, error));
    const box whole = box_of(&self.job.out->part);
    made->tiles = tiling_uncut(&whole);
    cut_to_limits(&made->tiles);
    int64_t assumed = made->kernel_memory = session_memory(made);
    TRY(choose(&self, error));
    TRY(cut(&self, error));
    if (tiling_count(&made->tiles) > 1 || made->kernel_memory < assumed ||
        made->price.run_ms > LONGEST_TILE_MS) {
        assumed = made->kernel_memory;
        TRY(choose(&self, error));
        TRY(cut_for_cancelling(&self, error));
        TRY(cut(&self, error));
        made->kernel_memory = assumed;
    }
    if (made->travels)
        made->run_ms += (double)max64(made->shape.repeats, 1) *
                        made->handle->backend->memory->transfer_ms(job_bytes(&made->shape));
    return CONV_OK;
}

void schedule_destroy(schedule *schedule) {
    if (!schedule)
        return;
    graph_release(&schedule->fitted);
    graph_release(&schedule->lowered);
    free(schedule);
}

/* What the candidates for one job have in common, and the target of the next. */
typedef struct candidates {
    conv_plan *plan;
    const job *job;
    device_handle *handle;
    int64_t runs;
    target target;
    int sessions;
} candidates;

static conv_status create_like(const candidates *terms, schedule **made, conv_error *error) {
    const conv_plan *plan = terms->plan;
    schedule *own = *made = malloc(sizeof *own + (size_t)plan->link_count * sizeof(stage));
    if (!own)
        return OUT_OF_MEMORY(error);
    const bool is_resident = terms->handle->backend->memory;
    memset(own, 0, offsetof(schedule, shape));
    job_copy(&own->shape, terms->job);
    own->plan = terms->plan;
    own->assumed_runs = terms->runs;
    own->handle = terms->handle;
    own->travels = is_resident && !terms->job->holder;
    own->target = terms->target;
    own->space = (workspace){NULL, is_resident, own->travels, own->travels || terms->job->is_mean,
                             plan->options.verify != CONV_VERIFY_NONE};
    own->sessions = terms->sessions;
    conv_status status = fill(*made, error);
    if (status != CONV_OK) {
        schedule_destroy(*made);
        *made = NULL;
    }
    return status;
}

/* ---- The order of the axes ---- */

static void move_to_front(int *order, int position) {
    int moved = order[position];
    order[position] = order[0];
    order[0] = moved;
}

/* x becomes the axis that lies along the output's memory, and y a filtered one if it can be. */
static void order_by_memory(const conv_plan *plan, const array *out, int order[FILTER_AXES]) {
    for (int position = AXIS_Y; position < FILTER_AXES; position++) {
        const int axis = order[position], x = order[AXIS_X];
        if (out->size[axis] > 1 &&
            (out->size[x] == 1 || llabs(out->strides[axis]) < llabs(out->strides[x])))
            move_to_front(order, position);
    }
    const int y = order[AXIS_Y], z = order[AXIS_Z];
    bool is_z_nearer = out->size[z] > 1 && llabs(out->strides[z]) < llabs(out->strides[y]);
    if (chain_spans(plan, y) == chain_spans(plan, z) ? is_z_nearer
                                                     : chain_spans(plan, z) && out->size[z] > 1)
        move_to_front(order + AXIS_Y, 1);
}

/* Whether x is narrow, and a much longer axis has taken its place: the longer of the two, unless
 * the one that lies nearer in memory is long enough, since less is then transposed at a time. */
static bool widen_x(const array *out, int order[FILTER_AXES]) {
    const int y = order[AXIS_Y], z = order[AXIS_Z];
    const bool y_serves =
        out->size[y] > INT64_C(2) * NARROW_WIDTH && llabs(out->strides[y]) < llabs(out->strides[z]);
    const int longer = y_serves || out->size[y] >= out->size[z] ? AXIS_Y : AXIS_Z;
    const int64_t width = out->size[order[AXIS_X]];
    if (width >= NARROW_WIDTH || out->size[order[longer]] <= 2 * width)
        return false;
    move_to_front(order, longer);
    return true;
}

/* Whether y is short, and has changed places with a much longer z. Nothing is copied for that. */
static bool lengthen_y(const array *out, int order[FILTER_AXES]) {
    const int64_t height = out->size[order[AXIS_Y]];
    if (height >= SHORT_HEIGHT || out->size[order[AXIS_Z]] < 2 * height)
        return false;
    move_to_front(order + AXIS_Y, 1);
    return true;
}

/* Whether the schedule's filters reach far along z, which a GPU sums directly, or farther along y
 * than its tiles are tall. That axis has then changed places with one that serves it better. */
static bool move_long_reach(schedule *made, int order[FILTER_AXES]) {
    int64_t halo[AXES];
    graph_halo(&made->fitted, halo);
    const int longer = halo[AXIS_Z] > halo[AXIS_Y] ? AXIS_Z : AXIS_Y;
    memcpy(order, made->target.order, sizeof made->target.order);
    if (halo[longer] >= max64(TALL_HALO, halo[AXIS_X]))
        move_to_front(order, longer);
    else if (halo[AXIS_Z] >= max64(DEEP_HALO, 2 * halo[AXIS_Y]))
        move_to_front(order + AXIS_Y, 1);
    return memcmp(order, made->target.order, sizeof made->target.order) != 0;
}

static void keep(bool wins, schedule *other, schedule **best) {
    schedule_destroy(wins ? *best : other);
    *best = wins ? other : *best;
}

static void try_order(const candidates *terms, schedule **best) {
    schedule *other;
    if (create_like(terms, &other, NULL) == CONV_OK)
        keep(!*best || schedule_ms(other) < schedule_ms(*best), other, best);
}

/* Another order changes the order of the sums, and may not suit the algorithm asked for. */
static conv_status create_in_best_order(candidates *terms, schedule **best, conv_error *error) {
    if (terms->target.reproducible)
        return create_like(terms, best, error);
    const array *out = &terms->job->out->part.samples;
    order_by_memory(terms->plan, out, terms->target.order);
    conv_status status = create_like(terms, best, error);
    if (status == CONV_ERROR_UNSUPPORTED &&
        memcmp(terms->target.order, as_given, sizeof as_given) != 0) {
        candidates plain = *terms;
        memcpy(plain.target.order, as_given, sizeof as_given);
        status = create_like(&plain, best, error);
    }
    if (widen_x(out, terms->target.order))
        try_order(terms, best);
    /* A GPU's tiles are many rows high. */
    if (terms->handle->backend->memory && lengthen_y(out, terms->target.order))
        try_order(terms, best);
    if (terms->handle->backend->memory && *best && move_long_reach(*best, terms->target.order))
        try_order(terms, best);
    return *best ? CONV_OK : status;
}

/* ---- Derivatives ---- */

/* What the kernels serve, if the schedule takes differences that one of them might take for itself,
 * and so spare a launch or loads. Otherwise 0. */
static unsigned kernels_for_differences(const schedule *made) {
    if (made->target.reproducible || made->target.algorithm == CONV_ALGORITHM_DIRECT)
        return 0;
    unsigned served = 0;
    for (const variant *const *each = made->handle->backend->variants; *each; each++)
        served |= (*each)->serves;
    EACH_NODE (id, &made->fitted) {
        const node *each = &made->fitted.nodes[id];
        if (each->kind == NODE_CORRELATE && each->correlate.is_on_differences &&
            kernel_could_differentiate(&made->fitted, each, served))
            return served;
    }
    return 0;
}

/* Kernels that take any differences may also be better off in another order of the axes. */
static void try_differences_in_kernels(candidates terms, schedule **best) {
    const unsigned served = terms.target.kernels_differentiate = kernels_for_differences(*best);
    const bool reorders = served & WITH_ANY_DIFFERENCES;
    memcpy(terms.target.order, reorders ? as_given : (*best)->target.order, sizeof as_given);
    schedule *whole;
    if (served && (reorders ? create_in_best_order(&terms, &whole, NULL)
                            : create_like(&terms, &whole, NULL)) == CONV_OK)
        keep(schedule_ms(whole) < schedule_ms(*best) && !terms.plan->must_fuse, whole, best);
}

/* ---- The threads ---- */

static double thread_bytes(const schedule *schedule) {
    const device_handle *handle = schedule->handle;
    return (double)handle->backend->workspace_bytes(
        handle->backend->thread_alone(handle->device, 0));
}

/* Threads that share a tile meet after every launch, and hand its workspace from core to core.
 * Prices leave out that factor, which on 2 to 16 cores is near the cube root of their number. */
static bool is_better_apart(const schedule *apart, const schedule *shared) {
    return (double)apart->workspace_bytes <= MOST_OVERSIZE * thread_bytes(apart) &&
           apart->run_ms < cbrt(apart->sessions) * shared->run_ms;
}

conv_status schedule_create(conv_plan *plan, const job *job, device_handle *handle, int64_t runs,
                            schedule **made, conv_error *error) {
    const backend *backend = handle->backend;
    candidates terms = {plan,
                        job,
                        handle,
                        runs,
                        {.order = {AXIS_X, AXIS_Y, AXIS_Z},
                         .weights = &plan->weights,
                         .algorithm = plan->options.algorithm,
                         .reproducible = plan->options.reproducible,
                         .kernels_serve = backend->variants[0]->serves,
                         .skipped = plan->skipped_passes},
                        .sessions = 1};
    TRY(create_in_best_order(&terms, made, error));
    try_differences_in_kernels(terms, made);
    memcpy(terms.target.order, (*made)->target.order, sizeof terms.target.order);
    terms.target.kernels_differentiate = (*made)->target.kernels_differentiate;

    const schedule *shared = *made;
    terms.sessions = pool_threads(handle->device->pool);
    schedule *apart;
    if (backend->thread_alone && terms.sessions > 1 &&
        (double)(shared->workspace_bytes * tiling_count(&shared->tiles)) > thread_bytes(shared) &&
        create_like(&terms, &apart, NULL) == CONV_OK)
        keep(is_better_apart(apart, shared), apart, made);
    return CONV_OK;
}
