/* conv_filter_parse(): a name with its parameters, or rows. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/spelling.h"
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

static conv_status refuse_parameters(const named_filter *named, conv_error *error) {
    if (!named->counts)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s takes no parameter", named->name);
    const char *example =
        strchr(named->parameters, ',') ? "numbers such as 3,1.5" : "a number such as 3";
    if (!named->longer)
        return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s, with %s", named->name,
                    named->parameters, example);
    return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s, with %s, or %s:%s", named->name,
                named->parameters, example, named->name, named->longer);
}

static conv_status make_named(const named_filter *named, const char *parameters,
                              conv_filter **filter, conv_error *error) {
    double values[MOST_PARAMETERS];
    int count = read_parameters(parameters, values);
    if (count < 0 || (named->counts ? !(named->counts & 1u << count) : count > 0))
        return refuse_parameters(named, error);
    if (named->make)
        return named->make(values, count, filter, error);
    return filter_from_text(named->rows, strlen(named->rows), FILTER_TEXT_INLINE, filter, error);
}

static conv_status refuse_name(conv_error *error) {
    char names[sizeof error->message / 2] = "";
    for (const named_filter *named = named_filters; named->name; named++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s%s%s", used ? ", " : "", named->name,
                 *named->parameters ? ":" : "", named->parameters);
    }
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; the names are %s", names);
}

static conv_status parse_name(const char *text, size_t length, conv_filter **filter,
                              conv_error *error) {
    spelling search = {.typed = text, .length = length};
    const named_filter *nearest = NULL;
    for (const named_filter *named = named_filters; named->name; named++) {
        spelling_offer(&search, named->name);
        if (search.nearest == named->name)
            nearest = named;
    }
    if (!nearest)
        return refuse_name(error);
    if (search.distance > 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; did you mean %s%s%s?", nearest->name,
                    *nearest->parameters ? ":" : "", nearest->parameters);
    return make_named(nearest, text + length, filter, error);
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

conv_status conv_filter_parse(const char *description, conv_filter **filter, conv_error *error) {
    if (!description || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_parse: an argument is NULL");
    *filter = NULL;
    const char *text = description + strspn(description, " ");
    size_t length = name_length(text);
    conv_status status =
        length ? parse_name(text, length, filter, error)
               : filter_from_text(text, strlen(text), FILTER_TEXT_INLINE, filter, error);
    if (status != CONV_OK)
        error_prefix(error, "filter '%.60s%s'", text, strlen(text) > 60 ? "..." : "");
    return status;
}
