/* What a plan's formula computes. */
#ifndef CONV_ENGINE_FORMULA_GRAPH_H
#define CONV_ENGINE_FORMULA_GRAPH_H

#include "engine/job.h"
#include "formula/formula.h"

graph_builder formula_build;

/* What is known of an expression for one job. */
typedef struct expression_facts {
    int64_t extent[FILTER_AXES];
    bool has_missing;
    bool has_alpha; /* it comes from the input whose straight alpha the results get, and is as large
                     */
} expression_facts;

/* Gives a list from malloc() with an entry for each expression, and the inputs' extents together.
 */
conv_status formula_study(const conv_plan *plan, const job *job, expression_facts **facts,
                          int64_t extent[AXES], conv_error *error);

/* The definition of a filter in it, whose argument may have missing samples. */
stage formula_stage(const conv_plan *plan, const job *job, const conv_filter *filter,
                    bool has_missing);

/* The encoding of an input or a result, with its white if the plan works in linear light. */
encoding formula_input(const conv_plan *plan, const job *job, int index);
encoding formula_result(const conv_plan *plan, const job *job, int index);

#endif
