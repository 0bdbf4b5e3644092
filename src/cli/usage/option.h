/* How an option is declared. The parser, --help, the man page and both completions read this. */
#ifndef CONV_CLI_USAGE_OPTION_H
#define CONV_CLI_USAGE_OPTION_H

#include "conv.h"

typedef struct option_row option_row;

/* Stores an option's value in `target`. On failure, the message need not name the option. */
typedef conv_status value_parser(const option_row *option, const char *text, void *target,
                                 conv_error *error);

typedef struct choice {
    const char *name; /* NULL ends a list */
    int value;
    const char *meaning; /* or NULL */
} choice;

/* What a shell offers besides the choices. */
typedef enum offer { OFFER_NOTHING, OFFER_FILES, OFFER_FILTERS, OFFER_FORMATS } offer;

struct option_row {
    const char *name;
    const char *value;   /* what the help calls it; NULL for a flag, whose field is a bool */
    value_parser *parse; /* NULL for a flag */
    size_t field;        /* its offset in `settings` */
    size_t given_field;  /* the same of a bool that tells whether it was given; or 0 */
    const choice *choices;
    int low, high;       /* of a whole number; a `high` of 0 sets no limit */
    const char *initial; /* the default, as a value that is parsed first; or NULL */
    const char *absent;  /* the default in words, where no value says it */
    const char *help;    /* NULL hides the option */
    offer offers;
    char letter; /* or 0 */
    bool repeats;
};

typedef struct option_group {
    const char *title;
    const option_row *const *options; /* ends at NULL */
} option_group;

#endif
