/* Pointwise nodes, compiled into one launch. */
#ifndef CONV_GRAPH_PROGRAM_H
#define CONV_GRAPH_PROGRAM_H

#include "graph/graph.h"

typedef struct fused_program {
    pointwise_program code;
    int64_t channels; /* that it loops over */
    int view_count;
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
    void *prepared; /* by the back end */
} fused_program;

/* Makes a program that stores the roots, which have one shape and are in order. It works out all
 * that they need from stored values. `scratch` has two ints for each node.
 *
 * Returns NO_NODE; or, if the program would be too large, a node that had better be stored. */
node_id program_compile(const graph *graph, const node_id *roots, int root_count, int *scratch,
                        fused_program *program);

#endif
