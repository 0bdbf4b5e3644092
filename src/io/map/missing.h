/* GDAL's masks, as conv's missing samples. */
#ifndef CONV_IO_MAP_MISSING_H
#define CONV_IO_MAP_MISSING_H

#include "io/map/gdal.h"

typedef enum missing_kind {
    NOTHING_MASKED,
    MASKED_BY_VALUE, /* all bands have one nodata value */
    MASKED_BY_PIXEL, /* all bands share a mask, which becomes a last channel */
    MASKED_BY_BAND,  /* they differ, so that only NaN can stand for missing in all */
} missing_kind;

typedef struct missing_rule {
    missing_kind kind;
    int bands; /* the first ones, to which it applies */
    double nodata;
} missing_rule;

/* Alpha is not among the `bands`, and is no mask. */
missing_rule missing_rule_of(gdal_dataset *dataset, int bands);

/* Marks what GDAL masks in the rows from `y` on: in the last channel, or by the nodata value.
 * `mask` has room for a byte a pixel. */
conv_status missing_mark(const missing_rule *rule, gdal_dataset *dataset, int64_t y,
                         const conv_image *rows, uint8_t *mask, conv_error *error);

#endif
