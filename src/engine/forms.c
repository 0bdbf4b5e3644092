#include "engine/forms.h"

#include <stdlib.h>

#include "base/error.h"
#include "filter/factor.h"
#include "os/fork.h"

static bool is_same(const form *a, const form *b) {
    return a->fit.link == b->fit.link && a->fit.swapped == b->fit.swapped &&
           a->fit.precise == b->fit.precise && a->fit.drawn == b->fit.drawn &&
           memcmp(a->fit.fold, b->fit.fold, sizeof a->fit.fold) == 0 && a->term == b->term &&
           a->axes == b->axes;
}

static conv_status swap_axes(conv_filter **filter, int axis, int other, conv_error *error) {
    conv_filter *swapped;
    TRY(filter_swap(*filter, axis, other, &swapped, error));
    conv_filter_destroy(*filter);
    *filter = swapped;
    return CONV_OK;
}

static conv_status make_whole(const conv_plan *plan, form *made, conv_error *error) {
    const fitting *fit = &made->fit;
    TRY(filter_fold(plan->links[fit->link].filter, fit->fold, plan->options.border, &made->filter,
                    error));
    if (fit->swapped != AXIS_X)
        TRY(swap_axes(&made->filter, AXIS_X, fit->swapped, error));
    const conv_filter *filter = made->filter;
    if (!fit->drawn && filter->term_count == 0 && filter->members == 1)
        TRY(filter_factor(made->filter, fit->precise, error));
    bool needs_weights = filter->term_count > 1 && !filter->magnitude &&
                         filter_volume(filter) <= CONV_MAX_WEIGHTS && filter_terms_cancel(filter);
    return analysis_create(filter, fit->precise, fit->drawn || needs_weights, &made->weights,
                           error);
}

static conv_status make_part(const form *whole, form *made, conv_error *error) {
    TRY(filter_part(whole->filter, made->term, made->axes, &made->filter, error));
    if (form_stands_for_z(made))
        TRY(swap_axes(&made->filter, AXIS_Y, AXIS_Z, error));
    return analysis_create(made->filter, made->fit.precise, made->fit.drawn, &made->weights, error);
}

static conv_status find(conv_plan *plan, const form *wanted, const form *whole, const form **found,
                        conv_error *error) {
    global_lock();
    form *entry = plan->forms;
    while (entry && (!is_same(entry, wanted) || (entry->making.done && entry->status != CONV_OK)))
        entry = entry->next;
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = *wanted;
        entry->next = plan->forms;
        plan->forms = entry;
    }
    global_unlock();
    if (!entry)
        return OUT_OF_MEMORY(error);
    *found = entry;
    if (!once_begin(&entry->making))
        return entry->status == CONV_OK
                   ? CONV_OK
                   : FAIL(error, entry->status, "the filter could not be analysed");
    conv_status status = whole ? make_part(whole, entry, error) : make_whole(plan, entry, error);
    entry->status = status;
    once_finish(&entry->making);
    return status;
}

conv_status form_of_whole(conv_plan *plan, fitting fit, const form **found, conv_error *error) {
    return find(plan, &(form){.fit = fit}, NULL, found, error);
}

conv_status form_of_part(conv_plan *plan, const form *whole, int term_index, unsigned axes,
                         const form **found, conv_error *error) {
    return find(plan, &(form){.fit = whole->fit, .term = term_index, .axes = axes}, whole, found,
                error);
}

void forms_release(conv_plan *plan) {
    for (form *entry; (entry = plan->forms); free(entry)) {
        plan->forms = entry->next;
        if (!entry->making.done)
            continue;
        analysis_release(&entry->weights);
        conv_filter_destroy(entry->filter);
    }
}
