/* The forms that a plan's filters take on their way to a variant. Each is worked out once. */
#ifndef CONV_ENGINE_FORMS_H
#define CONV_ENGINE_FORMS_H

#include "engine/plan.h"

/* A whole filter of the chain, fitted to an image. */
typedef struct fitting {
    int link;
    int swapped;               /* the axis that changes places with x; AXIS_X for none */
    int64_t fold[FILTER_AXES]; /* as for filter_fold() */
    bool precise;
    bool drawn; /* for algorithms that take only weights */
} fitting;

typedef struct form {
    struct form *next;
    fitting fit;
    int term;      /* of a part */
    unsigned axes; /* of a part, as bits; 0 for the whole filter */

    once making;
    conv_status status;
    conv_filter *filter;
    analysis weights;
} form;

conv_status form_of_whole(conv_plan *plan, fitting fit, const form **found, conv_error *error);

/* One term's lines along some axes, without its gain. A line along z alone stands as a column. */
conv_status form_of_part(conv_plan *plan, const form *whole, int term_index, unsigned axes,
                         const form **found, conv_error *error);

static inline bool form_stands_for_z(const form *part) {
    return part->axes == 1 << AXIS_Z;
}

void forms_release(conv_plan *plan);

#endif
