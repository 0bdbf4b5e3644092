/* A fused launch: a pointwise program in three sections, with sums between them. kernels/fused.cl
 * shows the whole. */
#ifndef CONV_CORE_FUSED_H
#define CONV_CORE_FUSED_H

#include "core/pointwise.h"
#include "filter/analysis.h"
#include "kernels/fused.h"

/* Of the filters that can be fused: a line's length, the sides of any other, and a step. */
enum { LONGEST_FUSED_LINE = 65, WIDEST_FUSED_FILTER = 7, LONGEST_FUSED_STEP = 4 };

/* Places are counted in 32 bits, with room to spare on both sides. */
enum { LONGEST_FUSED_AXIS = 1 << 28 };

typedef enum fused_section { LOAD_SECTION, MIDDLE_SECTION, STORE_SECTION, SECTIONS } fused_section;

typedef struct fused_sum {
    const stencil *filter; /* NULL to take the value as it is */
    int source;            /* the export that it reads */
} fused_sum;

/* The middle section imports the column sums, and the store section the row sums. A row sum's
 * source is the number of the last one that reads the same value. */
typedef struct fused_sums {
    int down; /* the axis of the columns: y or z */
    int section_ends[SECTIONS];
    int column_count, row_count;
    fused_sum columns[MOST_SUMS], rows[MOST_SUMS];
    /* The first is that of the outputs themselves. The others have the same steps along x and down.
     */
    int placement_count;
    sum_placement placements[MOST_PLACEMENTS];
    struct fused_view {
        int placement;
        /* Each row takes its sample from `source`, `shift` rows further down; or from the first
         * row, if it `repeats`. A view that loads for itself is its own source. */
        int source, shift;
        bool repeats;
    } views[MOST_VIEWS];
    /* Loads, as bits, that give the same for every column, and are never outside along x. */
    unsigned one_column_views;
    /* Stores, as bits, of which only the mean is wanted. Each FUSED_ROWS_AT_ONCE rows of one are
     * then averaged into the first of them, with 0 for a row past the end. */
    unsigned averaged_views;
} fused_sums;

/* One launch. The views of its pointwise work are ready for kernels/fused.cl, but for their order
 * of axes. */
typedef struct fused_work {
    pointwise pointwise;
    const fused_sums *sums;
    int first[FILTER_AXES]; /* the place of its first output */
} fused_work;

#endif
