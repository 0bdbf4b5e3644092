/* Files beside an image that GDAL takes for a part of it. Finding them does not need GDAL. */
#ifndef CONV_IO_MAP_SIDECARS_H
#define CONV_IO_MAP_SIDECARS_H

#include <limits.h>

#include "io/codec.h"

typedef enum sidecar_role {
    SIDECAR_OTHER = 1,
    SIDECAR_OWN_WORLD_FILE = 2, /* named after the image's extension, as .tfw is */
    SIDECAR_WLD_WORLD_FILE = 4,
    SIDECAR_PROJECTION = 8,
} sidecar_role;

/* Whether its ending follows the image's whole name, or replaces the extension. */
typedef enum sidecar_place { AFTER_NAME, AFTER_STEM } sidecar_place;

/* The roles of the image's sidecars, or 0 if it has none. */
unsigned sidecars_find(const char *image);

/* Whether this is a sidecar of an image beside it. */
bool sidecars_include(const char *path);

/* Adds the image's .prj file, which GDAL ignores and other programs need, as a block. */
conv_status sidecars_read_projection(const char *image, image_metadata *metadata,
                                     conv_error *error);

/* Has the sidecars of whatever lies at `image` now removed when `out` takes its place. */
conv_status sidecars_remove(sink *out, const char *image, conv_error *error);

/* Has a new one appear with it. A name that is
 * another image's too, as a.wld may be a.png's and a.jpg's, is left to that image. */
conv_status sidecars_add(sink *out, const char *image, const char *ending, sidecar_place place,
                         const blob *contents, conv_error *error);

/* The same for a world file, which gets its own name unless a .wld is preferred and free. */
conv_status sidecars_add_world_file(sink *out, const char *image, bool prefers_wld,
                                    const blob *contents, conv_error *error);

#endif
