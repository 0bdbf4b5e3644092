/* A filter's weights from a gray picture, or a 3-D filter's from a stack. */
#ifndef CONV_IO_FILTER_IMAGE_H
#define CONV_IO_FILTER_IMAGE_H

#include "io/filter_file.h"

/* Messages start with the file's name. */
conv_status filter_image_load(const char *path, filter_options options, conv_filter **filter,
                              conv_error *error);

/* Writes the drawn weights of one filter as floats, with a channel for each term. The extension of
 * `path` gives the format. */
conv_status filter_image_save(const char *path, const conv_array *weights,
                              const conv_spacing *spacing, conv_error *error);

#endif
