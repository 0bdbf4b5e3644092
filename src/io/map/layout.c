#include "io/map/layout.h"

#include <stdio.h>

#include "base/numbers.h"
#include "core/types.h"

enum { MOSAIC_TILE_SIDE = 256 };

static bool structure_is(gdal_dataset *dataset, const char *name, const char *value) {
    return strcmp(gdal_structure(dataset, name), value) == 0;
}

static void find_overviews(gdal_band *band, map_layout *layout) {
    double width = gdal.GDALGetRasterBandXSize(band), height = gdal.GDALGetRasterBandYSize(band);
    for (int i = 0; i < min64(gdal.GDALGetOverviewCount(band), MOST_OVERVIEWS); i++) {
        gdal_band *overview = gdal.GDALGetOverview(band, i);
        if (!overview)
            continue;
        double side = fmax(width, height);
        double reduced = width > height ? gdal.GDALGetRasterBandXSize(overview)
                                        : gdal.GDALGetRasterBandYSize(overview);
        /* Sides were rounded up, so several factors may fit a small one. Powers of 2 are usual. */
        double power = exp2(ceil(log2(side / reduced)));
        int factor = (int)(ceil(side / power) == reduced ? power : rint(side / reduced));
        if (factor > 1)
            layout->overview_factors[layout->overview_count++] = factor;
    }
}

map_layout layout_of_geotiff(gdal_dataset *dataset, bool is_tiled) {
    map_layout layout = {
        .is_lossless_webp = structure_is(dataset, "COMPRESSION_REVERSIBILITY", "LOSSLESS"),
        .has_predictor = structure_is(dataset, "PREDICTOR", "2"),
        .has_float_predictor = structure_is(dataset, "PREDICTOR", "3"),
        .is_cloud_optimised = structure_is(dataset, "LAYOUT", "COG"),
    };
    snprintf(layout.compression, sizeof layout.compression, "%s",
             gdal_structure(dataset, "COMPRESSION"));
    gdal_band *band = gdal.GDALGetRasterBand(dataset, 1);
    gdal.GDALGetBlockSize(band, &layout.block_width, &layout.block_height);
    if (!is_tiled)
        layout.block_width = 0;
    if (!is_tiled && layout.block_height == gdal.GDALGetRasterBandYSize(band))
        layout.block_height = 0; /* one strip could not be streamed */
    find_overviews(band, &layout);
    return layout;
}

map_layout layout_of_mosaic(gdal_dataset *dataset) {
    map_layout layout = {.block_width = MOSAIC_TILE_SIDE,
                         .block_height = MOSAIC_TILE_SIDE,
                         .compression = "DEFLATE",
                         .has_predictor = true};
    find_overviews(gdal.GDALGetRasterBand(dataset, 1), &layout);
    return layout;
}

gdal_list layout_add_blocks(gdal_list options, const map_layout *layout) {
    enum { TILE_STEP = 16 }; /* as TIFF demands, though not every program obeys */
    int height = layout->block_height;
    if (layout->block_width) {
        options = gdal_option(options, "TILED=YES");
        options =
            gdal_option(options, "BLOCKXSIZE=%d", (int)round_up(layout->block_width, TILE_STEP));
        height = (int)round_up(height, TILE_STEP);
    }
    return height ? gdal_option(options, "BLOCKYSIZE=%d", height) : options;
}

/* Whether the input's compression can hold any such samples exactly. */
static bool stays(const map_layout *layout, conv_type type, int bands) {
    static const char *const general[] = {"DEFLATE", "LZW", "ZSTD", "LZMA", "PACKBITS"};
    for (int i = 0; i < COUNT_OF(general); i++)
        if (strcmp(layout->compression, general[i]) == 0)
            return true;
    if (starts_with(layout->compression, "LERC"))
        return type != CONV_I64 && type != CONV_U64;
    return strcmp(layout->compression, "WEBP") == 0 && layout->is_lossless_webp &&
           type == CONV_U8 && (bands == 3 || bands == 4);
}

gdal_list layout_add_compression(gdal_list options, const map_layout *layout, conv_type type,
                                 int bands, compression_effort effort) {
    if (effort == EFFORT_NONE || (effort == EFFORT_DEFAULT && !*layout->compression))
        return options;
    bool is_kept = stays(layout, type, bands);
    bool predicts = layout->has_predictor || layout->has_float_predictor || !is_kept;
    if (type_is_float(type) && is_kept && predicts)
        options = gdal_option(options, "PREDICTOR=%d", layout->has_float_predictor ? 3 : 2);
    else if (!type_is_float(type) && type_size(type) < 8 && predicts)
        options = gdal_option(options, "PREDICTOR=2");
    options = gdal_option(options, "COMPRESS=%s", is_kept ? layout->compression : "DEFLATE");
    options = gdal_option(options, "ZLEVEL=%d", effort == EFFORT_BEST ? 9 : 1);
    options = gdal_option(options, "ZSTD_LEVEL=%d", effort == EFFORT_BEST ? 15 : 1);
    return gdal_option(options, "WEBP_LOSSLESS=YES");
}
