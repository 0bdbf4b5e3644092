/* Cuts the output into a grid of strips within the memory cap, and shares them among the threads.
 */
#ifndef CONV_CPU_GRID_H
#define CONV_CPU_GRID_H

#include "cpu/costs.h"
#include "cpu/device.h"
#include "cpu/strip.h"

/* What a method holds at once, which decides the size of its strips. */
typedef struct working_set {
    int64_t rows;           /* of a strip, that should stay in the cache */
    int64_t pages;          /* the same under a 3-D filter, or 0 */
    int64_t prepared_bytes; /* what prepare() keeps, which comes out of the operands' memory */
} working_set;

/* The `method` of a CPU variant. `layout` is its cost's. */
typedef struct strip_method {
    working_set (*working_set)(const problem *problem, int64_t layout);
    /* Takes from the strip's arena what filter() will, which a smaller strip never exceeds. */
    void (*reserve)(strip *strip);
    void (*filter)(strip *strip, const void *prepared);
    /* Instead of all the above, for a variant that shares out its work itself. */
    conv_status (*launch)(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error);
} strip_method;

/* A method, and what it is to filter. */
typedef struct grid_task {
    const strip_method *method;
    const device *device;
    const problem *problem;
    const operands *operands;
    int64_t layout;
} grid_task;

/* A method's time on one core, in multiply-adds for each vector of a row. */
typedef struct row_costs {
    double per_input_row, per_output_row; /* that it loads, or stores */
    /* Between those, rows with the output's extents but for the input's width; height and depth;
     * or depth. */
    double per_wide_row, per_tall_row, per_deep_row;
    int row_starts;        /* the loops that each input row starts, besides its loading */
    double per_row_start;  /* for each of those, however long the row */
    bool has_narrow_tiles; /* see goes_by_vectors() */
    int rows_at_once;      /* fewer take as long */
    bool keeps_bytes;      /* and so converts nothing */
} row_costs;

/* These also serve a variant that shares out its work itself. */
int useful_threads(const device *device, const problem *problem, const operands *operands);
/* Of so many pieces of work, those that a thread takes at once. Tiny ones take longer to share. */
int64_t turn_share(int64_t count, int threads);
watch watch_of_launch(const session *session, const problem *problem);
bool exceeds_cache(const operands *operands);
double memory_ns(const level_costs *costs, const operands *operands);

/* For a method that keeps no rows. */
working_set working_set_of_passing_rows(const problem *problem, int64_t layout);

/* Why not even one thread has room within the operands' memory, or NULL. */
const char *grid_refusal(grid_task task);

double grid_ms(grid_task task, row_costs costs);

conv_status grid_launch(session *session, const kernel *kernel, const operands *operands,
                        conv_error *error);

#endif
