/* Preparing the schedule that has won, and telling what it does. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/schedule.h"
#include "graph/program.h"

enum { NAMES_LENGTH = 400 };

conv_algorithm schedule_algorithm(const schedule *schedule, node_id first, node_id last) {
    conv_algorithm found = CONV_ALGORITHM_DIRECT;
    for (const node *each = schedule->lowered.nodes + first; each <= schedule->lowered.nodes + last;
         each++) {
        if (!node_is_filter(each))
            continue;
        const fitting *fit = &each->correlate.weights->fit;
        const kernel *kernel = each->correlate.kernel;
        conv_algorithm own = kernel ? kernel->variant->algorithm : CONV_ALGORITHM_DIRECT;
        if (own == CONV_ALGORITHM_FFT)
            return own;
        if (own == CONV_ALGORITHM_DIRECT && fit->term && !fit->drawn)
            own = CONV_ALGORITHM_SEPARABLE;
        found = own > found ? own : found;
    }
    return found;
}

static void add_name(char names[NAMES_LENGTH], const char *name) {
    size_t used = strlen(names), length = strlen(name);
    if (used < length || strcmp(names + used - length, name) != 0)
        snprintf(names + used, NAMES_LENGTH - used, "%s%s", used ? ", " : "", name);
}

static conv_status prepare_node(const schedule *schedule, node *node, char names[NAMES_LENGTH],
                                conv_error *error) {
    const device_handle *handle = schedule->handle;
    if (node->kind == NODE_CORRELATE) {
        add_name(names, node->correlate.kernel->variant->name);
        return kernel_prepare(schedule->plan, (cached_kernel *)node->correlate.kernel, error);
    }
    if (node->kind == NODE_CORRELATE_ARRAYS) {
        add_name(names, "arrays");
        return handle->backend->prepare_arrays
                   ? handle->backend->prepare_arrays(handle->device, node->type == CONV_F64,
                                                     &node->prepared, error)
                   : CONV_OK;
    }
    if (!node->program)
        return CONV_OK;
    if (program_has_sums(node->program)) {
        fused_program *program = node->program;
        add_name(names, "fused");
        conv_status status =
            handle->backend->fuser->prepare(handle->device, &program->code, &program->sums,
                                            program->layout, &program->prepared, error);
        if (status != CONV_OK && !schedule->plan->must_fuse)
            schedule->plan->cannot_fuse = true;
        return status;
    }
    add_name(names, "pointwise");
    if (!handle->backend->prepare_pointwise)
        return CONV_OK;
    double samples = (double)array_samples(&schedule->shape.out->part.samples) *
                     (double)max64(schedule->shape.repeats, 1) * (double)schedule->assumed_runs;
    return handle->backend->prepare_pointwise(handle->device, &node->program->code, samples,
                                              &node->program->prepared, error);
}

conv_status schedule_prepare(schedule *schedule, conv_error *error) {
    char names[NAMES_LENGTH] = "";
    EACH_NODE (id, &schedule->lowered)
        TRY(prepare_node(schedule, &schedule->lowered.nodes[id], names, error));
    size_t used = strlen(names);
    const cached_kernel *failure = schedule->price.failure;
    if (failure)
        snprintf(names + used, sizeof names - used, "; %s would be faster, but %.200s",
                 failure->kernel.variant->name, failure->why);
    const variant *only = schedule->plan->only_variant;
    if (only && !schedule->price.has_only_variant)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "%s cannot serve here", only->name);
    schedule->kernel_names = context_label(schedule->plan->context, names);
    return schedule->kernel_names ? CONV_OK : OUT_OF_MEMORY(error);
}

/* The first passes give the same graph again. The others start from a copy of the schedule's, which
 * has the choices. */
conv_status schedule_log(const schedule *schedule, conv_error *error) {
    target target = schedule->target;
    target.log = schedule->plan->options.log;
    target.user = schedule->plan->options.user;
    stage stages[CONV_MAX_CHAIN];
    graph fitted, lowered = {0};
    const size_t bytes = (size_t)schedule->fitted.end * sizeof(node);
    graph chosen = {.nodes = malloc(bytes),
                    .end = schedule->fitted.end,
                    .real = schedule->fitted.real,
                    .error = error};
    if (!chosen.nodes)
        return OUT_OF_MEMORY(error);
    memcpy(chosen.nodes, schedule->fitted.nodes, bytes);
    conv_status status = job_graph(schedule->plan, &schedule->shape, &fitted, stages, error);
    if (status == CONV_OK && (status = lower_filters(&fitted, &target)) == CONV_OK) {
        status = lower_to_launches(&chosen, &target, &lowered);
        target.log(target.user, "after fusing pointwise nodes and choosing kernels");
        graph_print(&schedule->lowered, target.log, target.user);
    }
    graph_release(&chosen);
    graph_release(&fitted);
    graph_release(&lowered);
    return status;
}
