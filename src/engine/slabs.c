#include "engine/slabs.h"

#include "base/numbers.h"

/* Small enough to stay in a cache from reading to writing; for a GPU, large enough for its queues.
 */
#define SLAB_BYTES_PER_THREAD (512 * KIB)
#define GPU_SLAB_BYTES (16 * MIB)

/* A slab's least thickness in halos, where the memory allows. */
static const int halos_per_slab[FILTER_AXES] = {[AXIS_Y] = 4, [AXIS_Z] = 1};

/* The same both ways, so that a slab also holds what a mirrored border repeats, and no slab ends
 * before the one above it does. */
static int64_t reach_along(const conv_plan *plan, const job *whole, int axis) {
    int64_t reach = 0;
    for (int index = 0; index < plan->link_count; index++) {
        const conv_filter *filter = plan->links[index].filter;
        int64_t halo = filter->size[axis] - 1;
        if (plan->options.mode == CONV_MODE_SAME)
            reach += max64(filter->anchor[axis], halo - filter->anchor[axis]);
        else if (plan->options.border == CONV_BORDER_WRAP && index > 0 && halo > 0)
            reach += whole->extent[axis];
        else
            reach += halo;
    }
    return reach;
}

static int64_t input_thickness(const slabs *cut, int axis, int64_t outputs) {
    return min64(outputs + 2 * cut->reach[axis], cut->whole->extent[axis]);
}

box slab_output(const slabs *cut, int64_t index) {
    box part = box_of(&cut->whole->out);
    const array *out = &cut->whole->out.samples;
    int64_t size = out->size[cut->axis], per_line = divide_up(size, cut->thickness);
    int64_t first = index % per_line * cut->thickness, page = index / per_line;
    part.along[cut->axis] = (span){first, min64(cut->thickness, size - first)};
    if (cut->axis == AXIS_Y) {
        part.along[AXIS_ITEM] = (span){page % out->items, 1};
        part.along[AXIS_Z] = (span){page / out->items, 1};
    }
    return part;
}

box slab_input(const slabs *cut, int64_t index) {
    box part = slab_output(cut, index);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        span *along = &part.along[axis];
        int64_t extent = cut->whole->extent[axis], reach = cut->reach[axis];
        int64_t first = along->first - reach, end = along->first + along->count + reach;
        int64_t thickest = axis == cut->axis ? cut->thickness : along->count;
        if (cut->plan->options.border != CONV_BORDER_WRAP) {
            /* A grown output's last slab lies past the input, and a mirror reaches back from its
             * end. */
            first = max64(min64(first, extent - 1 - reach), 0);
            end = min64(end, extent);
        } else if (input_thickness(cut, axis, thickest) == extent) {
            first = 0;
            end = extent;
        }
        *along = (span){first, end - first};
    }
    return part;
}

int64_t slab_buffer(const slabs *cut, bool is_input, array *buffer) {
    *buffer = is_input ? cut->whole->in.samples : cut->whole->out.samples;
    box part = slab_output(cut, 0);
    for (int axis = 0; axis < AXES; axis++)
        buffer->size[axis] = is_input && axis < FILTER_AXES
                                 ? input_thickness(cut, axis, part.along[axis].count)
                                 : part.along[axis].count;
    /* Pages lie in the order of a file, so that those kept for the next slab are one block. */
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    int64_t bytes = array_pack(buffer, 1);
    *buffer = array_swap(*buffer, AXIS_Z, AXIS_ITEM);
    return bytes;
}

static int64_t bytes_at(slabs cut, int64_t thickness) {
    array unused;
    cut.thickness = thickness;
    return slab_buffer(&cut, true, &unused) + slab_buffer(&cut, false, &unused);
}

/* 0 if none fits. */
static int64_t thickest_within(const slabs *cut, int64_t bytes) {
    int64_t fits = 0, too_thick = cut->whole->out.samples.size[cut->axis] + 1;
    while (too_thick - fits > 1) {
        int64_t middle = (fits + too_thick) / 2;
        *(bytes_at(*cut, middle) <= bytes ? &fits : &too_thick) = middle;
    }
    return fits;
}

conv_status slabs_cut(const conv_plan *plan, const job *whole, slabs *cut, conv_error *error) {
    const conv_context *context = plan->context;
    const array *out = &whole->out.samples;
    *cut = (slabs){.plan = plan, .whole = whole, .axis = AXIS_Z};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        cut->reach[axis] = reach_along(plan, whole, axis);
    int64_t budget = whole->memory / 2;
    if (!plan_has_depth(plan) || bytes_at(*cut, 1) > budget)
        cut->axis = AXIS_Y;
    if (bytes_at(*cut, 1) > budget)
        return job_needs_memory(plan, whole, bytes_at(*cut, 1), error);

    int threads = pool_threads(context->pool);
    int64_t size = out->size[cut->axis], halo = 2 * cut->reach[cut->axis];
    int64_t bytes = context->named && context->named->owner->memory
                        ? GPU_SLAB_BYTES
                        : threads * SLAB_BYTES_PER_THREAD;
    int64_t wanted = max64(thickest_within(cut, bytes), halos_per_slab[cut->axis] * halo);
    wanted = min64(max64(wanted, 1), size);
    int64_t pages = cut->axis == AXIS_Y ? array_pages(out) : 1;
    bool has_next = wanted < size || pages > 1;
    bool has_room = thickest_within(cut, budget / 2) >= min64(2 * halo + 1, wanted);
    cut->buffers = threads > 1 && has_next && has_room ? 2 : 1;
    int64_t thickest = max64(min64(wanted, thickest_within(cut, budget / cut->buffers)), 1);
    int64_t count = max64(divide_up(size, thickest), 1);
    cut->thickness = divide_up(size, count);
    cut->count = pages * count;
    return CONV_OK;
}
