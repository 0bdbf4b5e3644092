/* Seeded random numbers, the same on every machine. */
#ifndef CONV_TESTS_RANDOM_H
#define CONV_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* SplitMix64. */
static inline uint64_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* From `low` to `high`, both included. */
static inline int random_int(uint64_t *state, int low, int high) {
    return low + (int)(random_bits(state) % (uint64_t)(high - low + 1));
}

static inline float random_float(uint64_t *state, float low, float high) {
    return low + (high - low) * (float)(random_bits(state) >> 40) / (1 << 24);
}

static inline double random_double(uint64_t *state, double low, double high) {
    return low + (high - low) * (double)(random_bits(state) >> 11) * 0x1p-53;
}

static inline bool one_in(uint64_t *state, int count) {
    return random_int(state, 1, count) == 1;
}

#endif
