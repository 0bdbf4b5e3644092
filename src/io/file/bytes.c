#include "io/file/bytes.h"

#include <math.h>
#include <string.h>

float half_to_float(uint16_t half) {
    int exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    float magnitude = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                      : exponent == 0  ? ldexpf((float)fraction, -24)
                                       : ldexpf((float)(fraction + 0x400), exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

void swap_samples(void *to, const void *from, int64_t count, int size) {
    if (size == 2)
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = __builtin_bswap16(((const uint16_t *)from)[i]);
    else if (size == 8)
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)to)[i] = __builtin_bswap64(((const uint64_t *)from)[i]);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint32_t *)to)[i] = __builtin_bswap32(((const uint32_t *)from)[i]);
}

static inline void copy_items(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* A size that the compiler knows makes each copy one move. */
void copy_spaced(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                 int64_t size) {
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        copy_items(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_items(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_items(to, to_step, from, from_step, count, 4);
    else
        copy_items(to, to_step, from, from_step, count, (size_t)size);
}
