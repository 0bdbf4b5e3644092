/* The last pass. It decides which values are stored, and compiles all that lies between them into
 * programs. A value is stored only where a kernel needs it, or it does not fit in its user's
 * program. Programs that can run together then become one, so that what they share is worked out
 * once. */
#include <stdlib.h>

#include "base/error.h"
#include "graph/fused_sums.h"
#include "graph/lower/lower.h"

/* A program that has turned so many others away is taken to be full. */
enum { MOST_REFUSALS = 4 };

static void mark_stored(graph *graph) {
    EACH_NODE (id, graph) {
        node *value = &graph->nodes[id];
        value->is_stored =
            value->kind == NODE_INPUT || value->kind == NODE_ENCODE || node_has_kernel(value);
        for (int k = 0; k < MOST_ARGS && value->args[k]; k++)
            graph->nodes[value->args[k]].is_stored |= node_has_kernel(value) || node_is_load(value);
    }
}

/* Gives each stored value a program of its own. Returns whether more values came to be stored,
 * which the programs that were made before then do not know. */
static bool compile_each(graph *graph, int *scratch) {
    bool stores_more = false;
    for (node_id id = graph->end - 1; id > NO_NODE; id--) {
        node *value = &graph->nodes[id];
        if (!value->is_stored || value->kind == NODE_INPUT || node_has_kernel(value))
            continue;
        value->program = value->program ? value->program : malloc(sizeof *value->program);
        if (!graph_check(graph, value->program ? CONV_OK : OUT_OF_MEMORY(graph->error)))
            return false;
        for (node_id spilled; (spilled = fused_compile(graph, &id, 1, scratch, value->program));)
            graph->nodes[spilled].is_stored = stores_more = true;
    }
    return stores_more;
}

static bool is_last_use(const node *value) {
    return value->kind == NODE_ENCODE && value->result && value->uses == 1;
}

static bool has_last_channel(const node *value) {
    return value->kind == NODE_ENCODE && value->args[1];
}

/* Whether the launch at `last` could store an earlier value too. Only results have the same box,
 * and only a launch with sums can store values that do not. */
static bool can_wait_for(const graph *graph, node_id id, node_id last) {
    const node *value = &graph->nodes[id], *launch = &graph->nodes[last];
    if (!value->program || has_last_channel(value) != has_last_channel(launch) ||
        memcmp(value->extent, launch->extent, sizeof value->extent) != 0)
        return false;
    if (is_last_use(value) && is_last_use(launch))
        return true;
    bool can_wait =
        program_has_sums(value->program) && program_has_sums(launch->program) && !value->stage;
    for (node_id user = id + 1; user < last && can_wait; user++)
        can_wait = !launch_uses(&graph->nodes[user], id);
    /* The launch itself would take the value from a register, which a conversion cannot. */
    for (int k = 0; k < launch->program->view_count && can_wait; k++)
        can_wait = launch->program->views[k].array != id || !launch->program->views[k].convert;
    return can_wait;
}

static void take_earlier_programs(graph *graph, node_id last, int *scratch) {
    node_id roots[MOST_VIEWS], *end = roots + MOST_VIEWS, *first = end - 1;
    *first = last;
    int refusals = 0;
    for (node_id id = last - 1; id > NO_NODE && first > roots && refusals < MOST_REFUSALS; id--) {
        if (!can_wait_for(graph, id, last))
            continue;
        fused_program larger;
        first[-1] = id;
        if (fused_compile(graph, first - 1, (int)(end - first) + 1, scratch, &larger) != NO_NODE) {
            refusals++;
            continue;
        }
        first--;
        *graph->nodes[last].program = larger;
        free(graph->nodes[id].program);
        graph->nodes[id].program = NULL;
    }
}

conv_status fuse_pointwise(graph *graph, const target *target) {
    int *scratch = malloc(3 * (size_t)graph->end * sizeof *scratch);
    if (!scratch)
        return OUT_OF_MEMORY(graph->error);
    mark_stored(graph);
    while (compile_each(graph, scratch))
        ;
    for (node_id id = graph->end - 1; id > NO_NODE && graph->status == CONV_OK; id--) {
        graph->nodes[id].layout = layout_of(graph, &graph->nodes[id], target);
        if (graph->nodes[id].program)
            take_earlier_programs(graph, id, scratch);
    }
    free(scratch);
    return graph->status;
}
