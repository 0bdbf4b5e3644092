/* A route: how a device works out one stage.
 *
 * At its shortest it is one pass of a variant, from the input to the output. A load comes first if
 * no variant could read the input as it is. The filter may then go in parts, one for each term, and
 * each part in passes along some of the axes. A finish joins the parts, or writes an output that no
 * variant could. */
#ifndef CONV_ENGINE_ROUTE_ROUTE_H
#define CONV_ENGINE_ROUTE_ROUTE_H

#include "engine/forms.h"
#include "engine/rules.h"
#include "engine/slots.h"
#include "engine/workspace.h"

typedef struct route_pass {
    const form *filter;
    slot *chosen;
    slot *fastest; /* but for its setup, while the route is being chosen */
} route_pass;

typedef struct route_part {
    double gain;
    int pass_count;
    route_pass passes[FILTER_AXES];
} route_part;

typedef struct route {
    const form *whole;
    bool is_split; /* into terms */
    bool loads, finishes;
    bool takes_signed; /* its variants read and write i16 */
    bool planar;       /* the passes take each channel as an item */
    int part_count;
    route_part parts[CONV_MAX_TERMS];
} route;

/* What to do at each turn of a route. Choosing, sizing and running all walk it alike. */
typedef struct walker walker;
struct walker {
    workspace *space;
    int64_t kernel_memory;
    /* Both optional. */
    conv_status (*on_pass)(walker *self, const route_pass *pass, const problem *problem,
                           const operands *operands, conv_error *error);
    conv_status (*on_step)(walker *self, const pointwise *work, conv_error *error);
};

/* With x and that axis in each other's place. */
window window_swap(window part, int axis);

/* Leaves space->used as it was. */
conv_status route_walk(const route *way, const rules *law, window in, window out, walker *visitor,
                       conv_error *error);

/* The terms on which routes compete. */
typedef struct contest {
    conv_plan *plan;
    site *place;
    const device *device; /* the place's, or one thread's */
    double runs;          /* that share the setup */
    int64_t kernel_memory;

    double setup_ms, run_ms; /* each choice adds to these */
    const slot *failure;     /* a kernel that could not be prepared, and would have won */
    bool has_only_variant;   /* some pass has the plan's */
} contest;

/* CONV_ERROR_UNSUPPORTED when the device has none under the plan's algorithm. */
conv_status route_choose(contest *race, const rules *law, const window *in, const window *out,
                         route *way, conv_error *error);

const char *algorithm_name(conv_algorithm algorithm);

#endif
