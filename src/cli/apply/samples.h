/* What the options make of a page's samples: their type, their alpha, and which are missing. */
#ifndef CONV_CLI_APPLY_SAMPLES_H
#define CONV_CLI_APPLY_SAMPLES_H

#include "cli/usage/settings.h"
#include "io/reader.h"

/* The page as its reader gives it, with one item and a depth of 1. */
conv_array samples_as_stored(const image_page *page);

/* The same as the options would have it, which may be without its mask. */
conv_status samples_describe_input(const settings *request, const image_page *page, conv_array *in,
                                   conv_error *error);

/* The same for its output, at the input's size. */
conv_array samples_describe_output(const settings *request, const conv_array *in,
                                   const image_format *format, bool prefers_floats);

/* The scale that takes the page's white to the output's, where that is the default; else 1. */
double samples_white_scale(const settings *request, const image_page *page,
                           const image_format *format);

/* Makes an input's page describe the output. */
void samples_label_output(const conv_array *out, image_page *page);

/* Whether every one of these rows of `in` that is not missing is a float32. */
bool samples_fit_floats(const conv_array *in, const conv_image *rows);

/* Whether no colour in these rows of `out` rises above what a ratio or a comparison gives. */
bool samples_look_black(const conv_array *out, const conv_image *rows);

/* Receives a byte for each pixel of a row that has missing samples: 1 where it has. */
typedef conv_status holes_fn(void *user, int64_t page, int64_t y, const uint8_t *holes,
                             conv_error *error);

/* Reads all pages of the current image, which are like `in`, to find whether any sample is missing.
 * Without `visit`, it stops at the first. */
conv_status samples_find_holes(image_reader *reader, const conv_array *in, holes_fn *visit,
                               void *user, bool *found, conv_error *error);

#endif
