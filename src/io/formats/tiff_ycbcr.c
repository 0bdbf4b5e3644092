#include "io/formats/tiff_ycbcr.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"

tiff_cell tiff_ycbcr_cell(TIFF *tiff) {
    uint16_t width = 1, height = 1;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &width, &height);
    return (tiff_cell){width, height};
}

/* A cell is the Y of each of its pixels, and then Cb and Cr. */
int64_t tiff_ycbcr_bytes(tiff_cell cell, int64_t width) {
    return divide_up(width, cell.width) * (cell.width * cell.height + 2);
}

void tiff_ycbcr_spread(tiff_cell cell, const uint8_t *cells, int64_t y, int64_t count,
                       uint8_t *to) {
    int64_t pixels = (int64_t)cell.width * cell.height;
    for (int64_t x = 0; x < count; x++, to += 3) {
        const uint8_t *start = cells + x / cell.width * (pixels + 2);
        to[0] = start[y % cell.height * cell.width + x % cell.width];
        memcpy(to + 1, start + pixels, 2);
    }
}

static bool are_sound(const float *luma, const float *range) {
    bool sound = luma && range && luma[1] > 0;
    for (int i = 0; sound && i < 6; i++)
        sound = fabsf(luma[i / 2]) <= 1 && fabsf(range[i]) <= UINT16_MAX;
    return sound;
}

conv_status tiff_ycbcr_to_rgb(TIFF *tiff, const conv_image *rows, conv_error *error) {
    /* libtiff puts its tables after the structure, and leaves their size to the caller. */
    enum { TABLE_BYTES = 8 * KIB };
    float *luma = NULL, *range = NULL;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRCOEFFICIENTS, &luma);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_REFERENCEBLACKWHITE, &range);
    if (!are_sound(luma, range))
        return BAD_FILE(error, "damaged TIFF: its YCbCr coefficients are out of range");
    TIFFYCbCrToRGB *tables = malloc(sizeof *tables + TABLE_BYTES);
    if (!tables)
        return OUT_OF_MEMORY(error);
    TIFFYCbCrToRGBInit(tables, luma, range);
    for (int64_t y = 0; y < rows->height; y++) {
        uint8_t *pixel = image_row(rows, y);
        for (int64_t x = 0; x < rows->width; x++, pixel += 3) {
            uint32_t red, green, blue;
            TIFFYCbCrtoRGB(tables, pixel[0], pixel[1], pixel[2], &red, &green, &blue);
            memcpy(pixel, (uint8_t[]){(uint8_t)red, (uint8_t)green, (uint8_t)blue}, 3);
        }
    }
    free(tables);
    return CONV_OK;
}
