/* Works a graph out node by node, on whole arrays of doubles. It shares no code with the engine. */
#ifndef CONV_TESTS_WHOLE_EVALUATE_H
#define CONV_TESTS_WHOLE_EVALUATE_H

#include "graph/graph.h"

/* Gives each result, packed, from malloc(). Returns the largest magnitude of any value. */
double evaluate_graph(const graph *graph, const array *inputs, array *results);

double sample_at(const array *view, const int64_t place[AXES]);

/* Counts through the places in an array of that size, from zeros. False after the last. */
bool next_place(int64_t place[AXES], const int64_t size[AXES]);

#endif
