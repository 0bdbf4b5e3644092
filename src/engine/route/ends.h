/* The two ends of a route: its load and finish, or a variant's own reading and writing. */
#ifndef CONV_ENGINE_ROUTE_ENDS_H
#define CONV_ENGINE_ROUTE_ENDS_H

#include "engine/route/route.h"

/* Sets `loads`, `finishes` and `planar` for a route that has its parts. `loads` stays if set. */
void ends_decide(route *way, const rules *law, const array *in, const array *out);

/* The channels that are filtered: all but a mask. */
static inline int64_t filtered_channels(const rules *law, const array *in) {
    return in->channels - (law->asked.in.alpha == CONV_ALPHA_MASK);
}

/* The target's first sample comes from `origin` in the source. */
pointwise ends_load(const rules *law, const array *source, const int64_t origin[FILTER_AXES],
                    const array *target);

/* `centre` is the source of the passes under the target, and `sums` the parts' results. */
pointwise ends_finish(const route *way, const rules *law, const array *centre, const array *sums,
                      const array *target);

/* For a pass between two arrays. The last of a route without a finish also scales and rounds. */
problem ends_problem(const route *way, const rules *law, const route_pass *pass,
                     const operands *operands, bool is_last);

#endif
