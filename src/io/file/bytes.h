/* Numbers as files store them. */
#ifndef CONV_IO_FILE_BYTES_H
#define CONV_IO_FILE_BYTES_H

#include <stdbool.h>
#include <stdint.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t load_number(const uint8_t *bytes, int size, bool big_endian) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static inline void store_number(uint8_t *bytes, int size, bool big_endian, uint64_t value) {
    for (int i = 0; i < size; i++, value >>= 8)
        bytes[big_endian ? size - 1 - i : i] = (uint8_t)value;
}

/* Sample `index` of a row whose samples have 1 to 32 bits each, highest bit first. */
static inline uint32_t load_packed(const uint8_t *row, int64_t index, int bits) {
    int64_t first_bit = index * bits;
    int span = (int)(first_bit % 8) + bits, size = (span + 7) / 8;
    uint64_t window = load_number(row + first_bit / 8, size, true);
    return (uint32_t)(window >> (size * 8 - span) & ((UINT64_C(1) << bits) - 1));
}

float half_to_float(uint16_t half);

/* Reverses the bytes of each of `count` samples of 2, 4 or 8 bytes. `to` may be `from`. */
void swap_samples(void *to, const void *from, int64_t count, int size);

/* Copies `count` items of `size` bytes, which start a step apart. */
void copy_spaced(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                 int64_t size);

#endif
