/* From a command line's FILTER to its weights. */
#ifndef CONV_IO_FILTER_FILE_H
#define CONV_IO_FILTER_FILE_H

#include "conv.h"

/* `argument` is a number N for filterN.csv, a named filter, inline rows, a text file or a gray
 * image or stack. A fault in a file is CONV_ERROR_DATA; a fault in the argument is
 * CONV_ERROR_ARGUMENT. */
conv_status filter_load(const char *argument, conv_filter **filter, conv_error *error);

/* The same, but an image with several channels makes a bank. */
conv_status filter_load_channels(const char *argument, conv_filter **filter, conv_error *error);

#endif
