/* A cell is folded into one number by arithmetic alone, so that any device can do it. Each round
 * combines up to four neighbours along an axis, and leaves a quarter as many values. */
#include "deconvolve/survey.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/levels.h"
#include "deconvolve/steps.h"

enum { MOST_FOLDED = 4, COPIES_OF_CELL = 6 };

int64_t cell_side(int64_t least) {
    int64_t power = 1;
    while (power < least)
        power *= 2;
    return power / 4 * 3 >= least ? power / 4 * 3 : power;
}

/* A NaN is passed over by a minimum or a maximum, but not by a sum. */
static node_id fold(graph *graph, node_id value, const int64_t cell[FILTER_AXES], int operation,
                    double neutral) {
    for (int axis = FILTER_AXES - 1; axis >= 0; axis--)
        for (int64_t left = cell[axis], step; left > 1; left /= step) {
            for (step = MOST_FOLDED; left % step != 0;)
                step--;
            node_id folded = graph_constant(graph, neutral);
            for (int64_t start = 0; start < step; start++) {
                node each = convert_node(graph, value, 0, 1);
                each.footprint.along[axis].start = start;
                each.footprint.along[axis].step = step;
                each.extent[axis] /= step;
                folded = step_apply(graph, operation, graph_add(graph, &each), folded);
            }
            value = folded;
        }
    return value;
}

static node_id whole_cells(graph *graph, const job *job, const node_id *inputs,
                           const int64_t cell[FILTER_AXES]) {
    int64_t extent[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++)
        extent[axis] = job->out->extent[axis] * cell[axis];
    return step_samples(graph, job, inputs, extent);
}

/* A job works on at least one cell, whatever the memory cap. */
static conv_status fetch_cells(deconvolution *call, graph_builder *build, const void *subject,
                               job samples, array *results, int count, conv_error *error) {
    int64_t size[FILTER_AXES], bytes = type_size(call->real);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        size[axis] = divide_up(samples.in->extent[axis], call->cell[axis]);
        bytes *= call->cell[axis];
    }
    samples.memory = max64(samples.memory, COPIES_OF_CELL * (bytes + 4 * KIB));
    return step_fetch(call, build, subject, samples, size, results, count, error);
}

static void build_ranges(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                         stage *stages) {
    (void)stages;
    const int64_t *cell = plan->subject;
    const node_id samples = whole_cells(graph, job, inputs, cell);
    step_give(graph, job, 0, fold(graph, samples, cell, OP_MINIMUM, INFINITY));
    step_give(graph, job, 1, fold(graph, samples, cell, OP_MAXIMUM, -INFINITY));
}

typedef struct excess {
    const int64_t *cell;
    double limit;
    bool counts;
} excess;

static void build_excess(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                         stage *stages) {
    (void)stages;
    const excess *wanted = plan->subject;
    const node_id samples = whole_cells(graph, job, inputs, wanted->cell);
    const node_id limit = graph_constant(graph, wanted->limit);
    const node_id each = wanted->counts
                             ? step_apply(graph, OP_GREATER, limit, samples)
                             : step_apply_number(graph, OP_MAXIMUM,
                                                 step_apply(graph, OP_SUBTRACT, samples, limit), 0);
    step_give(graph, job, 0, fold(graph, each, wanted->cell, OP_ADD, 0));
}

conv_status survey_excess(deconvolution *call, job samples, double limit, bool counts,
                          double *total, conv_error *error) {
    array sums;
    const excess wanted = {call->cell, limit, counts};
    conv_status status = fetch_cells(call, build_excess, &wanted, samples, &sums, 1, error);
    *total = 0;
    for (int64_t k = 0; status == CONV_OK && k < array_samples(&sums); k++)
        *total += sample_load(sums.base, sums.type, k);
    free(sums.base);
    return status;
}

static void build_copy(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                       stage *stages) {
    (void)plan, (void)stages;
    step_give(graph, job, 0, step_samples(graph, job, inputs, job->out->extent));
}

static int64_t lattice_samples(const array *view, int64_t step) {
    return divide_up(view->width, step) * divide_up(view->height, step) *
           divide_up(view->depth, step);
}

/* The lattice lies in the middle of the volume. */
conv_status survey_lattice(deconvolution *call, job samples, array *lattice, conv_error *error) {
    int64_t step = 1;
    while (lattice_samples(&samples.in->part.samples, step) > CONV_LATTICE_SAMPLES)
        step++;
    for (job_array *input = samples.in; input < samples.in + samples.input_count; input++)
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            const int64_t whole = input->extent[axis];
            input->extent[axis] = divide_up(whole, step);
            array_narrow(&input->part.samples, axis, (whole - 1) % step / 2, input->extent[axis]);
            input->part.samples.strides[axis] *= step;
        }
    return step_fetch(call, build_copy, NULL, samples, samples.in->extent, lattice, 1, error);
}

job job_reading(const deconvolution *call, const volume *part) {
    job made = job_on(call, part->in.resident ? call->whole.holder : call->cpu);
    job_read(&made, &part->in);
    made.in->encoding.nodata = call->whole.in->encoding.nodata;
    if (part->in_mask.base)
        job_read(&made, &part->in_mask);
    return made;
}

static conv_status find_levels(deconvolution *call, const volume *part, const cell_ranges *cells,
                               levels *found, conv_error *error) {
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t k = 0; k < array_samples(&cells->lowest); k++) {
        lowest = fmin(lowest, sample_load(cells->lowest.base, call->real, k));
        highest = fmax(highest, sample_load(cells->highest.base, call->real, k));
    }
    array lattice;
    conv_status status = survey_lattice(call, job_reading(call, part), &lattice, error);
    if (status == CONV_OK)
        *found = levels_of(&lattice, lowest, highest, call->real);
    free(lattice.base);
    return status;
}

conv_status survey_volume(deconvolution *call, const volume *part, cell_ranges *cells,
                          levels *found, conv_error *error) {
    array ranges[2];
    conv_status status =
        fetch_cells(call, build_ranges, call->cell, job_reading(call, part), ranges, 2, error);
    *cells = (cell_ranges){ranges[0], ranges[1]};
    TRY(status);
    const double *given = call->options.whole;
    if (!given)
        return find_levels(call, part, cells, found, error);
    const array lattice = {.base = (void *)(given + 2),
                           .type = CONV_F64,
                           .size = {call->options.whole_count - 2, 1, 1, 1, 1}};
    *found = levels_of(&lattice, given[0], given[1], call->real);
    return CONV_OK;
}

void cell_ranges_release(cell_ranges *cells) {
    free(cells->lowest.base);
    free(cells->highest.base);
}
