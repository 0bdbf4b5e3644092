/* A map's colour table. Its indices are class codes, which no filter suits, so they become colours.
 */
#ifndef CONV_IO_MAP_PALETTE_H
#define CONV_IO_MAP_PALETTE_H

#include "io/map/missing.h"

typedef struct map_palette {
    int colours; /* 1 or 3; 0 for no palette */
    bool has_alpha, has_alpha_band;
    int count;
    uint8_t (*entries)[4];
} map_palette;

/* Of a dataset with one band, and perhaps alpha. A nodata entry becomes a mask. */
conv_status palette_read(gdal_dataset *dataset, const image_metadata *metadata,
                         missing_rule *missing, map_palette *palette, conv_error *error);
void palette_release(map_palette *palette);

/* Each pixel of `indices` is two i32: the index, and the alpha band's sample. */
void palette_apply(const map_palette *palette, const conv_image *indices, const conv_image *rows);

#endif
