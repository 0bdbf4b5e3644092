/* The layout of a BMP file, for its reader and writer. */
#ifndef CONV_IO_FORMATS_BMP_H
#define CONV_IO_FORMATS_BMP_H

#include "io/codec.h"

/* Offsets of the little-endian fields, from the start of the file. */
enum {
    BMP_FILE_SIZE = 2,
    BMP_PIXELS_OFFSET = 10,
    BMP_INFO_SIZE = 14,
    BMP_WIDTH = 18,
    BMP_HEIGHT = 22,
    BMP_PLANES = 26,
    BMP_BITS = 28,
    BMP_COMPRESSION = 30,
    BMP_PIXELS_SIZE = 34,
    BMP_X_PER_METRE = 38,
    BMP_Y_PER_METRE = 42,
    BMP_COLOURS_USED = 46,
    BMP_COLOURS_IMPORTANT = 50,
    BMP_MASKS = 54,
    BMP_COLOUR_SPACE = 70,
    BMP_INTENT = 122,
    BMP_PROFILE_OFFSET = 126, /* its value counts from BMP_INFO_SIZE */
    BMP_PROFILE_SIZE = 130,
    BMP_LONGEST_HEADER = 138,
};

/* Values of BMP_INFO_SIZE. */
enum { BMP_INFO_OS2 = 12, BMP_INFO_V3 = 40, BMP_INFO_OS2_V2 = 64, BMP_INFO_V5 = 124 };

/* Values of BMP_COMPRESSION. */
enum { BMP_PLAIN, BMP_RLE8, BMP_RLE4, BMP_BIT_FIELDS, BMP_ALPHA_BIT_FIELDS = 6 };

/* Values of BMP_COLOUR_SPACE: "sRGB" and "MBED". */
enum { BMP_SRGB = 0x73524742, BMP_EMBEDDED_PROFILE = 0x4d424544 };

enum { BMP_MOST_COLOURS = 256 };

/* Whether these 16 bytes start a .dib as the clipboard and resources hold it, at BMP_INFO_SIZE. */
bool bmp_lacks_file_header(const uint8_t *start);

static inline int64_t bmp_row_bytes(int64_t width, int bits) {
    return (width * bits + 31) / 32 * 4;
}

/* Turns RGB or RGBA into BGR or BGRA, and back. */
static inline void bmp_swap_red_blue(uint8_t *restrict to, const uint8_t *restrict from,
                                     int64_t width, int channels) {
    memcpy(to, from, (size_t)(width * channels));
    for (int64_t i = 0; i < width * channels; i += channels) {
        to[i] = from[i + 2];
        to[i + 2] = from[i];
    }
}

/* Where a run-length coded image has got to. Its codes may skip pixels, which get index 0. */
typedef struct bmp_runs {
    int bits;
    int64_t x, rows_to_skip;
    bool ended;
} bmp_runs;

/* Decodes the next row into one palette index per pixel. */
conv_status bmp_read_runs(source *in, bmp_runs *runs, uint8_t *indices, int64_t width,
                          conv_error *error);

#endif
