#include "io/map/missing.h"

#include "core/image.h"

static missing_rule rule_of_band(gdal_band *band) {
    int flags = gdal.GDALGetMaskFlags(band);
    if (flags & (GDAL_ALL_VALID | GDAL_MASK_ALPHA))
        return (missing_rule){.kind = NOTHING_MASKED, .nodata = NAN};
    if (flags != GDAL_MASK_NODATA)
        return (missing_rule){.kind = flags ? MASKED_BY_PIXEL : MASKED_BY_BAND, .nodata = NAN};
    double nodata = gdal.GDALGetRasterNoDataValue(band, NULL);
    conv_type type;
    gdal_sample_type(gdal.GDALGetRasterDataType(band), &type);
    nodata = type == CONV_F64 ? nodata : type == CONV_F32 ? (float)nodata : trunc(nodata);
    return (missing_rule){.kind = MASKED_BY_VALUE, .nodata = nodata};
}

missing_rule missing_rule_of(gdal_dataset *dataset, int bands) {
    missing_rule rule = rule_of_band(gdal.GDALGetRasterBand(dataset, 1));
    for (int band = 2; band <= bands; band++) {
        missing_rule other = rule_of_band(gdal.GDALGetRasterBand(dataset, band));
        if (other.kind != rule.kind ||
            (other.nodata != rule.nodata && !(isnan(other.nodata) && isnan(rule.nodata))))
            rule = (missing_rule){.kind = MASKED_BY_BAND, .nodata = NAN};
    }
    if (rule.kind == MASKED_BY_BAND && bands == 1)
        rule.kind = MASKED_BY_PIXEL;
    rule.bands = bands;
    return rule;
}

static conv_status read_mask(gdal_dataset *dataset, int band, int64_t y, const conv_image *rows,
                             uint8_t *mask, conv_error *error) {
    return gdal_transfer_mask(gdal.GDALGetMaskBand(gdal.GDALGetRasterBand(dataset, band + 1)),
                              GDAL_READ, y, rows, mask, error);
}

/* Sets a channel to `value` wherever the mask is `is_valid`. */
static void mark(const conv_image *rows, int channel, const uint8_t *mask, bool is_valid,
                 double value) {
    for (int64_t y = 0; y < rows->height; y++, mask += rows->width) {
        void *row = image_row(rows, y);
        for (int64_t x = 0; x < rows->width; x++)
            if ((mask[x] != 0) == is_valid)
                sample_store(row, rows->type, x * rows->channels + channel, value);
    }
}

conv_status missing_mark(const missing_rule *rule, gdal_dataset *dataset, int64_t y,
                         const conv_image *rows, uint8_t *mask, conv_error *error) {
    if (rule->kind == MASKED_BY_PIXEL) {
        TRY(read_mask(dataset, 0, y, rows, mask, error));
        mark(rows, rows->channels - 1, mask, false, 0);
        if (rows->alpha == CONV_ALPHA_MASK) /* and not a palette's alpha */
            mark(rows, rows->channels - 1, mask, true, type_full_scale(rows->type));
        return CONV_OK;
    }
    /* GDAL also masks floats that are only close to the nodata value. */
    bool is_inexact =
        rule->kind == MASKED_BY_VALUE && type_is_float(rows->type) && isfinite(rule->nodata);
    for (int band = 0; (is_inexact || rule->kind == MASKED_BY_BAND) && band < rule->bands; band++) {
        TRY(read_mask(dataset, band, y, rows, mask, error));
        mark(rows, band, mask, false, rule->nodata);
    }
    return CONV_OK;
}
