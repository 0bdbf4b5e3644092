/* Cuts a band into a grid of strips within its memory, and shares them among the threads. */
#ifndef CONV_CPU_GRID_H
#define CONV_CPU_GRID_H

#include "cpu/device.h"
#include "cpu/strip.h"

typedef struct extent {
    int64_t width, height, depth;
} extent;

/* The `method` of a CPU variant. `layout` is its cost's. */
typedef struct strip_method {
    /* Optional. The only strip width that is efficient, and the steps for its height and depth. */
    extent (*block)(const problem *task, int64_t layout);
    /* Optional. What prepare() keeps, which comes out of the band's memory. */
    int64_t (*prepared_bytes)(const problem *task, int64_t layout);
    bool keeps_no_rows; /* so that a strip may be as wide under a tall filter as under a low one */
    bool keeps_pages;   /* under a 3-D filter, so that a strip must be low to stay in the cache */
    /* Takes from the strip's arena what filter() will, which a smaller strip never exceeds. */
    void (*reserve)(strip *part);
    void (*filter)(strip *part, const void *prepared);
    /* Instead of all the above, for a variant that shares out its work itself. */
    conv_status (*launch)(session *run, const kernel *code, const band *work, conv_error *error);
} strip_method;

/* A method at work on a band. */
typedef struct assignment {
    const strip_method *how;
    const device *where;
    const problem *task;
    const band *work;
    int64_t layout;
} assignment;

/* A method's time on one core, in multiply-adds for each vector of a row that it loads or stores.
 */
typedef struct effort {
    double per_input_row, per_output_row;
} effort;

/* The effort of code that the level does not speed up. */
static inline double steps_of_ns(const simd_level *simd, double ns_per_sample) {
    return ns_per_sample * simd->lanes / simd->step_ns;
}

/* Why not even one thread has room within the band's memory, or NULL. */
const char *grid_refusal(assignment job);

double grid_ms(assignment job, effort each);

conv_status grid_launch(session *run, const kernel *code, const band *work, conv_error *error);

#endif
