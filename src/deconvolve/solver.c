#include "deconvolve/solver.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/iteration.h"
#include "deconvolve/steps.h"
#include "deconvolve/survey.h"
#include "engine/chain.h"
#include "engine/schedule.h"
#include "os/memory.h"

/* Of the memory. Each of the two convolutions gets half of the rest, for its spectrum and scratch.
 */
#define SHARE_FOR_ARRAYS 0.6

/* Of the mean. Where a transform's error follows the whole image, it cannot tell less light from
 * none, so no ratio divides by less. */
#define LEAST_NARROW_LIGHT 1e-6

/* The first iteration spreads each sample over the PSF and blurs it again, which leaves it at least
 * its share by the PSF's volume. A later ratio of several times that volume comes from rounding. */
#define LARGEST_RATIO_PER_WEIGHT 4
#define LARGEST_FIRST_RATIO 0x1p100

/* An iteration's arithmetic is the same in every deconvolution, and a GPU's kernels for it stay in
 * the disk cache. So they are worth building long before one call repays that. */
enum { CALLS_SHARING_A_KERNEL = 1000 };

enum { ARRAY_ALIGNMENT = 4096 };

#define ARRAYS(...) ((const solver_array[]){__VA_ARGS__, SOLVER_ARRAYS})

static int array_count(const solver *self) {
    return self->call->options.method == CONV_METHOD_PLAIN ? LAST : SOLVER_ARRAYS;
}

device_handle *solver_holder(const solver *self) {
    return self->arrays->resident || !self->handle->backend->memory ? self->handle
                                                                    : self->call->cpu;
}

/* Each list ends with SOLVER_ARRAYS, and leaves out LAST where the method has none. */
static job job_of(const solver *self, const solver_array *inputs, const solver_array *results) {
    job made = job_on(self->call, solver_holder(self));
    for (; *inputs != SOLVER_ARRAYS; inputs++)
        if ((int)*inputs < array_count(self))
            job_read(&made, &self->arrays[*inputs]);
    for (; *results != SOLVER_ARRAYS; results++)
        if ((int)*results < array_count(self))
            job_write(&made, &self->arrays[*results]);
    return made;
}

/* Arrays that do not fit a GPU travel to it in the engine's tiles. */
static job convolution_of(const solver *self, solver_array from, solver_array to) {
    job made = job_of(self, ARRAYS(from), ARRAYS(to));
    made.holder = made.holder == self->handle ? self->handle : NULL;
    made.memory = self->plan_memory - self->plans[BLUR]->bytes;
    return made;
}

/* ---- Plans ---- */

static conv_status ask_to_go_on(void *call, const conv_progress *progress, conv_error *error) {
    (void)progress;
    return tell_progress(call, 0, NAN, error);
}

static int anchor_along(const deconvolution *call, int axis, int given) {
    return given == -1 ? call->psf->anchor[axis] : given;
}

/* The estimate reaches past the image, so the blur is `valid` and its adjoint `full`. */
static conv_status plan_convolutions(solver *self, bool is_rough, conv_error *error) {
    deconvolution *call = self->call;
    conv_plan_options options = conv_plan_defaults();
    options.expected_runs = self->runs;
    options.border = CONV_BORDER_ZERO;
    options.normalize = true;
    options.anchor_x = anchor_along(call, AXIS_X, call->options.anchor_x);
    options.anchor_y = anchor_along(call, AXIS_Y, call->options.anchor_y);
    options.anchor_z = anchor_along(call, AXIS_Z, call->options.anchor_z);
    options.algorithm = call->options.algorithm;
    options.verify = call->options.verify;
    options.reproducible = call->options.reproducible;
    options.progress = call->options.progress ? ask_to_go_on : NULL;
    options.user = call;
    for (solver_step step = BLUR; step <= ADJOINT; step++) {
        options.mode = step == BLUR ? CONV_MODE_VALID : CONV_MODE_FULL;
        options.flip = step == BLUR;
        conv_plan_destroy(self->plans[step]);
        TRY(conv_plan_create(call->context, call->psf, &options, &self->plans[step], error));
        self->plans[step]->is_rough = is_rough;
    }
    return CONV_OK;
}

static conv_status make_plans(solver *self, const solver_task *task, conv_error *error) {
    static graph_builder *const builders[] = {[MASK] = build_mask,
                                              [START] = build_start,
                                              [COMPARE] = build_ratios,
                                              [UPDATE] = build_update};
    conv_plan_options options = conv_plan_defaults();
    for (solver_step step = 0; step < BLUR; step++) {
        options.expected_runs =
            step < COMPARE ? task->volumes : CALLS_SHARING_A_KERNEL * self->runs;
        TRY(plan_create_graph(self->call->context, builders[step], NULL, &options,
                              &self->plans[step], error));
    }
    return plan_convolutions(self, self->call->options.verify == CONV_VERIFY_NONE, error);
}

/* ---- Arrays ---- */

static int64_t bytes_of(const array *view) {
    return round_up(view->items * view->item_stride, ARRAY_ALIGNMENT);
}

/* Returns the bytes of them all. */
static int64_t shape_arrays(solver *self, const int64_t size[AXES]) {
    int64_t bytes = 0;
    for (int k = 0; k < array_count(self); k++) {
        array *view = &self->arrays[k];
        *view = (array){.type = self->call->real};
        memcpy(view->size, size, sizeof view->size);
        for (int axis = 0; axis < FILTER_AXES && k >= ESTIMATE; axis++)
            view->size[axis] += self->call->psf->size[axis] - 1;
        workspace_shape(view, false);
        bytes += bytes_of(view);
    }
    return bytes;
}

static conv_status place_arrays(solver *self, int64_t bytes, conv_error *error) {
    const deconvolution *call = self->call;
    const device *device = self->handle->device;
    const int64_t cap = call->whole.memory, on_device = min64(cap, device->memory);
    const int64_t needed = (int64_t)((double)bytes / SHARE_FOR_ARRAYS);
    const bool resident = self->handle->backend->memory && needed <= on_device &&
                          bytes_of(&self->arrays[ESTIMATE]) <= device->largest_buffer / 2;
    if (call->whole.holder && !resident)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "this deconvolution needs %lld MiB on the GPU, but it or the memory cap leaves "
                    "%lld; give the array in host memory, from where it goes in tiles",
                    (long long)divide_up(needed, MIB), (long long)(on_device / MIB));
    for (int k = 0; k < array_count(self); k++)
        self->arrays[k].resident = resident;
    self->is_in_file = needed > cap;
    const int64_t held = self->is_in_file ? (int64_t)((1 - SHARE_FOR_ARRAYS) * (double)cap) : bytes;
    self->plan_memory = (resident ? on_device - held : min64(cap - held, device->memory)) / 2;
    /* A convolution needs its weights, and may need the inputs of one output twice over. */
    const int64_t for_plan =
        self->plans[BLUR]->bytes + 2 * filter_volume(call->psf) * type_size(call->real);
    const int64_t least = max64(min64(needed, step_least_memory(call, &self->arrays[ESTIMATE])),
                                (int64_t)(2 * (double)for_plan / (1 - SHARE_FOR_ARRAYS)));
    /* What the caller holds grows with the cap. */
    const double growth = (double)call->context->memory / (double)max64(cap, 1);
    return cap >= least ? CONV_OK
                        : job_needs_memory(self->plans[START], &call->whole,
                                           (int64_t)(growth * (double)least), error);
}

/* Allocates nothing. Release it after a failure too. */
static conv_status plan_solver(solver *self, deconvolution *call, const solver_task *task,
                               device_handle *handle, conv_error *error) {
    *self = (solver){.call = call, .handle = handle, .runs = task->iterations};
    TRY(make_plans(self, task, error));
    return place_arrays(self, shape_arrays(self, task->size), error);
}

static conv_status map_arrays(solver *self, conv_error *error) {
    array *file = &self->call->scratch;
    file->width = 0;
    for (int k = 0; k < array_count(self); k++)
        file->width += bytes_of(&self->arrays[k]);
    char *next = file->base = memory_map_scratch(file->width);
    if (!next)
        return FAIL(error, CONV_ERROR_DATA,
                    "cannot keep %lld MiB in a scratch file: %s; set TMPDIR to a folder with room, "
                    "or raise the memory cap",
                    (long long)divide_up(file->width, MIB), strerror(errno));
    for (int k = 0; k < array_count(self); next += bytes_of(&self->arrays[k++]))
        self->arrays[k].base = next;
    return CONV_OK;
}

static conv_status allocate_arrays(solver *self, conv_error *error) {
    if (self->is_in_file)
        return map_arrays(self, error);
    for (array *view = self->arrays; view < self->arrays + array_count(self); view++) {
        array block = {.type = CONV_U8, .size = {bytes_of(view), 1, 1, 1, 1}};
        TRY(view->resident ? self->handle->backend->memory->allocate(
                                 self->handle->device, block.width, &block.base, error)
                           : array_allocate(&block, error));
        view->base = block.base;
    }
    return CONV_OK;
}

static void release(solver *self) {
    array *file = &self->call->scratch;
    for (int k = 0; k < SOLVER_STEPS; k++)
        conv_plan_destroy(self->plans[k]);
    for (const array *view = self->arrays; view < self->arrays + SOLVER_ARRAYS; view++)
        if (view->resident && view->base)
            self->handle->backend->memory->free(self->handle->device, view->base);
        else if (!self->is_in_file)
            free(view->base);
    if (file->base)
        memory_unmap_scratch(file->base, file->width);
    file->base = NULL;
}

array solver_middle(const solver *self, solver_array which) {
    array view = self->arrays[which];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        array_narrow(&view, axis, chain_start(self->plans[BLUR], axis),
                     self->arrays[IMAGE].size[axis]);
    return view;
}

/* ---- The device ---- */

typedef struct priced_task {
    deconvolution *call;
    const solver_task *task;
} priced_task;

static conv_status time_on(void *user, device_handle *handle, double *ms, conv_error *error) {
    const priced_task *work = user;
    solver trial;
    schedule *priced = NULL;
    conv_status status = plan_solver(&trial, work->call, work->task, handle, error);
    if (status == CONV_OK) {
        const job blur = convolution_of(&trial, ESTIMATE, RATIOS);
        status = schedule_create(trial.plans[BLUR], &blur, handle, trial.runs, &priced, error);
    }
    if (status == CONV_OK)
        *ms = 2 * schedule_ms(priced);
    schedule_destroy(priced);
    release(&trial);
    return status;
}

conv_status solver_run(deconvolution *call, const solver_task *task, conv_error *error) {
    const box image = box_of_size(task->size);
    const device_choice choice = {time_on, &(priced_task){call, task},
                                  2 * box_samples(&image) * type_size(call->real),
                                  (double)task->volumes};
    for (const conv_report before = *call->report;; *call->report = before) {
        device_handle *handle = call->whole.holder;
        if (!handle)
            TRY(device_choose(call->context, &choice, &handle, error));
        solver own;
        conv_status status = plan_solver(&own, call, task, handle, error);
        if (status == CONV_OK)
            status = allocate_arrays(&own, error);
        if (status == CONV_OK)
            status = task->run(&own, task->user, error);
        release(&own);
        if (call->is_cancelled || call->whole.holder ||
            !device_fall_back(call->context, handle, status))
            return status;
    }
}

/* ---- Iterating ---- */

/* The report names the convolutions' kernels, and adds up their times. Its largest error is the
 * blur's, in the caller's units; the adjoint is verified too, but works on ratios. */
static conv_status convolve(const solver *self, solver_array from, solver_array to,
                            conv_error *error) {
    const job whole = convolution_of(self, from, to);
    const solver_step step = from == RATIOS ? ADJOINT : BLUR;
    conv_report *report = self->call->report;
    const double error_so_far = report->largest_error;
    const conv_status status =
        step_run(self->call, self->plans[step], &whole, self->is_in_file, report, error);
    report->largest_error = fmax(
        error_so_far, step == BLUR ? ldexp(report->largest_error, -self->levels->exponent) : 0);
    return status;
}

static conv_status calculate(const solver *self, solver_step step, const job *whole,
                             conv_error *error) {
    return step_run(self->call, self->plans[step], whole, self->is_in_file, &(conv_report){0},
                    error);
}

conv_status solver_start(solver *self, const levels *found, conv_error *error) {
    const bool is_rough = found->is_narrow && self->call->options.verify == CONV_VERIFY_NONE;
    self->levels = found;
    if (self->plans[BLUR]->is_rough != is_rough)
        TRY(plan_convolutions(self, is_rough, error));
    const job mask = job_of(self, ARRAYS(IMAGE), ARRAYS(RATIOS));
    job start = job_of(self, &(solver_array){SOLVER_ARRAYS}, ARRAYS(ESTIMATE, LAST));
    start.parameters[0] = fmax(solver_units(self, found->mean), LEAST_ESTIMATE);
    TRY(calculate(self, MASK, &mask, error));
    TRY(convolve(self, RATIOS, COVERAGES, error));
    return calculate(self, START, &start, error);
}

conv_status solver_predict(const solver *self, conv_error *error) {
    return convolve(self, ESTIMATE, RATIOS, error);
}

conv_status solver_predict_result(const solver *self, conv_error *error) {
    return convolve(self, array_count(self) > LAST ? LAST : ESTIMATE, RATIOS, error);
}

conv_status solver_correct(const solver *self, int iteration, bool is_last, conv_error *error) {
    deconvolution *call = self->call;
    const double mean = solver_units(self, self->levels->mean);
    job compare = job_of(self, ARRAYS(RATIOS, IMAGE), ARRAYS(RATIOS));
    compare.parameters[RATIOS_BACKGROUND] = solver_units(self, call->options.background);
    compare.parameters[RATIOS_LEAST_LIGHT] =
        fmax(self->levels->is_narrow ? LEAST_NARROW_LIGHT * mean : 0, LEAST_ESTIMATE);
    compare.parameters[RATIOS_LARGEST] =
        iteration == 1 ? LARGEST_FIRST_RATIO
                       : LARGEST_RATIO_PER_WEIGHT * (double)filter_volume(call->psf);
    job update =
        job_of(self, ARRAYS(ESTIMATE, LAST, CORRECTIONS, COVERAGES), ARRAYS(ESTIMATE, LAST));
    /* Nesterov's momentum, except in the last iteration, whose estimate is the result. */
    update.parameters[0] = is_last ? 0 : (iteration - 1.0) / (iteration + 2.0);
    TRY(calculate(self, COMPARE, &compare, error));
    TRY(tell_progress(call, 0, NAN, error));
    TRY(convolve(self, RATIOS, CORRECTIONS, error));
    return calculate(self, UPDATE, &update, error);
}

static double mean_divergence(const array *image, const array *blurred, double background) {
    double sum = 0, valid = 0;
    for (int64_t k = 0; k < array_samples(image); k++) {
        const double seen = sample_load(image->base, image->type, k);
        const double expected =
            fmax(sample_load(blurred->base, blurred->type, k) + background, LEAST_ESTIMATE);
        valid += !isnan(seen);
        sum += isnan(seen) ? 0 : (seen > 0 ? seen * log(seen / expected) : 0) + expected - seen;
    }
    return sum / fmax(valid, 1);
}

conv_status solver_fit(const solver *self, double *fit, conv_error *error) {
    deconvolution *call = self->call;
    const solver_array none = SOLVER_ARRAYS;
    array image = {0}, blurred = {0};
    TRY(solver_predict_result(self, error));
    conv_status status = survey_lattice(call, job_of(self, ARRAYS(IMAGE), &none), &image, error);
    if (status == CONV_OK)
        status = survey_lattice(call, job_of(self, ARRAYS(RATIOS), &none), &blurred, error);
    if (status == CONV_OK)
        *fit =
            ldexp(mean_divergence(&image, &blurred, solver_units(self, call->options.background)),
                  -self->levels->exponent);
    free(image.base);
    free(blurred.base);
    return status;
}
