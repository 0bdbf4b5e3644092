/* Pointwise nodes, compiled into one launch. */
#ifndef CONV_GRAPH_PROGRAM_H
#define CONV_GRAPH_PROGRAM_H

#include "graph/graph.h"

typedef struct fused_program {
    pointwise_program code;
    int64_t channels;           /* that it loops over */
    int view_count, load_count; /* the stores' views come last */
    struct view_source {
        node_id array;   /* the stored value */
        node_id convert; /* through which it is read, or NO_NODE */
        int64_t channel, channels;
        int part;
    } views[MOST_VIEWS];
    struct constant_source {
        double value;
        int parameter; /* as in a NODE_CONSTANT */
    } constants[MOST_CONSTANTS];
    fused_sums sums; /* if it has any rows, the program is in sections */
    int64_t layout;  /* of such a launch, from its cost */
    void *prepared;  /* by the back end */
} fused_program;

static inline bool program_has_sums(const fused_program *program) {
    return program && program->sums.row_count > 0;
}

/* Whether the launch at a node of a lowered graph reads or writes a stored value. */
bool launch_uses(const node *launch, node_id stored);

/* Makes a program that stores the roots, which have one shape and are in order. It works out all
 * that they need from stored values. `scratch` has two ints for each node.
 *
 * Returns NO_NODE; or, if the program would be too large, a node that had better be stored. */
node_id program_compile(const graph *graph, const node_id *roots, int root_count, int *scratch,
                        fused_program *program);

/* A part of a program. Its lists may have gaps of NO_NODE. */
typedef struct section {
    const node_id *roots;
    int root_count;
    const node_id *imports; /* which OP_IMPORT gives, by their numbers here */
    int import_count;
    bool exports; /* the roots go to OP_EXPORT, likewise, instead of being stored */
    bool zeroes_outside;
    int telling_view; /* these two are the last fields of an OP_EXPORT */
} section;

/* An empty program for values of that node's shape, and one more section of it. The second returns
 * whether that fits. */
void program_begin(const graph *graph, node_id shape, fused_program *program);
bool program_append(const graph *graph, const section *added, int *scratch, fused_program *program);

#endif
