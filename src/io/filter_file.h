/* From a command line's FILTER to its weights. */
#ifndef CONV_IO_FILTER_FILE_H
#define CONV_IO_FILTER_FILE_H

#include "conv.h"

/* What the files of some filters say besides their weights. It starts as zeros. */
typedef struct filter_remarks {
    conv_spacing spacing; /* of the last one that declares it */
    char note[256];       /* the first thing that the user should know; or empty */
} filter_remarks;

typedef struct filter_options {
    bool may_be_bank;            /* an image with several channels then makes one */
    int64_t memory;              /* the most that the weights may take; 0 for no cap */
    const conv_spacing *spacing; /* for lengths with units; or NULL */
    filter_remarks *remarks;     /* is added to; or NULL */
} filter_options;

/* `argument` is a number N for filterN.csv, a named filter, inline rows, a text file or a gray
 * image or stack. A fault in a file is CONV_ERROR_DATA; a fault in the argument is
 * CONV_ERROR_ARGUMENT. */
conv_status filter_load_with(const char *argument, filter_options options, conv_filter **filter,
                             conv_error *error);

/* The same with no options. */
conv_status filter_load(const char *argument, conv_filter **filter, conv_error *error);

#endif
