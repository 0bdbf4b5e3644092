#include "cli/compare/value_row.h"

#include <stdlib.h>

#include "base/error.h"
#include "core/image.h"

conv_status value_row_create(const conv_array *array, value_row *line, conv_error *error) {
    size_t count = (size_t)(array->width * array->channels);
    line->values = malloc(2 * count * sizeof(double));
    if (!line->values)
        return OUT_OF_MEMORY(error);
    line->row = (conv_image){line->values + count, array->width, 1,
                             .channels = (int)array->channels, .type = array->type};
    return CONV_OK;
}

conv_status value_row_read(const conv_source *source, int64_t page, int64_t y, value_row *line,
                           conv_error *error) {
    const conv_array *array = &source->array;
    TRY(source->read(source->user, page % array->items, page / array->items, y, &line->row, error));
    double nodata = array->type == CONV_F32 ? (float)array->nodata : array->nodata;
    for (int64_t i = 0; i < image_row_samples(&line->row); i++) {
        double value = sample_load(line->row.data, array->type, i);
        line->values[i] = array->has_nodata && value == nodata ? NAN : value;
    }
    return CONV_OK;
}
