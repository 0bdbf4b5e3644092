/* Finding the images in a folder. */
#ifndef CONV_CLI_APPLY_FOLDER_H
#define CONV_CLI_APPLY_FOLDER_H

#include "conv.h"

/* `name` is the end of `path` that lies below the folder. */
typedef conv_status image_found_fn(void *user, const char *path, const char *name,
                                   conv_error *error);

typedef struct folder_search {
    const char *folder;
    const char *output_folder; /* is never searched, unless it is `folder` itself; or NULL */
    bool recursive;
    image_found_fn *found;
    void *user;
    int unreadable; /* subfolders, each of which has been reported */
} folder_search;

/* Goes in the order of the names, passes over hidden ones, and notes what else it leaves out. It
 * follows no link to a subfolder, so it meets no loop, and no folder twice. */
conv_status folder_find_images(folder_search *search, conv_error *error);

#endif
