#include "io/map/description.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "io/map/layout.h"
#include "io/metadata/georeference.h"

/* Domains that tell how the input is stored, or that conv carries as blocks of their own. */
static const char *const private_domains[] = {"IMAGE_STRUCTURE",
                                              "SUBDATASETS",
                                              "DERIVED_SUBDATASETS",
                                              "OVERVIEWS",
                                              "COLOR_PROFILE",
                                              "TIFF",
                                              "LocationInfo",
                                              "vrt_sources",
                                              "xml:VRT",
                                              "xml:XMP",
                                              NULL};

/* The same of items, and those that measure the unfiltered pixels. Each is the start of a name. */
static const char *const private_items[] = {"EXIF_",
                                            "Raw_profile",
                                            "Raw profile",
                                            "NODATA_VALUES=",
                                            "STATISTICS_",
                                            "TIFFTAG_IMAGEDESCRIPTION=ImageJ=",
                                            "TIFFTAG_IMAGEDESCRIPTION={\"shape\"",
                                            "TIFFTAG_MINSAMPLEVALUE=",
                                            "TIFFTAG_MAXSAMPLEVALUE=",
                                            NULL};

/* Items that count the input's columns and rows. */
static const struct pixel_item {
    const char *domain, *names[2];
    bool is_length;
    double first; /* or else it is a place, and this is the middle of the first pixel */
} pixel_items[] = {{"RPC", {"SAMP_OFF", "LINE_OFF"}, .first = 0},
                   {"RPC", {"SAMP_SCALE", "LINE_SCALE"}, .is_length = true},
                   {"GEOLOCATION", {"PIXEL_OFFSET", "LINE_OFFSET"}, .first = 0.5},
                   {"GEOLOCATION", {"PIXEL_STEP", "LINE_STEP"}, .is_length = true}};

static bool is_listed(const char *text, gdal_list starts) {
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

static void copy_items(gdal_object *from, gdal_object *to) {
    gdal_list domains = gdal.GDALGetMetadataDomainList(from);
    for (gdal_list domain = domains; domain && *domain; domain++) {
        if (is_listed(*domain, private_domains))
            continue;
        gdal_list kept = NULL;
        for (gdal_list item = gdal.GDALGetMetadata(from, *domain); item && *item; item++)
            if (!is_listed(*item, private_items))
                kept = gdal.CSLAddString(kept, *item);
        if (kept)
            gdal.GDALSetMetadata(to, kept, *domain);
        gdal.CSLDestroy(kept);
    }
    gdal.CSLDestroy(domains);
}

static void copy_band(gdal_band *from, gdal_band *to) {
    copy_items(from, to);
    if (*gdal.GDALGetDescription(from))
        gdal.GDALSetDescription(to, gdal.GDALGetDescription(from));
    if (*gdal.GDALGetRasterUnitType(from))
        gdal.GDALSetRasterUnitType(to, gdal.GDALGetRasterUnitType(from));
    if (gdal.GDALGetRasterCategoryNames(from))
        gdal.GDALSetRasterCategoryNames(to, gdal.GDALGetRasterCategoryNames(from));
    int colour = gdal.GDALGetRasterColorInterpretation(from);
    if (colour && colour != GDAL_PALETTE_BAND &&
        colour != gdal.GDALGetRasterColorInterpretation(to))
        gdal.GDALSetRasterColorInterpretation(to, colour);
}

static void move_item(gdal_dataset *dataset, const struct pixel_item *item, int axis,
                      const sample_grid *grid) {
    const char *text = gdal.GDALGetMetadataItem(dataset, item->names[axis], item->domain);
    if (!text || grid_is_same(grid))
        return;
    double value = gdal.CPLAtof(text);
    char moved[32];
    snprintf(moved, sizeof moved, "%.17g",
             item->is_length ? value / (double)grid->step[axis]
                             : grid_place(grid, axis, value, item->first));
    gdal.GDALSetMetadataItem(dataset, item->names[axis], moved, item->domain);
}

static conv_status copy_control_points(gdal_dataset *from, const georeference *place,
                                       gdal_dataset *to, conv_error *error) {
    int count = gdal.GDALGetGCPCount(from);
    if (count == 0 || place->has_transform) /* a GeoTIFF holds only one of the two */
        return CONV_OK;
    gdal_control_point *points = malloc((size_t)count * sizeof *points);
    if (!points)
        return OUT_OF_MEMORY(error);
    memcpy(points, gdal.GDALGetGCPs(from), (size_t)count * sizeof *points);
    for (int i = 0; i < count; i++) {
        points[i].column = grid_place(&place->grid, AXIS_X, points[i].column, 0.5);
        points[i].row = grid_place(&place->grid, AXIS_Y, points[i].row, 0.5);
    }
    gdal.GDALSetGCPs2(to, count, points, gdal.GDALGetGCPSpatialRef(from));
    free(points);
    return CONV_OK;
}

static conv_status copy_description(gdal_dataset *from, int bands, const georeference *place,
                                    gdal_dataset *to, conv_error *error) {
    copy_items(from, to);
    for (int band = 1; band <= bands; band++)
        copy_band(gdal.GDALGetRasterBand(from, band), gdal.GDALGetRasterBand(to, band));
    if (!place)
        return CONV_OK;
    if (place->has_transform)
        gdal.GDALSetGeoTransform(to, place->transform);
    if (gdal.GDALGetSpatialRef(from))
        gdal.GDALSetSpatialRef(to, gdal.GDALGetSpatialRef(from));
    for (int i = 0; i < COUNT_OF(pixel_items); i++)
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
            move_item(to, &pixel_items[i], axis, &place->grid);
    return copy_control_points(from, place, to, error);
}

static measure unit_of_system(void *system) {
    if (!system)
        return (measure){0};
    return gdal.OSRIsGeographic(system)
               ? (measure){gdal.OSRGetAngularUnits(system, NULL) * 180 / M_PI, CONV_UNIT_DEGREE}
               : (measure){gdal.OSRGetLinearUnits(system, NULL), CONV_UNIT_METRE};
}

static conv_status read_place(gdal_dataset *dataset, image_metadata *metadata, conv_error *error) {
    georeference place = {.grid = SAME_GRID,
                          .unit = unit_of_system(gdal.GDALGetSpatialRef(dataset))};
    place.has_transform = gdal.GDALGetGeoTransform(dataset, place.transform) == GDAL_OK;
    bool is_placed =
        place.has_transform || gdal.GDALGetSpatialRef(dataset) || gdal.GDALGetGCPCount(dataset);
    for (int i = 0; i < COUNT_OF(pixel_items); i++)
        is_placed |= gdal.GDALGetMetadata(dataset, pixel_items[i].domain) != NULL;
    return is_placed ? metadata_add(metadata, (metadata_block){.kind = BLOCK_GEOREFERENCE}, &place,
                                    sizeof place, error)
                     : CONV_OK;
}

conv_status description_read(gdal_dataset *dataset, int bands, image_metadata *metadata,
                             conv_error *error) {
    TRY(read_place(dataset, metadata, error));
    gdal_dataset *copy = gdal.GDALCreate(gdal.GDALGetDriverByName("VRT"), "", 1, 1,
                                         bands ? bands : 1, GDAL_BYTE, NULL);
    if (!copy)
        return gdal_check(false, error);
    conv_status status =
        copy_description(dataset, bands, metadata_georeference(metadata), copy, error);
    gdal_list xml = gdal.GDALGetMetadata(copy, "xml:VRT");
    if (status == CONV_OK && xml)
        status = metadata_add(metadata, (metadata_block){.kind = BLOCK_GDAL}, *xml,
                              (int64_t)strlen(*xml), error);
    gdal.GDALClose(copy);
    return status == CONV_OK ? gdal_check(xml, error) : status;
}

static void write_meaning(const image_metadata *metadata, conv_type type, gdal_dataset *dataset) {
    bool implies_nan = map_layout_of(metadata).implies_nan && !metadata->is_derived;
    bool declares_nodata = metadata->has_nodata && !(isnan(metadata->nodata) && implies_nan);
    for (int c = 0; c < gdal.GDALGetRasterCount(dataset); c++) {
        gdal_band *band = gdal.GDALGetRasterBand(dataset, c + 1);
        if (declares_nodata)
            gdal_set_nodata(band, type, metadata->nodata);
        if (metadata_calibration_count(metadata) > 0 &&
            gdal.GDALGetRasterColorInterpretation(band) != GDAL_ALPHA_BAND) {
            gdal.GDALSetRasterScale(band, metadata_calibration(metadata, c).scale);
            gdal.GDALSetRasterOffset(band, metadata_calibration(metadata, c).offset);
        }
    }
}

conv_status description_write(const image_metadata *metadata, conv_type type, gdal_dataset *dataset,
                              conv_error *error) {
    const blob *xml = metadata_bytes(metadata, BLOCK_GDAL);
    if (xml->size) {
        gdal_dataset *copy = gdal_open(blob_text(xml), "VRT", NULL);
        if (!copy)
            return gdal_check(false, error);
        int bands = (int)min64(gdal.GDALGetRasterCount(copy), gdal.GDALGetRasterCount(dataset));
        for (int band = 1; band <= bands && metadata->is_derived; band++)
            gdal.GDALSetRasterUnitType(gdal.GDALGetRasterBand(copy, band), "");
        conv_status status = copy_description(copy, metadata->has_new_bands ? 0 : bands,
                                              metadata_georeference(metadata), dataset, error);
        gdal.GDALClose(copy);
        TRY(status);
    }
    write_meaning(metadata, type, dataset);
    return gdal_check(true, error);
}
