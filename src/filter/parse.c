/* A filter from text: a name with its parameters, or rows. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/spelling.h"
#include "filter/filter.h"
#include "filter/named.h"
#include "filter/text/scan.h"
#include "filter/text/text.h"

static conv_status list_names(conv_error *error) {
    char names[sizeof error->message * 7 / 8] = "";
    const conv_filter_name *usage;
    for (int i = 0; (usage = conv_filter_name_at(i)); i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s%s%s", used ? ", " : "", usage->name,
                 *usage->parameters ? ":" : "", usage->parameters);
    }
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; the names are %s", names);
}

static conv_status refuse_name(const char *text, size_t length, conv_error *error) {
    spelling search = {.typed = text, .length = length};
    const conv_filter_name *usage, *nearest = NULL;
    for (int i = 0; (usage = conv_filter_name_at(i)); i++) {
        spelling_offer(&search, usage->name);
        if (search.nearest == usage->name)
            nearest = usage;
    }
    const char *advice = spelling_advice(foreign_names, text, length);
    if (advice)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; %s", advice);
    if (!nearest)
        return list_names(error);
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown name; did you mean %s%s%s?", search.nearest,
                *nearest->parameters ? ":" : "", nearest->parameters);
}

/* 0 for rows, even those that start with "nan" or a letter typed for a digit. */
static size_t name_length(const char *text) {
    size_t length = 0;
    while (is_letter(text[length]) || (length > 0 && (text[length] == '-' || text[length] == '_')))
        length++;
    if (text[length] == ':' && named_filter_find(text, length))
        return length;
    double value;
    bool is_rows = length < 2 || strpbrk(text, ";[") || number_parse(text, length, '.', &value);
    return is_rows ? 0 : length;
}

static conv_status parse_name(const char *text, size_t length, const conv_spacing *spacing,
                              int64_t memory, conv_filter **filter, conv_error *error) {
    const named_filter *named = named_filter_find(text, length);
    if (!named)
        return refuse_name(text, length, error);
    filter_arguments arguments;
    TRY(arguments_parse(&named->signature, text + length, &arguments, error));
    return named_filter_make(named, &arguments, spacing, memory, filter, error);
}

/* Cleans the description in place. */
static conv_status parse(char *description, const conv_spacing *spacing, int64_t memory,
                         conv_filter **filter, conv_error *error) {
    char *text = description + strspn(description, " ");
    size_t length = name_length(text);
    if (length)
        scan_clean(text);
    conv_status status = length
                             ? parse_name(text, length, spacing, memory, filter, error)
                             : filter_from_rows(text, strlen(text), false, memory, filter, error);
    if (status != CONV_OK)
        error_prefix(error, "filter '%.60s%s'", text, strlen(text) > 60 ? "..." : "");
    return status;
}

conv_status conv_filter_parse(const char *description, conv_filter **filter, conv_error *error) {
    if (!description || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_parse: an argument is NULL");
    return conv_filter_from_text(description, strlen(description), false, NULL, 0, filter, error);
}

conv_status conv_filter_from_text(const char *text, size_t length, bool is_file,
                                  const conv_spacing *spacing, int64_t memory, conv_filter **filter,
                                  conv_error *error) {
    if (!text || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_from_text: an argument is NULL");
    *filter = NULL;
    if (is_file)
        return filter_from_rows(text, length, true, memory, filter, error);
    char *description = calloc(length + 1, 1);
    if (!description)
        return OUT_OF_MEMORY(error);
    conv_status status = parse(memcpy(description, text, length), spacing, memory, filter, error);
    free(description);
    return status;
}
