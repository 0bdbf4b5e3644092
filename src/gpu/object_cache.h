/* Objects that are slow to make, such as programs and a library's transform plans, kept for the
 * device under a key. They outlive the plans that asked for them. */
#ifndef CONV_GPU_OBJECT_CACHE_H
#define CONV_GPU_OBJECT_CACHE_H

#include <stdatomic.h>

#include "gpu/gpu.h"

/* Past this many, the least recently used that nobody holds makes way for a new one. */
enum { OBJECT_CACHE_ENTRIES = 256 };

typedef struct object_factory {
    conv_status (*make)(gpu *gpu, const void *argument, void **object, conv_error *error);
    void (*destroy)(gpu *gpu, void *object);
} object_factory;

typedef struct cached_object {
    void *object;
    /* Set this before using it on a caller's stream. A graph may then refer to it at any time, so
     * it stays until the device is closed. */
    atomic_bool is_permanent;
} cached_object;

conv_status object_cache_start(gpu *gpu, conv_error *error);
void object_cache_stop(gpu *gpu);

/* Adds a number to a hash, which starts as any constant. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value) {
    /* Each bit of the sum reaches every bit of the result, and no two sums give the same one. */
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 29;
}

uint64_t hash_add_bytes(uint64_t hash, const void *data, size_t size);

/* Whether it is made. */
bool object_cache_has(const gpu *gpu, uint64_t key);

/* Finds it, or makes it from `argument` with no lock held; a thread that wants the same one waits.
 */
conv_status object_cache_acquire(gpu *gpu, uint64_t key, const object_factory *factory,
                                 const void *argument, cached_object **cached, conv_error *error);

/* Takes NULL. Calls no driver. */
void object_cache_release(gpu *gpu, cached_object *cached);

#endif
