/* What the options make of a page's samples: their type, their alpha, and which are missing. */
#ifndef CONV_CLI_APPLY_SAMPLES_H
#define CONV_CLI_APPLY_SAMPLES_H

#include "cli/usage/settings.h"
#include "io/reader.h"

/* Describes the page as an operation's input, of one item and a depth of 1. */
conv_status samples_describe_input(const settings *request, const image_page *page, conv_array *in,
                                   conv_error *error);

/* The same for its output, at the input's size. */
conv_array samples_describe_output(const settings *request, const conv_array *in,
                                   const image_format *format, bool prefers_floats);

/* Makes an input's page describe the output. */
void samples_label_output(const conv_array *out, image_page *page);

/* Reads rows of the input that `stored` was described as, which may lack its mask. */
conv_status samples_read(image_reader *reader, const conv_image *stored, int64_t page, int64_t y,
                         const conv_image *rows, conv_error *error);

/* Whether every one of these rows of `in` that is not missing is a float32. */
bool samples_fit_floats(const conv_array *in, const conv_image *rows);

#endif
