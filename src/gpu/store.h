/* Things that are slow to make, such as programs and a library's transform plans, kept for the
 * device under a key. They outlive the plans that asked for them. */
#ifndef CONV_GPU_STORE_H
#define CONV_GPU_STORE_H

#include <stdatomic.h>

#include "gpu/gpu.h"

/* Past this many, the least recently used that nobody holds makes way for a new one. */
enum { STORE_ENTRIES = 256 };

typedef struct store_maker {
    conv_status (*make)(gpu *card, const void *subject, void **object, conv_error *error);
    void (*destroy)(gpu *card, void *object);
} store_maker;

typedef struct stored {
    void *object;
    /* Set this before using it on a caller's stream. A graph may then refer to it at any time, so
     * it stays until the device is closed. */
    atomic_bool stays;
} stored;

conv_status store_start(gpu *card, conv_error *error);
void store_stop(gpu *card);

/* Adds a number to a key, which starts as any constant. */
static inline uint64_t key_add(uint64_t key, uint64_t value) {
    /* Each bit of the sum reaches every bit of the result, and no two sums give the same one. */
    key = (key ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return key ^ key >> 29;
}

uint64_t key_add_bytes(uint64_t key, const void *data, size_t size);

/* Whether it is made. */
bool store_has(const gpu *card, uint64_t key);

/* Finds it, or makes it from `subject` with no lock held; a thread that wants the same one waits.
 */
conv_status store_hold(gpu *card, uint64_t key, const store_maker *maker, const void *subject,
                       stored **held, conv_error *error);

/* Takes NULL. Calls no driver. */
void store_let_go(gpu *card, stored *held);

#endif
