/* Lowering: the passes that turn a plan's graph into launches. Each takes a graph and gives one
 * with the same results, and lower.c lists them in order. */
#ifndef CONV_GRAPH_LOWER_LOWER_H
#define CONV_GRAPH_LOWER_LOWER_H

#include "graph/graph.h"
#include "graph/weights.h"

/* What a graph is lowered for. */
typedef struct target {
    int order[FILTER_AXES]; /* axis k of the arrays is the plan's order[k] */
    layout inputs[MOST_INPUTS], results[MOST_RESULTS];
    weights_cache *weights;
    conv_algorithm algorithm;
    bool reproducible;
    bool kernels_step;              /* or else steps are taken out of them */
    unsigned kernels_serve;         /* WITH_ bits, which say what types they read and write */
    unsigned kernels_differentiate; /* WITH_ bits: such derivatives are left whole, for a kernel */
    unsigned skipped;               /* optional passes, as bits */
    conv_log_fn *log;               /* or NULL */
    void *user;
} target;

/* The passes that a graph can run without. */
enum { MERGE_NODES = 1 << 0, FUSE_ALPHA = 1 << 1, FUSE_KERNELS = 1 << 2, FUSE_SUMS = 1 << 3 };

/* The passes up to the first choice. Each NODE_CORRELATE then has a split that is allowed, which
 * the caller may change. */
conv_status lower_filters(graph *graph, const target *target);

/* Whether a kernel with those WITH_ bits could take the differences of a derivative itself. */
bool kernel_could_differentiate(const graph *graph, const node *correlate, unsigned serves);

bool split_is_allowed(const node *correlate, split how, const target *target);

/* The other passes. Release `lowered` after a failure too. */
conv_status lower_to_launches(graph *fitted, const target *target, graph *lowered);

/* ---- The passes. Their `user` is the target. ---- */

rewrite_fn take_differences, order_axes, fit_filters, split_for_fusing, split_terms, merge_nodes,
    fuse_sums, take_out_steps, fuse_alpha, pad_borders, fuse_kernels, fuse_arrays;
conv_status fuse_pointwise(graph *graph, const target *target);

/* ---- What several of them need ---- */

/* Whether no kernel could apply a correlation's border. */
bool border_needs_padding(const graph *graph, const node *correlate);

/* How a value lies, if it is stored. */
layout layout_of(const graph *graph, const node *value, const target *target);

/* Whether kernels read and write samples of that type. */
bool kernels_take(const graph *graph, conv_type type, const target *target);

/* Whether a kernel that writes reals or that type could take the encoding's place. */
bool kernels_encode(const graph *graph, const node *encode, const target *target);

/* Whether a node is a NODE_CONVERT that changes nothing but the type of some channels. */
bool only_converts(const graph *graph, const node *tested);

/* If a node is a scale and a bias by known numbers, gives them to the correlation. */
bool take_scale(const graph *graph, const node *scale, correlation *into);

/* The sum of a filter's terms, or their magnitude, each made from the whole correlation. */
typedef node_id term_fn(graph *to, const node *whole, int term, const target *target);
node_id graph_add_terms(graph *to, const node *old, const conv_filter *filter, term_fn *make,
                        const target *target);

/* A stored value or pair, read again with another footprint and extents. */
node_id graph_reread(graph *graph, node_id value, const footprint *footprint,
                     const int64_t extent[AXES]);

#endif
