/* A formula: a list of expressions, each made from some before it, and none of them twice. */
#ifndef CONV_FORMULA_FORMULA_H
#define CONV_FORMULA_FORMULA_H

#include "filter/filter.h"
#include "kernels/pointwise.h"

typedef int expression_id;
enum { NO_EXPRESSION };

typedef enum expression_kind {
    EXPRESSION_NUMBER,
    EXPRESSION_INPUT,
    EXPRESSION_OPERATION, /* of kernels/pointwise.h */
    EXPRESSION_FILTER,
    EXPRESSION_CORRELATION, /* of one argument by the other, which is an input */
    EXPRESSION_CONVOLUTION,
    EXPRESSION_WEIGHTS, /* this and the next exist only while a formula is read */
    EXPRESSION_MEAN
} expression_kind;

typedef struct expression {
    expression_kind kind;
    expression_id args[3];
    int index; /* of the input, the operation, the filter or the binding; or a number's unit */
    double number;

    int64_t before[FILTER_AXES], after[FILTER_AXES]; /* how far it reaches into the inputs */
    /* For formula.c's analysis of what float32 can hold. */
    bool has_level, is_product, is_moment, cancels;
    bool is_number; /* in a description: made of names that must be numbers */
    int uses;       /* by what the results depend on */
} expression;

typedef struct formula {
    expression *expressions; /* from index 1 */
    int end;
    conv_filter **filters;
    int filter_count;
    int input_count;
    int sides[CONV_MAX_INPUTS][FILTER_AXES]; /* of the inputs that are weights, as in a binding */
    expression_id results[CONV_MAX_RESULTS];
    int result_count;
    bool is_mean;

    /* From formula_finish(). */
    int64_t before[FILTER_AXES], after[FILTER_AXES];
    bool needs_doubles;
} formula;

#define EACH_EXPRESSION(id, formula) for (expression_id id = 1; (id) < (formula)->end; (id)++)

/* Its filters may take `memory` bytes. It copies those of the bindings. On success the error's
 * message is a filter's note, or empty. Destroy it after a failure too, as also the next. */
conv_status formula_parse(const char *text, const conv_binding *bindings, int count,
                          const conv_spacing *spacing, int64_t memory, formula **made,
                          conv_error *error);

/* Each filter takes every result of the one before. */
conv_status formula_from_chain(const conv_filter *const *filters, int count, formula **made,
                               conv_error *error);

void formula_destroy(formula *formula); /* takes NULL */

static inline bool formula_input_is_weights(const formula *formula, int input) {
    const int *sides = formula->sides[input];
    return (sides[AXIS_X] | sides[AXIS_Y] | sides[AXIS_Z]) != 0;
}

/* An operation that formulas use, in float64. */
double operation_value(int operation, double a, double b, double c);

/* Whether a missing argument would not make its value NaN. Of a choice, this means the first. */
static inline bool operation_hides_holes(int operation) {
    return operation == OP_GREATER || operation == OP_AT_LEAST || operation == OP_EQUAL ||
           operation == OP_SELECT || operation == OP_POWER;
}

#endif
