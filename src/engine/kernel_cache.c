#include "engine/kernel_cache.h"

#include <stdlib.h>

#include "base/error.h"
#include "os/fork.h"

static bool is_same_problem(const problem *a, const problem *b) {
    return a->filter == b->filter && a->border == b->border && a->in_type == b->in_type &&
           a->out_type == b->out_type && a->channels == b->channels && a->alpha == b->alpha &&
           a->scale == b->scale && a->bias == b->bias && a->alpha_gain == b->alpha_gain &&
           a->absolute == b->absolute && a->on_differences == b->on_differences &&
           a->has_step == b->has_step && a->divided_later == b->divided_later &&
           a->may_clamp == b->may_clamp;
}

static cached_kernel *find_locked(const conv_plan *plan, const device_handle *handle,
                                  const kernel *wanted) {
    cached_kernel *entry = plan->kernels;
    while (entry && (entry->kernel.variant != wanted->variant || entry->handle != handle ||
                     entry->kernel.layout != wanted->layout ||
                     !is_same_problem(&entry->problem, wanted->problem)))
        entry = entry->next;
    return entry;
}

cached_kernel *kernel_find(conv_plan *plan, const device_handle *handle, const kernel *wanted) {
    global_lock();
    cached_kernel *entry = find_locked(plan, handle, wanted);
    global_unlock();
    return entry;
}

cached_kernel *kernel_add(conv_plan *plan, device_handle *handle, const kernel *wanted) {
    global_lock();
    cached_kernel *entry = find_locked(plan, handle, wanted);
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = (cached_kernel){.next = plan->kernels,
                                 .handle = handle,
                                 .problem = *wanted->problem,
                                 .kernel = *wanted};
        entry->kernel.problem = &entry->problem;
        plan->kernels = entry;
    }
    global_unlock();
    return entry;
}

conv_status kernel_prepare(conv_plan *plan, cached_kernel *entry, conv_error *error) {
    if (once_begin(&entry->preparing)) {
        conv_error why;
        if (entry->kernel.variant->prepare)
            entry->status =
                entry->kernel.variant->prepare(entry->handle->device, &entry->kernel, &why);
        if (entry->status != CONV_OK && !(entry->why = context_label(plan->context, why.message)))
            entry->why = "out of memory";
        once_finish(&entry->preparing);
    }
    return entry->status == CONV_OK ? CONV_OK : FAIL(error, entry->status, "%s", entry->why);
}

int kernel_count_failures(conv_plan *plan) {
    int count = plan->cannot_fuse;
    global_lock();
    for (const cached_kernel *entry = plan->kernels; entry; entry = entry->next)
        count += kernel_has_failed(entry);
    global_unlock();
    return count;
}

void kernel_cache_release(conv_plan *plan) {
    for (cached_kernel *entry; (entry = plan->kernels); free(entry)) {
        plan->kernels = entry->next;
        if (kernel_is_ready(entry) && entry->kernel.variant->release &&
            !device_is_lost(entry->handle))
            entry->kernel.variant->release(entry->handle->device, entry->kernel.prepared);
    }
}
