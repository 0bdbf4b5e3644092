/* Running a plan on arrays with any number of axes.
 *
 * The axes that are not filtered are merged wherever they continue one another in memory. They then
 * fill what the filter leaves of the engine's five, with no copy, and any more are looped over. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/arguments.h"
#include "engine/chain.h"
#include "engine/execute.h"

enum { IN, OUT, BANK, SIDES };

/* More samples than this between two pixels are better taken as a row. */
enum { MOST_CHANNELS = 4 };

typedef struct axis {
    int64_t length[BANK];   /* 0 for a slot that is free */
    int64_t strides[SIDES]; /* bytes, bytes and members */
} axis;

typedef struct placement {
    axis slots[AXES];
    axis others[CONV_MAX_RANK]; /* the innermost first */
    int other_count;
} placement;

static axis axis_at(const conv_layout *layout, int index) {
    return (axis){{layout->in.shape[index], layout->out.shape[index]},
                  {layout->in.strides[index], layout->out.strides[index],
                   layout->bank_strides ? layout->bank_strides[index] : 0}};
}

static conv_status check_layout(const conv_plan *plan, const conv_layout *layout,
                                conv_error *error) {
    if (!plan || !layout || layout->size != sizeof *layout)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "conv_run_nd needs a plan, and a layout with its size");
    if (layout->rank < 0 || layout->rank > CONV_MAX_RANK)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an array has up to %d axes, not %d", CONV_MAX_RANK,
                    layout->rank);
    if (layout->rank > 0 &&
        !(layout->in.shape && layout->in.strides && layout->out.shape && layout->out.strides))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a shape or its strides are NULL");
    if ((unsigned)layout->in.type >= TYPE_COUNT || (unsigned)layout->out.type >= TYPE_COUNT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown sample type");
    double samples = 1, members = 1;
    for (int index = 0; index < layout->rank; index++) {
        axis each = axis_at(layout, index);
        if (each.length[IN] < 1 || each.length[OUT] < 1 || each.strides[BANK] < 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "axis %d is empty, or goes back through the bank", index);
        if (each.length[OUT] > 1 && each.strides[OUT] == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "an output's stride must not be 0");
        samples *= (double)max64(each.length[IN], each.length[OUT]);
        members += (double)(each.length[OUT] - 1) * (double)each.strides[BANK];
    }
    if (samples > 0x1p52)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the array has over 2^52 samples");
    for (const chain_link *link = plan->links; link < plan->links + plan->link_count; link++)
        if (link->filter->members > 1 && members > (double)link->filter->members)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the bank has %" PRId64 " filters, but the layout needs %.0f",
                        link->filter->members, members);
    return CONV_OK;
}

/* ---- Placing the axes ---- */

static int innermost_first(const void *a, const void *b) {
    int64_t one = llabs(((const axis *)a)->strides[OUT]),
            other = llabs(((const axis *)b)->strides[OUT]);
    return (one > other) - (one < other);
}

static bool continues(const axis *outer, const axis *inner) {
    for (int side = 0; side < SIDES; side++)
        if ((double)outer->strides[side] !=
            (double)inner->strides[side] * (double)inner->length[OUT])
            return false;
    return true;
}

static void merge_others(placement *placed) {
    qsort(placed->others, (size_t)placed->other_count, sizeof(axis), innermost_first);
    int count = min64(placed->other_count, 1);
    for (int k = 1; k < placed->other_count; k++) {
        axis *inner = &placed->others[count - 1];
        if (continues(&placed->others[k], inner))
            inner->length[IN] = inner->length[OUT] *= placed->others[k].length[OUT];
        else
            placed->others[count++] = placed->others[k];
    }
    placed->other_count = count;
}

static conv_status take_axes(const conv_layout *layout, placement *placed, conv_error *error) {
    const int named[] = {layout->axes[0], layout->axes[1], layout->axes[2],
                         layout->alpha == CONV_ALPHA_NONE ? -1 : layout->channel_axis};
    uint64_t taken = 0;
    memset(placed->slots, 0, sizeof placed->slots);
    for (int slot = 0; slot < COUNT_OF(named); slot++) {
        if (named[slot] == -1)
            continue;
        if (named[slot] < 0 || named[slot] >= layout->rank || taken >> named[slot] & 1 ||
            axis_at(layout, named[slot]).strides[BANK] != 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "axis %d is not there, or has two roles",
                        named[slot]);
        taken |= UINT64_C(1) << named[slot];
        placed->slots[slot] = axis_at(layout, named[slot]);
    }
    placed->other_count = 0;
    for (int index = 0; index < layout->rank; index++) {
        axis other = axis_at(layout, index);
        if (taken >> index & 1)
            continue;
        if (other.length[IN] != other.length[OUT])
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the input and output differ along axis %d, which is not filtered", index);
        if (other.length[OUT] > 1)
            placed->others[placed->other_count++] = other;
    }
    merge_others(placed);
    return CONV_OK;
}

static bool is_free(const conv_plan *plan, const placement *placed, int slot) {
    if (placed->slots[slot].length[OUT] != 0)
        return false;
    bool has_regions = slot <= AXIS_Y && plan->options.region_count > 0;
    return slot >= FILTER_AXES || (!chain_spans(plan, slot) && !has_regions);
}

/* Gives a slot the innermost or the longest of the axes that have that stride in the bank. */
static void fill_slot(const conv_plan *plan, placement *placed, int slot, int64_t bank_stride,
                      bool takes_longest) {
    axis *chosen = NULL, *end = placed->others + placed->other_count;
    for (axis *each = placed->others; each < end && is_free(plan, placed, slot); each++)
        if (each->strides[BANK] == bank_stride &&
            (!chosen || (takes_longest && each->length[OUT] > chosen->length[OUT])))
            chosen = each;
    if (!chosen)
        return;
    placed->slots[slot] = *chosen;
    memmove(chosen, chosen + 1, (size_t)(end - chosen - 1) * sizeof *chosen);
    placed->other_count--;
}

/* An axis that lies inside the filtered ones becomes the channels. A long one goes beside the
 * filtered ones instead, where a schedule may make it x. */
static void place_innermost(const conv_plan *plan, placement *placed) {
    const axis *innermost = placed->others;
    if (placed->other_count == 0 || innermost->strides[BANK] != 0)
        return;
    for (const axis *slot = placed->slots; slot < placed->slots + FILTER_AXES; slot++)
        if (slot->length[OUT] > 1 && llabs(slot->strides[OUT]) < llabs(innermost->strides[OUT]))
            return;
    int slot = innermost->length[OUT] > MOST_CHANNELS && !plan->options.reproducible ? AXIS_X
                                                                                     : AXIS_CHANNEL;
    while (slot < AXIS_CHANNEL && !is_free(plan, placed, slot))
        slot++;
    if (slot < AXIS_CHANNEL || innermost->length[OUT] <= CONV_MAX_IMAGE_SIDE)
        fill_slot(plan, placed, slot, 0, false);
}

static void place_others(const conv_plan *plan, placement *placed) {
    fill_slot(plan, placed, AXIS_ITEM, 1, true);
    place_innermost(plan, placed);
    fill_slot(plan, placed, AXIS_Y, 0, false);
    fill_slot(plan, placed, AXIS_ITEM, 0, true);
    fill_slot(plan, placed, AXIS_Z, 0, true);
}

/* ---- Running ---- */

static conv_status describe(const conv_layout *layout, const placement *placed, int side,
                            const void *data, job_array *described, conv_error *error) {
    const conv_samples *given = side == IN ? &layout->in : &layout->out;
    array view = {.type = given->type};
    int64_t strides[AXES];
    for (int slot = 0; slot < AXES; slot++) {
        view.size[slot] = max64(placed->slots[slot].length[side], 1);
        strides[slot] = view.size[slot] > 1 ? placed->slots[slot].strides[side] : 0;
    }
    for (int k = 0; k < placed->other_count; k++)
        if (placed->others[k].strides[side] % type_size(view.type) != 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a stride must be a whole number of samples");
    array_pack(&view, 1);
    TRY(array_take_data(&view, data, strides, layout->memory, error));
    *described = job_array_of(&view);
    described->encoding = (encoding){given->type, layout->alpha, given->has_nodata,
                                     given->has_nodata ? given->nodata : NAN, 0};
    return CONV_OK;
}

static conv_status run_each(execution *call, const placement *placed, const char *in, char *out,
                            job *job, conv_error *error) {
    int64_t turns = 1;
    for (int k = 0; k < placed->other_count; k++)
        turns *= placed->others[k].length[OUT];
    execution_expect(call, (double)turns * (double)array_samples(&job->out->part.samples));
    for (int64_t turn = 0; turn < turns; turn++) {
        int64_t offsets[SIDES] = {0}, rest = turn;
        for (const axis *each = placed->others; each < placed->others + placed->other_count;
             each++) {
            for (int side = 0; side < SIDES; side++)
                offsets[side] += rest % each->length[OUT] * each->strides[side];
            rest /= each->length[OUT];
        }
        array_point_at(&job->in->part.samples, in + offsets[IN]);
        array_point_at(&job->out->part.samples, out + offsets[OUT]);
        job->in->part.first[AXIS_ITEM] = job->out->part.first[AXIS_ITEM] = offsets[BANK];
        TRY(execution_choose(call, job, error));
        TRY(execution_run(call, job, error));
    }
    return CONV_OK;
}

static conv_status run(execution *call, const conv_layout *layout, const void *in, void *out,
                       conv_error *error) {
    placement placed;
    job_array input, result;
    job job;
    TRY(check_layout(call->plan, layout, error));
    TRY(take_axes(layout, &placed, error));
    place_others(call->plan, &placed);
    TRY(describe(layout, &placed, IN, in, &input, error));
    TRY(describe(layout, &placed, OUT, out, &result, error));
    TRY(job_from(call->plan, &input, &result, &job, error));
    if (call->on_stream && !job.holder)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a stream takes only images in CUDA memory");
    return execution_end(call, run_each(call, &placed, in, out, &job, error), error);
}

conv_status conv_run_nd(conv_plan *plan, const conv_layout *layout, const void *in, void *out,
                        conv_report *report, conv_error *error) {
    execution call;
    execution_init(&call, plan, report);
    return run(&call, layout, in, out, error);
}

conv_status conv_run_nd_on_stream(conv_plan *plan, const conv_layout *layout, const void *in,
                                  void *out, void *stream, conv_error *error) {
    execution call;
    execution_init(&call, plan, NULL);
    call.on_stream = true;
    call.stream = stream;
    return run(&call, layout, in, out, error);
}
