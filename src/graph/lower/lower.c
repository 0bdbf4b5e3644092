#include "graph/lower/lower.h"

#include "base/error.h"
#include "base/numbers.h"

typedef struct pass {
    const char *title;
    rewrite_fn *rewrite;
    unsigned option; /* its bit, if it is optional */
} pass;

static const pass before_choosing[] = {
    {"after taking differences", take_differences, 0},
    {"after ordering the axes", order_axes, 0},
    {"after fitting the filters", fit_filters, 0},
    {"after merging equal nodes", merge_nodes, MERGE_NODES},
};

static const pass after_choosing[] = {
    {"after choosing lines to fuse", split_for_fusing, FUSE_SUMS},
    {"after splitting into terms", split_terms, 0},
    {"after merging equal passes", merge_nodes, MERGE_NODES},
    {"after fusing sums", fuse_sums, FUSE_SUMS},
    {"after taking steps out of kernels", take_out_steps, 0},
    {"after fusing alpha", fuse_alpha, FUSE_ALPHA},
    {"after padding borders", pad_borders, 0},
    {"after fusing into kernels", fuse_kernels, FUSE_KERNELS},
    {"after fusing into correlations of arrays", fuse_arrays, FUSE_KERNELS},
};

static conv_status show(graph *graph, const char *title, const target *target) {
    if (!target->log)
        return CONV_OK;
    TRY(graph_rewrite(graph, NULL, NULL, graph));
    target->log(target->user, title);
    graph_print(graph, target->log, target->user);
    return CONV_OK;
}

static conv_status run_passes(graph *from, const pass *passes, int count, const target *target,
                              graph *to) {
    for (const pass *next = passes; next < passes + count; next++) {
        if (next->option & target->skipped)
            continue;
        TRY(graph_rewrite(from, next->rewrite, target, to));
        TRY(show(to, next->title, target));
        from = to;
    }
    return CONV_OK;
}

conv_status lower_filters(graph *graph, const target *target) {
    TRY(show(graph, "the plan's graph", target));
    return run_passes(graph, before_choosing, COUNT_OF(before_choosing), target, graph);
}

conv_status lower_to_launches(graph *fitted, const target *target, graph *lowered) {
    TRY(run_passes(fitted, after_choosing, COUNT_OF(after_choosing), target, lowered));
    TRY(graph_rewrite(lowered, NULL, NULL, lowered));
    return fuse_pointwise(lowered, target);
}
