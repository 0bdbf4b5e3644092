/* Reading weights from text. docs/filters.md gives the forms. */
#ifndef CONV_FILTER_TEXT_TEXT_H
#define CONV_FILTER_TEXT_TEXT_H

#include "conv.h"

/* In a file ';' ends a cell, and a fault is CONV_ERROR_DATA and names the line. Otherwise ';' ends
 * a row, and a fault is CONV_ERROR_ARGUMENT and names the row. See filter_check_memory(). */
conv_status filter_from_rows(const char *text, size_t length, bool is_file, int64_t memory,
                             conv_filter **filter, conv_error *error);

#endif
