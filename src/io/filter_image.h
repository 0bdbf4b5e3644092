/* A filter's weights from a gray picture, or a 3-D filter's from a stack. */
#ifndef CONV_IO_FILTER_IMAGE_H
#define CONV_IO_FILTER_IMAGE_H

#include "conv.h"

/* Messages start with the file's name. With `may_be_bank`, several channels make one. */
conv_status filter_image_load(const char *path, bool may_be_bank, conv_filter **filter,
                              conv_error *error);

#endif
