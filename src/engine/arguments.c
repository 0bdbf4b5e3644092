#include "engine/arguments.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/shapes.h"

enum { ALIGNMENT_THAT_MATTERS = 16 };

#define DIFFERENT_SHAPES "the input and output differ in size, channels, alpha or kind of memory"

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

static conv_status check_array(const job *job, const job_array *given, conv_error *error) {
    if ((unsigned)given->encoding.alpha > CONV_ALPHA_MASK)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown kind of alpha %d",
                    (int)given->encoding.alpha);
    if (job_colours(given) < 1)
        return FAIL(error, CONV_ERROR_ARGUMENT, "alpha or a mask needs a channel beside it");
    if (given->part.samples.resident != job->in->part.samples.resident)
        return FAIL(error, CONV_ERROR_ARGUMENT, DIFFERENT_SHAPES);
    return CONV_OK;
}

/* A mean's array is repeated over the results that it stands for. */
static conv_status take_mean(const int64_t extent[AXES], job_array *mean, conv_error *error) {
    array *samples = &mean->part.samples;
    if (samples->type != CONV_F64 || mean->encoding.alpha != CONV_ALPHA_NONE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a mean is f64, and has no alpha");
    for (int axis = 0; axis < AXES; axis++)
        if (samples->size[axis] == 1) {
            samples->size[axis] = extent[axis];
            samples->strides[axis] = 0;
        }
    *mean = job_array_of(samples);
    mean->encoding.type = CONV_F32;
    return CONV_OK;
}

static conv_status check_result(const conv_plan *plan, const job *job, const int64_t extent[AXES],
                                const job_array *out, conv_error *error) {
    const conv_alpha alpha = job_alpha_source(job)->encoding.alpha;
    const bool has_size = memcmp(extent, out->extent, sizeof out->extent) == 0;
    if (!has_size && memcmp(extent, job->in->extent, sizeof out->extent) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s the output's size must be %" PRId64 "x%" PRId64 "x%" PRId64,
                    plan->options.mode == CONV_MODE_SAME ? "here" : "in this mode", extent[AXIS_X],
                    extent[AXIS_Y], extent[AXIS_Z]);
    const bool may_drop_alpha = plan->formula && out->encoding.alpha == CONV_ALPHA_NONE;
    if (!has_size || extent[AXIS_ITEM] != out->part.samples.items ||
        extent[AXIS_CHANNEL] != job_colours(out) ||
        (alpha != out->encoding.alpha && !may_drop_alpha))
        return FAIL(error, CONV_ERROR_ARGUMENT, DIFFERENT_SHAPES);
    return CONV_OK;
}

/* Any plan but a chain or a formula has its shapes checked against its graph. */
static conv_status check_shapes(const conv_plan *plan, job *job, conv_error *error) {
    for (int k = 0; k < job->input_count; k++)
        TRY(check_array(job, &job->in[k], error));
    for (int k = 0; k < job->result_count; k++) {
        TRY(check_array(job, &job->out[k], error));
        for (int axis = 0; axis < AXES; axis++)
            if (job->out[k].part.samples.strides[axis] == 0)
                return FAIL(error, CONV_ERROR_ARGUMENT, "an output's stride must not be 0");
    }
    if (plan->link_count == 0 && !plan->formula)
        return CONV_OK;
    int64_t extent[AXES];
    TRY(plan_broadcast(plan, job, extent, error));
    TRY(plan_resize(plan, extent, error));
    for (int k = 0; k < job->result_count; k++) {
        if (job->is_mean)
            TRY(take_mean(extent, &job->out[k], error));
        TRY(check_result(plan, job, extent, &job->out[k], error));
    }
    if (!plan->outside)
        return CONV_OK;
    if (job->in->encoding.alpha != job->out->encoding.alpha)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a region keeps the pixels around it, so the output must have the first "
                    "input's kind of alpha");
    return check_result(plan, job, extent, job->in, error);
}

static bool can_hold(conv_type type, double value) {
    if (type_is_float(type))
        return !isfinite(value) || isfinite(type_round_float(type, value));
    return value == rint(value) && value >= facts_of(type)->lowest &&
           value <= facts_of(type)->highest;
}

static conv_status check_encodings(const conv_plan *plan, const job *job, conv_error *error) {
    bool has_missing = false;
    for (const job_array *in = job->in; in < job->in + job->input_count; in++) {
        const conv_type type = in->encoding.type;
        if (plan->options.linear && type != CONV_U8 && type != CONV_U16)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "linear light is for u8 and u16 samples in sRGB, but these are %s",
                        type_name(type));
        has_missing |= encoding_has_missing(&in->encoding);
    }
    for (int k = 0; k < job->result_count; k++) {
        const encoding *out = &job->out[k].encoding;
        if (out->has_nodata && !can_hold(out->type, out->nodata))
            return FAIL(
                error, CONV_ERROR_ARGUMENT,
                "the type %s cannot hold the nodata value %.17g; choose another type or value",
                type_name(out->type), out->nodata);
        if (has_missing && !out->has_nodata && job->out->encoding.alpha != CONV_ALPHA_MASK &&
            !type_is_float(out->type))
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the input has missing samples, so a %s output needs a nodata value",
                        type_name(out->type));
    }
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
    int number = 0;
    for (int k = 0; k < job->input_count + job->result_count; k++) {
        const job_array *each =
            k < job->input_count ? &job->in[k] : &job->out[k - job->input_count];
        int own;
        TRY(backend->memory->locate(&each->part.samples, &own, error));
        if (k > 0 && own != number)
            return FAIL(error, CONV_ERROR_ARGUMENT, "the images are on CUDA devices %d and %d",
                        number, own);
        number = own;
    }
    if (context->named_number != DEFAULT_DEVICE && context->named_number != number)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an image is on CUDA device %d, but the context uses device %d", number,
                    context->named_number);
    return device_open(context, CUDA_BACKEND, number, &job->holder, error);
}

conv_status job_begin(const conv_plan *plan, int input_count, int result_count, job *job,
                      conv_error *error) {
    if (input_count != plan->input_count || result_count != plan->result_count)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the plan has %d inputs and %d results, but was given %d and %d",
                    plan->input_count, plan->result_count, input_count, result_count);
    memset(job, 0, offsetof(struct job, in));
    job->input_count = input_count;
    job->result_count = result_count;
    job->memory = plan->context->memory - plan->bytes;
    job->is_mean = plan->is_mean;
    memset(job->in, 0, (size_t)input_count * sizeof *job->in);
    memset(job->out, 0, (size_t)result_count * sizeof *job->out);
    return CONV_OK;
}

conv_status job_check(const conv_plan *plan, job *job, conv_error *error) {
    TRY(check_shapes(plan, job, error));
    TRY(check_encodings(plan, job, error));
    return job->in->part.samples.resident ? find_holder(plan, job, error) : CONV_OK;
}

conv_status job_array_from(const conv_array *given, bool has_data, job_array *taken,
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

conv_status job_finish(const conv_plan *plan, const job_array *together, job *job,
                       conv_error *error) {
    if (job_colours(together) % job->result_count != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the output needs %d channels for each of the input's", job->result_count);
    job_set_results(job, together);
    for (int index = 0; index < plan->link_count; index++) {
        int64_t members = plan->links[index].filter->members, items = job->in->part.samples.items;
        if (members > 1 && members != items)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the bank has %" PRId64 " filters, but the array has %" PRId64 " items",
                        members, items);
    }
    return job_check(plan, job, error);
}

conv_status job_from_arrays(conv_plan *plan, const conv_array *in, const conv_array *out,
                            bool has_data, job *job, conv_error *error) {
    if (!plan || !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the plan or an image is NULL");
    job_array together;
    TRY(job_begin(plan, 1, plan->result_count, job, error));
    TRY(job_array_from(in, has_data, job->in, error));
    TRY(job_array_from(out, has_data, &together, error));
    return job_finish(plan, &together, job, error);
}

/* Two pages side by side in one larger image interleave without sharing a byte. */
static bool lie_side_by_side(const array *left, const array *right, int64_t distance) {
    if (array_pages(left) * array_pages(right) > 1 || !array_has_packed_rows(left) ||
        !array_has_packed_rows(right) || left->stride != right->stride || left->stride <= 0)
        return false;
    int64_t column = distance % left->stride;
    return column >= array_row_bytes(left) && column + array_row_bytes(right) <= left->stride;
}

static bool overlap(const array *one, const array *other) {
    const array *views[] = {one, other};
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

bool job_overlaps(const job *job) {
    for (int i = 0; i < job->input_count; i++)
        for (int k = 0; k < job->result_count; k++)
            if (overlap(&job->in[i].part.samples, &job->out[k].part.samples))
                return true;
    return false;
}
