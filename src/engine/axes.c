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
#include "engine/rim.h"

/* More samples than this between two pixels are better taken as a row. */
enum { MOST_CHANNELS = 4 };

/* One of the layout's axes, with any that continue it. */
typedef struct axis {
    int index;
    int64_t length; /* 0 for a slot that is free */
    int64_t stride; /* in the array whose order in memory counts most */
    int64_t bank_stride;
} axis;

typedef struct placement {
    const conv_plan *plan;
    const conv_layout *layout;
    int array_count;
    axis slots[AXES];
    unsigned named_slots;       /* as bits: those that the layout has filled */
    axis others[CONV_MAX_RANK]; /* the innermost first */
    int other_count;
} placement;

/* The inputs, and then the results. */
static const conv_samples *samples_at(const conv_layout *layout, int k) {
    return k < layout->in_count ? &layout->in[k] : &layout->out[k - layout->in_count];
}

static int64_t stride_of(const conv_samples *samples, int index) {
    return samples->shape[index] > 1 ? samples->strides[index] : 0;
}

static axis axis_at(const placement *placed, int index) {
    const conv_layout *layout = placed->layout;
    const conv_samples *leading = placed->plan->is_mean ? layout->in : layout->out;
    return (axis){index, max64(layout->out->shape[index], leading->shape[index]),
                  leading->strides[index], layout->bank_strides ? layout->bank_strides[index] : 0};
}

static conv_status check_samples(const conv_layout *layout, int k, conv_error *error) {
    const conv_samples *given = samples_at(layout, k);
    if (layout->rank > 0 && !(given->shape && given->strides))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a shape or its strides are NULL");
    if ((unsigned)given->type >= TYPE_COUNT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown sample type");
    double samples = 1;
    for (int index = 0; index < layout->rank; index++) {
        if (given->shape[index] < 1)
            return FAIL(error, CONV_ERROR_ARGUMENT, "axis %d is empty", index);
        if (k >= layout->in_count && given->shape[index] > 1 && given->strides[index] == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "an output's stride must not be 0");
        if (stride_of(given, index) % type_size(given->type) != 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a stride must be a whole number of samples");
        samples *= (double)given->shape[index];
    }
    if (samples > 0x1p52)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the array has over 2^52 samples");
    return CONV_OK;
}

static conv_status check_layout(const conv_plan *plan, const conv_layout *layout,
                                conv_error *error) {
    if (layout->rank < 0 || layout->rank > CONV_MAX_RANK)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an array has up to %d axes, not %d", CONV_MAX_RANK,
                    layout->rank);
    for (int k = 0; k < layout->in_count + layout->out_count; k++)
        TRY(check_samples(layout, k, error));
    double members = 1;
    for (int index = 0; layout->bank_strides && index < layout->rank; index++) {
        if (layout->bank_strides[index] < 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "axis %d goes back through the bank", index);
        members += (double)(layout->out->shape[index] - 1) * (double)layout->bank_strides[index];
    }
    for (const chain_link *link = plan->links; link < plan->links + plan->link_count; link++)
        if (link->filter->members > 1 && members > (double)link->filter->members)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the bank has %" PRId64 " filters, but the layout needs %.0f",
                        link->filter->members, members);
    return CONV_OK;
}

/* ---- Placing the axes ---- */

static int innermost_first(const void *a, const void *b) {
    int64_t one = llabs(((const axis *)a)->stride), other = llabs(((const axis *)b)->stride);
    return (one > other) - (one < other);
}

static bool continues(const placement *placed, const axis *outer, const axis *inner) {
    for (int k = 0; k < placed->array_count; k++) {
        const conv_samples *each = samples_at(placed->layout, k);
        if ((double)stride_of(each, outer->index) !=
            (double)stride_of(each, inner->index) * (double)inner->length)
            return false;
    }
    return (double)outer->bank_stride == (double)inner->bank_stride * (double)inner->length;
}

static void merge_others(placement *placed) {
    qsort(placed->others, (size_t)placed->other_count, sizeof(axis), innermost_first);
    int count = min64(placed->other_count, 1);
    for (int k = 1; k < placed->other_count; k++) {
        axis *inner = &placed->others[count - 1];
        if (continues(placed, &placed->others[k], inner))
            inner->length *= placed->others[k].length;
        else
            placed->others[count++] = placed->others[k];
    }
    placed->other_count = count;
}

static conv_status take_other(placement *placed, int index, conv_error *error) {
    const axis other = axis_at(placed, index);
    for (int k = 0; k < placed->array_count; k++) {
        const int64_t length = samples_at(placed->layout, k)->shape[index];
        if (length != other.length && (length != 1 || k >= placed->layout->in_count))
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the input and output differ along axis %d, which is not filtered", index);
    }
    if (other.length > 1)
        placed->others[placed->other_count++] = other;
    return CONV_OK;
}

static conv_status take_axes(placement *placed, conv_error *error) {
    const conv_layout *layout = placed->layout;
    const int named[] = {layout->axes[0], layout->axes[1], layout->axes[2],
                         layout->alpha == CONV_ALPHA_NONE ? -1 : layout->channel_axis};
    uint64_t taken = 0;
    for (int slot = 0; slot < COUNT_OF(named); slot++) {
        if (named[slot] == -1)
            continue;
        if (named[slot] < 0 || named[slot] >= layout->rank || taken >> named[slot] & 1 ||
            axis_at(placed, named[slot]).bank_stride != 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "axis %d is not there, or has two roles",
                        named[slot]);
        taken |= UINT64_C(1) << named[slot];
        placed->slots[slot] = axis_at(placed, named[slot]);
        placed->named_slots |= 1u << slot;
    }
    for (int index = 0; index < layout->rank; index++)
        if (!(taken >> index & 1))
            TRY(take_other(placed, index, error));
    merge_others(placed);
    return CONV_OK;
}

static bool is_free(const placement *placed, int slot) {
    const conv_plan *plan = placed->plan;
    if (placed->slots[slot].length != 0)
        return false;
    bool has_regions = slot <= AXIS_Y && plan->options.region_count > 0;
    return slot >= FILTER_AXES ||
           (!chain_spans(plan, slot) && plan->options.step[slot] == 1 && !has_regions);
}

/* Gives a slot the innermost or the longest of the axes that have that stride in the bank. */
static void fill_slot(placement *placed, int slot, int64_t bank_stride, bool takes_longest) {
    axis *chosen = NULL, *end = placed->others + placed->other_count;
    for (axis *each = placed->others; each < end && is_free(placed, slot); each++)
        if (each->bank_stride == bank_stride &&
            (!chosen || (takes_longest && each->length > chosen->length)))
            chosen = each;
    if (!chosen)
        return;
    placed->slots[slot] = *chosen;
    memmove(chosen, chosen + 1, (size_t)(end - chosen - 1) * sizeof *chosen);
    placed->other_count--;
}

/* An axis that lies inside the filtered ones becomes the channels. A long one goes beside the
 * filtered ones instead, where a schedule may make it x. */
static void place_innermost(placement *placed) {
    const axis *innermost = placed->others;
    if (placed->other_count == 0 || innermost->bank_stride != 0)
        return;
    for (const axis *slot = placed->slots; slot < placed->slots + FILTER_AXES; slot++)
        if (slot->length > 1 && llabs(slot->stride) < llabs(innermost->stride))
            return;
    int slot = innermost->length > MOST_CHANNELS && !placed->plan->options.reproducible
                   ? AXIS_X
                   : AXIS_CHANNEL;
    while (slot < AXIS_CHANNEL && !is_free(placed, slot))
        slot++;
    if (slot < AXIS_CHANNEL || innermost->length <= CONV_MAX_IMAGE_SIDE)
        fill_slot(placed, slot, 0, false);
}

/* Whether the axis that lies along the memory is short. */
static bool has_narrow_rows(const placement *placed) {
    const axis *row = NULL;
    for (const axis *slot = placed->slots; slot < placed->slots + FILTER_AXES; slot++)
        if (slot->length > 1 && (!row || llabs(slot->stride) < llabs(row->stride)))
            row = slot;
    return row && row->length < NARROW_WIDTH;
}

/* Narrow items become pages, since a schedule can make pages its x, and items not. */
static void place_others(placement *placed) {
    fill_slot(placed, AXIS_ITEM, 1, true);
    place_innermost(placed);
    fill_slot(placed, AXIS_Y, 0, false);
    if (has_narrow_rows(placed) && !placed->plan->is_mean)
        fill_slot(placed, AXIS_Z, 0, true);
    fill_slot(placed, AXIS_ITEM, 0, true);
    fill_slot(placed, AXIS_Z, 0, true);
}

/* ---- Running ---- */

/* An input that is repeated stays one long, so that it is filtered once. The first does not, so
 * that the inputs together have the results' shape, nor does a gradient. */
static int64_t length_in(const placement *placed, int k, int slot) {
    const conv_samples *given = samples_at(placed->layout, k);
    const axis *own = &placed->slots[slot];
    if (placed->named_slots >> slot & 1)
        return given->shape[own->index];
    const bool is_whole = k == 0 || (k < MOST_INPUTS && placed->plan->gradient_inputs >> k & 1);
    return own->length > 0 && (is_whole || stride_of(given, own->index) != 0) ? own->length : 1;
}

static conv_status describe(const placement *placed, int k, const void *data, job_array *described,
                            conv_error *error) {
    const conv_layout *layout = placed->layout;
    const conv_samples *given = samples_at(layout, k);
    array view = {.type = given->type};
    int64_t strides[AXES];
    for (int slot = 0; slot < AXES; slot++) {
        view.size[slot] = length_in(placed, k, slot);
        strides[slot] = view.size[slot] > 1 ? stride_of(given, placed->slots[slot].index) : 0;
    }
    array_pack(&view, 1);
    TRY(array_take_data(&view, data, strides, layout->memory, error));
    *described = job_array_of(&view);
    const bool has_alpha = view.channels == length_in(placed, 0, AXIS_CHANNEL);
    described->encoding = (encoding){given->type, has_alpha ? layout->alpha : CONV_ALPHA_NONE,
                                     given->has_nodata, given->has_nodata ? given->nodata : NAN, 0};
    return CONV_OK;
}

/* Points one of the job's arrays at a turn of the loop over the axes that found no slot. */
static void point_at_turn(const placement *placed, int k, const char *data, int64_t turn,
                          job_array *moved) {
    int64_t member = 0;
    for (const axis *each = placed->others; each < placed->others + placed->other_count; each++) {
        data += turn % each->length * stride_of(samples_at(placed->layout, k), each->index);
        member += turn % each->length * each->bank_stride;
        turn /= each->length;
    }
    array_point_at(&moved->part.samples, data);
    moved->part.first[AXIS_ITEM] = member;
}

static conv_status run_each(execution *call, const placement *placed, const void *const *in,
                            void *const *out, job *job, conv_error *error) {
    int64_t turns = 1;
    for (int k = 0; k < placed->other_count; k++)
        turns *= placed->others[k].length;
    execution_expect(call, (double)turns * (double)array_samples(&job->out->part.samples));
    for (int64_t turn = 0; turn < turns; turn++) {
        for (int k = 0; k < job->input_count; k++)
            point_at_turn(placed, k, in[k], turn, &job->in[k]);
        for (int k = 0; k < job->result_count; k++)
            point_at_turn(placed, job->input_count + k, out[k], turn, &job->out[k]);
        TRY(execution_run_with_rim(call, job, error));
    }
    return CONV_OK;
}

static conv_status run(execution *call, const conv_layout *layout, const void *const *in,
                       void *const *out, conv_error *error) {
    if (!call->plan || !layout || layout->size != sizeof *layout || !layout->in || !layout->out ||
        !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "conv_run_nd needs a plan, a layout with its size, and the arrays");
    job job;
    TRY(job_begin(call->plan, layout->in_count, layout->out_count, &job, error));
    TRY(check_layout(call->plan, layout, error));
    placement placed = {call->plan, layout, .array_count = job.input_count + job.result_count};
    TRY(take_axes(&placed, error));
    place_others(&placed);
    for (int k = 0; k < job.input_count; k++)
        TRY(describe(&placed, k, in[k], &job.in[k], error));
    for (int k = 0; k < job.result_count; k++)
        TRY(describe(&placed, job.input_count + k, out[k], &job.out[k], error));
    TRY(job_check(call->plan, &job, error));
    if (call->on_stream && !job.holder)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a stream takes only images in CUDA memory");
    return execution_end(call, run_each(call, &placed, in, out, &job, error), error);
}

conv_status conv_run_nd(conv_plan *plan, const conv_layout *layout, const void *const *in,
                        void *const *out, conv_report *report, conv_error *error) {
    execution call;
    execution_init(&call, plan, report);
    return run(&call, layout, in, out, error);
}

conv_status conv_run_nd_on_stream(conv_plan *plan, const conv_layout *layout, const void *const *in,
                                  void *const *out, void *stream, conv_error *error) {
    execution call;
    execution_init(&call, plan, NULL);
    call.on_stream = true;
    call.stream = stream;
    return run(&call, layout, in, out, error);
}
