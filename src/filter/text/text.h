/* Reading weights from text. docs/filters.md gives the forms. */
#ifndef CONV_FILTER_TEXT_TEXT_H
#define CONV_FILTER_TEXT_TEXT_H

#include "conv.h"

typedef enum filter_text_kind {
    FILTER_TEXT_INLINE, /* ';' ends a row; a fault is CONV_ERROR_ARGUMENT and names the row */
    FILTER_TEXT_FILE    /* ';' ends a cell; a fault is CONV_ERROR_DATA and names the line */
} filter_text_kind;

conv_status filter_from_text(const char *text, size_t length, filter_text_kind kind,
                             conv_filter **filter, conv_error *error);

#endif
