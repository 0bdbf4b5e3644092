/* The layout of a FITS file, for its reader and writer. */
#ifndef CONV_IO_FORMATS_FITS_H
#define CONV_IO_FORMATS_FITS_H

#include "core/types.h"
#include "io/formats/array.h"
#include "io/metadata/fits_cards.h"

enum { FITS_BLOCK_BYTES = 2880 };

#define FITS_CHECKSUM_KEYWORDS "CHECKSUM DATASUM ZHECKSUM ZDATASUM"

static inline int fits_bitpix(conv_type type) {
    return (type_is_float(type) ? -8 : 8) * type_size(type);
}

/* Bytes are unsigned and wider integers signed. The other types are stored less this BZERO. */
static inline double fits_zero(conv_type type) {
    if (type == CONV_I8)
        return INT8_MIN;
    return type == CONV_U8 || facts_of(type)->lowest < 0 ? 0 : ldexp(1, fits_bitpix(type) - 1);
}

#endif
