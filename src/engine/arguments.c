#include "engine/arguments.h"

#include <inttypes.h>

#include "base/error.h"
#include "engine/chain.h"

enum { ALIGNMENT_THAT_MATTERS = 16 };

conv_status check_array_size(const array *view, conv_error *error) {
    if (view->width < 1 || view->height < 1 || view->width > CONV_MAX_IMAGE_SIDE ||
        view->height > CONV_MAX_IMAGE_SIDE)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the image is %" PRId64 "x%" PRId64 ", but a side must be from 1 to %" PRId64,
                    view->width, view->height, CONV_MAX_IMAGE_SIDE);
    double samples = 1;
    for (int axis = 0; axis < AXES; axis++) {
        if (view->size[axis] < 1 || view->size[axis] > CONV_MAX_IMAGE_SIDE)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the array has %" PRId64 " items, %" PRId64 " pages and %" PRId64
                        " channels, but each must be from 1 to %" PRId64,
                        view->items, view->depth, view->channels, CONV_MAX_IMAGE_SIDE);
        samples *= (double)view->size[axis];
    }
    if (samples > (double)CONV_MAX_SAMPLES)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the image has %.0f samples, over the limit of 2^36 samples", samples);
    if (view->depth * view->items * view->channels > INT32_MAX)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the array has over 2^31 pages of one channel");
    if ((unsigned)view->type >= TYPE_COUNT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown sample type %d", (int)view->type);
    return CONV_OK;
}

void array_point_at(array *view, const void *first) {
    view->offset = (int64_t)((uintptr_t)first % ALIGNMENT_THAT_MATTERS);
    view->base = (char *)first - view->offset;
}

conv_status array_take_data(array *view, const void *data, const int64_t strides[AXES],
                            conv_memory memory, conv_error *error) {
    uintptr_t low_bits = (uintptr_t)data;
    if (!data)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the image's data is NULL");
    for (int axis = 0; axis < AXES; axis++) {
        int64_t most = INT64_MAX / 2 / AXES / view->size[axis];
        if (strides[axis] > most || strides[axis] < -most)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a stride of %" PRId64 " bytes is too large",
                        strides[axis]);
        low_bits |= (uintptr_t)strides[axis];
        if (view->size[axis] > 1)
            view->strides[axis] = strides[axis];
    }
    if (low_bits % (unsigned)type_size(view->type) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the data and stride of a %s image must be multiples of %d bytes",
                    type_name(view->type), type_size(view->type));
    if ((unsigned)memory > CONV_MEMORY_CUDA)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown kind of memory %d", (int)memory);
    array_point_at(view, data);
    view->resident = memory == CONV_MEMORY_CUDA;
    return CONV_OK;
}

static conv_status check_shapes(const conv_plan *plan, const job *job, conv_error *error) {
    const array *in = &job->in->part.samples, *out = &job->out->part.samples;
    const conv_alpha alpha = job->in->encoding.alpha;
    if ((unsigned)alpha > CONV_ALPHA_MASK)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown kind of alpha %d", (int)alpha);
    if (alpha != CONV_ALPHA_NONE && in->channels < 2)
        return FAIL(error, CONV_ERROR_ARGUMENT, "alpha or a mask needs a channel beside it");
    int64_t extent[] = {in->width, in->height, in->depth};
    TRY(chain_resize(plan, extent, error));
    if (plan->options.mode != CONV_MODE_SAME && memcmp(extent, out->size, sizeof extent) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "in this mode the output's size must be %" PRId64 "x%" PRId64 "x%" PRId64,
                    extent[AXIS_X], extent[AXIS_Y], extent[AXIS_Z]);
    if (memcmp(extent, out->size, sizeof extent) != 0 || in->items != out->items ||
        in->channels != out->channels || alpha != job->out->encoding.alpha ||
        in->resident != out->resident)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the input and output differ in size, channels, alpha or kind of memory");
    for (int axis = 0; axis < AXES; axis++)
        if (out->strides[axis] == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "an output's stride must not be 0");
    return CONV_OK;
}

static bool can_hold(conv_type type, double value) {
    if (type_is_float(type))
        return type == CONV_F64 || !isfinite(value) || isfinite((float)value);
    return value == rint(value) && value >= facts_of(type)->lowest &&
           value <= facts_of(type)->highest;
}

static conv_status check_encodings(const conv_plan *plan, const encoding *in, const encoding *out,
                                   conv_error *error) {
    if (plan->options.linear && in->type != CONV_U8 && in->type != CONV_U16)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "linear light is for u8 and u16 samples in sRGB, but these are %s",
                    type_name(in->type));
    if (out->has_nodata && !can_hold(out->type, out->nodata))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the type %s cannot hold the nodata value %.17g; choose another type or value",
                    type_name(out->type), out->nodata);
    if (in->has_nodata && !out->has_nodata && out->alpha != CONV_ALPHA_MASK &&
        !type_is_float(out->type))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the input has missing samples, so a %s output needs a nodata value",
                    type_name(out->type));
    return CONV_OK;
}

static conv_status find_holder(const conv_plan *plan, job *job, conv_error *error) {
    conv_context *context = plan->context;
    const backend *backend = context->named ? context->named->backend : backend_at(CUDA_BACKEND);
    if (!backend)
        return FAIL(error, CONV_ERROR_DEVICE,
                    "the images are in CUDA memory, but this build has no CUDA");
    if (!backend->memory || !backend->memory->locate)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the %s back end cannot reach CUDA memory",
                    backend->name);
    if (job_overlaps(job))
        return FAIL(error, CONV_ERROR_ARGUMENT, "images in CUDA memory must not overlap");
    if (plan->options.verify != CONV_VERIFY_NONE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "only images in host memory can be verified");
    int number, out_number;
    TRY(backend->memory->locate(&job->in->part.samples, &number, error));
    TRY(backend->memory->locate(&job->out->part.samples, &out_number, error));
    if (out_number != number)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the images are on CUDA devices %d and %d", number,
                    out_number);
    if (context->named_number != DEFAULT_DEVICE && context->named_number != number)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an image is on CUDA device %d, but the context uses device %d", number,
                    context->named_number);
    return device_open(context, CUDA_BACKEND, number, &job->holder, error);
}

conv_status job_from(conv_plan *plan, const job_array *in, const job_array *out, job *job,
                     conv_error *error) {
    *job = (struct job){1, 1, {*in}, {*out}, .memory = plan->context->memory - plan->bytes};
    TRY(check_shapes(plan, job, error));
    TRY(check_encodings(plan, &in->encoding, &out->encoding, error));
    return in->part.samples.resident ? find_holder(plan, job, error) : CONV_OK;
}

static conv_status take_array(const conv_array *given, bool has_data, job_array *taken,
                              conv_error *error) {
    if (given->size != sizeof *given)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an array's size must be sizeof(conv_array), as in version " CONV_VERSION);
    array view = {
        .type = given->type,
        .size = {given->width, given->height, given->depth, given->channels, given->items}};
    TRY(check_array_size(&view, error));
    array_pack(&view, 1);
    const int64_t strides[] = {given->pixel_stride, given->row_stride, given->page_stride,
                               given->channel_stride, given->item_stride};
    bool is_packed = !(strides[0] | strides[1] | strides[2] | strides[3] | strides[4]);
    if (has_data)
        TRY(array_take_data(&view, given->data, is_packed ? view.strides : strides, given->memory,
                            error));
    *taken = job_array_of(&view);
    taken->encoding = (encoding){given->type, given->alpha, given->has_nodata,
                                 given->has_nodata ? given->nodata : NAN, 0};
    return CONV_OK;
}

conv_status job_from_arrays(conv_plan *plan, const conv_array *in, const conv_array *out,
                            bool has_data, job *job, conv_error *error) {
    if (!plan || !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the plan or an image is NULL");
    job_array input, result;
    TRY(take_array(in, has_data, &input, error));
    TRY(take_array(out, has_data, &result, error));
    for (int index = 0; index < plan->link_count; index++) {
        int64_t members = plan->links[index].filter->members;
        if (members > 1 && members != in->items)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the bank has %" PRId64 " filters, but the array has %" PRId64 " items",
                        members, in->items);
    }
    return job_from(plan, &input, &result, job, error);
}

/* Two pages side by side in one larger image interleave without sharing a byte. */
static bool lie_side_by_side(const array *left, const array *right, int64_t distance) {
    if (array_pages(left) * array_pages(right) > 1 || !array_has_packed_rows(left) ||
        !array_has_packed_rows(right) || left->stride != right->stride || left->stride <= 0)
        return false;
    int64_t column = distance % left->stride;
    return column >= array_row_bytes(left) && column + array_row_bytes(right) <= left->stride;
}

bool job_overlaps(const job *job) {
    const array *views[] = {&job->in->part.samples, &job->out->part.samples};
    int64_t low[2], high[2];
    for (int k = 0; k < 2; k++) {
        array_reach(views[k], &low[k], &high[k]);
        low[k] += (int64_t)(uintptr_t)views[k]->base;
        high[k] += (int64_t)(uintptr_t)views[k]->base;
    }
    int first = low[1] < low[0], second = !first;
    return low[second] < high[first] &&
           !lie_side_by_side(views[first], views[second], low[second] - low[first]);
}
