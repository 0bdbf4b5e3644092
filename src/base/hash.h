/* A quick hash that tells data apart. It is no defence against someone who wants a collision. */
#ifndef CONV_BASE_HASH_H
#define CONV_BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* Each step can be undone, so a change in a single word always shows. The factor is 2^64 over the
 * golden ratio. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Goes on from `hash`, which is 0 at first. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const char *bytes = data;
    uint64_t word, tail = 0;
    hash = hash_word(hash, size);
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_word(hash, word);
    }
    memcpy(&tail, bytes, size);
    return hash_word(hash, tail);
}

#endif
