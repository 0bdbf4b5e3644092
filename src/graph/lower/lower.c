#include "graph/lower/lower.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/numbers.h"

/* Whether a pass could change a node. Most plans have none for most passes, which are then left
 * out. */
typedef bool concern_fn(const graph *graph, const node *tested, const target *target);

static bool is_any(const graph *graph, const node *tested, const target *target) {
    (void)graph, (void)tested, (void)target;
    return true;
}

static bool is_turned(const graph *graph, const node *tested, const target *target) {
    (void)graph, (void)tested;
    return target->order[AXIS_X] != AXIS_X || target->order[AXIS_Y] != AXIS_Y;
}

#define CONCERN(name, node_kind, condition)                                                        \
    static bool name(const graph *graph, const node *tested, const target *target) {               \
        (void)graph, (void)target;                                                                 \
        return tested->kind == (node_kind) && (condition);                                         \
    }
CONCERN(is_correlation, NODE_CORRELATE, true)
CONCERN(keeps_digits, NODE_CORRELATE, tested->correlate.keeps_digits)
CONCERN(is_split, NODE_CORRELATE, tested->correlate.split != SPLIT_NONE)
CONCERN(has_step, NODE_CORRELATE, node_has_step(tested))
CONCERN(needs_padding, NODE_CORRELATE, border_needs_padding(graph, tested))
CONCERN(has_alpha, NODE_ENCODE, tested->args[1])
CONCERN(takes_arrays, NODE_CORRELATE_ARRAYS, true)

typedef struct pass {
    const char *title;
    rewrite_fn *rewrite;
    concern_fn *concerns; /* or NULL, to run whenever the last pass has */
    unsigned option;      /* its bit, if it is optional */
} pass;

static const pass before_choosing[] = {
    {"after taking differences", take_differences, keeps_digits, 0},
    {"after ordering the axes", order_axes, is_turned, 0},
    {"after fitting the filters", fit_filters, is_correlation, 0},
    {"after merging equal nodes", merge_nodes, is_any, MERGE_NODES},
};

static const pass after_choosing[] = {
    {"after choosing lines to fuse", split_for_fusing, is_correlation, FUSE_SUMS},
    {"after splitting into terms", split_terms, is_split, 0},
    {"after merging equal passes", merge_nodes, NULL, MERGE_NODES},
    {"after fusing sums", fuse_sums, is_correlation, FUSE_SUMS},
    {"after taking steps out of kernels", take_out_steps, has_step, 0},
    {"after fusing alpha", fuse_alpha, has_alpha, FUSE_ALPHA},
    {"after padding borders", pad_borders, needs_padding, 0},
    {"after fusing into kernels", fuse_kernels, is_correlation, FUSE_KERNELS},
    {"after fusing into correlations of arrays", fuse_arrays, takes_arrays, FUSE_KERNELS},
};

static bool concerns_any(const pass *tested, const graph *graph, const target *target) {
    EACH_NODE (id, graph)
        if (tested->concerns(graph, &graph->nodes[id], target))
            return true;
    return false;
}

static void add_to_hash(void *hash, const char *line) {
    *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, line, strlen(line));
}

static uint64_t hash_of_text(const graph *graph, const target *target) {
    uint64_t hash = 0;
    if (target->log)
        graph_print(graph, add_to_hash, &hash);
    return hash;
}

/* Unless it reads as it did before. */
static conv_status show(graph *graph, const char *title, uint64_t before, const target *target) {
    if (!target->log)
        return CONV_OK;
    TRY(graph_rewrite(graph, NULL, NULL, graph));
    if (hash_of_text(graph, target) == before)
        return CONV_OK;
    target->log(target->user, title);
    graph_print(graph, target->log, target->user);
    return CONV_OK;
}

/* `*current` is the graph so far, which becomes `to` once a pass has run. */
static conv_status run_passes(graph **current, const pass *passes, int count, const target *target,
                              graph *to) {
    bool runs = false;
    for (const pass *next = passes; next < passes + count; next++) {
        runs = !(next->option & target->skipped) &&
               (next->concerns ? concerns_any(next, *current, target) : runs);
        if (!runs)
            continue;
        const uint64_t before = hash_of_text(*current, target);
        TRY(graph_rewrite(*current, next->rewrite, target, to));
        TRY(show(*current = to, next->title, before, target));
    }
    return CONV_OK;
}

conv_status lower_filters(graph *graph, const target *target) {
    TRY(show(graph, "the plan's graph", 0, target));
    return run_passes(&graph, before_choosing, COUNT_OF(before_choosing), target, graph);
}

conv_status lower_to_launches(graph *fitted, const target *target, graph *lowered) {
    graph *current = fitted;
    TRY(run_passes(&current, after_choosing, COUNT_OF(after_choosing), target, lowered));
    TRY(graph_rewrite(current, NULL, NULL, lowered));
    return fuse_pointwise(lowered, target);
}
