/* The last pass. It decides which values are stored, and compiles all that lies between them into
 * programs. A value is stored only where a kernel needs it, or a program would be too large. */
#include <stdlib.h>

#include "base/error.h"
#include "graph/lower/lower.h"
#include "graph/program.h"

static void mark_stored(graph *graph) {
    EACH_NODE (id, graph) {
        node *value = &graph->nodes[id];
        value->is_stored = value->kind == NODE_INPUT || value->kind == NODE_CORRELATE ||
                           value->kind == NODE_ENCODE;
        if (value->kind == NODE_CORRELATE || node_is_load(value))
            graph->nodes[value->args[0]].is_stored = true;
        if (value->kind == NODE_CORRELATE_ARRAYS)
            value->is_stored = graph->nodes[value->args[0]].is_stored =
                graph->nodes[value->args[1]].is_stored = true;
    }
}

static bool is_last_use(const node *value) {
    return value->kind == NODE_ENCODE && value->result && value->uses == 1;
}

/* Whether a program can store both. */
static bool go_together(const node *value, const node *last) {
    return is_last_use(value) && is_last_use(last) && !value->args[1] == !last->args[1] &&
           memcmp(value->extent, last->extent, sizeof value->extent) == 0;
}

/* Compiles the node, with as many of the results before it as fit in. `is_written` marks those. */
static void compile(graph *graph, node_id id, int *scratch, bool is_written[MOST_RESULTS]) {
    node_id roots[MOST_RESULTS], *end = roots + MOST_RESULTS, *first = end - 1, spilled;
    fused_program *program = graph->nodes[id].program;
    *first = id;
    while ((spilled = program_compile(graph, first, 1, scratch, program)))
        graph->nodes[spilled].is_stored = true;
    for (node_id other = id - 1; other > NO_NODE && is_last_use(&graph->nodes[id]); other--) {
        if (!go_together(&graph->nodes[other], &graph->nodes[id]) ||
            is_written[graph->nodes[other].result - 1])
            continue;
        fused_program larger;
        first[-1] = other;
        if (program_compile(graph, first - 1, (int)(end - first) + 1, scratch, &larger) != NO_NODE)
            break;
        *program = larger;
        is_written[graph->nodes[*--first].result - 1] = true;
    }
}

conv_status fuse_pointwise(graph *graph, const target *target) {
    int *scratch = malloc(2 * (size_t)graph->end * sizeof *scratch);
    if (!scratch)
        return OUT_OF_MEMORY(graph->error);
    mark_stored(graph);
    bool is_written[MOST_RESULTS] = {0};
    for (node_id id = graph->end - 1; id > NO_NODE && graph->status == CONV_OK; id--) {
        node *value = &graph->nodes[id];
        value->layout = layout_of(graph, value, target);
        if (!value->is_stored || value->kind == NODE_INPUT || value->kind == NODE_CORRELATE ||
            value->kind == NODE_CORRELATE_ARRAYS ||
            (value->result && is_written[value->result - 1]))
            continue;
        value->program = malloc(sizeof *value->program);
        if (graph_check(graph, value->program ? CONV_OK : OUT_OF_MEMORY(graph->error)))
            compile(graph, id, scratch, is_written);
    }
    free(scratch);
    return graph->status;
}
