/* Arithmetic and filters in float64, with a bound on how far a back end's value may lie from each
 * result. Verification carries these through a formula. */
#ifndef CONV_SERIAL_BOUNDED_H
#define CONV_SERIAL_BOUNDED_H

#include "core/stage.h"

/* An infinite error allows anything. With any other, a value of NaN must be NaN. */
typedef struct bounded {
    double value, error;
} bounded;

/* A number that arithmetic of that precision has had to round, by so many units in the last place.
 */
bounded bounded_rounding(bounded exact, double units, bool is_precise);

bounded bounded_operation(int operation, const bounded args[3], bool is_precise);

/* One channel of one item, in some box. */
typedef struct bounded_box {
    span along[FILTER_AXES];
    bounded *samples; /* x fastest; from malloc() */
} bounded_box;

conv_status bounded_box_allocate(bounded_box *made, conv_error *error);

static inline int64_t bounded_box_count(const bounded_box *part) {
    return part->along[AXIS_X].count * part->along[AXIS_Y].count * part->along[AXIS_Z].count;
}

/* The place in the whole of the sample at an index, and the reverse. */
void bounded_box_place(const bounded_box *part, int64_t index, int64_t place[FILTER_AXES]);
bounded *bounded_box_at(const bounded_box *part, const int64_t place[FILTER_AXES]);

typedef struct bounded_filter {
    const stage *definition;
    bool skips_missing;
    const bounded_box *alpha; /* over the padded samples, where the filter heeds it; or NULL */
    bool is_local; /* a transform made the result, so only the bound by nearby samples is sure */
} bounded_filter;

/* Fills `out`, given `padded`, which holds every sample under the filter there, border and all. */
conv_status bounded_correlate(const bounded_filter *how, const bounded_box *padded,
                              const bounded_box *out, conv_error *error);

#endif
