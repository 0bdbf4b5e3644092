/* A plan: a chain of filters, its options, and what has been worked out for them so far. */
#ifndef CONV_ENGINE_PLAN_H
#define CONV_ENGINE_PLAN_H

#include "base/background_task.h"
#include "engine/context.h"

/* One filter of the chain. */
typedef struct chain_link {
    conv_filter *filter; /* anchored and flipped; a bank is also normalised */
    double sum,
        rounded_sum; /* of its weights, and of the same as floats; a bank's first filter's */
    bool sums_agree; /* among a bank's filters */
    bool is_blur;    /* under the plan's options */
    bool has_several_taps;
} chain_link;

struct conv_plan {
    conv_context *context;
    conv_plan_options options;
    int link_count;
    chain_link links[CONV_MAX_CHAIN];
    int64_t bytes;               /* that its weights count against the memory cap */
    conv_plan *outside;          /* for the pixels outside a region, or NULL */
    bool is_rough;               /* as in a problem; set before the first run */
    const variant *only_variant; /* set by tests and tuning, to take the planner's choice away */

    /* Under the global lock. Only schedules ever leave their list before the plan ends. */
    struct form *forms;
    struct slot *slots;
    struct schedule *schedules; /* the last used first */
    int64_t runs;
    background_task review;
};

/* A plan that only converts samples, and keeps missing ones missing. */
conv_status plan_create_identity(conv_context *context, conv_plan_options options, conv_plan **plan,
                                 conv_error *error);

/* Where a filter's output begins in its input along an axis, and how much longer it is. */
int64_t link_start(const conv_plan *plan, int index, int axis);
int64_t link_growth(const conv_plan *plan, int index, int axis);

/* Turns an input's extents into its output's. Fails if the mode or the region does not suit them.
 */
conv_status plan_resize(const conv_plan *plan, int64_t extent[FILTER_AXES], conv_error *error);

bool plan_has_depth(const conv_plan *plan);

#endif
