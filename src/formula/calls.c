/* What a call means: a function of single samples, a filter, or a named formula. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "formula/parser.h"

typedef struct function function;
typedef values function_fn(parser *self, const function *called, const call *made);

struct function {
    const char *name, *usage;
    int fewest, most; /* arguments */
    function_fn *apply;
    int operation;
};

static expression_id value_at(parser *self, const call *made, int index) {
    if (index >= made->count)
        return NO_EXPRESSION;
    const argument *given = &made->arguments[index];
    if (given->keyword.length)
        return parser_fail(self, given->place, "this argument takes no name");
    return as_value(self, given->value, given->place);
}

/* ---- Functions of single samples ---- */

static values apply_operation(parser *self, const function *called, const call *made) {
    expression_id args[3];
    for (int k = 0; k < COUNT_OF(args); k++)
        args[k] = value_at(self, made, k);
    if (made->count < called->most)
        args[made->count] = add_number(self, 0);
    return one(add_operation(self, called->operation, args[0], args[1], args[2]));
}

static values apply_in_turn(parser *self, const function *called, const call *made) {
    expression_id value = value_at(self, made, 0);
    for (int k = 1; k < made->count; k++)
        value =
            add_operation(self, called->operation, value, value_at(self, made, k), NO_EXPRESSION);
    return one(value);
}

static values apply_atan(parser *self, const function *called, const call *made) {
    const expression_id slope = value_at(self, made, 0);
    return one(add_operation(self, called->operation, slope, add_number(self, 1), NO_EXPRESSION));
}

static values apply_clip(parser *self, const function *called, const call *made) {
    (void)called;
    expression_id value = value_at(self, made, 0);
    value = add_operation(self, OP_GREATEST, value, value_at(self, made, 1), NO_EXPRESSION);
    return one(add_operation(self, OP_LEAST, value, value_at(self, made, 2), NO_EXPRESSION));
}

/* A difference that its caller knows to have no level left. */
static values apply_centred(parser *self, const function *called, const call *made) {
    const values difference = apply_operation(self, called, made);
    self->formula->expressions[difference.ids[0]].has_level = false;
    return difference;
}

/* Only a single call may give it several values, since mean(x, 3) would be meant otherwise. */
static values apply_mean(parser *self, const function *called, const call *made) {
    values means = {.count = made->count};
    for (int k = 0; k < made->count; k++) {
        if (made->arguments[k].place != made->arguments->place)
            parser_fail(self, made->arguments[k].place, "write %s", called->usage);
        means.ids[k] =
            add_expression(self, (expression){EXPRESSION_MEAN, .args = {value_at(self, made, k)}});
    }
    return means;
}

/* ---- Filters ---- */

/* While a formula is only described, one filter stands for all. */
static expression_id add_any_filter(parser *self, expression_id value) {
    return add_expression(self, (expression){EXPRESSION_CORRELATION, .args = {value}});
}

static expression_id add_copy(parser *self, expression_id value, const conv_filter *filter,
                              bool flip, const char *place) {
    if (filter->members > 1 || filter->formula)
        return parser_fail(self, place, "a formula takes no %s as its weights",
                           filter->formula ? "named formula" : "bank of filters");
    conv_filter *copy;
    conv_error why;
    if (!parser_check(self, place, filter_orient(filter, filter->anchor, flip, &copy, &why), &why))
        return NO_EXPRESSION;
    return add_filter(self, value, copy);
}

static values apply_weights(parser *self, const function *called, const call *made) {
    const expression_id value = value_at(self, made, 0);
    const argument *given = &made->arguments[1];
    const expression weights = *expression_at(self, given->value);
    const bool flips = called->operation == EXPRESSION_CONVOLUTION;
    if (self->status != CONV_OK)
        return one(NO_EXPRESSION);
    if (weights.kind == EXPRESSION_WEIGHTS)
        return one(
            add_copy(self, value, self->bindings[weights.index].weights, flips, given->place));
    if (weights.kind == EXPRESSION_INPUT && self->info) {
        self->info->names[weights.index].role = CONV_ROLE_WEIGHTS;
        return one(add_any_filter(self, value));
    }
    if (weights.kind != EXPRESSION_INPUT || !formula_input_is_weights(self->formula, weights.index))
        return one(parser_fail(self, given->place, "this must be the name of given weights"));
    const int *sides = self->formula->sides[weights.index];
    conv_error why;
    parser_check(self, given->place,
                 filter_check_size(sides[AXIS_X] + !sides[AXIS_X], sides[AXIS_Y] + !sides[AXIS_Y],
                                   sides[AXIS_Z] + !sides[AXIS_Z], &why),
                 &why);
    return one(add_expression(self, (expression){(expression_kind)called->operation,
                                                 {value, given->value},
                                                 .index = weights.index}));
}

/* Marks the open names that an expression is made of as numbers. False if it holds a filter. */
// NOLINTNEXTLINE(misc-no-recursion): the limit on operations bounds the depth
static bool mark_as_number(parser *self, expression_id id) {
    expression *value = &self->formula->expressions[id];
    if (value->kind == EXPRESSION_INPUT)
        self->info->names[value->index].role = CONV_ROLE_NUMBER;
    if (value->kind != EXPRESSION_OPERATION || value->is_number)
        return value->kind <= EXPRESSION_OPERATION;
    return value->is_number = mark_as_number(self, value->args[0]) &&
                              mark_as_number(self, value->args[1]) &&
                              mark_as_number(self, value->args[2]);
}

/* The call's arguments from `first` on. While a formula is only described, an open name is 0. */
static filter_arguments numbers_of(parser *self, const call *made, int first) {
    filter_arguments numbers = {.count = (int)min64(made->count - first, MOST_ARGUMENTS)};
    for (int k = 0; k < numbers.count; k++) {
        const argument *given = &made->arguments[first + k];
        const expression *value = expression_at(self, given->value);
        const bool is_known = value->kind == EXPRESSION_NUMBER;
        if (is_known ? !isfinite(value->number)
                     : !self->info || !mark_as_number(self, given->value))
            parser_fail(self, given->place, "this argument of " WORD_FORMAT " must be a %s",
                        WORD(made->name), is_known ? "finite number" : "number, not an array");
        numbers.list[k] = (filter_argument){given->keyword.start,
                                            given->keyword.length,
                                            {value->number, is_known ? value->index : UNIT_NONE}};
    }
    return numbers;
}

static void refuse_usage(parser *self, const call *made, const char *arrays,
                         const conv_filter_name *usage) {
    char shown[80];
    size_t length = 0;
    for (; *arrays; arrays++)
        length += (size_t)snprintf(shown + length, sizeof shown - length, "%s%c",
                                   *arrays == ' ' ? "," : "", *arrays);
    parser_fail(self, made->name.start, "write " WORD_FORMAT "(%s%s%s)", WORD(made->name), shown,
                *usage->parameters ? ", " : "", usage->parameters);
}

static int count_words(const char *text) {
    int count = 1;
    for (; *text; text++)
        count += *text == ' ';
    return count;
}

/* `arrays` names the arguments that come before the parameters. */
static bool bind(parser *self, const call *made, const char *arrays,
                 const filter_signature *signature, filter_parameters *given) {
    const int first = count_words(arrays);
    *given = (filter_parameters){.spacing = self->spacing, .memory = self->memory};
    if (made->count < first) {
        refuse_usage(self, made, arrays, &signature->usage);
        return false;
    }
    const filter_arguments numbers = numbers_of(self, made, first);
    conv_error why;
    conv_status status = parameters_bind(signature, &numbers, given, &why);
    if (status == CONV_ERROR_ARGUMENT && strncmp(why.message, "write ", strlen("write ")) == 0)
        refuse_usage(self, made, arrays, &signature->usage);
    if (self->info && given->axis_count == FILTER_AXES)
        self->info->rank = FILTER_AXES;
    return parser_check(self, made->name.start,
                        self->info && status == CONV_ERROR_SPACING ? CONV_OK : status, &why);
}

static void take_note(parser *self, const char *note) {
    if (self->status == CONV_OK && !*self->error.message)
        error_format(&self->error, "%s", note);
}

/* ---- Named formulas ---- */

static values expand(parser *self, const formula_call *called, const expression_id *arrays) {
    const int first_local = self->local_count, axes = (int)max64(called->given.axis_count, 2);
    for (const char *name = called->definition->arrays; *name; name += *name == ' ') {
        const word each = {name, strcspn(name, " ")};
        add_local(self, each, arrays++, 1);
        name += each.length;
    }
    const parameter_value *value = called->given.values;
    for (const parameter *each = called->signature->parameters; each->name; each++, value++) {
        expression_id numbers[FILTER_AXES];
        for (int axis = 0; axis < FILTER_AXES; axis++)
            numbers[axis] =
                add_number(self, each->is_per_axis ? value->pixels[axis] : value->number);
        add_local(self, (word){each->name, strlen(each->name)}, numbers,
                  each->is_per_axis ? axes : 1);
    }
    const definition *row = called->definition;
    const values found = parse_definition(
        self, axes == FILTER_AXES && row->text_in_3d ? row->text_in_3d : row->text, first_local);
    if (row->cancels && self->status == CONV_OK)
        self->formula->expressions[found.ids[0]].cancels = true;
    return found;
}

/* A mistake inside it is shown at the call. */
static values expand_call(parser *self, const formula_call *called, const call *made) {
    expression_id arrays[CONV_MAX_RESULTS];
    for (int k = 0; k < count_words(called->definition->arrays); k++)
        arrays[k] = value_at(self, made, k);
    if (self->status != CONV_OK)
        return one(NO_EXPRESSION);
    take_note(self, called->given.note);
    const values found = expand(self, called, arrays);
    if (self->status != CONV_OK)
        self->mistake = made->name.start;
    return found;
}

static values apply_definition(parser *self, const definition *row, const call *made) {
    const parameter *own = row->parameters;
    const char *shown = !own->name ? "" : own->kind == PARAMETER_SIGMA ? "SIGMA" : "N";
    const filter_signature signature = {{row->name, "", shown, NULL}, {*own}};
    formula_call called = {row, .signature = &signature};
    if (!own->name && made->count != count_words(row->arrays))
        refuse_usage(self, made, row->arrays, &signature.usage);
    if (!bind(self, made, row->arrays, &signature, &called.given))
        return one(NO_EXPRESSION);
    return expand_call(self, &called, made);
}

static values apply_named(parser *self, const named_filter *named, const call *made) {
    formula_call called = {.signature = &named->signature};
    const expression_id value = value_at(self, made, 0);
    if (!bind(self, made, "x", called.signature, &called.given))
        return one(NO_EXPRESSION);
    /* Binding stops at a length whose spacing is not known. */
    for (int k = 0; self->info && k < MOST_PARAMETERS; k++)
        called.given.values[k].is_given = true;
    if ((called.definition = definition_of(called.signature, &called.given)))
        return expand_call(self, &called, made);
    if (self->info)
        return one(add_any_filter(self, value));
    const filter_arguments numbers = numbers_of(self, made, 1);
    conv_filter *filter;
    conv_error why;
    if (!parser_check(
            self, made->name.start,
            named_filter_make(named, &numbers, self->spacing, self->memory, &filter, &why), &why))
        return one(NO_EXPRESSION);
    take_note(self, filter->note);
    return one(add_filter(self, value, filter));
}

values apply_filter(parser *self, expression_id value, const conv_filter *filter) {
    if (self->status != CONV_OK)
        return one(NO_EXPRESSION);
    return filter->formula ? expand(self, filter->formula, &value)
                           : one(add_copy(self, value, filter, false, NULL));
}

/* ---- By name ---- */

static const function functions[] = {
    {"abs", "abs(A)", 1, 1, apply_operation, OP_ABSOLUTE},
    {"sqrt", "sqrt(A)", 1, 1, apply_operation, OP_SQRT},
    {"exp", "exp(A)", 1, 1, apply_operation, OP_EXP},
    {"log",
     "log(x) for the logarithm, or log(x) / log(2) for another base; the Laplacian of a Gaussian "
     "is laplacian(x, SIGMA)",
     1, 1, apply_operation, OP_LOG},
    {"sin", "sin(RADIANS)", 1, 1, apply_operation, OP_SIN},
    {"cos", "cos(RADIANS)", 1, 1, apply_operation, OP_COS},
    {"atan", "atan(A)", 1, 1, apply_atan, OP_ATAN2},
    {"atan2", "atan2(Y, X)", 2, 2, apply_operation, OP_ATAN2},
    {"hypot", "hypot(A, B) or hypot(A, B, C)", 2, 3, apply_operation, OP_HYPOT},
    {"min", "min(A, B); it compares arrays sample by sample", 2, CONV_MAX_RESULTS, apply_in_turn,
     OP_LEAST},
    {"max", "max(A, B); it compares arrays sample by sample", 2, CONV_MAX_RESULTS, apply_in_turn,
     OP_GREATEST},
    {"clip", "clip(A, LOW, HIGH)", 3, 3, .apply = apply_clip},
    {"where", "where(CONDITION, A, B)", 3, 3, apply_operation, OP_SELECT},
    {"correlate", "correlate(x, WEIGHTS)", 2, 2, apply_weights, EXPRESSION_CORRELATION},
    {"convolve", "convolve(x, WEIGHTS)", 2, 2, apply_weights, EXPRESSION_CONVOLUTION},
    {"mean", "mean(RESULT); the mean of N x N pixels is box(x, N)", 1, CONV_MAX_RESULTS,
     .apply = apply_mean},
    {"centred", .fewest = 2, 2, apply_centred, OP_SUBTRACT}, /* with no usage: for definitions */
};

static const foreign_word foreign_functions[] = {
    {"ln log10 log2", "the natural logarithm is log(x); for another base, divide by its log"},
    {"pow power square", "write x^2"},
    {"minimum maximum fmin fmax", "write min(A, B) or max(A, B)"},
    {"clamp", "write clip(A, LOW, HIGH)"},
    {"if ifelse select", "write where(CONDITION, A, B)"},
    {"std stdev stddev", "write deviation(x, N)"},
    {"blur smooth", "for a blur, try gaussian(x, 2)"},
    {"uniform average avg", "the mean of N x N pixels is box(x, N)"},
    {"arctan arctan2", "write atan(A) or atan2(Y, X)"},
    {"median percentile rank erode dilate", "that is no weighted sum, so conv lacks it"},
    {0},
};

static void refuse_function(parser *self, word name) {
    spelling search = {.typed = name.start, .length = name.length};
    for (const function *each = functions; each < functions + COUNT_OF(functions); each++)
        if (each->usage)
            spelling_offer(&search, each->name);
    for (const definition *row = definitions; row->name; row++)
        if (!row->is_private)
            spelling_offer(&search, row->name);
    for (const named_filter *named = named_filters; named->signature.usage.name; named++)
        spelling_offer(&search, named->signature.usage.name);
    const char *advice = spelling_advice(foreign_functions, name.start, name.length);
    char guess[60] = "";
    if (!advice && search.nearest)
        snprintf(guess, sizeof guess, "; did you mean %s?", search.nearest);
    for (char *dash; (dash = strchr(guess, '-'));)
        *dash = '_';
    parser_fail(self, name.start, "there is no function " WORD_FORMAT "%s%s", WORD(name),
                advice ? "; " : "", advice ? advice : guess);
}

/* Of rows with one name, the first that takes so many arrays, or else the last. */
static const definition *find_definition(const parser *self, const call *made) {
    const definition *found = NULL;
    for (const definition *row = definitions; row->name; row++)
        if (word_is(made->name, row->name) && (!row->is_private || self->is_in_definition) &&
            (!found || count_words(found->arrays) < made->count))
            found = row;
    return found;
}

values apply_call(parser *self, const call *made) {
    for (const function *each = functions; each < functions + COUNT_OF(functions); each++) {
        if (!word_is(made->name, each->name) || (!each->usage && !self->is_in_definition))
            continue;
        if (made->count < each->fewest || made->count > each->most)
            return one(parser_fail(self, made->name.start, "write %s", each->usage));
        return each->apply(self, each, made);
    }
    const bool has_sigma = word_is(made->name, "laplacian") && made->count > 1;
    const word name = has_sigma ? (word){"log", strlen("log")} : made->name;
    const named_filter *named = named_filter_find(name.start, name.length);
    if (named)
        return apply_named(self, named, made);
    const definition *row = find_definition(self, made);
    if (row)
        return apply_definition(self, row, made);
    refuse_function(self, made->name);
    return one(NO_EXPRESSION);
}
