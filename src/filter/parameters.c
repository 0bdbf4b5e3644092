#include "filter/parameters.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/spelling.h"
#include "filter/text/scan.h"

/* 2 sqrt(2 ln 2) */
#define FWHM_PER_SIGMA 2.3548200450309493

static conv_status refuse_usage(const conv_filter_name *usage, conv_error *error) {
    if (!*usage->parameters)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s takes no parameter", usage->name);
    const char *example = strchr(usage->parameters, '=')   ? ""
                          : strchr(usage->parameters, ',') ? ", with numbers such as 3,1.5"
                                                           : ", with a number such as 3";
    if (!usage->long_parameters)
        return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s%s", usage->name, usage->parameters,
                    example);
    return FAIL(error, CONV_ERROR_ARGUMENT, "write %s:%s%s, or %s:%s", usage->name,
                usage->parameters, example, usage->name, usage->long_parameters);
}

/* Takes "name =" off the text, if it starts so. */
static filter_argument scan_name(const char **text) {
    const char *name = *text + strspn(*text, " "), *end = name;
    while (is_letter(*end) || (end > name && is_one_of(*end, "_-")))
        end++;
    const char *sign = end + strspn(end, " ");
    if (end == name || *sign != '=')
        return (filter_argument){0};
    *text = sign + 1;
    return (filter_argument){.name = name, .name_length = (size_t)(end - name)};
}

/* Before a name, other tools' marks and a mere space part the arguments too. */
static bool scan_separator(const char **text, char usual) {
    const char *next = *text + (**text == usual || is_one_of(**text, ":;")), *value = next;
    if (**text != usual && !scan_name(&value).name)
        return false;
    *text = next;
    return true;
}

conv_status arguments_parse(const filter_signature *signature, const char *text,
                            filter_arguments *arguments, conv_error *error) {
    text += strspn(text, " ");
    arguments->count = 0;
    while (arguments->count < MOST_ARGUMENTS &&
           scan_separator(&text, arguments->count ? ',' : ':')) {
        filter_argument *argument = &arguments->list[arguments->count++];
        *argument = scan_name(&text);
        if (!quantity_scan(&text, &argument->given))
            return refuse_usage(&signature->usage, error);
    }
    if (!*text)
        return CONV_OK;
    bool is_word = is_letter(*text) && !is_digit(text[strcspn(text, "0123456789,")]);
    if (is_word && arguments->count > 0 && *signature->usage.parameters)
        return unit_refuse(text, error);
    return refuse_usage(&signature->usage, error);
}

static bool is_named(const filter_argument *argument, const char *name) {
    return argument->name_length == strlen(name) &&
           spelling_starts_with(argument->name, name, argument->name_length);
}

static bool answers_to(const parameter *wanted, const filter_argument *argument) {
    return is_named(argument, wanted->name) ||
           (wanted->kind == PARAMETER_SIGMA &&
            (is_named(argument, "sigma") || is_named(argument, "fwhm")));
}

static conv_status refuse_name(const filter_signature *signature, const filter_argument *argument,
                               conv_error *error) {
    char names[LONGEST_NOTE + 1] = "";
    bool has_sigma = false;
    for (const parameter *wanted = signature->parameters; wanted->name; wanted++) {
        if (answers_to(wanted, argument))
            return FAIL(error, CONV_ERROR_ARGUMENT, "%s is given twice", wanted->name);
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s=", used ? ", " : "", wanted->name);
        has_sigma |= wanted->kind == PARAMETER_SIGMA;
    }
    if (!*names)
        return refuse_usage(&signature->usage, error);
    return FAIL(error, CONV_ERROR_ARGUMENT, "%s takes no %.*s=; it takes %s%s",
                signature->usage.name, (int)min64((int64_t)argument->name_length, 30),
                argument->name, names, has_sigma ? ", fwhm=" : "");
}

/* The parameters that are per axis share equally what the others leave. Returns the lengths that
 * each gets, which is 3 for a 3-D filter; 0 if they are wrong. */
static int count_axes(const filter_signature *signature, const filter_arguments *arguments) {
    int per_axis = 0, left = arguments->count;
    for (const parameter *wanted = signature->parameters; wanted->name; wanted++) {
        bool is_given = !wanted->is_optional;
        for (int i = 0; i < arguments->count; i++)
            is_given |= answers_to(wanted, &arguments->list[i]);
        per_axis += wanted->is_per_axis && is_given;
        left -= !wanted->is_per_axis && is_given;
    }
    if (per_axis == 0)
        return 1;
    return left > 0 && left % per_axis == 0 && left / per_axis <= FILTER_AXES ? left / per_axis : 0;
}

static conv_status bind_number(const parameter *wanted, quantity given, parameter_value *value,
                               conv_error *error) {
    value->number = given.value;
    if (wanted->kind == PARAMETER_METRES)
        return given.unit == UNIT_METRE || given.value == 0
                   ? CONV_OK
                   : FAIL(error, CONV_ERROR_ARGUMENT, "%s needs a unit of length, such as nm or um",
                          wanted->name);
    static const struct {
        base_unit unit;
        const char *meaning;
    } kinds[] = {[PARAMETER_NUMBER] = {UNIT_NONE, "a number without a unit"},
                 [PARAMETER_ANGLE] = {UNIT_DEGREE, "an angle in degrees"},
                 [PARAMETER_AIRY_UNITS] = {UNIT_AIRY, "a number of Airy units"},
                 [PARAMETER_INDEX] = {UNIT_INDEX, "a refractive index"}};
    if (given.unit == UNIT_NONE || given.unit == kinds[wanted->kind].unit)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT, "%s is %s", wanted->name, kinds[wanted->kind].meaning);
}

/* "0.3,0.3,1um" may have been meant as three lengths in um, and "0,3um" as 0.3um. */
static bool mixes_units(const filter_argument *lengths, int count) {
    bool has_bare = false, has_unit = false;
    for (int i = 0; i < count; i++) {
        quantity length = lengths[i].given;
        has_bare |= length.unit == UNIT_NONE && (length.value != 0 || (i == 0 && count == 2));
        has_unit |= length.unit == UNIT_METRE || length.unit == UNIT_DEGREE;
    }
    return has_bare && has_unit;
}

static conv_status bind_lengths(const parameter *wanted, const filter_argument *lengths, int count,
                                bool is_fwhm, filter_parameters *given, parameter_value *value,
                                conv_error *error) {
    bool is_side = wanted->kind == PARAMETER_SIDE, means_to_blur = false;
    double longest = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        quantity length = axis < count ? lengths[axis].given : lengths[0].given;
        if (axis == AXIS_Z && count < FILTER_AXES)
            length = (quantity){0};
        if (length.unit > UNIT_PIXEL)
            return FAIL(error, CONV_ERROR_ARGUMENT, "%s is a length, such as 3 or 0.3um",
                        wanted->name);
        double pixels;
        TRY(length_in_pixels(length, given->spacing, axis, &pixels, error));
        pixels /= is_fwhm ? FWHM_PER_SIGMA : 1;
        longest = fmax(longest, pixels);
        bool is_measured = length.unit == UNIT_METRE || length.unit == UNIT_DEGREE;
        means_to_blur |= pixels > 0 && (is_measured || pixels != 1);
        if (is_side && ((is_measured && pixels > 0) || (axis == AXIS_Z && pixels == 0)))
            pixels = fmax(1, round(pixels));
        value->pixels[axis] = pixels;
    }
    if (mixes_units(lengths, count))
        snprintf(given->note, sizeof given->note,
                 "a length without a unit is taken in pixels; give each its unit, or px, and "
                 "write decimals after a point");
    else if (means_to_blur && longest < wanted->least)
        snprintf(given->note, sizeof given->note,
                 "its %s comes to %.3g pixels, so this blur is the identity and changes nothing; "
                 "check the length and its unit",
                 wanted->name, longest);
    return CONV_OK;
}

/* The first that is still open and answers to the argument's name, if it has one; or -1. */
static int find_parameter(const filter_signature *signature, const filter_argument *argument,
                          const filter_parameters *given) {
    for (int i = 0; signature->parameters[i].name; i++)
        if (!given->values[i].is_given &&
            (!argument->name_length || answers_to(&signature->parameters[i], argument)))
            return i;
    return -1;
}

/* Lengths after the first of a parameter have no name, or repeat the first's. */
static bool belong_together(const filter_argument *lengths, int count) {
    for (int i = 1; i < count; i++)
        if (lengths[i].name_length &&
            (lengths[i].name_length != lengths[0].name_length ||
             memcmp(lengths[i].name, lengths[0].name, lengths[0].name_length) != 0))
            return false;
    return true;
}

/* The end of "pinhole=1,2" must not go to some other parameter. There is an argument before it. */
static bool is_stray(const parameter *wanted, const filter_argument *argument) {
    return !argument->name_length && argument[-1].name_length &&
           argument->given.unit == UNIT_NONE &&
           (wanted->is_optional || wanted->kind == PARAMETER_METRES);
}

static conv_status check_names(const filter_signature *signature, const filter_arguments *arguments,
                               conv_error *error) {
    for (int i = 0; i < arguments->count; i++)
        if (arguments->list[i].name_length &&
            find_parameter(signature, &arguments->list[i], &(filter_parameters){0}) < 0)
            return refuse_name(signature, &arguments->list[i], error);
    return CONV_OK;
}

static conv_status check_complete(const filter_signature *signature, const filter_parameters *given,
                                  conv_error *error) {
    for (int i = 0; signature->parameters[i].name; i++) {
        if (given->values[i].is_given || signature->parameters[i].is_optional)
            continue;
        conv_status status = refuse_usage(&signature->usage, error);
        if (strchr(signature->usage.parameters, '='))
            error_prefix(error, "%s= is missing", signature->parameters[i].name);
        return status;
    }
    return CONV_OK;
}

conv_status parameters_bind(const filter_signature *signature, const filter_arguments *arguments,
                            filter_parameters *given, conv_error *error) {
    TRY(check_names(signature, arguments, error));
    given->axis_count = count_axes(signature, arguments);
    if (given->axis_count == 0)
        return refuse_usage(&signature->usage, error);
    bool is_fwhm = false; /* holds until the next name, as in dog:fwhm=2,4 */
    for (int next = 0; next < arguments->count;) {
        const filter_argument *argument = &arguments->list[next];
        int index = find_parameter(signature, argument, given);
        if (index < 0)
            return argument->name_length ? refuse_name(signature, argument, error)
                                         : refuse_usage(&signature->usage, error);
        const parameter *wanted = &signature->parameters[index];
        if (next > 0 && is_stray(wanted, argument))
            return FAIL(
                error, CONV_ERROR_ARGUMENT,
                "%g has no name; give it one, or if it is the decimals of the number before, "
                "write a point for the comma",
                argument->given.value);
        int count = wanted->is_per_axis ? given->axis_count : 1;
        next += count;
        if (next > arguments->count || !belong_together(argument, count))
            return refuse_usage(&signature->usage, error);
        is_fwhm = wanted->kind == PARAMETER_SIGMA &&
                  (argument->name_length ? is_named(argument, "fwhm") : is_fwhm);
        parameter_value *value = &given->values[index];
        value->is_given = true;
        TRY(wanted->kind >= PARAMETER_LENGTH
                ? bind_lengths(wanted, argument, count, is_fwhm, given, value, error)
                : bind_number(wanted, argument->given, value, error));
    }
    return check_complete(signature, given, error);
}
