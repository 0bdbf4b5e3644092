#include "io/file/bytes.h"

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
