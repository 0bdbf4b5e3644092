#include "engine/deconvolve/solver.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/deconvolve/pages.h"
#include "engine/execute.h"
#include "engine/session.h"

/* Of the memory. Each of the two plans gets half of the rest, for its spectrum and scratch. */
#define SHARE_FOR_ARRAYS 0.6

/* Of the image's mean. A transform cannot tell less light from none, so no ratio divides by less.
 * The estimate stays above subnormal numbers, which are slow, and far below an overflow. */
#define LEAST_LIGHT 1e-6
#define LEAST_ESTIMATE 1e-20
#define LARGEST_ESTIMATE 1e30

static int array_count(const solver *self) {
    return self->task->options.method == CONV_METHOD_PLAIN ? LAST : SOLVER_ARRAYS;
}

static conv_status make_plan(const solver *self, const conv_filter *psf, conv_mode mode,
                             int64_t runs, conv_plan **plan, conv_error *error) {
    const conv_deconvolve_options *asked = &self->task->options;
    conv_plan_options options = conv_plan_defaults();
    options.mode = mode;
    options.flip = mode == CONV_MODE_VALID;
    options.border = CONV_BORDER_ZERO;
    options.normalize = true;
    options.anchor_x = asked->anchor_x;
    options.anchor_y = asked->anchor_y;
    options.anchor_z = asked->anchor_z;
    options.algorithm = asked->algorithm;
    options.verify = asked->verify;
    options.reproducible = asked->reproducible;
    options.expected_runs = runs;
    TRY(conv_plan_create(self->task->context, psf, &options, plan, error));
    (*plan)->is_rough = true;
    return CONV_OK;
}

/* Returns the bytes of them all. */
static int64_t shape_arrays(solver *self, const conv_filter *psf) {
    workspace space = {.resident = self->place->owner->memory != NULL};
    for (int k = 0; k < array_count(self); k++) {
        array like = {.type = self->task->real, .channels = 1, .items = 1};
        for (int axis = 0; axis < FILTER_AXES; axis++)
            like.size[axis] = self->grid.size[axis] + (k >= ESTIMATE ? psf->size[axis] - 1 : 0);
        self->arrays[k] = workspace_take(&space, like, false);
        self->arrays[k].offset = 0;
    }
    self->pages[0] = self->pages[1] = array_page(&self->arrays[IMAGE], 0, 0);
    return space.peak;
}

conv_status solver_plan(solver *self, deconvolution *task, const conv_filter *psf, site *place,
                        int64_t runs, conv_error *error) {
    *self = (solver){.task = task, .place = place};
    int64_t extent[FILTER_AXES], size = type_size(task->real);
    memcpy(extent, task->whole.extent, sizeof extent);
    extent[AXIS_Z] = psf->size[AXIS_Z] > 1 ? extent[AXIS_Z] : 1;
    int64_t memory = min64(task->whole.memory, place->device->memory);
    /* Flat tiles are as large as the host's two pages. */
    double per_sample = (double)(size * (array_count(self) + (extent[AXIS_Z] > 1 ? 0 : 2)));
    int64_t most = min64((int64_t)(SHARE_FOR_ARRAYS * (double)memory / per_sample),
                         place->device->largest_buffer / size / 2);
    int64_t samples = tiles_cut(psf, extent, most, &self->grid);
    if (samples > most)
        return job_needs_memory(task->identity, &task->whole,
                                (int64_t)((double)samples * per_sample / SHARE_FOR_ARRAYS), error);
    self->plan_memory = (memory - shape_arrays(self, psf)) / 2;
    self->plan_memory -= array_samples(self->pages) * size;
    runs *= tile_count(&self->grid) * max64(task->options.iterations, 1);
    TRY(make_plan(self, psf, CONV_MODE_VALID, runs, &self->blur, error));
    TRY(make_plan(self, psf, CONV_MODE_FULL, runs, &self->adjoint, error));
    for (int axis = 0; axis < FILTER_AXES; axis++)
        self->margin[axis] = link_start(self->blur, 0, axis);
    return CONV_OK;
}

static job job_between(const solver *self, solver_array from, solver_array to) {
    const array *in = &self->arrays[from];
    encoding kind = {.type = in->type, .nodata = NAN};
    return (job){{.samples = *in},
                 {.samples = self->arrays[to]},
                 kind,
                 kind,
                 {in->width, in->height, in->depth},
                 self->place,
                 .memory = self->plan_memory - self->blur->bytes};
}

conv_status solver_time(solver *self, double *ms, conv_error *error) {
    job work = job_between(self, ESTIMATE, RATIOS);
    int64_t runs = self->blur->options.expected_runs;
    schedule *draft;
    TRY(schedule_draft(self->blur, &work, self->place, runs, &draft, error));
    *ms = 2 * (draft->setup_ms + (double)runs * draft->run_ms);
    free(draft);
    return CONV_OK;
}

conv_status solver_allocate(solver *self, conv_error *error) {
    const own_memory *memory = self->place->owner->memory;
    for (int k = 0; k < array_count(self); k++) {
        array *view = &self->arrays[k],
              block = {.type = CONV_U8, .size = {view->item_stride, 1, 1, 1, 1}};
        TRY(memory ? memory->allocate(self->place->device, block.width, &block.base, error)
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
    conv_plan_destroy(self->blur);
    conv_plan_destroy(self->adjoint);
    for (const array *view = self->arrays; view < self->arrays + SOLVER_ARRAYS; view++)
        if (view->resident && view->base)
            self->place->owner->memory->free(self->place->device, view->base);
        else
            free(view->base);
    free(self->pages[0].base);
    free(self->pages[1].base);
    *self = (solver){0};
}

/* ---- Work on the device ---- */

typedef struct errand_on_device {
    const backend *owner;
    const array *from, *to;
    const pointwise *step; /* instead of those */
} errand_on_device;

static conv_status carry_out(session *session, void *argument, conv_error *error) {
    const errand_on_device *work = argument;
    if (work->step)
        return work->owner->step(session, work->step, error);
    if (!work->owner->memory) {
        array_copy(session->device->pool, work->from, work->to);
        return CONV_OK;
    }
    return (work->to->resident ? session_upload : session_download)(session, work->owner,
                                                                    work->from, work->to, error);
}

static conv_status on_device(const solver *self, errand_on_device work, conv_error *error) {
    work.owner = self->place->owner;
    return session_hold(&(session){.device = self->place->device, .queue_count = 1}, work.owner,
                        carry_out, &work, error);
}

conv_status solver_put(const solver *self, const array *page, solver_array to, int64_t z,
                       conv_error *error) {
    array target = array_page(&self->arrays[to], 0, z);
    return on_device(self, (errand_on_device){.from = page, .to = &target}, error);
}

conv_status solver_get(const solver *self, solver_array from, const int64_t first[FILTER_AXES],
                       const array *page, conv_error *error) {
    array source = self->arrays[from];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        source = array_slice(source, axis, first[axis], page->size[axis]);
    return on_device(self, (errand_on_device){.from = &source, .to = page}, error);
}

static conv_status convolve(const solver *self, solver_array from, solver_array to,
                            conv_error *error) {
    job work = job_between(self, from, to);
    conv_report *report = self->task->report;
    double largest_error = report->largest_error;
    conv_status status =
        execute((execution){.plan = from == RATIOS ? self->adjoint : self->blur, .report = report},
                &work, error);
    report->largest_error = fmax(report->largest_error, largest_error);
    return status;
}

/* A load from nowhere gives its constant border. */
static conv_status fill(const solver *self, solver_array which, double value, conv_error *error) {
    pointwise step = step_begin(STEP_LOAD, self->task->real == CONV_F64, &self->arrays[which]);
    step.frame.border = CONV_BORDER_CONSTANT;
    step.frame.border_colour = step_number(&step, value);
    return on_device(self, (errand_on_device){.step = &step}, error);
}

static conv_status compare(const solver *self, double mean, conv_error *error) {
    pointwise step = step_begin(STEP_COMPARE, self->task->real == CONV_F64, &self->arrays[RATIOS]);
    step_set_operand(&step, SOURCE, &self->arrays[IMAGE]);
    step.frame.bias = step_number(&step, self->task->options.background);
    step.frame.lowest = step_number(&step, fmax(LEAST_LIGHT * mean, 0x1p-126));
    return on_device(self, (errand_on_device){.step = &step}, error);
}

/* Nesterov's momentum, except in the last iteration, whose estimate is the result. */
static conv_status correct(const solver *self, int iteration, double mean, conv_error *error) {
    pointwise step =
        step_begin(STEP_CORRECT, self->task->real == CONV_F64, &self->arrays[ESTIMATE]);
    step_set_operand(&step, CORRECTION, &self->arrays[CORRECTIONS]);
    step_set_operand(&step, COVERAGE, &self->arrays[COVERAGES]);
    step.frame.lowest = step_number(&step, LEAST_ESTIMATE * mean);
    step.frame.highest = step_number(&step, step.precise ? 1e300 : LARGEST_ESTIMATE);
    if (array_count(self) > LAST) {
        bool is_last = iteration == self->task->options.iterations;
        step_set_operand(&step, LAST_ESTIMATE, &self->arrays[LAST]);
        step.frame.flags = HAS_MOMENTUM;
        step.frame.scale = step_number(&step, is_last ? 0 : (iteration - 1.0) / (iteration + 2.0));
    }
    return on_device(self, (errand_on_device){.step = &step}, error);
}

static double divergence(double seen, double expected) {
    expected = fmax(expected, 0x1p-126);
    return (seen > 0 ? seen * log(seen / expected) : 0) + expected - seen;
}

static conv_status measure_fit(const solver *self, double *fit, conv_error *error) {
    double sum = 0, valid = 0, background = self->task->options.background;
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
    const deconvolution *task = self->task;
    int iterations = task->options.iterations;
    TRY(convolve(self, RATIOS, COVERAGES, error));
    TRY(fill(self, ESTIMATE, mean, error));
    if (array_count(self) > LAST)
        TRY(fill(self, LAST, mean, error));
    for (int iteration = 1; iteration <= iterations; iteration++) {
        double fit = NAN;
        TRY(convolve(self, ESTIMATE, RATIOS, error));
        TRY(compare(self, mean, error));
        TRY(tell_progress(task, (iteration - 0.5) / iterations, 0, fit, error));
        TRY(convolve(self, RATIOS, CORRECTIONS, error));
        TRY(correct(self, iteration, mean, error));
        if (task->options.measures_fit)
            TRY(measure_fit(self, &fit, error));
        TRY(tell_progress(task, (double)iteration / iterations, iteration, fit, error));
    }
    return CONV_OK;
}
