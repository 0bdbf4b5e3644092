/* A graph: what a plan computes, as a list of nodes. Each node makes one value, an array over x, y,
 * z, channels and items, from values that come before it.
 *
 * Values between an input and its encoding are reals, in which a missing sample is NaN. Arithmetic
 * repeats an argument along any axis where it is one long. */
#ifndef CONV_GRAPH_GRAPH_H
#define CONV_GRAPH_GRAPH_H

#include "core/backend.h"
#include "core/stage.h"

enum { MOST_INPUTS = CONV_MAX_INPUTS, MOST_RESULTS = CONV_MAX_RESULTS };
enum { MOST_ARGS = 3, MOST_PARAMETERS = 4 };

typedef int node_id;
enum { NO_NODE };

typedef enum node_kind {
    NODE_INPUT,      /* an array of the caller's, in its own type */
    NODE_CONSTANT,   /* a number */
    NODE_CONVERT,    /* some channels of an array as reals, perhaps moved, stepped or padded */
    NODE_ARITHMETIC, /* an operation of kernels/pointwise.h */
    NODE_PAIR,       /* products and their weights, to be correlated together and then divided */
    NODE_CORRELATE,  /* of a pair: both sums, up to a common factor */
    NODE_FUSED_SUM,  /* a correlation that needs no kernel, since a program works it out */
    NODE_CORRELATE_ARRAYS, /* of samples by a second value, as kernels/arrays.h says */
    NODE_UPSAMPLE,         /* the adjoint of a step: sample i at step * i, and 0 between */
    NODE_FOLD,             /* of a border: its margins are added to the samples that they copy */
    NODE_ENCODE, /* an array in any type, from colours, a last channel, and what NaN becomes */
    NODE_KINDS
} node_kind;

/* Along each axis, output i lies over input `start + step * i`, and depends on the inputs from
 * `before` that place to `after` it. */
typedef struct footprint {
    struct axis_footprint {
        int64_t start, step, before, after;
    } along[FILTER_AXES];
    conv_border border;
    bool has_border; /* otherwise the argument is asked for all of those places */
} footprint;

/* How a kernel can take an array as it lies. */
typedef enum layout {
    LAYOUT_INTERLEAVED, /* packed rows of up to 4 channels */
    LAYOUT_PLANAR,      /* each channel as an item */
    LAYOUT_STRIDED      /* not at all */
} layout;

/* Into which passes a filter's terms are cut. */
typedef enum split {
    SPLIT_NONE,
    SPLIT_TERMS,  /* one for each term */
    SPLIT_PLANES, /* along z, and then x and y */
    SPLIT_LINES,  /* along z, then y, then x */
    SPLITS
} split;

/* What a NODE_CORRELATE does besides its footprint. Passes fill in all but the first five. */
typedef struct correlation {
    const conv_filter *filter;
    int term;          /* counted from 1, without its gain; or 0 for the whole filter */
    bool is_flipped;   /* about its anchor */
    bool keeps_digits; /* nothing rounds its result to a whole number of the samples' units */
    bool has_missing;
    bool is_on_differences; /* of its term */
    bool kernel_takes_differences;
    const struct weights *weights;
    split split;
    double scale, bias, alpha_gain; /* as in a problem */
    bool absolute;
    alpha_rule alpha;
    const kernel *kernel;
} correlation;

typedef struct node {
    node_kind kind;
    node_id args[MOST_ARGS];
    conv_type type;
    int64_t extent[AXES];
    bool is_pair;
    footprint footprint;
    union {
        int input;
        struct {
            double value;
            int parameter; /* counted from 1: each run gives the value; or 0 */
        } constant;
        struct {
            int64_t channel; /* the first */
            int part;        /* 1 for the weights of a pair */
            double nodata;   /* which becomes NaN; or NaN */
            double outside;  /* what lies in a constant border */
        } convert;
        int operation;
        correlation correlate;
        struct {
            encoding as;
            bool nan_is_missing; /* otherwise it counts as clamped in an integer */
        } encode;
    };
    int result, stage; /* each counted from 1, where this is the output of one; or 0 */

    unsigned periodic_axes; /* as bits: where it can be asked for places that wrap round */
    int uses;               /* as of the last rewrite */
    /* From the last pass. A value that is not stored is worked out wherever it is used. */
    bool is_stored;
    layout layout;
    struct fused_program *program; /* that is launched here, or NULL */
    void *prepared;                /* by the back end, for a NODE_CORRELATE_ARRAYS */
    int64_t offset, capacity;      /* of a stored value in a workspace */
} node;

/* Building never stops: after a failure, each new node is NO_NODE and `status` tells. */
typedef struct graph {
    node *nodes; /* from index 1 */
    int end, capacity;
    conv_type real;
    conv_status status;
    conv_error *error;
    box *boxes; /* scratch for one thread, from graph_allocate_boxes(); or NULL */
} graph;

#define EACH_NODE(id, graph) for (node_id id = 1; (id) < (graph)->end; (id)++)

/* Release it after a failure too. */
conv_status graph_init(graph *graph, conv_type real, conv_error *error);
void graph_release(graph *graph);

/* Whether the status is CONV_OK, as were all before it. */
bool graph_check(graph *graph, conv_status status);

node_id graph_add(graph *graph, const node *added);

/* Gives what stands for `old` in the new graph, where its arguments already lie. */
typedef node_id rewrite_fn(graph *to, const node *old, const void *user);

/* Makes `to` from the nodes that a result or a stage depends on. A NULL `rewrite` copies them. `to`
 * may be `from`. Release it after a failure too. */
conv_status graph_rewrite(graph *from, rewrite_fn *rewrite, const void *user, graph *to);

/* ---- Making nodes ---- */

node_id graph_input(graph *graph, int index, conv_type type, const int64_t extent[AXES]);
node_id graph_constant(graph *graph, double value);
node_id graph_parameter(graph *graph, int index);
node_id graph_arithmetic(graph *graph, int operation, node_id a, node_id b, node_id c);
node_id graph_pair(graph *graph, node_id products, node_id weights);

/* A NODE_CONVERT of those channels with no nodata, for the caller to change and add. */
node convert_node(const graph *graph, node_id array, int64_t first_channel, int64_t channels);

/* One that reads a value with a border, and so can be asked for places outside. */
node border_node(const graph *graph, node_id value, conv_border border, double outside);

/* Part 0 or 1 of a pair. */
node_id graph_part(graph *graph, node_id pair, int part);

/* Gives a node the footprint of a filter under a mode, and the extents that follow. */
void node_set_footprint(node *changed, const conv_filter *filter, conv_mode mode,
                        conv_border border);

/* A NODE_CORRELATE, for the caller to change and add. */
node correlate_node(const graph *graph, node_id value, const conv_filter *filter, conv_mode mode,
                    conv_border border);

/* `last` is alpha, or a mask whose least value over the channels counts. It and `for_nan` may be
 * NO_NODE. */
node_id graph_encode(graph *graph, node_id colours, node_id last, node_id for_nan,
                     const encoding *as, bool nan_is_missing);

void graph_set_result(graph *graph, node_id encoded, int index);

/* ---- Weights that are a value ---- */

/* The footprint has no step, and its reach along each axis is that of the weights. */
node_id graph_correlate_arrays(graph *graph, node_id samples, node_id weights,
                               const footprint *footprint, const int64_t extent[FILTER_AXES]);

/* The same as a filter would be applied. The weights have taps along `axes`, as bits, and are a
 * bank along the others. `anchor` may be NULL, and -1 in it is the centre. */
node_id graph_correlate_by(graph *graph, node_id samples, node_id weights, unsigned axes, bool flip,
                           const int *anchor, conv_mode mode, conv_border border);

/* Along some axes, as bits. */
node_id graph_reverse(graph *graph, node_id value, unsigned axes);
node_id graph_sum(graph *graph, node_id value, unsigned axes);
node_id graph_normalize(graph *graph, node_id value, unsigned axes);

/* Along each axis where the value is shorter. */
node_id graph_repeat(graph *graph, node_id value, const int64_t extent[AXES]);

/* ---- Reading nodes ---- */

/* The place in the input of a filter's first output, and how much longer the output is. */
int64_t mode_start(conv_mode mode, const conv_filter *filter, int axis);
int64_t mode_growth(conv_mode mode, const conv_filter *filter, int axis);

static inline const node *graph_arg(const graph *graph, const node *user, int index) {
    return &graph->nodes[user->args[index]];
}

static inline bool node_is(const node *tested, int operation) {
    return tested->kind == NODE_ARITHMETIC && tested->operation == operation;
}

static inline bool node_is_filter(const node *tested) {
    return tested->kind == NODE_CORRELATE || tested->kind == NODE_FUSED_SUM;
}

/* Whether it is launched by itself, on stored arguments. */
static inline bool node_has_kernel(const node *tested) {
    return tested->kind == NODE_CORRELATE || tested->kind == NODE_CORRELATE_ARRAYS;
}

static inline bool node_is_adjoint(const node *tested) {
    return tested->kind == NODE_UPSAMPLE || tested->kind == NODE_FOLD;
}

/* Whether a program loads it from its argument, which is then stored. */
static inline bool node_is_load(const node *tested) {
    return tested->kind == NODE_CONVERT || node_is_adjoint(tested);
}

/* Whether each place along the axis has weights of its own, under a NODE_CORRELATE_ARRAYS. */
static inline bool node_has_bank_along(const graph *graph, const node *tested, int axis) {
    return tested->footprint.along[axis].before + tested->footprint.along[axis].after == 0 &&
           graph_arg(graph, tested, 1)->extent[axis] > 1;
}

static inline bool node_has_step(const node *tested) {
    const struct axis_footprint *along = tested->footprint.along;
    return along[AXIS_X].step > 1 || along[AXIS_Y].step > 1 || along[AXIS_Z].step > 1;
}

static inline bool node_is_number(const node *tested) {
    return tested->kind == NODE_CONSTANT && !tested->constant.parameter;
}

/* Whether each output lies over the input at its own place, along an axis or along all. */
bool node_keeps_place(const graph *graph, const node *tested, int axis);
bool node_keeps_places(const graph *graph, const node *tested);

/* And the same extents. */
bool nodes_have_one_footprint(const node *a, const node *b);

/* Whether it has outputs that lie outside its input along an axis. */
static inline bool node_grows(const graph *graph, const node *tested, int axis) {
    return tested->extent[axis] > graph_arg(graph, tested, 0)->extent[axis] ||
           tested->footprint.along[axis].start < 0;
}

/* One line for each node. */
void graph_print(const graph *graph, conv_log_fn *log, void *user);

#endif
