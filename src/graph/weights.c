#include "graph/weights.h"

#include <stdlib.h>

#include "base/error.h"
#include "filter/differences.h"
#include "filter/factor.h"
#include "filter/whole_sum.h"
#include "os/fork.h"

static bool is_same(const fitting *a, const fitting *b) {
    return a->source == b->source && a->is_flipped == b->is_flipped && a->term == b->term &&
           a->axes == b->axes && memcmp(a->order, b->order, sizeof a->order) == 0 &&
           memcmp(a->fold, b->fold, sizeof a->fold) == 0 && a->border == b->border &&
           a->is_on_differences == b->is_on_differences &&
           a->adds_differences == b->adds_differences && a->has_whole_sum == b->has_whole_sum &&
           a->precise == b->precise && a->drawn == b->drawn;
}

static conv_status replace(conv_filter **filter, conv_filter *const *made, conv_status status) {
    if (status == CONV_OK) {
        conv_filter_destroy(*filter);
        *filter = *made;
    }
    return status;
}

/* Each change makes a new filter, and the source serves until the first. */
static conv_status reshape(const fitting *fit, conv_filter **filter, conv_error *error) {
    if (fit->is_on_differences)
        TRY(filter_on_differences(fit->source, fit->term - 1, fit->precise, filter, error));
    else if (fit->term)
        TRY(filter_part(fit->source, fit->term - 1, fit->axes, filter, error));
    int at[] = {AXIS_X, AXIS_Y, AXIS_Z}; /* the source's axis that each one now is */
    conv_filter *next = NULL;
    if (fit->is_flipped) {
        const conv_filter *from = *filter ? *filter : fit->source;
        TRY(replace(filter, &next, filter_orient(from, from->anchor, true, &next, error)));
    }
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int other = axis + 1; other < FILTER_AXES; other++)
            if (at[other] == fit->order[axis]) {
                TRY(replace(
                    filter, &next,
                    filter_swap(*filter ? *filter : fit->source, axis, other, &next, error)));
                at[other] = at[axis];
            }
    if (*filter && !(fit->fold[AXIS_X] | fit->fold[AXIS_Y] | fit->fold[AXIS_Z]))
        return CONV_OK;
    return replace(
        filter, &next,
        filter_fold(*filter ? *filter : fit->source, fit->fold, fit->border, &next, error));
}

static conv_status make(weights *made, conv_error *error) {
    const fitting *fit = &made->fit;
    TRY(reshape(fit, &made->filter, error));
    const conv_filter *filter = made->filter;
    if (!fit->drawn && filter->term_count == 0 && filter->members == 1)
        TRY(filter_factor(made->filter, fit->precise, error));
    bool needs_drawing = filter->term_count > 1 && !filter->magnitude &&
                         filter_volume(filter) <= CONV_MAX_WEIGHTS && filter_terms_cancel(filter);
    TRY(analysis_create(filter, fit->precise, fit->drawn || needs_drawing, &made->analysis, error));
    if (fit->has_whole_sum)
        analysis_make_sum_whole(&made->analysis);
    return fit->adds_differences
               ? analysis_add_differences(filter, fit->precise, &made->analysis, error)
               : CONV_OK;
}

conv_status weights_find(weights_cache *cache, const fitting *fit, const weights **found,
                         conv_error *error) {
    global_lock();
    weights *entry = *cache;
    while (entry &&
           (!is_same(&entry->fit, fit) || (entry->making.done && entry->status != CONV_OK)))
        entry = entry->next;
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = (weights){.next = *cache, .fit = *fit};
        *cache = entry;
    }
    global_unlock();
    if (!entry)
        return OUT_OF_MEMORY(error);
    *found = entry;
    if (!once_begin(&entry->making))
        return entry->status == CONV_OK
                   ? CONV_OK
                   : FAIL(error, entry->status, "the filter could not be analysed");
    conv_status status = entry->status = make(entry, error);
    once_finish(&entry->making);
    return status;
}

void weights_release(weights_cache *cache) {
    for (weights *entry; (entry = *cache); free(entry)) {
        *cache = entry->next;
        if (!entry->making.done)
            continue;
        analysis_release(&entry->analysis);
        conv_filter_destroy(entry->filter);
    }
}
