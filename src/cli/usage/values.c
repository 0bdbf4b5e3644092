#include "cli/usage/values.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/numbers.h"
#include "cli/usage/settings.h"

conv_status parse_text(const option_row *option, const char *text, void *target,
                       conv_error *error) {
    (void)option;
    if (!*text)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the value is empty");
    *(const char **)target = text;
    return CONV_OK;
}

conv_status parse_number(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    (void)option;
    double *value = target;
    if (!number_parse(text, strlen(text), '.', value) || !isfinite((float)*value))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not a finite number such as 2, -0.5 or 1/16", text);
    return CONV_OK;
}

conv_status parse_another_number(const option_row *option, const char *text, void *target,
                                 conv_error *error) {
    number_list *list = target;
    if (list->count == COUNT_OF(list->values))
        return FAIL(error, CONV_ERROR_ARGUMENT, "it may be given at most %d times", list->count);
    return parse_number(option, text, &list->values[list->count++], error);
}

/* Reads a leading whole number and returns what follows it, or NULL if it is not in the range. */
static const char *read_digits(const char *text, int low, int high, int *value) {
    char first = text[*text == '-'];
    if (first < '0' || first > '9')
        return NULL;
    char *end;
    long long number = strtoll(text, &end, 10);
    if (number < low || number > high)
        return NULL;
    *value = (int)number;
    return end;
}

conv_status parse_whole_number(const option_row *option, const char *text, void *target,
                               conv_error *error) {
    const char *rest =
        read_digits(text, option->low, option->high ? option->high : INT_MAX, target);
    if (rest && !*rest)
        return CONV_OK;
    if (!option->high)
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a whole number from %d up", text,
                    option->low);
    return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a whole number from %d to %d", text,
                option->low, option->high);
}

conv_status parse_count_or_auto(const option_row *option, const char *text, void *target,
                                conv_error *error) {
    *(int *)target = 0;
    if (strcasecmp(text, "auto") == 0 || parse_whole_number(option, text, target, NULL) == CONV_OK)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not auto or a whole number from %d to %d",
                text, option->low, option->high);
}

/* The bytes in a unit such as "M", "MB" or "MiB", in any letter case; 0 if there is no such unit.
 */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    if (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)
        return 0;
    for (int i = 0; prefixes[i]; i++)
        if (strncasecmp(unit, &prefixes[i], 1) == 0)
            return pow(KIB, i + 1);
    return 0;
}

conv_status parse_bytes(const option_row *option, const char *text, void *target,
                        conv_error *error) {
    (void)option;
    size_t digits = strspn(text, "0123456789.");
    double count;
    double bytes = number_parse(text, digits, '.', &count) ? count * unit_bytes(text + digits) : 0;
    if (!(bytes >= 1 && bytes < 0x1p62))
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a size such as 256K, 64M or 1.5G",
                    text);
    *(int64_t *)target = (int64_t)bytes;
    return CONV_OK;
}

static conv_status find_choice(const choice *choices, const char *text, const choice **found,
                               conv_error *error) {
    char list[128] = "";
    for (*found = choices; (*found)->name; ++*found) {
        if (strcasecmp(text, (*found)->name) == 0)
            return CONV_OK;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", (*found)->name);
    }
    return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not one of %s", text, list);
}

conv_status parse_choice(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    const choice *found;
    TRY(find_choice(option->choices, text, &found, error));
    *(int *)target = found->value;
    return CONV_OK;
}

conv_status parse_choice_name(const option_row *option, const char *text, void *target,
                              conv_error *error) {
    const choice *found;
    TRY(find_choice(option->choices, text, &found, error));
    *(const char **)target = found->name;
    return CONV_OK;
}

conv_status parse_filter(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    filter_names *filters = target;
    if (filters->count == CONV_MAX_CHAIN)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a chain has at most %d filters", CONV_MAX_CHAIN);
    if (!option->repeats)
        filters->count = 0;
    return parse_text(option, text, &filters->names[filters->count++], error);
}

conv_status parse_binding(const option_row *option, const char *text, void *target,
                          conv_error *error) {
    (void)option;
    binding_list *list = target;
    size_t name = strcspn(text, "=");
    if (name == 0 || !text[name] || !text[name + 1])
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not NAME=FILE or NAME=NUMBER, such as dark=dark.fits", text);
    for (int i = 0; i < list->count; i++)
        if (strncmp(list->texts[i], text, name + 1) == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "'%.*s' is given twice", (int)name, text);
    if (list->count == COUNT_OF(list->texts))
        return FAIL(error, CONV_ERROR_ARGUMENT, "it may be given at most %d times", list->count);
    list->texts[list->count++] = text;
    return CONV_OK;
}

/* In scipy.ndimage, the mode is the border. */
conv_status parse_mode(const option_row *option, const char *text, void *target,
                       conv_error *error) {
    if (parse_choice(option, text, target, error) == CONV_OK)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "'%s' is not one of same, valid, full; --border says what lies outside", text);
}

conv_status parse_border(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    if (strcasecmp(text, "reflect") == 0 || strcasecmp(text, "mirror") == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "tools disagree on what '%s' means; choose symmetric, which repeats the edge "
                    "pixel (ba[abcd]), or reflect101, which does not (cb[abcd])",
                    text);
    conv_plan_options *plan = target;
    size_t name = strlen("constant");
    if (strncasecmp(text, "constant", name) != 0)
        return parse_choice(option, text, &plan->border, error);
    if (text[name] != ':')
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a constant border needs its value, as in constant:255");
    plan->border = CONV_BORDER_CONSTANT;
    return parse_number(option, text + name + 1, &plan->border_value, error);
}

/* Returns how many numbers there are, or 0 unless the text is up to `most` of them in the range. */
static int read_list(const char *text, const char *separators, int low, int high, int *numbers,
                     int most) {
    for (int count = 0; count < most;) {
        text = read_digits(text, low, high, &numbers[count++]);
        if (text && !*text)
            return count;
        if (!text || !strchr(separators, *text))
            break;
        text += 1 + strspn(text + 1, " ");
    }
    return 0;
}

conv_status parse_anchor(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    (void)option;
    int anchor[] = {-1, -1, -1};
    if (read_list(text, ",", 0, INT_MAX, anchor, COUNT_OF(anchor)) < 2)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "'%s' is not X,Y or X,Y,Z: a column, a row and a page of the filter, counted from 0",
            text);
    conv_plan_options *plan = target;
    plan->anchor_x = anchor[0];
    plan->anchor_y = anchor[1];
    plan->anchor_z = anchor[2];
    return CONV_OK;
}

conv_status parse_step(const option_row *option, const char *text, void *target,
                       conv_error *error) {
    (void)option;
    int given[] = {1, 1, 1};
    int count = read_list(text, ",", 1, CONV_MAX_IMAGE_SIDE, given, COUNT_OF(given));
    if (count == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not N, X,Y or X,Y,Z: whole numbers from 1, such as 2", text);
    memcpy(target, (int64_t[]){given[0], given[count > 1], given[2]}, sizeof(int64_t[3]));
    return CONV_OK;
}

conv_status parse_region(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    (void)option;
    int numbers[4];
    if (read_list(text, ",", -INT_MAX, INT_MAX, numbers, COUNT_OF(numbers)) < COUNT_OF(numbers) ||
        numbers[2] < 1 || numbers[3] < 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not X,Y,W,H: the top left pixel, counted from 0, then a width and a "
                    "height from 1",
                    text);
    conv_plan_options *plan = target;
    conv_region region = {numbers[0], numbers[1], numbers[2], numbers[3]};
    conv_region *regions =
        realloc((void *)plan->regions, (size_t)(plan->region_count + 1) * sizeof region);
    if (!regions)
        return OUT_OF_MEMORY(error);
    regions[plan->region_count++] = region;
    plan->regions = regions;
    return CONV_OK;
}

conv_status parse_nodata(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    (void)option;
    nodata_choice *nodata = target;
    nodata->source = strcasecmp(text, "none") == 0 ? NODATA_NONE : NODATA_GIVEN;
    if (nodata->source == NODATA_GIVEN && !number_parse(text, strlen(text), '.', &nodata->value))
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a number, nan or none", text);
    return CONV_OK;
}

conv_status parse_size(const option_row *option, const char *text, void *target,
                       conv_error *error) {
    (void)option;
    if (read_list(text, "xX", 1, CONV_MAX_IMAGE_SIDE, target, 3) < 2)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not WxH or WxHxD, such as 4096x4096, with sides from 1 to %" PRId64,
                    text, CONV_MAX_IMAGE_SIDE);
    return CONV_OK;
}

/* The course run has -i, so its users try it elsewhere. */
conv_status refuse_input(const option_row *option, const char *text, void *target,
                         conv_error *error) {
    (void)option;
    (void)target;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "inputs are named as they are: leave out the option before '%s'", text);
}
