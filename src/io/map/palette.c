#include "io/map/palette.h"

#include <stdlib.h>

#include "core/image.h"
#include "io/metadata/stack.h"

/* GDAL makes up a table for a TIFF of one bit, or whose 0 is white. A stack's is its LUT. */
static bool only_displays(gdal_dataset *dataset, const image_metadata *metadata, void *table) {
    const short black[3] = {0}, white[3] = {255, 255, 255};
    bool is_bilevel = gdal.GDALGetColorEntryCount(table) == 2 &&
                      *gdal_structure(gdal.GDALGetRasterBand(dataset, 1), "NBITS") == '1' &&
                      memcmp(gdal.GDALGetColorEntry(table, 0), black, sizeof black) == 0 &&
                      memcmp(gdal.GDALGetColorEntry(table, 1), white, sizeof white) == 0;
    return is_bilevel || *gdal_structure(dataset, "MINISWHITE") ||
           (metadata_find(metadata, BLOCK_LUT, 0) && stack_is_from_microscope(metadata));
}

conv_status palette_read(gdal_dataset *dataset, const image_metadata *metadata,
                         missing_rule *missing, map_palette *palette, conv_error *error) {
    void *table = gdal.GDALGetRasterColorTable(gdal.GDALGetRasterBand(dataset, 1));
    if (!table || only_displays(dataset, metadata, table))
        return CONV_OK;
    bool has_alpha_band = gdal.GDALGetRasterCount(dataset) > 1;
    *palette = (map_palette){.colours = 1,
                             .has_alpha = has_alpha_band,
                             .has_alpha_band = has_alpha_band,
                             .count = gdal.GDALGetColorEntryCount(table)};
    palette->entries = calloc((size_t)palette->count + 1, sizeof *palette->entries);
    if (!palette->entries)
        return OUT_OF_MEMORY(error);
    bool is_identity = true;
    for (int i = 0; i < palette->count; i++) {
        uint8_t *entry = palette->entries[i];
        for (int c = 0; c < 4; c++)
            entry[c] = (uint8_t)gdal.GDALGetColorEntry(table, i)->levels[c];
        if (entry[0] != entry[1] || entry[0] != entry[2])
            palette->colours = 3;
        palette->has_alpha |= entry[3] != UINT8_MAX && i != missing->nodata;
        is_identity &= palette->colours == 1 && entry[0] == i;
    }
    if (is_identity && palette->has_alpha == has_alpha_band)
        palette_release(palette);
    else if (missing->kind == MASKED_BY_VALUE)
        *missing = (missing_rule){.kind = MASKED_BY_PIXEL, .bands = 1, .nodata = NAN};
    return CONV_OK;
}

void palette_release(map_palette *palette) {
    free(palette->entries);
    *palette = (map_palette){0};
}

/* An index past the table takes the zeros that follow it. */
void palette_apply(const map_palette *palette, const conv_image *indices, const conv_image *rows) {
    for (int64_t y = 0; y < rows->height; y++) {
        const int32_t *from = image_row(indices, y);
        uint8_t *to = image_row(rows, y);
        for (int64_t x = 0; x < rows->width; x++, from += 2, to += rows->channels) {
            const uint8_t *entry =
                palette
                    ->entries[from[0] >= 0 && from[0] < palette->count ? from[0] : palette->count];
            memcpy(to, entry, (size_t)palette->colours);
            if (palette->has_alpha)
                to[palette->colours] = palette->has_alpha_band ? (uint8_t)from[1] : entry[3];
        }
    }
}
