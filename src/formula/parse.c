/* Reading a formula, by recursive descent:
 *
 *     formula     statement (';' statement)*           a new line may stand for ';'
 *     statement   (name (',' name)* '=')? comparison (',' comparison)*
 *     comparison  sum (('<' | '<=' | '>' | '>=' | '==' | '!=') sum)?
 *     sum         product (('+' | '-') product)*
 *     product     signed (('*' | '/') signed)*
 *     signed      ('+' | '-') signed | atom (('^' | '**') signed)?
 *     atom        number unit? | name | name '(' arguments ')' | '(' comparison ')' */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/named.h"
#include "filter/text/scan.h"
#include "formula/parser.h"

enum { LONGEST_TEXT = 4096, MOST_OPERATIONS = 256, MOST_LEVELS = 32 };

typedef enum precedence { COMPARISON, SUM, PRODUCT, SIGNED, POWER } precedence;

typedef struct infix {
    const char *sign;
    precedence level;
    int operation;
    bool swaps, negates;
} infix;

/* A longer sign comes before its own start. */
static const infix infixes[] = {
    {"**", POWER, .operation = OP_POWER},
    {"^", POWER, .operation = OP_POWER},
    {"*", PRODUCT, .operation = OP_MULTIPLY},
    {"\u00d7", PRODUCT, .operation = OP_MULTIPLY},
    {"/", PRODUCT, .operation = OP_DIVIDE},
    {"\u00f7", PRODUCT, .operation = OP_DIVIDE},
    {"+", SUM, .operation = OP_ADD},
    {"-", SUM, .operation = OP_SUBTRACT},
    {"\u2212", SUM, .operation = OP_SUBTRACT},
    {"\u2013", SUM, .operation = OP_SUBTRACT},
    {"<=", COMPARISON, OP_AT_LEAST, .swaps = true},
    {"\u2264", COMPARISON, OP_AT_LEAST, .swaps = true},
    {">=", COMPARISON, .operation = OP_AT_LEAST},
    {"\u2265", COMPARISON, .operation = OP_AT_LEAST},
    {"<", COMPARISON, OP_GREATER, .swaps = true},
    {">", COMPARISON, .operation = OP_GREATER},
    {"==", COMPARISON, .operation = OP_EQUAL},
    {"!=", COMPARISON, OP_EQUAL, .negates = true},
};

/* ---- Signs and words ---- */

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *skip_blanks(const char *text) {
    static const char *const wide_blanks[] = {"\u00a0", "\u2009", "\u202f", "\ufeff"};
    for (const char *before = NULL; text != before;) {
        before = text += strspn(text, " \t\r\n");
        for (int k = 0; k < COUNT_OF(wide_blanks); k++)
            text += starts_with(text, wide_blanks[k]) ? strlen(wide_blanks[k]) : 0;
    }
    return text;
}

/* Where the next sign or word starts. After a mistake, the text seems to have ended. */
static const char *peek(const parser *self) {
    return self->status == CONV_OK ? skip_blanks(self->next) : "";
}

static bool accept(parser *self, char sign) {
    const char *place = peek(self);
    if (*place == sign)
        self->next = place + 1;
    return *place == sign;
}

static word word_at(const char *text) {
    size_t length = 0;
    while (is_letter(text[length]) || text[length] == '_' || (length > 0 && is_digit(text[length])))
        length++;
    return (word){text, length};
}

static bool is_assignment(const char *text) {
    text = skip_blanks(text);
    return text[0] == '=' && text[1] != '=';
}

static const infix *infix_at(const char *text) {
    for (const infix *each = infixes; each < infixes + COUNT_OF(infixes); each++)
        if (starts_with(text, each->sign))
            return each;
    return NULL;
}

static void refuse_next(parser *self, const char *expected) {
    const char *place = peek(self);
    const char *advice = is_one_of(*place, "&|") ? "; for 'and' multiply, and for 'or' take max()"
                         : *place == '='         ? "; to compare, write =="
                         : *place == '?'         ? "; to choose, write where(CONDITION, A, B)"
                         : *place == ':'         ? "; a filter is written as in gaussian(x, 2)"
                                                 : "";
    parser_fail(self, place, "expected %s%s%s", expected, *place ? "" : ", but the formula ends",
                advice);
}

static void count_operation(parser *self, const char *place) {
    if (!self->is_in_definition && ++self->operations > MOST_OPERATIONS)
        parser_fail(self, place, "the formula has over %d operations", MOST_OPERATIONS);
}

static bool open_bracket(parser *self) {
    if (!accept(self, '('))
        return false;
    if (!self->is_in_definition && ++self->depth > MOST_LEVELS)
        parser_fail(self, self->next - 1, "the formula has over %d levels of brackets",
                    MOST_LEVELS);
    return true;
}

static void close_bracket(parser *self, const char *opening, const char *expected) {
    self->depth -= !self->is_in_definition;
    if (!*peek(self))
        parser_fail(self, opening, "this bracket is never closed");
    else if (!accept(self, ')'))
        refuse_next(self, expected);
}

/* ---- Names ---- */

void add_local(parser *self, word name, const expression_id *ids, int count) {
    if (!parser_grow(self, (void *)&self->locals, self->local_count, sizeof(local)))
        return;
    local *added = &self->locals[self->local_count++];
    *added = (local){name, .count = count};
    memcpy(added->ids, ids, (size_t)count * sizeof *ids);
}

static expression_id add_open_name(parser *self, word name) {
    conv_formula_info *info = self->info;
    int index = 0;
    while (index < info->name_count && !word_is(name, info->names[index].name))
        index++;
    if (name.length >= sizeof info->names->name)
        return parser_fail(self, name.start, "a name has up to %d characters",
                           (int)sizeof info->names->name - 1);
    if (index == CONV_MAX_NAMES)
        return parser_fail(self, name.start, "the formula leaves over %d names open", index);
    info->name_count += index == info->name_count;
    memcpy(info->names[index].name, name.start, name.length);
    return add_expression(self, (expression){EXPRESSION_INPUT, .index = index});
}

static expression_id refuse_name(parser *self, word name) {
    spelling search = {.typed = name.start, .length = name.length};
    for (int k = 0; k < self->binding_count; k++)
        spelling_offer(&search, self->bindings[k].name);
    if (search.nearest && name.length > 1)
        return parser_fail(self, name.start, WORD_FORMAT " has no value; did you mean %s?",
                           WORD(name), search.nearest);
    return parser_fail(self, name.start, WORD_FORMAT " has no value", WORD(name));
}

/* Whether the name only starts a call such as sobel-x(x). */
static bool starts_dashed_filter(word name) {
    const char *dash = name.start + name.length;
    const size_t length = name.length + 1 + (*dash == '-' ? word_at(dash + 1).length : 0);
    return *dash == '-' && name.start[length] == '(' && named_filter_find(name.start, length);
}

static bool is_input(const conv_binding *binding) {
    return !binding->weights && !binding->is_number;
}

static values look_up(parser *self, word name) {
    for (int k = self->local_count - 1; k >= self->first_local; k--) {
        const local *each = &self->locals[k];
        if (each->name.length == name.length &&
            memcmp(each->name.start, name.start, name.length) == 0)
            return (values){each->count, {each->ids[0], each->ids[1], each->ids[2]}};
    }
    for (int k = 0, inputs = 0; k < self->binding_count; inputs += is_input(&self->bindings[k++])) {
        const conv_binding *each = &self->bindings[k];
        if (!word_is(name, each->name))
            continue;
        if (is_input(each))
            return one(add_expression(self, (expression){EXPRESSION_INPUT, .index = inputs}));
        return one(each->weights
                       ? add_expression(self, (expression){EXPRESSION_WEIGHTS, .index = k})
                       : add_number(self, each->number));
    }
    if (word_is(name, "pi"))
        return one(add_number(self, M_PI));
    if (starts_dashed_filter(name))
        return one(parser_fail(self, name.start + name.length, "in a formula, write _ for this -"));
    return one(self->info ? add_open_name(self, name) : refuse_name(self, name));
}

/* ---- Expressions ---- */

expression_id as_value(parser *self, expression_id id, const char *place) {
    const expression *value = expression_at(self, id);
    if (value->kind == EXPRESSION_MEAN)
        return parser_fail(self, place, "mean() goes only round a whole result");
    if (value->kind == EXPRESSION_WEIGHTS ||
        (value->kind == EXPRESSION_INPUT && !self->info &&
         formula_input_is_weights(self->formula, value->index)))
        return parser_fail(self, place, "these weights serve only correlate() and convolve()");
    if (value->kind == EXPRESSION_NUMBER && value->index != UNIT_NONE)
        return parser_fail(self, place,
                           "only a filter's argument takes a unit; to multiply, write *");
    return id;
}

static expression_id single(parser *self, const values *found, const char *place) {
    if (found->count == 1)
        return found->ids[0];
    return parser_fail(self, place, "this gives %d values; name them first, as in a, b = ...",
                       found->count);
}

// NOLINTBEGIN(misc-no-recursion): the limits on brackets and operations bound the depth
static values parse_level(parser *self, precedence level);

static void append(parser *self, values *list, const values *more, const char *place) {
    for (int k = 0; k < more->count; k++)
        if (list->count == CONV_MAX_RESULTS)
            parser_fail(self, place, "the formula has over %d results", CONV_MAX_RESULTS);
        else
            list->ids[list->count++] = more->ids[k];
}

static void parse_argument(parser *self, call *made) {
    word keyword = word_at(peek(self));
    if (keyword.length && is_assignment(keyword.start + keyword.length))
        self->next = skip_blanks(keyword.start + keyword.length) + 1;
    else
        keyword.length = 0;
    const values found = parse_level(self, COMPARISON);
    for (int k = 0; k < found.count; k++)
        if (made->count == COUNT_OF(made->arguments))
            parser_fail(self, keyword.start, "a call has up to %d arguments", made->count);
        else
            made->arguments[made->count++] = (argument){found.ids[k], keyword, keyword.start};
}

static values parse_call(parser *self, word name) {
    const char *opening = self->next - 1;
    call made = {.name = name};
    count_operation(self, name.start);
    while (*peek(self) && *peek(self) != ')') {
        parse_argument(self, &made);
        if (!accept(self, ','))
            break;
    }
    close_bracket(self, opening, "an operator, a comma or )");
    return self->status == CONV_OK ? apply_call(self, &made) : one(NO_EXPRESSION);
}

static expression_id parse_number(parser *self) {
    static const char digits[] = "0123456789";
    const char *start = peek(self), *end = start + strspn(start, "0123456789.");
    if (is_one_of(*end, "eE") && is_digit(end[1 + is_one_of(end[1], "+-")])) {
        end += 1 + is_one_of(end[1], "+-");
        end += strspn(end, digits);
    }
    quantity number = {0};
    if (!number_parse(start, (size_t)(end - start), '.', &number.value))
        return parser_fail(self, start, "this is no number");
    if (!isfinite(number.value))
        return parser_fail(self, start, "this number is too large");
    self->next = end + unit_scan(end, &number);
    if (self->next == end && word_at(end).length)
        return parser_fail(self, end, "'" WORD_FORMAT "' is no unit; to multiply, write *",
                           WORD(word_at(end)));
    return add_expression(
        self, (expression){EXPRESSION_NUMBER, .index = (int)number.unit, .number = number.value});
}

static values parse_atom(parser *self) {
    const char *place = peek(self);
    const word name = word_at(place);
    if (is_digit(*place) || *place == '.')
        return one(parse_number(self));
    if (name.length) {
        self->next = place + name.length;
        const bool is_call = self->next[strspn(self->next, " \t")] == '(' && open_bracket(self);
        return is_call ? parse_call(self, name) : look_up(self, name);
    }
    if (!open_bracket(self)) {
        refuse_next(self, "a number, a name or (");
        return one(NO_EXPRESSION);
    }
    const values inside = parse_level(self, COMPARISON);
    close_bracket(self, place, "an operator or )");
    return inside;
}

/* A length keeps its unit through a factor. */
static expression_id combine(parser *self, const infix *sign, expression_id a, const char *a_place,
                             expression_id b, const char *b_place) {
    const expression left = *expression_at(self, a), right = *expression_at(self, b);
    const bool scales_left = left.index != UNIT_NONE && right.index == UNIT_NONE;
    const bool scales_right =
        left.index == UNIT_NONE && right.index != UNIT_NONE && sign->operation == OP_MULTIPLY;
    if (left.kind == EXPRESSION_NUMBER && right.kind == EXPRESSION_NUMBER &&
        sign->level == PRODUCT && (scales_left || scales_right))
        return add_expression(
            self,
            (expression){EXPRESSION_NUMBER, .index = left.index + right.index,
                         .number = operation_value(sign->operation, left.number, right.number, 0)});
    /* In a description, the factor may be a name that will be a number. */
    if (self->info && sign->level == PRODUCT) {
        a = left.kind == EXPRESSION_NUMBER ? add_number(self, left.number) : a;
        b = right.kind == EXPRESSION_NUMBER ? add_number(self, right.number) : b;
    }
    a = as_value(self, a, a_place);
    b = as_value(self, b, b_place);
    const expression_id value = add_operation(self, sign->operation, sign->swaps ? b : a,
                                              sign->swaps ? a : b, NO_EXPRESSION);
    return sign->negates
               ? add_operation(self, OP_SUBTRACT, add_number(self, 1), value, NO_EXPRESSION)
               : value;
}

static values parse_signed(parser *self) {
    const char *place = peek(self);
    const infix *sign = infix_at(place);
    if (!sign || sign->level != SUM)
        return parse_level(self, POWER);
    count_operation(self, place);
    self->next = place + strlen(sign->sign);
    const char *inner = peek(self);
    const values found = parse_signed(self);
    const expression_id value = single(self, &found, inner);
    if (sign->operation == OP_ADD)
        return one(value);
    return one(combine(self, infix_at("*"), value, inner, add_number(self, -1), place));
}

static values parse_level(parser *self, precedence level) {
    if (level == SIGNED)
        return parse_signed(self);
    const char *start = peek(self);
    values left = level == POWER ? parse_atom(self) : parse_level(self, level + 1);
    for (int count = 0;; count++) {
        const char *place = peek(self);
        const infix *sign = infix_at(place);
        if (!sign || sign->level != level)
            return left;
        if (level == COMPARISON && count > 0)
            parser_fail(self, place, "comparisons do not chain; write (a < b) * (b < c)");
        count_operation(self, place);
        const expression_id a = single(self, &left, start);
        self->next = place + strlen(sign->sign);
        place = peek(self);
        const values right = parse_level(self, level == POWER ? SIGNED : level + 1);
        left = one(combine(self, sign, a, start, single(self, &right, place), place));
    }
}

// NOLINTEND(misc-no-recursion)

/* ---- Statements ---- */

/* Takes "a, b =" off the text, if it starts so, and returns the count of names. */
static int parse_names(parser *self, word names[CONV_MAX_RESULTS]) {
    const char *next = peek(self);
    for (int count = 0; count < CONV_MAX_RESULTS && (names[count] = word_at(next)).length;) {
        next = skip_blanks(next + names[count++].length);
        if (is_assignment(next)) {
            self->next = next + 1;
            return count;
        }
        if (*next != ',')
            break;
        next = skip_blanks(next + 1);
    }
    return 0;
}

static values parse_list(parser *self) {
    values list = {0};
    do {
        const char *place = peek(self);
        const values more = parse_level(self, COMPARISON);
        append(self, &list, &more, place);
    } while (accept(self, ','));
    return list;
}

/* Returns whether another statement follows. */
static bool end_statement(parser *self) {
    const char *place = peek(self);
    bool is_parted = self->status == CONV_OK && *place != ')' &&
                     memchr(self->next, '\n', (size_t)(place - self->next));
    while (accept(self, ';'))
        is_parted = true;
    if (*place == ')')
        parser_fail(self, place, "this bracket was never opened");
    else if (*place && !is_parted)
        refuse_next(self, "an operator");
    return *peek(self) != '\0';
}

/* `last` receives the place of the last statement. */
static values parse_statements(parser *self, const char **last) {
    for (;;) {
        word names[CONV_MAX_RESULTS];
        *last = peek(self);
        const int count = parse_names(self, names);
        const values found = parse_list(self);
        if (count > 0 && count != found.count)
            parser_fail(self, *last, "there %s %d name%s here for %d value%s%s",
                        count == 1 ? "is" : "are", count, count == 1 ? "" : "s", found.count,
                        found.count == 1 ? "" : "s",
                        count == 3 && found.count == 2
                            ? "; three eigenvalues take three sigmas, as in hessian(x, 2, 2, 2)"
                            : "");
        for (int k = 0; k < count; k++)
            add_local(self, names[k], &found.ids[k], 1);
        if (!end_statement(self))
            return found;
        if (count == 0)
            parser_fail(self, *last,
                        "only the last statement is a result; give this one a name, or part "
                        "several results by commas");
    }
}

values parse_definition(parser *self, const char *text, int first_local) {
    const char *next = self->next, *last;
    const int outer_first = self->first_local;
    const bool was_in_definition = self->is_in_definition;
    self->next = text;
    self->first_local = first_local;
    self->is_in_definition = true;
    const values found = parse_statements(self, &last);
    self->next = next;
    self->first_local = outer_first;
    self->local_count = first_local;
    self->is_in_definition = was_in_definition;
    return found;
}

/* ---- The whole ---- */

static conv_status begin(parser *self, formula **made, conv_error *error) {
    self->formula = *made = calloc(1, sizeof **made);
    if (!*made || !((*made)->expressions = calloc(1, sizeof(expression))))
        return OUT_OF_MEMORY(error);
    (*made)->end = 1;
    return CONV_OK;
}

static conv_status finish(parser *self, const values *results, const char *text, const char *place,
                          conv_error *error) {
    formula *formula = self->formula;
    formula->is_mean = expression_at(self, results->ids[0])->kind == EXPRESSION_MEAN;
    formula->result_count = results->count;
    for (int k = 0; k < results->count; k++) {
        const expression *result = expression_at(self, results->ids[k]);
        if ((result->kind == EXPRESSION_MEAN) != formula->is_mean)
            parser_fail(self, place, "either every result is a mean, or none is");
        formula->results[k] =
            as_value(self, formula->is_mean ? result->args[0] : results->ids[k], place);
    }
    if (self->status == CONV_OK)
        formula_finish(formula);
    free(self->locals);
    return parser_report(self, text, error);
}

static conv_status parse(parser *self, const char *text, formula **made, conv_error *error) {
    TRY(begin(self, made, error));
    const char *place = self->next = text;
    for (int characters = 0; *place && self->status == CONV_OK; place++)
        if ((characters += (*place & 0xc0) != 0x80) > LONGEST_TEXT ||
            place - text > 4L * LONGEST_TEXT)
            parser_fail(self, place, "the formula has over %d characters", LONGEST_TEXT);
    if (!*peek(self))
        parser_fail(self, text, "the formula is empty");
    for (int k = 0; k < self->binding_count; k++)
        if (is_input(&self->bindings[k]))
            memcpy((*made)->sides[(*made)->input_count++], self->bindings[k].sides,
                   sizeof self->bindings->sides);
    const values results = parse_statements(self, &place);
    return finish(self, &results, text, place, error);
}

static conv_status check_bindings(const conv_binding *bindings, int count, conv_error *error) {
    int inputs = 0;
    for (const conv_binding *each = bindings; each < bindings + count; each++) {
        if (!each->name)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a binding's name is NULL");
        if ((inputs += is_input(each)) > CONV_MAX_INPUTS)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a formula takes up to %d arrays",
                        CONV_MAX_INPUTS);
        for (const conv_binding *other = bindings; other < each; other++)
            if (strcmp(other->name, each->name) == 0)
                return FAIL(error, CONV_ERROR_ARGUMENT, "%.60s is given twice", each->name);
    }
    return inputs > 0 ? CONV_OK : FAIL(error, CONV_ERROR_ARGUMENT, "a formula needs an array");
}

conv_status formula_parse(const char *text, const conv_binding *bindings, int count,
                          const conv_spacing *spacing, int64_t memory, formula **made,
                          conv_error *error) {
    *made = NULL;
    TRY(check_bindings(bindings, count, error));
    parser self = {
        .bindings = bindings, .binding_count = count, .spacing = spacing, .memory = memory};
    return parse(&self, text, made, error);
}

conv_status conv_formula_describe(const char *text, conv_formula_info *info, conv_error *error) {
    if (!text || !info)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_formula_describe: an argument is NULL");
    *info = (conv_formula_info){.rank = 2};
    formula *formula;
    conv_status status = parse(&(parser){.info = info}, text, &formula, error);
    if (status == CONV_OK) {
        info->results = formula->result_count;
        info->is_mean = formula->is_mean;
    }
    formula_destroy(formula);
    return status;
}

conv_status formula_from_chain(const conv_filter *const *filters, int count, formula **made,
                               conv_error *error) {
    parser self = {0};
    TRY(begin(&self, made, error));
    (*made)->input_count = 1;
    values results = one(add_expression(&self, (expression){.kind = EXPRESSION_INPUT}));
    for (int index = 0; index < count; index++) {
        const values before = results;
        results.count = 0;
        for (int k = 0; k < before.count; k++) {
            const values more = apply_filter(&self, before.ids[k], filters[index]);
            append(&self, &results, &more, NULL);
        }
    }
    return finish(&self, &results, NULL, NULL, error);
}
