/* test_graphs BACKEND [CASES [FIRST [FUSED]]]
 *
 * Draws seeded graphs with several inputs, several results and steps. The graph after each pass
 * must agree with the unlowered one, and so must a run: whole or in tiles, fused or not. Each fused
 * launch is a build, so only the first FUSED cases force those. */
#include <inttypes.h>

#include "base/numbers.h"
#include "check.h"
#include "engine/execute.h"
#include "fixtures.h"
#include "random.h"
#include "whole/evaluate.h"

enum { FILTERS = 3, LIVE_VALUES = 4, INPUTS = 3, RESULTS = 3, SHORT_LINE = 4, LONGEST_LINE = 19 };

typedef struct example {
    uint64_t seed; /* of its graph, which is built more than once */
    conv_filter *filters[FILTERS], *blur;
    array inputs[INPUTS], expected[RESULTS];
    job job;
    double tolerance;
} example;

/* ---- Drawing ---- */

/* The magnitudes of its weights add up to about 1, which keeps every value near that. */
static conv_filter *draw_filter(uint64_t *random, bool is_blur) {
    const int longest = one_in(random, 4) ? LONGEST_LINE : SHORT_LINE;
    const bool is_box = one_in(random, 4);
    const int size[] = {random_int(random, 1, longest), random_int(random, 1, longest),
                        one_in(random, 2) ? 1 : random_int(random, 2, 3)};
    const int terms = is_blur || longest > SHORT_LINE ? 1 : random_int(random, 1, 3);
    double lines[3 * FILTER_AXES * LONGEST_LINE], *next = lines;
    for (int t = 0; t < terms; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            for (int k = 0; k < size[axis]; k++) {
                double weight = random_double(random, is_blur ? 0.5 : -1, 1) / size[axis];
                *next++ = is_box ? 1.0 / size[axis] : !is_blur && one_in(random, 6) ? 0 : weight;
            }
    conv_filter *filter;
    CHECK_OK(conv_filter_from_terms(size[0], size[1], size[2], terms, lines,
                                    terms > 1 && one_in(random, 3), &filter, &error));
    return filter;
}

typedef struct drawing {
    graph *graph;
    const example *example;
    uint64_t random;
    conv_border border;
    node_id live[LIVE_VALUES]; /* all of one shape */
} drawing;

static node_id any_value(drawing *self) {
    return self->live[random_int(&self->random, 0, LIVE_VALUES - 1)];
}

static node_id correlate(drawing *self, node_id value, const conv_filter *filter, conv_mode mode) {
    if (one_in(&self->random, 12))
        self->border = (conv_border)random_int(&self->random, 0, CONV_BORDER_WRAP);
    node made = correlate_node(self->graph, value, filter, mode, self->border);
    return graph_add(self->graph, &made);
}

static node_id draw_mean(drawing *self) {
    graph *graph = self->graph;
    node_id half = graph_constant(graph, 0.5), samples = any_value(self);
    node_id weights = graph_arithmetic(graph, OP_MAXIMUM, any_value(self), half, NO_NODE);
    node_id pair =
        graph_pair(graph, graph_arithmetic(graph, OP_MULTIPLY, samples, weights, NO_NODE), weights);
    node_id sums = correlate(self, pair, self->example->blur, CONV_MODE_SAME);
    node_id products = graph_part(graph, sums, 0);
    return graph_arithmetic(graph, OP_DIVIDE_OR, products, graph_part(graph, sums, 1), half);
}

static node_id draw_arithmetic(drawing *self) {
    static const int binary[] = {OP_ADD, OP_SUBTRACT, OP_MINIMUM, OP_MAXIMUM};
    static const int scaling[] = {OP_SCALE, OP_SCALE_ABSOLUTE};
    uint64_t *random = &self->random;
    node_id a = any_value(self), b = any_value(self);
    if (one_in(random, 2))
        return graph_arithmetic(self->graph, binary[random_int(random, 0, 3)], a, b, NO_NODE);
    node_id factor = graph_constant(self->graph, random_int(random, -6, 6) / 8.0);
    b = one_in(random, 2) ? b : graph_constant(self->graph, random_int(random, -40, 40) / 64.0);
    return graph_arithmetic(self->graph, scaling[random_int(random, 0, 1)], a, factor, b);
}

/* Every step[axis]th sample, from the first. */
static node_id graph_step(graph *graph, node_id value, const int64_t step[FILTER_AXES]) {
    node made = convert_node(graph, value, 0, graph->nodes[value].extent[AXIS_CHANNEL]);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        made.footprint.along[axis].step = step[axis];
        made.extent[axis] = divide_up(made.extent[axis], step[axis]);
    }
    return graph_add(graph, &made);
}

/* Steps every live value, or filters it into another size. */
static void resize(drawing *self, const conv_filter *filter) {
    const int64_t step[] = {random_int(&self->random, 1, 3), random_int(&self->random, 1, 2),
                            random_int(&self->random, 1, 2)};
    conv_mode mode = (conv_mode)random_int(&self->random, CONV_MODE_SAME, CONV_MODE_FULL);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (self->graph->nodes[self->live[0]].extent[axis] + mode_growth(mode, filter, axis) < 1)
            mode = CONV_MODE_FULL;
    for (node_id *value = self->live; value < self->live + LIVE_VALUES; value++)
        *value = mode == CONV_MODE_SAME ? graph_step(self->graph, *value, step)
                                        : correlate(self, *value, filter, mode);
}

static void build(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)stages;
    drawing self = {
        graph, plan->subject, ((const example *)plan->subject)->seed, CONV_BORDER_EDGE, {0}};
    uint64_t *random = &self.random;
    self.border = (conv_border)random_int(random, 0, CONV_BORDER_WRAP);
    for (int k = 0; k < LIVE_VALUES; k++) {
        node_id input = inputs[k < job->input_count ? k : 0];
        node samples = convert_node(graph, input, 0, graph->nodes[input].extent[AXIS_CHANNEL]);
        self.live[k] = graph_add(graph, &samples);
        if (input != inputs[0])
            self.live[k] = graph_arithmetic(graph, OP_ADD, self.live[0], self.live[k], NO_NODE);
    }
    /* A long run of arithmetic is too much for one program. */
    const bool is_long = one_in(random, 6);
    for (int turns = is_long ? 150 : random_int(random, 0, 12); turns > 0; turns--) {
        const conv_filter *filter = self.example->filters[random_int(random, 0, FILTERS - 1)];
        int kind = is_long && !one_in(random, 12) ? 9 : random_int(random, 0, 9);
        if (kind == 0)
            resize(&self, filter);
        node_id made = kind == 1  ? draw_mean(&self)
                       : kind < 6 ? correlate(&self, any_value(&self), filter, CONV_MODE_SAME)
                                  : draw_arithmetic(&self);
        self.live[random_int(random, 0, LIVE_VALUES - 1)] = made;
    }
    for (int k = 0; k < job->result_count; k++)
        graph_set_result(
            graph,
            graph_encode(graph, self.live[k], NO_NODE, NO_NODE, &job->out[k].encoding, false), k);
}

/* Packed, planar, or with x and y exchanged in memory. */
static void allocate(uint64_t *random, array *view) {
    const int how = random_int(random, 0, 3);
    array stored = how == 0   ? array_swap(*view, AXIS_X, AXIS_Y)
                   : how == 1 ? array_planes(view)
                              : *view;
    CHECK_OK(array_allocate(&stored, &error));
    *view = how == 0   ? array_swap(stored, AXIS_X, AXIS_Y)
            : how == 1 ? array_of_planes(&stored, view->channels)
                       : stored;
}

/* An input but the first may be one long along any axis. */
static void draw_inputs(uint64_t *random, conv_type real, example *drawn) {
    const int64_t size[] = {random_int(random, 1, one_in(random, 4) ? 300 : 24),
                            random_int(random, 1, 14), random_int(random, 1, 4),
                            random_int(random, 1, 3), random_int(random, 1, 2)};
    for (int k = 0; k < drawn->job.input_count; k++) {
        array *input = &drawn->inputs[k];
        input->type = one_in(random, 3) ? CONV_U8 : real;
        for (int axis = 0; axis < AXES; axis++)
            input->size[axis] = k > 0 && one_in(random, 4) ? 1 : size[axis];
        allocate(random, input);
        for (int64_t n = 0; n < array_samples(input); n++)
            sample_store(input->base, input->type, n, random_int(random, 0, 4));
        drawn->job.in[k] = job_array_of(input);
    }
}

/* ---- Checking ---- */

static void check_results(const example *drawn, const array *found, const char *what) {
    for (int k = 0; k < drawn->job.result_count; k++) {
        int64_t place[AXES] = {0};
        do {
            double wanted = sample_at(&drawn->expected[k], place),
                   got = sample_at(&found[k], place);
            CHECK_THAT(fabs(got - wanted) <= drawn->tolerance,
                       "%s: result %d at %" PRId64 ",%" PRId64 ",%" PRId64 " is %g, not %g", what,
                       k, place[0], place[1], place[2], got, wanted);
        } while (next_place(place, drawn->expected[k].size));
    }
}

static void check_pass(const example *drawn, graph *graph, rewrite_fn *pass, const target *target,
                       const char *name) {
    array found[RESULTS];
    CHECK(graph_rewrite(graph, pass, target, graph) == CONV_OK);
    evaluate_graph(graph, drawn->inputs, found);
    check_results(drawn, found, name);
    for (int k = 0; k < drawn->job.result_count; k++)
        free(found[k].base);
}

static void check_passes(const example *drawn, conv_plan *plan, graph *graph, uint64_t *random) {
    const target target = {.order = {AXIS_X, AXIS_Y, AXIS_Z}, .weights = &plan->weights};
    check_pass(drawn, graph, fit_filters, &target, "fit_filters");
    EACH_NODE (id, graph) {
        node *each = &graph->nodes[id];
        split how = (split)random_int(random, 0, SPLITS - 1);
        if (each->kind == NODE_CORRELATE && split_is_allowed(each, how, &target))
            each->correlate.split = how;
    }
    check_pass(drawn, graph, split_terms, &target, "split_terms");
    check_pass(drawn, graph, merge_nodes, &target, "merge_nodes");
    if (one_in(random, 2))
        check_pass(drawn, graph, fuse_sums, &target, "fuse_sums");
    check_pass(drawn, graph, pad_borders, &target, "pad_borders");
    check_pass(drawn, graph, fuse_kernels, &target, "fuse_kernels");
}

/* Returns the count of tiles. The cap grows until the run fits. */
static int64_t check_run(example *drawn, conv_plan *plan, int64_t memory, const char *what) {
    array found[RESULTS];
    for (int k = 0; k < drawn->job.result_count; k++) {
        found[k] = drawn->job.out[k].part.samples;
        memset(found[k].base, 0xff, (size_t)array_bytes(&found[k]));
    }
    execution call;
    conv_error error;
    conv_status status = CONV_ERROR_MEMORY;
    for (; status == CONV_ERROR_MEMORY && memory <= KIB * MIB; memory *= 2) {
        drawn->job.memory = memory;
        execution_init(&call, plan, NULL);
        status = execute(&call, &drawn->job, &error);
    }
    CHECK_THAT(status == CONV_OK, "%s: %s", what, error.message);
    check_results(drawn, found, what);
    return tiling_count(&plan->schedules->tiles);
}

/* Returns whether a run was tiled. */
static bool run_case(conv_context *context, uint64_t number, bool fuses) {
    uint64_t random = number;
    example drawn = {.seed = random_bits(&random)};
    for (int k = 0; k < FILTERS; k++)
        drawn.filters[k] = draw_filter(&random, false);
    drawn.blur = draw_filter(&random, true);
    const conv_type real = one_in(&random, 3) ? CONV_F64 : CONV_F32;
    drawn.job.input_count = random_int(&random, 1, INPUTS);
    drawn.job.result_count = random_int(&random, 1, RESULTS);
    draw_inputs(&random, real, &drawn);
    for (int k = 0; k < RESULTS; k++)
        drawn.job.out[k].encoding = (encoding){.type = real, .nodata = NAN};

    conv_plan_options options = conv_plan_defaults();
    conv_plan *plan;
    graph graph;
    CHECK_OK(plan_create_graph(context, build, &drawn, &options, &plan, &error));
    CHECK(job_graph(plan, &drawn.job, &graph, NULL, NULL) == CONV_OK);
    drawn.tolerance =
        (real == CONV_F64 ? 1e-11 : 1e-4) * evaluate_graph(&graph, drawn.inputs, drawn.expected);
    check_passes(&drawn, plan, &graph, &random);
    graph_release(&graph);

    for (int k = 0; k < drawn.job.result_count; k++) {
        array result = drawn.expected[k];
        result.type = real;
        allocate(&random, &result);
        drawn.job.out[k] = job_array_of(&result);
    }
    check_run(&drawn, plan, KIB * MIB, "a whole run");
    bool is_tiled = check_run(&drawn, plan, 16 * KIB, "a tiled run") > 1;
    if (fuses && plan->schedules->handle->backend->fuser) {
        plan->must_fuse = true;
        check_run(&drawn, plan, 768 * MIB, "a run with fused sums");
        check_run(&drawn, plan, 24 * KIB, "a tiled run with fused sums");
    }
    plan->skipped_passes = MERGE_NODES | FUSE_ALPHA | FUSE_KERNELS | FUSE_SUMS;
    check_run(&drawn, plan, 512 * MIB, "an unfused run");

    conv_plan_destroy(plan);
    conv_filter_destroy(drawn.blur);
    for (int k = 0; k < 3; k++) {
        conv_filter_destroy(drawn.filters[k]);
        free(drawn.inputs[k].base);
        free(drawn.expected[k].base);
        free(drawn.job.out[k].part.samples.base);
    }
    return is_tiled;
}

int main(int argc, char **argv) {
    CHECK_THAT(argc >= 2, "usage: test_graphs BACKEND [CASES [FIRST [FUSED]]]");
    long cases = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
    long first = argc > 3 ? strtol(argv[3], NULL, 10) : 0, tiled = 0;
    long fused = argc > 4 ? strtol(argv[4], NULL, 10) : cases;
    conv_context *context = open_context(argv[1]);
    for (long number = first; number < first + cases; number++) {
        fprintf(stderr, "\rcase %ld: ", number);
        tiled += run_case(context, (uint64_t)number, number - first < fused);
    }
    conv_context_destroy(context);
    CHECK_THAT(4 * tiled >= cases - 3, "only %ld runs were tiled", tiled);
    printf("%ld passed, %ld of them in tiles\n", cases, tiled);
    return EXIT_SUCCESS;
}
