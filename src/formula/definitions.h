/* The named formulas. */
#ifndef CONV_FORMULA_DEFINITIONS_H
#define CONV_FORMULA_DEFINITIONS_H

#include "filter/named.h"

typedef struct definition {
    const char *name;
    const char *arrays; /* the names of its first arguments, parted by spaces */
    const char *text;
    const char *text_in_3d; /* or NULL, if the same serves */
    /* Of its other arguments, in a formula that is no name of -f. The text has them by their names,
     * in pixels, and one that is per axis stands for two or three numbers. */
    parameter parameters[2];
    bool keeps_level; /* a flat image stays as it is, rather than becoming 0 */
    bool cancels;     /* its result needs float64, whatever level the arrays seem to have */
    bool is_private;  /* to other definitions */
} definition;

/* Ends at a row without a name. */
extern const definition definitions[];

/* A named filter that is a formula, with its parameters. */
typedef struct formula_call {
    const definition *definition;
    const filter_signature *signature;
    filter_parameters given;
} formula_call;

/* The definition that a named filter has if all of its parameters are given; or NULL. */
const definition *definition_of(const filter_signature *signature, const filter_parameters *given);

/* Makes a filter with no weights, as large as the formula's reach. */
conv_status formula_call_make(const formula_call *called, conv_filter **filter, conv_error *error);

#endif
