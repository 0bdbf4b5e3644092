/* Adding to a formula's expressions.
 *
 * Each also learns what float32 would do to it. An input may be a faint signal on a high level, and
 * so may a blur of it, though not a derivative. A filter of a product of such values is a moment,
 * whose rounding error grows as the level's square. A variance is a difference of two moments, and
 * at 60,000 float32 leaves nothing of it. A formula with such a difference runs in float64. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "formula/parser.h"

/* Once the named formulas are written out. */
enum { MOST_EXPRESSIONS = 8192 };

double operation_value(int operation, double a, double b, double c) {
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_POWER:
        return pow(a, b);
    case OP_ABSOLUTE:
        return fabs(a);
    case OP_SQRT:
        return sqrt(a);
    case OP_EXP:
        return exp(a);
    case OP_LOG:
        return log(a);
    case OP_SIN:
        return sin(a);
    case OP_COS:
        return cos(a);
    case OP_ATAN2:
        return atan2(a, b);
    case OP_HYPOT:
        return isnan(a) || isnan(b) || isnan(c) ? NAN : hypot(hypot(a, b), c);
    case OP_LEAST:
        return a < b || isnan(a) ? a : b;
    case OP_GREATEST:
        return a > b || isnan(a) ? a : b;
    case OP_GREATER:
        return a > b;
    case OP_AT_LEAST:
        return a >= b;
    case OP_EQUAL:
        return a == b;
    case OP_SELECT:
        return a != 0 ? b : c;
    default:
        return NAN;
    }
}

bool parser_grow(parser *self, void *address_of_array, int count, size_t size) {
    if (self->status != CONV_OK || (count & (count - 1)) != 0)
        return self->status == CONV_OK;
    void *array;
    memcpy(&array, address_of_array, sizeof array);
    array = realloc(array, (size_t)max64(2 * (int64_t)count, 1) * size);
    if (array)
        memcpy(address_of_array, &array, sizeof array);
    conv_error why;
    return parser_check(self, NULL, array ? CONV_OK : OUT_OF_MEMORY(&why), &why);
}

static void study_operation(expression *added, const expression *a, const expression *b) {
    const int operation = added->index;
    if (operation == OP_GREATER || operation == OP_AT_LEAST || operation == OP_EQUAL)
        added->has_level = added->is_product = added->is_moment = false;
    added->is_product |= (operation == OP_MULTIPLY && a->has_level && b->has_level) ||
                         (operation == OP_POWER && a->has_level);
    const bool adds_arrays =
        operation == OP_ADD && a->kind != EXPRESSION_NUMBER && b->kind != EXPRESSION_NUMBER;
    added->cancels = added->is_moment && (operation == OP_SUBTRACT || adds_arrays);
}

static void study_filter(const formula *formula, expression *added) {
    const conv_filter *filter =
        added->kind == EXPRESSION_FILTER ? formula->filters[added->index] : NULL;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int side =
            filter ? filter->size[axis] : (int)max64(formula->sides[added->index][axis], 1);
        const int anchor = filter ? filter->anchor[axis] : side / 2;
        const bool flips = added->kind == EXPRESSION_CONVOLUTION;
        added->before[axis] += flips ? side - 1 - anchor : anchor;
        added->after[axis] += flips ? anchor : side - 1 - anchor;
    }
    added->is_moment |= added->is_product;
    if (filter) {
        conv_filter_info info;
        conv_filter_describe(filter, &info);
        added->has_level &= !info.sums_to_zero && !info.is_magnitude;
    }
}

static void study(const formula *formula, expression *added) {
    added->has_level = added->kind == EXPRESSION_INPUT;
    for (int k = 0; k < COUNT_OF(added->args); k++) {
        const expression *arg = &formula->expressions[added->args[k]];
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            added->before[axis] = max64(added->before[axis], arg->before[axis]);
            added->after[axis] = max64(added->after[axis], arg->after[axis]);
        }
        added->has_level |= arg->has_level;
        added->is_product |= arg->is_product;
        added->is_moment |= arg->is_moment;
    }
    if (added->kind == EXPRESSION_OPERATION)
        study_operation(added, &formula->expressions[added->args[0]],
                        &formula->expressions[added->args[1]]);
    else if (added->kind >= EXPRESSION_FILTER && added->kind <= EXPRESSION_CONVOLUTION)
        study_filter(formula, added);
}

static bool is_same(const expression *a, const expression *b) {
    return a->kind == b->kind && a->index == b->index &&
           memcmp(a->args, b->args, sizeof a->args) == 0 && a->number == b->number &&
           !signbit(a->number) == !signbit(b->number);
}

expression_id add_expression(parser *self, expression added) {
    formula *formula = self->formula;
    if (self->status != CONV_OK)
        return NO_EXPRESSION;
    for (expression_id id = added.args[0] + 1; id < formula->end; id++)
        if (is_same(&formula->expressions[id], &added))
            return id;
    if (formula->end == MOST_EXPRESSIONS)
        return parser_fail(
            self, self->next,
            "with its named formulas written out, the formula has over %d operations",
            MOST_EXPRESSIONS);
    if (!parser_grow(self, (void *)&formula->expressions, formula->end, sizeof added))
        return NO_EXPRESSION;
    study(formula, &added);
    formula->expressions[formula->end] = added;
    return formula->end++;
}

expression_id add_number(parser *self, double number) {
    return add_expression(self, (expression){EXPRESSION_NUMBER, .number = number});
}

// NOLINTBEGIN(misc-no-recursion): what takes an operation's place is simpler

/* By squaring, which is exact where it can be, and takes a negative base. */
static expression_id add_whole_power(parser *self, expression_id base, int exponent) {
    expression_id power = NO_EXPRESSION;
    for (int bits = abs(exponent); bits > 0; bits /= 2) {
        if (bits % 2)
            power = power ? add_operation(self, OP_MULTIPLY, power, base, NO_EXPRESSION) : base;
        base = bits > 1 ? add_operation(self, OP_MULTIPLY, base, base, NO_EXPRESSION) : base;
    }
    return exponent > 0 ? power
                        : add_operation(self, OP_DIVIDE, add_number(self, 1), power, NO_EXPRESSION);
}

/* Something cheaper than an operation whose second argument is a number; or NO_EXPRESSION. */
static expression_id simplify(parser *self, int operation, expression_id a, double b) {
    enum { LARGEST_WHOLE_POWER = 8, LARGEST_EXACT_SCALE = 64 };
    int exponent;
    if (operation == OP_ADD && b == 0)
        return a;
    if (operation == OP_DIVIDE && frexp(b, &exponent) == 0.5 && abs(exponent) < LARGEST_EXACT_SCALE)
        return add_operation(self, OP_MULTIPLY, a, add_number(self, 1 / b), NO_EXPRESSION);
    if (operation == OP_POWER && b == 0.5)
        return add_operation(self, OP_SQRT, a, NO_EXPRESSION, NO_EXPRESSION);
    if (operation == OP_POWER && b != 0 && b == rint(b) && fabs(b) <= LARGEST_WHOLE_POWER)
        return add_whole_power(self, a, (int)b);
    return NO_EXPRESSION;
}

expression_id add_operation(parser *self, int operation, expression_id a, expression_id b,
                            expression_id c) {
    const expression *args[] = {expression_at(self, a), expression_at(self, b),
                                expression_at(self, c)};
    if (args[0]->kind == EXPRESSION_NUMBER && args[1]->kind == EXPRESSION_NUMBER &&
        args[2]->kind == EXPRESSION_NUMBER)
        return add_number(
            self, operation_value(operation, args[0]->number, args[1]->number, args[2]->number));
    const expression_id simpler = b && args[1]->kind == EXPRESSION_NUMBER
                                      ? simplify(self, operation, a, args[1]->number)
                                      : NO_EXPRESSION;
    if (simpler)
        return simpler;
    const bool swaps = (operation == OP_ADD || operation == OP_MULTIPLY) &&
                       expression_at(self, b)->kind != EXPRESSION_NUMBER &&
                       (expression_at(self, a)->kind == EXPRESSION_NUMBER || b < a);
    return add_expression(
        self,
        (expression){EXPRESSION_OPERATION, {swaps ? b : a, swaps ? a : b, c}, .index = operation});
}

// NOLINTEND(misc-no-recursion)

expression_id add_filter(parser *self, expression_id value, conv_filter *filter) {
    formula *formula = self->formula;
    int index = 0;
    while (index < formula->filter_count && !filters_are_equal(formula->filters[index], filter))
        index++;
    if (index == formula->filter_count &&
        parser_grow(self, (void *)&formula->filters, index, sizeof(conv_filter *))) {
        formula->filters[formula->filter_count++] = filter;
        if (self->memory && filter->weights)
            self->memory = max64(self->memory - FILTER_BYTES_PER_WEIGHT * filter_volume(filter), 1);
    } else {
        conv_filter_destroy(filter);
    }
    return add_expression(self, (expression){EXPRESSION_FILTER, {value}, .index = index});
}

void formula_finish(formula *formula) {
    for (int k = 0; k < formula->result_count; k++)
        formula->expressions[formula->results[k]].uses++;
    for (expression_id id = formula->end - 1; id > NO_EXPRESSION; id--) {
        const expression *user = &formula->expressions[id];
        if (!user->uses)
            continue;
        for (int k = 0; k < COUNT_OF(user->args); k++)
            formula->expressions[user->args[k]].uses++;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            formula->before[axis] = max64(formula->before[axis], user->before[axis]);
            formula->after[axis] = max64(formula->after[axis], user->after[axis]);
        }
        formula->needs_doubles |= user->cancels;
    }
}

void formula_destroy(formula *formula) {
    if (!formula)
        return;
    for (int index = 0; index < formula->filter_count; index++)
        conv_filter_destroy(formula->filters[index]);
    free((void *)formula->filters);
    free(formula->expressions);
    free(formula);
}
