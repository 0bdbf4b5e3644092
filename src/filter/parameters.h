/* From the arguments of a named filter, as they were written, to its parameters in pixels. */
#ifndef CONV_FILTER_PARAMETERS_H
#define CONV_FILTER_PARAMETERS_H

#include "filter/filter.h"
#include "filter/units.h"

enum { MOST_PARAMETERS = 8, MOST_ARGUMENTS = 12 };

typedef enum parameter_kind {
    PARAMETER_NUMBER,
    PARAMETER_ANGLE,      /* in degrees */
    PARAMETER_METRES,     /* a length that needs its unit and is not turned into pixels */
    PARAMETER_AIRY_UNITS, /* a number that may say so */
    PARAMETER_INDEX,      /* a refractive index, or the name of a medium */
    PARAMETER_LENGTH,     /* for x and y, each by its own spacing */
    PARAMETER_SIGMA,      /* such a length, which may also be named sigma= or given as fwhm= */
    PARAMETER_SIDE        /* such a length, which is rounded to whole pixels if it has a unit */
} parameter_kind;

typedef struct parameter {
    const char *name; /* in lower case; NULL ends a list */
    parameter_kind kind;
    bool is_per_axis; /* one length for x and y, or one for each of two or three axes */
    bool is_optional; /* beside a parameter that is per axis, it is then given by its name */
    double least;     /* under this many pixels, a blur reaches no neighbour */
} parameter;

#define SIGMAS(name)                                                                               \
    { name, PARAMETER_SIGMA, .is_per_axis = true, .least = 0.25 }
#define SIDES(name)                                                                                \
    { name, PARAMETER_SIDE, .is_per_axis = true, .least = 1.5 }

typedef struct filter_signature {
    conv_filter_name usage;
    parameter parameters[MOST_PARAMETERS + 1];
} filter_signature;

typedef struct filter_argument {
    const char *name;   /* before its '='; not ended by a zero */
    size_t name_length; /* 0 without a name */
    quantity given;
} filter_argument;

typedef struct filter_arguments {
    filter_argument list[MOST_ARGUMENTS];
    int count;
} filter_arguments;

typedef struct parameter_value {
    bool is_given;              /* if not, the rest is 0 */
    double number;              /* of a parameter that is no length in pixels */
    double pixels[FILTER_AXES]; /* of one that is; without a third length z is 0, or a side of 1 */
} parameter_value;

typedef struct filter_parameters {
    parameter_value values[MOST_PARAMETERS]; /* in the signature's order */
    int axis_count;                          /* lengths that each per-axis parameter was given */
    const char *name;                        /* the filter's */
    const conv_spacing *spacing;             /* or NULL */
    int64_t memory;                          /* for filter_check_memory() */
    char note[LONGEST_NOTE + 1];             /* on what was probably meant otherwise; or empty */
} filter_parameters;

/* `text` follows the filter's name, and is empty or such as ":2,0.5um,threshold=3". The arguments
 * point into it. */
conv_status arguments_parse(const filter_signature *signature, const char *text,
                            filter_arguments *arguments, conv_error *error);

/* An argument without a name goes to the first parameter that has none yet. Start with `name`,
 * `spacing` and `memory` set and the rest zero. */
conv_status parameters_bind(const filter_signature *signature, const filter_arguments *arguments,
                            filter_parameters *given, conv_error *error);

#endif
