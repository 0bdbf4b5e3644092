/* The functions of an operation whose subject is a chain or a formula. */
#ifndef CONV_CLI_APPLY_PLANS_H
#define CONV_CLI_APPLY_PLANS_H

#include "cli/apply/operation.h"
#include "cli/chain.h"
#include "cli/formula.h"

typedef struct recipe {
    bound_formula formula;     /* which has no text, */
    filter_chain chain;        /* or else this has no filters */
    conv_plan_options options; /* with only the scale and bias that are part of the filter */
    double sum;                /* of the whole chain's weights, before any scale */
    bool is_positive, is_magnitude, sums_to_zero;
    bool is_formula, changes_unit; /* a named one too; and as in an operation_response */
} recipe;

/* Makes the recipe the subject of the operation, which is then destroyed with it. */
operation plans_operation(recipe *steps);

#endif
