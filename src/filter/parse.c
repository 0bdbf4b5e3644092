/* A filter from text: a name with its parameters, or rows. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/spelling.h"
#include "filter/filter.h"
#include "filter/named.h"
#include "filter/text/scan.h"
#include "filter/text/text.h"

/* `text` follows the name, and must be ":A,B" with any count of numbers, or nothing. Returns that
 * count, or -1. */
static int read_parameters(const char *text, double values[MOST_PARAMETERS]) {
    int count = 0;
    while (count < MOST_PARAMETERS && *text == (count == 0 ? ':' : ',')) {
        text += 1 + strspn(text + 1, " ");
        size_t length = strcspn(text, ", ");
        if (!number_parse(text, length, '.', &values[count]) || !isfinite(values[count]))
            return -1;
        count++;
        text += length;
    }
    return text[strspn(text, " ")] == '\0' ? count : -1;
}

static conv_status refuse_parameters(const conv_filter_name *usage, conv_error *error) {
    if (!*usage->parameters)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s takes no parameter", usage->name);
    const char *example =
        strchr(usage->parameters, ',') ? "numbers such as 3,1.5" : "a number such as 3";
    if (!usage->long_parameters)
        return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s, with %s", usage->name,
                    usage->parameters, example);
    return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s, with %s, or %s:%s", usage->name,
                usage->parameters, example, usage->name, usage->long_parameters);
}

static conv_status make_named(const named_filter *named, const char *parameters, int64_t memory,
                              conv_filter **filter, conv_error *error) {
    filter_parameters given = {.memory = memory};
    given.count = read_parameters(parameters, given.values);
    if (given.count < 0 || (named->counts ? !(named->counts & 1u << given.count) : given.count > 0))
        return refuse_parameters(&named->usage, error);
    if (named->rows)
        return filter_from_rows(named->rows, strlen(named->rows), false, 0, filter, error);
    TRY(named->make(&given, filter, error));
    (*filter)->names_z = named->count_with_z && given.count == named->count_with_z;
    return CONV_OK;
}

static conv_status list_names(conv_error *error) {
    char names[sizeof error->message / 2] = "";
    const conv_filter_name *usage;
    for (int i = 0; (usage = conv_filter_name_at(i)); i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s%s%s", used ? ", " : "", usage->name,
                 *usage->parameters ? ":" : "", usage->parameters);
    }
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; the names are %s", names);
}

static conv_status parse_name(const char *text, size_t length, int64_t memory, conv_filter **filter,
                              conv_error *error) {
    spelling search = {.typed = text, .length = length};
    const named_filter *nearest = NULL;
    for (const named_filter *named = named_filters; named->usage.name; named++) {
        spelling_offer(&search, named->usage.name);
        if (search.nearest == named->usage.name)
            nearest = named;
    }
    if (nearest && search.distance == 0)
        return make_named(nearest, text + length, memory, filter, error);
    const char *advice = spelling_advice(foreign_names, text, length);
    if (advice)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; %s", advice);
    if (!nearest)
        return list_names(error);
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; did you mean %s%s%s?", search.nearest,
                *nearest->usage.parameters ? ":" : "", nearest->usage.parameters);
}

/* 0 for rows, even those that start with "nan" or a letter typed for a digit. */
static size_t name_length(const char *text) {
    size_t length = 0;
    while (is_letter(text[length]) || (length > 0 && (text[length] == '-' || text[length] == '_')))
        length++;
    double value;
    bool is_rows = length < 2 || strpbrk(text, ";[") || number_parse(text, length, '.', &value);
    return is_rows ? 0 : length;
}

static conv_status parse(const char *description, int64_t memory, conv_filter **filter,
                         conv_error *error) {
    const char *text = description + strspn(description, " ");
    size_t length = name_length(text);
    conv_status status = length
                             ? parse_name(text, length, memory, filter, error)
                             : filter_from_rows(text, strlen(text), false, memory, filter, error);
    if (status != CONV_OK)
        error_prefix(error, "filter '%.60s%s'", text, strlen(text) > 60 ? "..." : "");
    return status;
}

conv_status conv_filter_parse(const char *description, conv_filter **filter, conv_error *error) {
    if (!description || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_parse: an argument is NULL");
    *filter = NULL;
    return parse(description, 0, filter, error);
}

conv_status conv_filter_from_text(const char *text, size_t length, bool is_file, int64_t memory,
                                  conv_filter **filter, conv_error *error) {
    if (!text || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_from_text: an argument is NULL");
    *filter = NULL;
    if (is_file)
        return filter_from_rows(text, length, true, memory, filter, error);
    char *description = calloc(length + 1, 1);
    if (!description)
        return OUT_OF_MEMORY(error);
    conv_status status = parse(memcpy(description, text, length), memory, filter, error);
    free(description);
    return status;
}
