#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/map/description.h"
#include "io/map/gdal_files.h"
#include "io/map/map.h"
#include "io/map/missing.h"
#include "io/map/palette.h"
#include "io/map/sidecars.h"
#include "io/metadata/georeference.h"

/* A VRT does not say how its sources are stored. Few have taller tiles than this. */
enum { MOSAIC_BLOCK_ROWS = 1024 };

#define PIECE_PIXELS (256 * KIB)

struct map_reader {
    decoder *in;
    const image_format *format;
    unsigned sidecars;     /* their roles */
    virtual_folder folder; /* holds the input, unless GDAL can open it by name */
    /* Of the current page: */
    gdal_dataset *dataset;
    conv_image shape;
    int bands;
    missing_rule missing;
    map_palette palette;
    int64_t block_rows, cache_share;
    conv_image piece; /* room for some rows of indices into the palette, or of a mask */
};

static bool is_mosaic(const map_reader *map) {
    return map->format == &vrt_format;
}

static bool is_tiff(const map_reader *map) {
    return map->format == format_by_extension("tif");
}

static void close_page(map_reader *map) {
    gdal_enter(&map->folder);
    if (map->dataset)
        gdal.GDALClose(map->dataset);
    free(map->piece.data);
    palette_release(&map->palette);
    map->dataset = map->piece.data = NULL;
}

/* No name that starts with "./" or "/./" has a special meaning to GDAL. */
static conv_status open_page(map_reader *map, conv_error *error) {
    const decoder *in = map->in;
    char page[48] = "", name[sizeof page + PATH_MAX];
    if (in->tiff.directory)
        snprintf(page, sizeof page, "GTIFF_DIR:off:%" PRIu64 ":", in->tiff.directory);
    if (in->path)
        snprintf(name, sizeof name, "%s%s%s", page, in->path[0] == '/' ? "/." : "./", in->path);
    else
        snprintf(name, sizeof name, "%s" GDAL_FOLDER "%s", page, map->folder.files[0].name);
    close_page(map);
    map->dataset =
        gdal_open(name, map->format->gdal_driver,
                  is_mosaic(map) && !in->path ? (const char *[]){"ROOT_PATH=.", NULL} : NULL);
    map->bands = map->dataset ? gdal.GDALGetRasterCount(map->dataset) : 0;
    return gdal_check(map->bands > 0, error);
}

static conv_status find_type(const map_reader *map, conv_type *type, conv_error *error) {
    gdal_band *first = gdal.GDALGetRasterBand(map->dataset, 1);
    int common = gdal.GDALGetRasterDataType(first);
    for (int band = 2; band <= map->bands; band++)
        common = gdal.GDALDataTypeUnion(
            common, gdal.GDALGetRasterDataType(gdal.GDALGetRasterBand(map->dataset, band)));
    if (!gdal_sample_type(common, type))
        return BAD_FILE(error, "a map of complex numbers is not supported");
    if (*type == CONV_U8 && strcmp(gdal_structure(first, "PIXELTYPE"), "SIGNEDBYTE") == 0)
        *type = CONV_I8;
    return CONV_OK;
}

static conv_alpha find_alpha(const map_reader *map) {
    gdal_band *last = gdal.GDALGetRasterBand(map->dataset, map->bands);
    if (map->bands == 1 || gdal.GDALGetRasterColorInterpretation(last) != GDAL_ALPHA_BAND)
        return CONV_ALPHA_NONE;
    return strcmp(gdal_structure(last, "ALPHA"), "PREMULTIPLIED") == 0 ? CONV_ALPHA_PREMULTIPLIED
                                                                       : CONV_ALPHA_STRAIGHT;
}

static conv_status find_shape(map_reader *map, conv_error *error) {
    decoder *in = map->in;
    gdal_band *first = gdal.GDALGetRasterBand(map->dataset, 1);
    conv_type type;
    TRY(find_type(map, &type, error));
    conv_alpha alpha = find_alpha(map);
    int channels = map->bands;
    map->missing = missing_rule_of(map->dataset, map->bands - (alpha != CONV_ALPHA_NONE));
    if (map->missing.bands == 1)
        TRY(palette_read(map->dataset, &in->page.metadata, &map->missing, &map->palette, error));
    if (map->palette.colours) {
        type = CONV_U8;
        alpha = map->palette.has_alpha ? CONV_ALPHA_STRAIGHT : CONV_ALPHA_NONE;
        channels = map->palette.colours + map->palette.has_alpha;
    }
    if (map->missing.kind == MASKED_BY_PIXEL && !map->palette.has_alpha) {
        alpha = CONV_ALPHA_MASK;
        channels++;
    } else if (map->missing.kind == MASKED_BY_BAND) {
        type = type_is_wide(type) ? CONV_F64 : CONV_F32;
    }
    TRY(decoder_set_shape(in, gdal.GDALGetRasterBandXSize(first),
                          gdal.GDALGetRasterBandYSize(first), channels, type, error));
    in->page.shape.alpha = alpha;
    map->shape = in->page.shape;
    return gdal_check(true, error);
}

static conv_status find_calibration(const map_reader *map, conv_error *error) {
    calibration *bands = calloc((size_t)map->missing.bands, sizeof *bands);
    if (!bands)
        return OUT_OF_MEMORY(error);
    bool is_calibrated = false;
    for (int c = 0; c < map->missing.bands; c++) {
        gdal_band *band = gdal.GDALGetRasterBand(map->dataset, c + 1);
        bands[c] = (calibration){gdal.GDALGetRasterScale(band, NULL),
                                 gdal.GDALGetRasterOffset(band, NULL)};
        is_calibrated |= bands[c].scale != 1 || bands[c].offset != 0;
        if (gdal.GDALGetDefaultRAT(band))
            omissions_add(&map->in->left_out, "an attribute table");
    }
    conv_status status =
        is_calibrated && !map->palette.colours
            ? metadata_calibrate(&map->in->page.metadata, bands, map->missing.bands, error)
            : CONV_OK;
    free(bands);
    return status;
}

/* What the samples are, where the format's own decoder may have seen them otherwise. */
static conv_status find_meaning(const map_reader *map, conv_error *error) {
    enum { TAG_PHOTOMETRIC = 262 };
    image_metadata *metadata = &map->in->page.metadata;
    bool has_palette = map->palette.colours;
    bool is_rgb = gdal.GDALGetRasterColorInterpretation(gdal.GDALGetRasterBand(map->dataset, 1)) ==
                  GDAL_RED_BAND;
    if (metadata->colours == CMYK && is_rgb) {
        omissions_add(&map->in->left_out, "its CMYK inks, which GDAL turns into RGB");
        metadata_remove(metadata, KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_TIFF_BANDS));
    }
    if (has_palette)
        metadata_remove(metadata,
                        KIND(BLOCK_LUT) | KIND(BLOCK_TIFF_BANDS) | KIND(BLOCK_STACK_AXES));
    if (*gdal_structure(map->dataset, "MINISWHITE"))
        TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_LUT, .tag = TAG_PHOTOMETRIC},
                         NULL, 0, error));
    metadata->colours = has_palette || is_rgb ? GRAY_OR_RGB : GRAY_BANDS;
    metadata->had_class_codes = has_palette;
    metadata->is_planar = map->bands > 1 && !has_palette &&
                          strcmp(gdal_structure(map->dataset, "INTERLEAVE"), "BAND") == 0;
    metadata->has_nodata = map->missing.kind == MASKED_BY_VALUE || type_is_float(map->shape.type);
    metadata->nodata = map->missing.nodata;
    return find_calibration(map, error);
}

/* GDAL would drop a camera's fields, and scatter a stack's pages. So a TIFF that has either, but no
 * place on the ground, is written as any other TIFF. */
static bool stays_plain(const map_reader *map) {
    const image_metadata *metadata = &map->in->page.metadata;
    return is_tiff(map) && !metadata_georeference(metadata) &&
           (map->in->tiff.is_stack || gdal.GDALGetMetadata(map->dataset, "EXIF"));
}

static conv_status find_layout(const map_reader *map, conv_error *error) {
    decoder *in = map->in;
    const georeference *place = metadata_georeference(&in->page.metadata);
    if (place) /* GDAL places the rows as they are stored */
        in->orientation = UPRIGHT;
    if (stays_plain(map))
        return CONV_OK;
    map_layout layout = is_mosaic(map) ? layout_of_mosaic(map->dataset)
                        : is_tiff(map) ? layout_of_geotiff(map->dataset, in->tiff.is_tiled)
                                       : (map_layout){.has_sidecars = true};
    gdal_check(true, NULL); /* overviews that cannot be opened are not needed */
    layout.world_file = map->sidecars & SIDECAR_OWN_WORLD_FILE   ? OWN_WORLD_FILE
                        : map->sidecars & SIDECAR_WLD_WORLD_FILE ? WLD_WORLD_FILE
                                                                 : NO_WORLD_FILE;
    layout.has_sidecars |= layout.world_file != NO_WORLD_FILE;
    layout.has_integer_alpha =
        map->shape.alpha == CONV_ALPHA_STRAIGHT && !type_is_float(map->shape.type);
    layout.implies_nan =
        map->missing.kind == NOTHING_MASKED || map->missing.kind == MASKED_BY_PIXEL;
    TRY(metadata_add(&in->page.metadata, (metadata_block){.kind = BLOCK_MAP_LAYOUT}, &layout,
                     sizeof layout, error));
    return place && map->sidecars & SIDECAR_PROJECTION
               ? sidecars_read_projection(in->path, &in->page.metadata, error)
               : CONV_OK;
}

/* GDAL's cache holds one row of blocks, so that each is decoded once. */
static conv_status make_room(map_reader *map, conv_error *error) {
    int block_width, block_height;
    gdal.GDALGetBlockSize(gdal.GDALGetRasterBand(map->dataset, 1), &block_width, &block_height);
    int64_t row_bytes = gdal_cached_row_bytes(map->dataset, &map->shape);
    map->block_rows = block_height;
    if (is_mosaic(map))
        map->block_rows = max64(min64(MOSAIC_BLOCK_ROWS, map->in->memory / 4 / row_bytes), 1);
    map->piece = (conv_image){.width = map->shape.width,
                              .height = divide_up(PIECE_PIXELS, map->shape.width),
                              .channels = 2,
                              .type = CONV_I32};
    map->piece.height = min64(map->piece.height, map->shape.height);
    int64_t cached = map->block_rows * row_bytes;
    int64_t piece_bytes = map->piece.height *
                          (map->palette.colours ? image_row_bytes(&map->piece) : map->piece.width);
    TRY(decoder_check_memory(map->in, cached + piece_bytes, "a row of a map's tiles", error));
    gdal_share_cache(&map->cache_share, cached);
    return image_allocate(&map->piece, error);
}

static conv_status describe_page(map_reader *map, conv_error *error) {
    TRY(open_page(map, error));
    TRY(find_shape(map, error));
    TRY(make_room(map, error));
    TRY(description_read(map->dataset, map->palette.colours ? 0 : map->bands,
                         &map->in->page.metadata, error));
    TRY(find_meaning(map, error));
    return find_layout(map, error);
}

conv_status map_seek_page(map_reader *map, int64_t page, conv_error *error) {
    TRY(map->format->decoder->seek_page(map->in, page, error));
    return describe_page(map, error);
}

/* Ends on the first page. */
static conv_status survey(map_reader *map, conv_error *error) {
    image_contents *contents = &map->in->contents;
    contents->samples = 0;
    contents->pages_differ = false;
    for (int64_t page = contents->pages - 1; page >= 0; page--) {
        conv_image later = map->shape;
        TRY(map_seek_page(map, page, error));
        contents->pages_differ |= contents->samples && !same_shape(&later, &map->shape);
        contents->samples += image_row_samples(&map->shape) * map->shape.height;
    }
    return CONV_OK;
}

conv_status map_open(decoder *in, const image_format *format, map_reader **opened,
                     conv_error *error) {
    unsigned sidecars = format->gdal_driver && in->path ? sidecars_find(in->path) : 0;
    if (!sidecars && !in->tiff.has_map_tags && format != &vrt_format)
        return CONV_OK;
    if (in->tiff.has_unlisted_pages)
        return BAD_FILE(error,
                        "it has GDAL's tags or sidecars, but GDAL sees only the first page of "
                        "such a stack; save it with a directory for each page");
    TRY(gdal_load(error));
    map_reader *map = *opened = calloc(1, sizeof *map);
    if (!map)
        return OUT_OF_MEMORY(error);
    *map = (map_reader){.in = in, .format = format, .sidecars = sidecars};
    map->folder.files[0] = (virtual_file){.name = "input", .source = in->source};
    return in->contents.pages ? survey(map, error) : describe_page(map, error);
}

static conv_status read_piece(map_reader *map, int64_t y, const conv_image *rows,
                              conv_error *error) {
    if (map->palette.colours) {
        conv_image indices = image_rows(&map->piece, 0, rows->height);
        TRY(gdal_transfer(map->dataset, GDAL_READ, y, &indices, map->bands, error));
        palette_apply(&map->palette, &indices, rows);
    } else {
        TRY(gdal_transfer(map->dataset, GDAL_READ, y, rows, map->bands, error));
    }
    return missing_mark(&map->missing, map->dataset, y, rows, map->piece.data, error);
}

conv_status map_read(map_reader *map, int64_t y, const conv_image *rows, conv_error *error) {
    gdal_enter(&map->folder);
    for (int64_t done = 0, count; done < rows->height; done += count) {
        count = min64(rows->height - done, map->piece.height);
        if (map->block_rows > map->piece.height / 2)
            count = min64(count, map->block_rows - (y + done) % map->block_rows);
        conv_image piece = image_rows(rows, done, count);
        piece.alpha = map->shape.alpha;
        TRY(read_piece(map, y + done, &piece, error));
    }
    return CONV_OK;
}

void map_close(map_reader *map) {
    if (!map)
        return;
    close_page(map);
    gdal_share_cache(&map->cache_share, 0);
    free(map);
}

static conv_status open_vrt(decoder *in, conv_error *error) {
    (void)error;
    in->random_access = true;
    return CONV_OK;
}

const image_format vrt_format = {
    .name = "VRT",
    .gdal_driver = "VRT",
    .decoder = &(const decoder_methods){.state_size = 1, .open = open_vrt},
};
