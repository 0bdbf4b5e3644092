/* The filters, the image and the scripts that come with conv. */
#ifndef CONV_IO_FILE_BUNDLED_H
#define CONV_IO_FILE_BUNDLED_H

#include <limits.h>
#include <stdbool.h>

/* The path of `name` in the bundled `folder`, such as "filters". False when it is not there. */
bool bundled_path(const char *folder, const char *name, char path[PATH_MAX]);

/* The same, but a file of that name in the working directory comes first. */
bool bundled_find(const char *folder, const char *name, char path[PATH_MAX]);

#endif
