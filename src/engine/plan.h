/* A plan: what to compute, and what has been worked out for it so far. */
#ifndef CONV_ENGINE_PLAN_H
#define CONV_ENGINE_PLAN_H

#include "base/background_task.h"
#include "engine/devices.h"
#include "graph/graph.h"
#include "graph/traits.h"
#include "graph/weights.h"

struct job;

/* Adds the nodes from a job's inputs to its results. Where it has stages, it defines each for
 * verification, and marks its output. */
typedef void graph_builder(const conv_plan *plan, const struct job *job, const node_id *inputs,
                           graph *graph, stage *stages);

typedef conv_status page_runner(conv_context *context, const array_pair *work, int64_t number,
                                conv_error *error);

/* One filter of a chain. */
typedef struct chain_link {
    conv_filter *filter; /* anchored and flipped; a bank is also normalised */
    filter_traits traits;
} chain_link;

struct conv_plan {
    conv_context *context;
    conv_plan_options
        options; /* its regions are all in `regions`, by their left edges; no step is 0 */
    graph_builder *build;
    const void *subject; /* for a builder other than a chain's */
    int input_count, result_count;
    uint32_t weight_inputs; /* as bits: those that serve as weights, and so have any extents */
    /* Of a gradient's plan, as bits: the forward inputs that it gives results for, and the inputs
     * that are gradients. */
    uint32_t wanted_inputs, gradient_inputs;
    bool is_mean, needs_doubles;
    bool can_skip_missing; /* one of its filters can */
    struct plan_axis {
        int64_t start, growth; /* before any step: as mode_start() and mode_growth() */
        bool is_filtered;
    } along[FILTER_AXES];
    struct formula *formula;       /* or NULL; its filters are oriented as a link's is */
    filter_traits *formula_traits; /* of each of those */
    int link_count;
    chain_link links[CONV_MAX_CHAIN];
    int64_t bytes;         /* that its weights count against the memory cap */
    conv_plan *outside;    /* for the pixels outside the regions, or NULL */
    conv_plan *borderless; /* or NULL: is faster, and wrong only within `rim` of the ends */
    int64_t rim[FILTER_AXES];
    page_runner *run_page;       /* or NULL; may take a large NODE_CORRELATE_ARRAYS on the host */
    bool is_rough;               /* as in a problem; set before the first run */
    atomic_bool is_timed;        /* so its first run waits for the fastest kernels */
    const variant *only_variant; /* these three are set by tests, to take choices away */
    unsigned skipped_passes;
    bool must_fuse;
    atomic_bool cannot_fuse; /* since a fused kernel could not be prepared */

    /* Under the global lock. Only schedules ever leave their list before the plan ends. */
    weights_cache weights;
    struct cached_kernel *kernels;
    struct schedule *schedules; /* the last used first */
    int64_t runs;
    background_task review;
};

/* A plan for any graph. Of the options, it takes those that say how to run. Destroy it after a
 * failure too, as also the next. */
conv_status plan_create_graph(conv_context *context, graph_builder *build, const void *subject,
                              const conv_plan_options *options, conv_plan **plan,
                              conv_error *error);

/* A plan that only converts samples, and keeps missing ones missing. */
conv_status plan_create_identity(conv_context *context, conv_plan_options options, conv_plan **plan,
                                 conv_error *error);

#endif
