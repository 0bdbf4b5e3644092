/* A library's plans for transforms, as objects of the cache. The argument is a transform_size. */
#ifndef CONV_GPU_TRANSFORM_PLANS_H
#define CONV_GPU_TRANSFORM_PLANS_H

#include "gpu/object_cache.h"

extern const object_factory transform_factory;

uint64_t transform_key(transform_size size);

#endif
