/* Laying out arrays in a session's workspace. */
#ifndef CONV_ENGINE_WORKSPACE_H
#define CONV_ENGINE_WORKSPACE_H

#include "core/array.h"

/* Without a base, it only adds up the sizes. */
typedef struct workspace {
    void *base;
    bool resident;
    int64_t used, peak;
} workspace;

/* An array of the same size and type. A planar one has a page for each channel. */
array workspace_take(workspace *space, array like, bool planar);

/* Whether each channel's rows are packed, and its pages could be items. */
bool is_planar(const array *view);

/* A planar array with its channels as items, and the reverse. */
array planes_of(const array *view);
array channels_of(const array *planes, int64_t channels);

#endif
