/* How a map is stored, so that the output can be stored likewise. */
#ifndef CONV_IO_MAP_LAYOUT_H
#define CONV_IO_MAP_LAYOUT_H

#include "io/map/gdal.h"

enum { MOST_OVERVIEWS = 24 };

/* Its own is named after the image's extension, as .tfw is. */
typedef enum world_file_kind { NO_WORLD_FILE, OWN_WORLD_FILE, WLD_WORLD_FILE } world_file_kind;

/* The contents of a BLOCK_MAP_LAYOUT. */
typedef struct map_layout {
    int block_width, block_height; /* of a tile; a strip's width is 0. Both 0 for GDAL's choice. */
    char compression[16];          /* GDAL's name for it; or empty */
    bool is_lossless_webp, has_predictor, has_float_predictor;
    bool is_cloud_optimised;
    int overview_count, overview_factors[MOST_OVERVIEWS];
    bool has_sidecars; /* they, and not the file itself, make it a map */
    world_file_kind world_file;
    bool has_integer_alpha;
    bool implies_nan; /* NaN is missing, though no nodata value is declared */
} map_layout;

/* All zeros for a page that is no map. */
static inline map_layout map_layout_of(const image_metadata *metadata) {
    const map_layout *layout = (map_layout *)metadata_bytes(metadata, BLOCK_MAP_LAYOUT)->data;
    return layout ? *layout : (map_layout){0};
}

/* GDAL cannot tell one column of tiles from strips. */
map_layout layout_of_geotiff(gdal_dataset *dataset, bool is_tiled);
map_layout layout_of_mosaic(gdal_dataset *dataset);

/* Each adds to GDAL's options for creating a GeoTIFF, and returns the list. */
gdal_list layout_add_blocks(gdal_list options, const map_layout *layout);
gdal_list layout_add_compression(gdal_list options, const map_layout *layout, conv_type type,
                                 int bands, compression_effort effort);

#endif
