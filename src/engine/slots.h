/* A plan's kernels: each variant that it has chosen for a problem on a device. */
#ifndef CONV_ENGINE_SLOTS_H
#define CONV_ENGINE_SLOTS_H

#include "engine/plan.h"

typedef struct slot {
    struct slot *next;
    site *place;
    problem problem;
    kernel kernel;
    once preparing;
    conv_status status;
    const char *why; /* after a failure */
} slot;

/* The slot if the plan has it, or NULL. */
slot *slot_find(conv_plan *plan, const site *place, const kernel *wanted);

/* The same, made if need be. NULL when out of memory. */
slot *slot_take(conv_plan *plan, site *place, const kernel *wanted);

static inline bool slot_is_ready(const slot *entry) {
    return entry && entry->preparing.done && entry->status == CONV_OK;
}

static inline bool slot_has_failed(const slot *entry) {
    return entry && entry->preparing.done && entry->status != CONV_OK;
}

/* Returns whether it is ready. */
bool slot_prepare(conv_plan *plan, slot *entry);

void slots_release(conv_plan *plan);

#endif
