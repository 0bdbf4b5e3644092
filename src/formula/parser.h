/* What the files that read a formula share. Reading never stops: after a mistake, each new
 * expression is NO_EXPRESSION and `status` tells. */
#ifndef CONV_FORMULA_PARSER_H
#define CONV_FORMULA_PARSER_H

#include "formula/definitions.h"
#include "formula/formula.h"

typedef struct word {
    const char *start;
    size_t length; /* 0 for none */
} word;

#define WORD_FORMAT "%.*s"
#define WORD(name) (int)((name).length < 40 ? (name).length : 40), (name).start

/* What a call gives, or some expressions parted by commas. */
typedef struct values {
    int count;
    expression_id ids[CONV_MAX_RESULTS];
} values;

typedef struct argument {
    expression_id value;
    word keyword;
    const char *place;
} argument;

typedef struct call {
    word name;
    int count;
    argument arguments[CONV_MAX_RESULTS];
} call;

/* A name that a statement has given a value; or a definition's parameter, with one for each axis.
 */
typedef struct local {
    word name;
    int count;
    expression_id ids[FILTER_AXES];
} local;

typedef struct parser {
    formula *formula;
    const conv_binding *bindings;
    int binding_count;
    conv_formula_info *info; /* if not NULL, there are no bindings and no filter is made */
    const conv_spacing *spacing;
    int64_t memory; /* that is left for filters, or 0 for any */

    const char *next;
    int depth, operations; /* of what the user wrote */
    bool is_in_definition;
    local *locals;
    int first_local, local_count; /* the current text sees only those from the first */

    conv_status status;
    const char *mistake; /* its place in the text */
    conv_error error;    /* without the caret; or while all is well, a note */
} parser;

static inline values one(expression_id id) {
    return (values){1, {id}};
}

static inline bool word_is(word name, const char *text) {
    return strlen(text) == name.length && memcmp(name.start, text, name.length) == 0;
}

static inline const expression *expression_at(const parser *self, expression_id id) {
    return &self->formula->expressions[id];
}

/* ---- mistakes.c ---- */

/* Keeps the first mistake. Returns NO_EXPRESSION. */
expression_id parser_fail(parser *self, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for a call that took `why`. Returns whether all is still well. */
bool parser_check(parser *self, const char *place, conv_status status, const conv_error *why);

/* Gives the caller the mistake with its caret, or else the note. */
conv_status parser_report(const parser *self, const char *text, conv_error *error);

/* ---- formula.c ---- */

/* Makes room for one more in an array whose capacity is its count, rounded up to a power of 2. */
bool parser_grow(parser *self, void *address_of_array, int count, size_t size);

expression_id add_expression(parser *self, expression added);
expression_id add_number(parser *self, double number);

/* An operation on numbers gives a number. */
expression_id add_operation(parser *self, int operation, expression_id a, expression_id b,
                            expression_id c);

/* Takes the filter over. */
expression_id add_filter(parser *self, expression_id value, conv_filter *filter);

/* Counts the uses, and finds the reach and the precision. */
void formula_finish(formula *formula);

/* ---- parse.c ---- */

/* Reads `text`, which sees only the locals from `first_local` on, and drops those. */
values parse_definition(parser *self, const char *text, int first_local);

void add_local(parser *self, word name, const expression_id *ids, int count);

/* Fails unless the expression can enter arithmetic. */
expression_id as_value(parser *self, expression_id id, const char *place);

/* ---- calls.c ---- */

values apply_call(parser *self, const call *made);

/* Of a filter of a chain, which may be a named formula. */
values apply_filter(parser *self, expression_id value, const conv_filter *filter);

#endif
