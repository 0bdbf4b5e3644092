#include "core/problem.h"

#include "base/numbers.h"

unsigned problem_needs(const problem *problem) {
    const analysis *filter = problem->filter;
    return (filter->trimmed.depth > 1 ? WITH_DEPTH : 0) | (filter->members > 1 ? WITH_BANK : 0) |
           (filter->magnitude ? WITH_MAGNITUDE : 0) | (problem->has_step ? WITH_STEP : 0) |
           (problem->on_differences ? WITH_DIFFERENCES : 0) |
           (filter->trimmed.weights ? 0 : WITH_TERMS_ONLY) | type_needs(problem->in_type) |
           type_needs(problem->out_type);
}

const char *problem_separable_refusal(const problem *problem, int most_terms) {
    if (problem->reproducible)
        return "only the direct algorithm is reproducible, since the others reorder the sum";
    if (problem->filter->term_count == 0 || problem->filter->term_count > most_terms)
        return "the filter is not one column times one row";
    if (problem_divides(problem) && !problem->filter->terms_are_close)
        return "the filter is only nearly separable, too roughly to skip clear or missing pixels";
    for (int t = 0; problem->on_differences && t < problem->filter->term_count; t++)
        if (problem->filter->terms[t].differences.kind == NO_DIFFERENCES)
            return "a term is no derivative";
    return NULL;
}

int64_t problem_shared_zeros(const problem *problem, const operands *operands, int axis) {
    const stencil *taps = &problem->filter->trimmed;
    const int64_t reach = stencil_side(taps, axis) - 1;
    const int64_t before = stencil_anchor(taps, axis) - operands->origin[axis];
    const int64_t after = operands->out.size[axis] + reach - before - operands->in.size[axis];
    return problem->border == CONV_BORDER_ZERO ? max64(min64(min64(before, after), reach), 0) : 0;
}
