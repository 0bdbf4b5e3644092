#include "io/metadata/geotiff.h"

#include "io/metadata/ifd.h"
#include "io/metadata/markup.h"

/* A tie point is a pixel's column, row and 0, and then its x, y and z on the map. */
enum { TIE_NUMBERS = 6, TIE_MAP_X = 3, TIE_MAP_Y = 4, MATRIX_NUMBERS = 16 };
enum { POLYNOMIAL_ROW_OFFSET = 2, POLYNOMIAL_COLUMN_OFFSET = 3 };

static double *numbers_of(image_metadata *metadata, int tag, size_t *count) {
    metadata_block *field = metadata_find(metadata, BLOCK_GEOREFERENCE, (uint32_t)tag);
    *count = field && field->type == FIELD_DOUBLE ? field->bytes.size / sizeof(double) : 0;
    return *count ? (double *)field->bytes.data : NULL;
}

static void move_tie_points(image_metadata *metadata, double x, double y) {
    size_t count, scale_count;
    double *ties = numbers_of(metadata, TAG_TIE_POINTS, &count);
    const double *scale = numbers_of(metadata, TAG_PIXEL_SCALE, &scale_count);
    if (count == TIE_NUMBERS && scale_count >= 2) { /* some readers expect it in the corner */
        ties[TIE_MAP_X] += x * scale[0];
        ties[TIE_MAP_Y] -= y * scale[1];
        return;
    }
    for (size_t i = 0; i + TIE_NUMBERS <= count; i += TIE_NUMBERS) {
        ties[i] -= x;
        ties[i + 1] -= y;
    }
}

void geotiff_move(image_metadata *metadata, double x, double y) {
    move_tie_points(metadata, x, y);
    size_t count;
    double *matrix = numbers_of(metadata, TAG_TRANSFORMATION, &count);
    for (int row = 0; count == MATRIX_NUMBERS && row < MATRIX_NUMBERS; row += 4)
        matrix[row + 3] += matrix[row] * x + matrix[row + 1] * y;
    double *polynomials = numbers_of(metadata, TAG_RATIONAL_POLYNOMIALS, &count);
    if (count > POLYNOMIAL_COLUMN_OFFSET) {
        polynomials[POLYNOMIAL_ROW_OFFSET] -= y;
        polynomials[POLYNOMIAL_COLUMN_OFFSET] -= x;
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is an editor. */
static markup_change remove_statistic(void *user, const markup_item *item, char *text) {
    (void)user, (void)text;
    bool is_statistic =
        markup_is(item, "Item") && starts_with(markup_attribute(*item, "name"), "STATISTICS_");
    return is_statistic ? MARKUP_REPLACE : MARKUP_KEEP;
}

conv_status geotiff_remove_statistics(blob *xml, conv_error *error) {
    return markup_edit(xml, remove_statistic, NULL, error);
}
