#include "cli/values.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/numbers.h"

static const char *const backend_names[] = {"serial", "cpu", "opencl", "cuda", "auto"};
static const char *const type_names[] = {[CONV_U8] = "u8", [CONV_U16] = "u16", [CONV_F32] = "f32"};
static const char *const border_names[] = {[CONV_BORDER_EDGE] = "edge",
                                           [CONV_BORDER_ZERO] = "zero",
                                           [CONV_BORDER_SYMMETRIC] = "symmetric",
                                           [CONV_BORDER_REFLECT101] = "reflect101",
                                           [CONV_BORDER_WRAP] = "wrap"};
static const char *const algorithm_names[] = {[CONV_ALGORITHM_AUTO] = "auto",
                                              [CONV_ALGORITHM_DIRECT] = "direct",
                                              [CONV_ALGORITHM_SEPARABLE] = "separable",
                                              [CONV_ALGORITHM_FFT] = "fft",
                                              [CONV_ALGORITHM_TENSOR] = "tensor"};

conv_status parse_text(const char *text, void *target, conv_error *error) {
    if (!*text)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the value is empty");
    *(const char **)target = text;
    return CONV_OK;
}

conv_status parse_number(const char *text, void *target, conv_error *error) {
    double *value = target;
    if (!number_parse(text, strlen(text), '.', value) || !isfinite((float)*value))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not a finite number such as 2, -0.5 or 1/16", text);
    return CONV_OK;
}

/* Reads leading digits and returns what follows them, or NULL if they are not in the range. */
static const char *read_digits(const char *text, int low, int high, int *value) {
    if (*text < '0' || *text > '9')
        return NULL;
    char *end;
    long long number = strtoll(text, &end, 10);
    if (number < low || number > high)
        return NULL;
    *value = (int)number;
    return end;
}

conv_status parse_whole_number(const char *text, int low, int high, int *value, conv_error *error) {
    const char *rest = read_digits(text, low, high, value);
    if (rest && !*rest)
        return CONV_OK;
    if (high == INT_MAX)
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a whole number from %d up", text, low);
    return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a whole number from %d to %d", text, low,
                high);
}

conv_status parse_count(const char *text, void *target, conv_error *error) {
    return parse_whole_number(text, 1, INT_MAX, target, error);
}

conv_status parse_index(const char *text, void *target, conv_error *error) {
    return parse_whole_number(text, 0, INT_MAX, target, error);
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

conv_status parse_bytes(const char *text, void *target, conv_error *error) {
    size_t digits = strspn(text, "0123456789.");
    double count;
    double bytes = number_parse(text, digits, '.', &count) ? count * unit_bytes(text + digits) : 0;
    if (!(bytes >= 1 && bytes < 0x1p62))
        return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not a size such as 256K, 64M or 1.5G",
                    text);
    *(int64_t *)target = (int64_t)bytes;
    return CONV_OK;
}

static conv_status parse_choice(const char *text, const char *const *names, int count, int *choice,
                                conv_error *error) {
    char list[128] = "";
    for (*choice = 0; *choice < count; ++*choice) {
        if (strcasecmp(text, names[*choice]) == 0)
            return CONV_OK;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", names[*choice]);
    }
    return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' is not one of %s", text, list);
}

conv_status parse_backend(const char *text, void *target, conv_error *error) {
    int choice;
    TRY(parse_choice(text, backend_names, COUNT_OF(backend_names), &choice, error));
    *(const char **)target = backend_names[choice];
    return CONV_OK;
}

conv_status parse_type(const char *text, void *target, conv_error *error) {
    int choice;
    TRY(parse_choice(text, type_names, COUNT_OF(type_names), &choice, error));
    *(conv_type *)target = (conv_type)choice;
    return CONV_OK;
}

conv_status parse_border(const char *text, void *target, conv_error *error) {
    if (strcasecmp(text, "reflect") == 0 || strcasecmp(text, "mirror") == 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "tools disagree on what '%s' means; choose symmetric, which repeats the edge "
                    "pixel (ba[abcd]), or reflect101, which does not (cb[abcd])",
                    text);
    int choice;
    TRY(parse_choice(text, border_names, COUNT_OF(border_names), &choice, error));
    *(conv_border *)target = (conv_border)choice;
    return CONV_OK;
}

const char *border_name(conv_border border) {
    return border_names[border];
}

conv_status parse_algorithm(const char *text, void *target, conv_error *error) {
    int choice;
    TRY(parse_choice(text, algorithm_names, COUNT_OF(algorithm_names), &choice, error));
    *(conv_algorithm *)target = (conv_algorithm)choice;
    return CONV_OK;
}

static bool read_pair(const char *text, const char *separators, int low, int high, int pair[2]) {
    text = read_digits(text, low, high, &pair[0]);
    if (!text || !*text || !strchr(separators, *text))
        return false;
    text = read_digits(text + 1 + strspn(text + 1, " "), low, high, &pair[1]);
    return text && !*text;
}

conv_status parse_anchor(const char *text, void *target, conv_error *error) {
    int anchor[2];
    if (!read_pair(text, ",", 0, INT_MAX, anchor))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not X,Y: a column and a row of the filter, counted from 0", text);
    conv_plan_options *options = target;
    options->anchor_x = anchor[0];
    options->anchor_y = anchor[1];
    return CONV_OK;
}

conv_status parse_image_size(const char *text, void *target, conv_error *error) {
    int size[2];
    if (!read_pair(text, "xX", 1, CONV_MAX_IMAGE_SIDE, size))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "'%s' is not WxH, such as 4096x4096, with sides from 1 to %" PRId64, text,
                    CONV_MAX_IMAGE_SIDE);
    conv_image *image = target;
    image->width = size[0];
    image->height = size[1];
    return CONV_OK;
}

conv_status check_device_choice(const conv_context_options *options, conv_error *error) {
    if (options->device >= 0 && (!options->backend || strcmp(options->backend, "auto") == 0))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "-d needs a back end, since each numbers its own devices: try -b opencl -d %d, "
                    "and see `conv devices`",
                    options->device);
    return CONV_OK;
}
