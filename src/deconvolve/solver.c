#include "deconvolve/solver.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/iteration.h"
#include "deconvolve/pages.h"
#include "engine/chain.h"
#include "engine/execute.h"
#include "engine/session.h"

/* Of the memory. Each of the two convolutions gets half of the rest, for its spectrum and scratch.
 */
#define SHARE_FOR_ARRAYS 0.6

static int array_count(const solver *self) {
    return self->call->options.method == CONV_METHOD_PLAIN ? LAST : SOLVER_ARRAYS;
}

static conv_status ask_to_go_on(void *call, const conv_progress *progress, conv_error *error) {
    (void)progress;
    const deconvolution *own = call;
    return tell_progress(call, own->share_told, 0, NAN, error);
}

/* The estimate reaches past the image, so the blur is `valid` and its adjoint `full`. */
static conv_status make_plans(solver *self, const conv_filter *psf, int64_t runs,
                              conv_error *error) {
    deconvolution *call = self->call;
    conv_plan_options options = conv_plan_defaults();
    options.expected_runs = runs;
    TRY(plan_create_graph(call->context, build_ratios, call, &options, &self->plans[COMPARE],
                          error));
    TRY(plan_create_graph(call->context, build_update, call, &options, &self->plans[UPDATE],
                          error));
    options.expected_runs = 1;
    TRY(plan_create_graph(call->context, build_start, call, &options, &self->plans[START], error));

    options.expected_runs = runs;
    options.border = CONV_BORDER_ZERO;
    options.normalize = true;
    options.anchor_x = call->options.anchor_x;
    options.anchor_y = call->options.anchor_y;
    options.anchor_z = call->options.anchor_z;
    options.algorithm = call->options.algorithm;
    options.verify = call->options.verify;
    options.reproducible = call->options.reproducible;
    options.progress = call->options.progress ? ask_to_go_on : NULL;
    options.user = call;
    options.mode = CONV_MODE_FULL;
    TRY(conv_plan_create(call->context, psf, &options, &self->plans[ADJOINT], error));
    options.mode = CONV_MODE_VALID;
    options.flip = true;
    TRY(conv_plan_create(call->context, psf, &options, &self->plans[BLUR], error));
    self->plans[ADJOINT]->is_rough = self->plans[BLUR]->is_rough = true;
    return CONV_OK;
}

/* Returns the bytes of them all. */
static int64_t shape_arrays(solver *self, const conv_filter *psf) {
    int64_t bytes = 0;
    for (int k = 0; k < array_count(self); k++) {
        array *view = &self->arrays[k];
        *view = (array){.resident = self->handle->backend->memory != NULL,
                        .type = self->call->real,
                        .channels = 1,
                        .items = 1};
        for (int axis = 0; axis < FILTER_AXES; axis++)
            view->size[axis] = self->grid.size[axis] + (k >= ESTIMATE ? psf->size[axis] - 1 : 0);
        bytes += workspace_shape(view, false);
    }
    self->pages[0] = self->pages[1] = array_page(&self->arrays[IMAGE], 0, 0);
    return bytes;
}

conv_status solver_plan(solver *self, deconvolution *call, const conv_filter *psf,
                        device_handle *handle, int64_t runs, conv_error *error) {
    *self = (solver){.call = call, .handle = handle};
    int64_t extent[FILTER_AXES], size = type_size(call->real);
    memcpy(extent, call->whole.in->extent, sizeof extent);
    extent[AXIS_Z] = psf->size[AXIS_Z] > 1 ? extent[AXIS_Z] : 1;
    int64_t memory = min64(call->whole.memory, handle->device->memory);
    /* Flat tiles are as large as the host's two pages. */
    double per_sample = (double)(size * (array_count(self) + (extent[AXIS_Z] > 1 ? 0 : 2)));
    int64_t most = min64((int64_t)(SHARE_FOR_ARRAYS * (double)memory / per_sample),
                         handle->device->largest_buffer / size / 2);
    int64_t samples = tiles_cut(psf, extent, most, &self->grid);
    if (samples > most)
        return job_needs_memory(call->identity, &call->whole,
                                (int64_t)((double)samples * per_sample / SHARE_FOR_ARRAYS), error);
    self->plan_memory = (memory - shape_arrays(self, psf)) / 2;
    self->plan_memory -= array_samples(self->pages) * size;
    runs *= tile_count(&self->grid) * max64(call->options.iterations, 1);
    TRY(make_plans(self, psf, runs, error));
    for (int axis = 0; axis < FILTER_AXES; axis++)
        self->margin[axis] = chain_start(self->plans[BLUR], axis);
    return CONV_OK;
}

/* Each list ends with SOLVER_ARRAYS, and leaves out LAST where the method has none. */
static job job_of(const solver *self, const solver_array *inputs, const solver_array *results) {
    job made = {.holder = self->handle, .memory = self->plan_memory - self->plans[BLUR]->bytes};
    for (; *inputs != SOLVER_ARRAYS; inputs++)
        if ((int)*inputs < array_count(self))
            made.in[made.input_count++] = job_array_of(&self->arrays[*inputs]);
    for (; *results != SOLVER_ARRAYS; results++)
        if ((int)*results < array_count(self))
            made.out[made.result_count++] = job_array_of(&self->arrays[*results]);
    return made;
}

#define ARRAYS(...) ((const solver_array[]){__VA_ARGS__, SOLVER_ARRAYS})

conv_status solver_time(solver *self, double *ms, conv_error *error) {
    job blur = job_of(self, ARRAYS(ESTIMATE), ARRAYS(RATIOS));
    conv_plan *plan = self->plans[BLUR];
    schedule *priced;
    TRY(schedule_create(plan, &blur, self->handle, plan->options.expected_runs, &priced, error));
    *ms = 2 * schedule_ms(priced);
    schedule_destroy(priced);
    return CONV_OK;
}

conv_status solver_allocate(solver *self, conv_error *error) {
    const own_memory *memory = self->handle->backend->memory;
    for (int k = 0; k < array_count(self); k++) {
        array *view = &self->arrays[k],
              block = {.type = CONV_U8, .size = {view->item_stride, 1, 1, 1, 1}};
        TRY(memory ? memory->allocate(self->handle->device, block.width, &block.base, error)
                   : array_allocate(&block, error));
        view->base = block.base;
    }
    for (int k = 0; k < 2; k++) {
        self->pages[k].resident = false;
        TRY(array_allocate(&self->pages[k], error));
    }
    return CONV_OK;
}

void solver_release(solver *self) {
    for (int k = 0; k < SOLVER_PLANS; k++)
        conv_plan_destroy(self->plans[k]);
    for (const array *view = self->arrays; view < self->arrays + SOLVER_ARRAYS; view++)
        if (view->resident && view->base)
            self->handle->backend->memory->free(self->handle->device, view->base);
        else
            free(view->base);
    free(self->pages[0].base);
    free(self->pages[1].base);
    *self = (solver){0};
}

/* ---- Work on the device ---- */

conv_status solver_put(const solver *self, const array *page, solver_array to, int64_t z,
                       conv_error *error) {
    array target = array_page(&self->arrays[to], 0, z);
    return session_copy(self->handle->backend, self->handle->device, page, &target, error);
}

conv_status solver_get(const solver *self, solver_array from, const int64_t first[FILTER_AXES],
                       const array *page, conv_error *error) {
    array source = self->arrays[from];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        source = array_slice(source, axis, first[axis], page->size[axis]);
    return session_copy(self->handle->backend, self->handle->device, &source, page, error);
}

/* The report names the convolutions' kernels, and adds up their times. */
static conv_status convolve(const solver *self, solver_array from, solver_array to,
                            conv_error *error) {
    job job = job_of(self, ARRAYS(from), ARRAYS(to));
    conv_report *report = self->call->report, own;
    execution call;
    execution_init(&call, self->plans[from == RATIOS ? ADJOINT : BLUR], &own);
    own = *report;
    conv_status status = execute(&call, &job, error);
    own.largest_error = fmax(own.largest_error, report->largest_error);
    *report = own;
    return status;
}

static conv_status calculate(const solver *self, solver_plan_kind plan, job job, double mean,
                             double momentum, conv_error *error) {
    iteration_set_parameters(&job, mean, momentum);
    execution call;
    execution_init(&call, self->plans[plan], NULL);
    return execute(&call, &job, error);
}

static double divergence(double seen, double expected) {
    expected = fmax(expected, 0x1p-126);
    return (seen > 0 ? seen * log(seen / expected) : 0) + expected - seen;
}

static conv_status measure_fit(const solver *self, double *fit, conv_error *error) {
    double sum = 0, valid = 0, background = self->call->options.background;
    TRY(convolve(self, array_count(self) > LAST ? LAST : ESTIMATE, RATIOS, error));
    for (int64_t first[FILTER_AXES] = {0}; first[AXIS_Z] < self->grid.size[AXIS_Z];
         first[AXIS_Z]++) {
        TRY(solver_get(self, IMAGE, first, &self->pages[0], error));
        TRY(solver_get(self, RATIOS, first, &self->pages[1], error));
        FOR_EACH_PAIR(&self->pages[0], &self->pages[1], {
            valid += !isnan(*sample);
            sum += isnan(*sample) ? 0 : divergence(*sample, *other + background);
        })
    }
    *fit = sum / fmax(valid, 1);
    return CONV_OK;
}

conv_status solver_iterate(const solver *self, double mean, conv_error *error) {
    deconvolution *call = self->call;
    const int iterations = call->options.iterations;
    const job start = job_of(self, &(solver_array){SOLVER_ARRAYS}, ARRAYS(ESTIMATE, LAST));
    const job compare = job_of(self, ARRAYS(RATIOS, IMAGE), ARRAYS(RATIOS));
    const job update =
        job_of(self, ARRAYS(ESTIMATE, LAST, CORRECTIONS, COVERAGES), ARRAYS(ESTIMATE, LAST));
    TRY(convolve(self, RATIOS, COVERAGES, error));
    TRY(calculate(self, START, start, mean, 0, error));
    for (int iteration = 1; iteration <= iterations; iteration++) {
        /* Nesterov's momentum, except in the last iteration, whose estimate is the result. */
        double momentum = iteration == iterations ? 0 : (iteration - 1.0) / (iteration + 2.0);
        double fit = NAN;
        TRY(convolve(self, ESTIMATE, RATIOS, error));
        TRY(calculate(self, COMPARE, compare, mean, 0, error));
        TRY(tell_progress(call, (iteration - 0.5) / iterations, 0, fit, error));
        TRY(convolve(self, RATIOS, CORRECTIONS, error));
        TRY(calculate(self, UPDATE, update, mean, momentum, error));
        if (call->options.measures_fit)
            TRY(measure_fit(self, &fit, error));
        TRY(tell_progress(call, (double)iteration / iterations, iteration, fit, error));
    }
    return CONV_OK;
}
