/* The filters and the image that come with conv. */
#ifndef CONV_IO_FILE_BUNDLED_H
#define CONV_IO_FILE_BUNDLED_H

#include <limits.h>
#include <stdbool.h>

/* The path of `name` in the working directory or else in the bundled `folder`, "filters" or
 * "images". False when neither has it. */
bool bundled_find(const char *folder, const char *name, char path[PATH_MAX]);

#endif
