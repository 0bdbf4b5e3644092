/* What the reader and the writer of JPEG share. */
#ifndef CONV_IO_FORMATS_JPEG_CLIENT_H
#define CONV_IO_FORMATS_JPEG_CLIENT_H

#include "io/formats/jpeg_markers.h"
#include "io/formats/trap.h"

enum { DENSITY_RATIO, DENSITY_PER_INCH, DENSITY_PER_CENTIMETRE };

/* The start of a reader and of a writer, to which libjpeg's client_data points. */
typedef struct jpeg_client {
    trap guard;
    struct jpeg_error_mgr errors;
} jpeg_client;

/* Makes libjpeg's failures spring the client's trap. */
void jpeg_attach_client(j_common_ptr codec, jpeg_client *client);

/* A JPEG stores CMYK as Photoshop does, where 255 is no ink. `to` may be `from`. */
void jpeg_invert_inks(uint8_t *to, const uint8_t *from, int64_t count);

/* The contents of a BLOCK_JPEG_CODING. */
typedef struct jpeg_coding {
    J_COLOR_SPACE colour_space;
    int components;
    int across[4], down[4]; /* each component's sampling factors, */
    int table[4];           /* and which of these quantises it */
    unsigned tables[NUM_QUANT_TBLS][DCTSIZE2];
} jpeg_coding;

#endif
