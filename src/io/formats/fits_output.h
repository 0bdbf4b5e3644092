/* The bytes of a FITS file that is being written, unit by unit. */
#ifndef CONV_IO_FORMATS_FITS_OUTPUT_H
#define CONV_IO_FORMATS_FITS_OUTPUT_H

#include "io/file/scratch.h"
#include "io/formats/fits.h"

typedef struct fits_output {
    sink *sink;
    bool is_gzipped; /* then the bytes wait in `unpacked` */
    scratch unpacked;
    int64_t end;       /* of what has been put */
    bool is_summing;   /* for a checksum */
    uint64_t lanes[4]; /* the sums of the bytes at each place in a word, since the last header */
} fits_output;

/* No byte of a unit's data may be put twice. */
conv_status fits_output_put(fits_output *file, int64_t position, const void *data, int64_t size,
                            conv_error *error);

/* Fills the last block with zeros. */
conv_status fits_output_pad(fits_output *file, conv_error *error);

/* What a header of these cards needs, with room for `spare` more. */
int64_t fits_output_header_bytes(const fits_output *file, const blob *cards, int spare);

/* Call after the unit's data. Adds its checksums to the cards if they are wanted, and the END. */
conv_status fits_output_header(fits_output *file, int64_t position, int64_t size, blob *cards,
                               conv_error *error);

#endif
