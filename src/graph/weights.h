/* Filters as kernels take them: turned, folded, cut into parts and analysed. A plan works each of
 * them out once. */
#ifndef CONV_GRAPH_WEIGHTS_H
#define CONV_GRAPH_WEIGHTS_H

#include "base/once.h"
#include "filter/analysis.h"
#include "graph/graph.h"

/* How to make weights from a filter, in this order. */
typedef struct fitting {
    const conv_filter *source;
    int term;                  /* counted from 1: only this one, without its gain; or 0 */
    unsigned axes;             /* as bits: only the term's lines along these */
    int order[FILTER_AXES];    /* axis k is the source's order[k] */
    int64_t fold[FILTER_AXES]; /* as for filter_fold() */
    conv_border border;
    bool is_flipped;        /* before it is turned */
    bool is_on_differences; /* of the term */
    bool has_whole_sum;     /* as from analysis_make_sum_whole() */
    bool adds_differences;  /* as by analysis_add_differences() */
    bool precise;
    bool drawn; /* for algorithms that take only weights */
} fitting;

typedef struct weights {
    struct weights *next;
    fitting fit;
    once making;
    conv_status status;
    conv_filter *filter;
    analysis analysis;
} weights;

/* A list, under the global lock. It starts as NULL. */
typedef weights *weights_cache;

conv_status weights_find(weights_cache *cache, const fitting *fit, const weights **found,
                         conv_error *error);
void weights_release(weights_cache *cache);

/* Whether they are one line of a term. */
static inline bool weights_are_line(const weights *part) {
    return part->fit.axes != 0 && (part->fit.axes & (part->fit.axes - 1)) == 0;
}

/* A line along z stands as a column, for which every back end has good kernels. */
static inline bool weights_stand_for_z(const weights *part) {
    return part->fit.axes == 1 << AXIS_Z;
}

/* Whether a correlation that has its weights has more than one position along an axis. */
static inline bool correlation_reaches(const node *correlate, int axis) {
    const weights *own = correlate->correlate.weights;
    const stencil *filter = &own->analysis.trimmed;
    const bool is_turned = weights_stand_for_z(own) && axis != AXIS_X;
    return (axis == AXIS_X                  ? filter->width
            : (axis == AXIS_Y) != is_turned ? filter->height
                                            : filter->depth) > 1;
}

#endif
