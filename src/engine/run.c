/* Running and timing a plan on images in memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/timing.h"
#include "core/image.h"
#include "engine/planner.h"
#include "serial/verify.h"

static conv_status take_view(const conv_image *given, conv_image *view, conv_error *error) {
    TRY(image_check_shape(given, error));
    *view = *given;
    if (view->stride == 0)
        view->stride = image_row_bytes(view);
    int size = type_size(view->type);
    if (!view->data)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the image's data is NULL");
    if (view->stride < image_row_bytes(view) || view->stride > INT64_MAX / 2 / view->height)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a stride of %" PRId64 " bytes does not suit rows of %" PRId64 " bytes",
                    view->stride, image_row_bytes(view));
    if (view->stride % size != 0 || (uintptr_t)view->data % (unsigned)size != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the data and stride of a %s image must be multiples of %d bytes",
                    type_name(view->type), size);
    if ((unsigned)view->memory > CONV_MEMORY_CUDA)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown kind of memory %d", (int)view->memory);
    return CONV_OK;
}

/* Two views side by side in one larger image interleave without sharing a byte. */
static bool overlap(const conv_image *a, const conv_image *b) {
    if ((uintptr_t)a->data > (uintptr_t)b->data) {
        const conv_image *first = b;
        b = a;
        a = first;
    }
    int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    if (distance >= image_extent(a))
        return false;
    int64_t column = distance % a->stride;
    return a->stride != b->stride || column < image_row_bytes(a) ||
           column + image_row_bytes(b) > a->stride;
}

static conv_status take_images(const conv_plan *plan, const conv_image *in, const conv_image *out,
                               band *whole, conv_error *error) {
    if (!plan || !in || !out)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the plan or an image is NULL");
    *whole = (band){0};
    TRY(take_view(in, &whole->in, error));
    TRY(take_view(out, &whole->out, error));
    if (in->width != out->width || in->height != out->height || in->channels != out->channels ||
        in->alpha != out->alpha || in->memory != out->memory)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the input and output differ in size, channels, alpha or kind of memory");
    if (in->memory == CONV_MEMORY_HOST)
        return CONV_OK;
    if (overlap(&whole->in, &whole->out))
        return FAIL(error, CONV_ERROR_ARGUMENT, "images in CUDA memory must not overlap");
    if (plan->options.verify != CONV_VERIFY_NONE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "only images in host memory can be verified");
    return CONV_OK;
}

static conv_status filter(const choice *chosen, const band *whole, conv_report *report,
                          conv_error *error) {
    double start = clock_ms();
    report->clamped = 0;
    TRY(chosen->backend->run(chosen->device, &chosen->code, whole, &report->clamped, error));
    report->filter_ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status verify(const conv_plan *plan, const choice *chosen, const band *whole,
                          conv_report *report, conv_error *error) {
    verdict result = {0};
    verify_band(chosen->code.task, whole, 0, plan->options.verify, chosen->code.variant->algorithm,
                plan->context->pool, &result);
    report->largest_error = result.largest_error;
    return verdict_status(&result, error);
}

static conv_status run_apart(conv_plan *plan, const band *whole, conv_report *report,
                             conv_error *error) {
    choice chosen;
    TRY(planner_choose(plan, whole, &chosen, report, error));
    TRY(filter(&chosen, whole, report, error));
    return verify(plan, &chosen, whole, report, error);
}

static conv_status run_from_copy(conv_plan *plan, const band *whole, conv_report *report,
                                 conv_error *error) {
    if (image_row_bytes(&whole->in) * whole->in.height > plan->context->memory / 2)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the images overlap, and the memory cap leaves no room to copy the input");
    band copy = *whole;
    TRY(image_allocate(&copy.in, error));
    pool_copy(plan->context->pool, &whole->in, &copy.in);
    conv_status status = run_apart(plan, &copy, report, error);
    free(copy.in.data);
    return status;
}

conv_status conv_run(conv_plan *plan, const conv_image *in, const conv_image *out,
                     conv_report *report, conv_error *error) {
    conv_report unwanted;
    report = report ? report : &unwanted;
    *report = (conv_report){0};
    band whole;
    TRY(take_images(plan, in, out, &whole, error));
    return overlap(&whole.in, &whole.out) ? run_from_copy(plan, &whole, report, error)
                                          : run_apart(plan, &whole, report, error);
}

conv_status conv_run_on_stream(conv_plan *plan, const conv_image *in, const conv_image *out,
                               void *stream, conv_error *error) {
    band whole;
    TRY(take_images(plan, in, out, &whole, error));
    if (in->memory != CONV_MEMORY_CUDA)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a stream takes only images in CUDA memory");
    choice chosen;
    conv_report unwanted;
    TRY(planner_choose(plan, &whole, &chosen, &unwanted, error));
    return chosen.backend->enqueue(chosen.device, &chosen.code, &whole, stream, error);
}

typedef struct timed_run {
    const choice *chosen;
    const band *whole;
    conv_report *report;
} timed_run;

static conv_status time_run(void *argument, double *ms, conv_error *error) {
    timed_run *run = argument;
    TRY(filter(run->chosen, run->whole, run->report, error));
    *ms = run->report->filter_ms;
    return CONV_OK;
}

conv_status conv_measure(conv_plan *plan, const conv_image *in, const conv_image *out,
                         conv_timings *timings, conv_report *report, conv_error *error) {
    conv_report unwanted;
    report = report ? report : &unwanted;
    *report = (conv_report){0};
    band whole;
    TRY(take_images(plan, in, out, &whole, error));
    if (!timings || in->memory != CONV_MEMORY_HOST || overlap(&whole.in, &whole.out))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "conv_measure takes two separate host images and a place for the timings");
    *timings = (conv_timings){0};
    choice chosen;
    TRY(planner_choose(plan, &whole, &chosen, report, error));
    TRY(chosen.backend->measure(chosen.device, &chosen.code, &whole, timings, error));
    timed_run run = {&chosen, &whole, report};
    TRY(timing_median(time_run, &run, &timings->total_ms, error));
    if (!chosen.backend->transfer_ms)
        timings->kernel_ms = timings->total_ms;
    return verify(plan, &chosen, &whole, report, error);
}
