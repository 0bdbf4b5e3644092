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
    }
}

static bool is_last_use(const node *value) {
    return value->kind == NODE_ENCODE && value->result && value->uses == 1;
}

/* The node, and the earlier results that can be stored along with it. */
static int gather_roots(const graph *graph, node_id last, node_id roots[MOST_RESULTS]) {
    const node *shape = &graph->nodes[last];
    int count = 0;
    for (node_id id = 1; id < last && is_last_use(shape); id++) {
        const node *value = &graph->nodes[id];
        if (is_last_use(value) && !value->args[1] == !shape->args[1] &&
            memcmp(value->extent, shape->extent, sizeof value->extent) == 0)
            roots[count++] = id;
    }
    roots[count] = last;
    return count + 1;
}

/* Returns the results that the program writes, as bits. */
static unsigned compile(graph *graph, node_id id, int *scratch) {
    node_id roots[MOST_RESULTS], spilled;
    int count = gather_roots(graph, id, roots);
    fused_program *program = graph->nodes[id].program;
    if (count > 1 && program_compile(graph, roots, count, scratch, program) == NO_NODE) {
        unsigned results = 0;
        for (int k = 0; k < count; k++)
            results |= 1u << graph->nodes[roots[k]].result;
        return results;
    }
    while ((spilled = program_compile(graph, &id, 1, scratch, program)))
        graph->nodes[spilled].is_stored = true;
    return 0;
}

conv_status fuse_pointwise(graph *graph, const target *target) {
    int *scratch = malloc(2 * (size_t)graph->end * sizeof *scratch);
    if (!scratch)
        return OUT_OF_MEMORY(graph->error);
    mark_stored(graph);
    unsigned written = 0;
    for (node_id id = graph->end - 1; id > NO_NODE && graph->status == CONV_OK; id--) {
        node *value = &graph->nodes[id];
        value->layout = layout_of(graph, value, target);
        if (!value->is_stored || value->kind == NODE_INPUT || value->kind == NODE_CORRELATE ||
            written >> value->result & 1)
            continue;
        value->program = malloc(sizeof *value->program);
        if (graph_check(graph, value->program ? CONV_OK : OUT_OF_MEMORY(graph->error)))
            written |= compile(graph, id, scratch);
    }
    free(scratch);
    return graph->status;
}
