#include "engine/price.h"

#include <stdlib.h>

#include "base/error.h"
#include "engine/correlate_arrays.h"
#include "engine/launches.h"
#include "engine/long_rows.h"
#include "engine/means.h"
#include "graph/program.h"

typedef struct estimate {
    kernel kernel;
    double setup_ms, run_ms, total_ms;
} estimate;

/* Under so few products for each sum a transform never wins, and its price is slow to work out. */
enum { MOST_PRODUCTS_WITHOUT_TRANSFORMS = 49 };

static bool has_few_products(const analysis *filter) {
    const stencil *whole = &filter->trimmed;
    const int64_t by_lines = (int64_t)whole->width + whole->height + whole->depth;
    return (filter->term_count == 1 ? by_lines : stencil_volume(whole)) <=
           MOST_PRODUCTS_WITHOUT_TRANSFORMS;
}

/* A single line is separable already, so any sum will do for it. */
static bool is_wanted(const conv_plan *plan, const node *correlate, const variant *candidate) {
    conv_algorithm asked = plan->options.algorithm;
    if (asked == CONV_ALGORITHM_AUTO && candidate->algorithm == CONV_ALGORITHM_FFT)
        return candidate == plan->only_variant ||
               !has_few_products(&correlate->correlate.weights->analysis);
    return asked == CONV_ALGORITHM_AUTO || asked == candidate->algorithm ||
           (asked == CONV_ALGORITHM_SEPARABLE && candidate->algorithm == CONV_ALGORITHM_DIRECT &&
            weights_are_line(correlate->correlate.weights));
}

const char *price_refusal(const variant *candidate, const device *device, const problem *problem,
                          const operands *operands) {
    unsigned lacks = problem_needs(problem) & ~candidate->serves;
    if (!lacks)
        return candidate->refusal ? candidate->refusal(device, problem, operands) : NULL;
    return lacks & WITH_DOUBLES                  ? "it has no float64 arithmetic"
           : lacks & (WITH_SIGNED | WITH_HALVES) ? "it does not take samples of this type"
           : lacks & WITH_DEPTH                  ? "it takes no 3-D filter"
           : lacks & WITH_BANK                   ? "it takes no bank of filters"
           : lacks & WITH_MAGNITUDE              ? "it takes no magnitude"
                                                 : "the filter is too large for it";
}

/* The variant's own figures, corrected by any race that it has run. All race on `cut` rows. */
static estimate estimate_of(const price_terms *terms, const variant *candidate,
                            const problem *problem, const operands *own, const operands *cut) {
    const backend *backend = terms->handle->backend;
    const cost cost = candidate->estimate(terms->device, problem, own);
    estimate made = {{candidate, problem, cost.layout, NULL}, cost.setup_ms, cost.run_ms, 0};
    const double correction =
        backend->memory ? backend->memory->correction(terms->device, &made.kernel, cut) : 0;
    made.run_ms *= correction ? correction : 1;
    return made;
}

/* The variants that finish first over all the runs, and in one run. */
typedef struct winners {
    estimate best, fastest;
} winners;

static winners compare_variants(const price_terms *terms, const node *correlate,
                                const problem *problem, const operands *whole, const operands *cut,
                                price *result) {
    const backend *backend = terms->handle->backend;
    winners found = {{.total_ms = INFINITY}, {.run_ms = INFINITY}};
    const cached_kernel *failure = NULL;
    double failure_ms = INFINITY;
    for (const variant *const *each = backend->variants; *each; each++) {
        if (!is_wanted(terms->plan, correlate, *each))
            continue;
        const operands *own = (*each)->takes_long_rows ? whole : cut;
        const char *refusal = price_refusal(*each, terms->device, problem, own);
        if (refusal) {
            result->refusal = result->refusal ? result->refusal : refusal;
            continue;
        }
        estimate made = estimate_of(terms, *each, problem, own, cut);
        const cached_kernel *known = kernel_find(terms->plan, terms->handle, &made.kernel);
        if (kernel_is_ready(known) && !backend->repeats_bits)
            made.setup_ms = 0;
        made.total_ms = made.setup_ms + terms->runs * made.run_ms;
        if (kernel_has_failed(known)) {
            result->refusal = known->why;
            failure = made.total_ms < failure_ms ? known : failure;
            failure_ms = fmin(failure_ms, made.total_ms);
        } else if (*each == terms->plan->only_variant) {
            result->has_only_variant = true;
            return (winners){made, made};
        } else {
            if (made.total_ms < found.best.total_ms || !found.best.kernel.variant)
                found.best = made;
            if (made.run_ms < found.fastest.run_ms || !found.fastest.kernel.variant)
                found.fastest = made;
        }
    }
    if (failure_ms < found.best.total_ms)
        result->failure = failure;
    return found;
}

static conv_status price_correlation(const price_terms *terms, graph *graph, node_id id,
                                     const window *values, price *result, conv_error *error) {
    operands operands = launch_operands(graph, id, values, 0);
    operands.memory = terms->kernel_memory;
    if (operands.out.depth < launch_pages(graph, id, values))
        operands.in.depth = operands.out.depth = launch_pages(graph, id, values);
    problem problem = launch_problem(graph, id, &operands);
    problem.reproducible = terms->plan->options.reproducible;
    problem.is_rough = terms->plan->is_rough;
    struct operands parts[MOST_ROW_PARTS];
    long_rows_cut(&problem.filter->trimmed, &operands, parts);
    winners found = compare_variants(terms, &graph->nodes[id], &problem, &operands, parts, result);
    if (!found.best.kernel.variant) {
        result->unserved++;
        return CONV_OK;
    }
    cached_kernel *best = kernel_add(terms->plan, terms->handle, &found.best.kernel);
    cached_kernel *fastest = kernel_add(terms->plan, terms->handle, &found.fastest.kernel);
    if (!best || !fastest)
        return OUT_OF_MEMORY(error);
    graph->nodes[id].correlate.kernel = &best->kernel;
    result->setup_ms += found.best.setup_ms;
    result->run_ms += found.best.run_ms;
    result->ideal_ms += found.fastest.run_ms;
    if (found.best.run_ms > result->heaviest.run_ms)
        result->heaviest = (struct heaviest){best, parts[0], found.best.run_ms};
    for (int k = 0; k < MOST_PASSED_OVER && !kernel_is_ready(fastest); k++)
        if (!result->fastest[k]) {
            result->fastest[k] = fastest;
            break;
        }
    return CONV_OK;
}

static double program_ms(const price_terms *terms, const graph *graph, const fused_program *program,
                         const array *stored) {
    int64_t samples = array_samples(stored) / stored->channels * program->channels;
    return terms->handle->backend->pointwise_ms(
        terms->device, samples * program->code.instruction_count,
        samples * program->view_count * type_size(graph->real));
}

/* Several views of one array move its bytes once. */
static int64_t bytes_moved(const fused_program *program, const window *values) {
    int64_t bytes = 0;
    for (int k = 0; k < program->view_count; k++) {
        int first = 0;
        while (program->views[first].array != program->views[k].array)
            first++;
        bytes += first == k ? array_bytes(&values[program->views[k].array].samples) : 0;
    }
    return bytes;
}

/* The launch's rows must start where each result's do, so it may store nothing else. */
static unsigned views_to_average(const job *job, const graph *graph, const fused_program *program) {
    unsigned views = 0;
    for (int k = program->load_count; k < program->view_count; k++) {
        const node *stored = &graph->nodes[program->views[k].array];
        if (!stored->result || stored->uses > 1)
            return 0;
        views |= 1u << k;
    }
    return means_take_averages(job, program->sums.down) ? views : 0;
}

static double fused_ms(const price_terms *terms, const graph *graph, node_id id,
                       const window *values, price *result) {
    fused_program *program = graph->nodes[id].program;
    program->sums.averaged_views = views_to_average(terms->job, graph, program);
    fused_work work;
    launch_fused(graph, id, graph->boxes, values, terms->job->parameters, &work);
    const cost cost =
        terms->handle->backend->fuser->estimate(terms->device, &work, bytes_moved(program, values));
    program->layout = cost.layout;
    result->setup_ms += cost.setup_ms;
    result->unserved += isinf(cost.run_ms) != 0;
    result->has_only_variant |= terms->plan->must_fuse;
    return cost.run_ms;
}

static conv_status price_nodes(const price_terms *terms, graph *lowered, window *values,
                               price *result, conv_error *error) {
    const backend *backend = terms->handle->backend;
    const box tile = box_of_size(terms->tile_size);
    int64_t bytes = workspace_plan(lowered, terms->tile_size, &terms->space);
    workspace_bind(lowered, terms->job, &tile, ANYWHERE, &terms->space, lowered->boxes, values);
    /* The system clears a large host workspace anew for each run. */
    int64_t fresh = backend->memory ? 0 : bytes - backend->workspace_bytes(terms->device);
    double ms = fresh > 0 ? backend->pointwise_ms(terms->device, 0, fresh) : 0;
    EACH_NODE (id, lowered) {
        const node *value = &lowered->nodes[id];
        if (value->kind == NODE_CORRELATE)
            TRY(price_correlation(terms, lowered, id, values, result, error));
        else if (value->kind == NODE_CORRELATE_ARRAYS)
            ms += arrays_ms(backend, terms->device, lowered, id, values);
        else if (program_has_sums(value->program))
            ms += fused_ms(terms, lowered, id, values, result);
        else if (value->program)
            ms += program_ms(terms, lowered, value->program, &values[id].samples);
    }
    result->run_ms += ms;
    result->ideal_ms += ms;
    return CONV_OK;
}

conv_status price_graph(const price_terms *terms, graph *lowered, price *result,
                        conv_error *error) {
    *result = (price){0};
    window *values = malloc((size_t)lowered->end * sizeof *values);
    conv_status status = values ? graph_allocate_boxes(lowered) : OUT_OF_MEMORY(error);
    if (status == CONV_OK)
        status = price_nodes(terms, lowered, values, result, error);
    free(values);
    return status;
}
