/* How a directory lies in its bytes, for the code that reads and writes one. */
#ifndef CONV_IO_METADATA_IFD_BYTES_H
#define CONV_IO_METADATA_IFD_BYTES_H

#include "base/numbers.h"
#include "io/metadata/ifd.h"

enum { LITTLE_ENDIAN_MARK = 0x4949, BIG_ENDIAN_MARK = 0x4d4d };
enum { CLASSIC_VERSION = 42, WIDE_VERSION = 43 };

/* An entry is a tag and a type of 2 bytes each, then a count and a value of one offset's size. */
enum { ENTRY_TYPE = 2, ENTRY_COUNT = 4 };

static inline int offset_bytes(ifd_layout layout) {
    return layout.wide ? 8 : 4;
}

static inline int length_bytes(ifd_layout layout) {
    return layout.wide ? 8 : 2;
}

static inline uint64_t entry_offset(ifd_layout layout, uint64_t directory, uint64_t index) {
    return directory + length_bytes(layout) + index * (ENTRY_COUNT + 2 * offset_bytes(layout));
}

static inline int item_bytes(int type) {
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

/* A ratio is two numbers. */
static inline int number_bytes(int type) {
    return type == FIELD_RATIO || type == FIELD_SIGNED_RATIO ? 4 : item_bytes(type);
}

#endif
