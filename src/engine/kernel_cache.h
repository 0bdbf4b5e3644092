/* A plan's kernels: each variant that it has chosen for a problem on a device. */
#ifndef CONV_ENGINE_KERNEL_CACHE_H
#define CONV_ENGINE_KERNEL_CACHE_H

#include "engine/plan.h"

typedef struct cached_kernel {
    kernel kernel; /* first, so that a node's kernel leads back here */
    struct cached_kernel *next;
    device_handle *handle;
    problem problem;
    once preparing;
    conv_status status;
    const char *why; /* after a failure */
} cached_kernel;

/* The entry if the plan has it, or NULL. */
cached_kernel *kernel_find(conv_plan *plan, const device_handle *handle, const kernel *wanted);

/* The same, made if need be. NULL when out of memory. */
cached_kernel *kernel_add(conv_plan *plan, device_handle *handle, const kernel *wanted);

static inline bool kernel_is_ready(const cached_kernel *entry) {
    return entry && entry->preparing.done && entry->status == CONV_OK;
}

static inline bool kernel_has_failed(const cached_kernel *entry) {
    return entry && entry->preparing.done && entry->status != CONV_OK;
}

conv_status kernel_prepare(conv_plan *plan, cached_kernel *entry, conv_error *error);

int kernel_count_failures(conv_plan *plan);
void kernel_cache_release(conv_plan *plan);

#endif
