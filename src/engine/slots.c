#include "engine/slots.h"

#include <stdlib.h>

#include "os/fork.h"

static bool is_same_problem(const problem *a, const problem *b) {
    return a->filter == b->filter && a->border == b->border && a->in_type == b->in_type &&
           a->out_type == b->out_type && a->channels == b->channels && a->alpha == b->alpha &&
           a->scale == b->scale && a->bias == b->bias && a->alpha_gain == b->alpha_gain &&
           a->absolute == b->absolute && a->divided_later == b->divided_later &&
           a->may_clamp == b->may_clamp;
}

static slot *find_locked(const conv_plan *plan, const site *place, const kernel *wanted) {
    slot *entry = plan->slots;
    while (entry && (entry->kernel.variant != wanted->variant || entry->place != place ||
                     entry->kernel.layout != wanted->layout ||
                     !is_same_problem(&entry->problem, wanted->problem)))
        entry = entry->next;
    return entry;
}

slot *slot_find(conv_plan *plan, const site *place, const kernel *wanted) {
    global_lock();
    slot *entry = find_locked(plan, place, wanted);
    global_unlock();
    return entry;
}

slot *slot_take(conv_plan *plan, site *place, const kernel *wanted) {
    global_lock();
    slot *entry = find_locked(plan, place, wanted);
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = (slot){
            .next = plan->slots, .place = place, .problem = *wanted->problem, .kernel = *wanted};
        entry->kernel.problem = &entry->problem;
        plan->slots = entry;
    }
    global_unlock();
    return entry;
}

bool slot_prepare(conv_plan *plan, slot *entry) {
    if (once_begin(&entry->preparing)) {
        conv_error why;
        if (entry->kernel.variant->prepare)
            entry->status =
                entry->kernel.variant->prepare(entry->place->device, &entry->kernel, &why);
        if (entry->status != CONV_OK && !(entry->why = context_label(plan->context, why.message)))
            entry->why = "out of memory";
        once_finish(&entry->preparing);
    }
    return entry->status == CONV_OK;
}

void slots_release(conv_plan *plan) {
    for (slot *entry; (entry = plan->slots); free(entry)) {
        plan->slots = entry->next;
        if (slot_is_ready(entry) && entry->kernel.variant->release && !site_is_lost(entry->place))
            entry->kernel.variant->release(entry->place->device, entry->kernel.prepared);
    }
}
