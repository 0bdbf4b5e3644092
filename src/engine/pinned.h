/* The host memory that conv_alloc() hands out. */
#ifndef CONV_ENGINE_PINNED_H
#define CONV_ENGINE_PINNED_H

#include "engine/context.h"

void pinned_release_all(conv_context *context);

#endif
