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
    while (entry &&
           (entry->code.variant != wanted->variant || entry->place != place ||
            entry->code.layout != wanted->layout || !is_same_problem(&entry->task, wanted->task)))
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
        *entry =
            (slot){.next = plan->slots, .place = place, .task = *wanted->task, .code = *wanted};
        entry->code.task = &entry->task;
        plan->slots = entry;
    }
    global_unlock();
    return entry;
}

bool slot_prepare(conv_plan *plan, slot *entry) {
    if (once_begin(&entry->preparing)) {
        conv_error why;
        if (entry->code.variant->prepare)
            entry->status = entry->code.variant->prepare(entry->place->where, &entry->code, &why);
        if (entry->status != CONV_OK && !(entry->why = context_label(plan->context, why.message)))
            entry->why = "out of memory";
        once_finish(&entry->preparing);
    }
    return entry->status == CONV_OK;
}

void slots_release(conv_plan *plan) {
    for (slot *entry; (entry = plan->slots); free(entry)) {
        plan->slots = entry->next;
        if (slot_is_ready(entry) && entry->code.variant->release && !site_is_lost(entry->place))
            entry->code.variant->release(entry->place->where, entry->code.prepared);
    }
}
