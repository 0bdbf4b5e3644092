#include "cli/compare/range.h"

#include <stdlib.h>

#include "cli/apply/images.h"
#include "cli/apply/side_input.h"
#include "cli/compare/value_row.h"
#include "core/image.h"

static conv_status widen_by_page(side_input *file, double ends[2], conv_error *error) {
    image_reader *reader = file->stream.reader;
    TRY(side_input_align(file, reader, &file->values, error));
    conv_source source = side_input_source(file, &file->values, reader_page_in_frame(reader));
    value_row line;
    TRY(value_row_create(&source.array, &line, error));
    conv_status status = CONV_OK;
    for (int64_t y = 0; y < source.array.height && status == CONV_OK; y++) {
        status = value_row_read(&source, 0, y, &line, error);
        for (int64_t i = 0; status == CONV_OK && i < image_row_samples(&line.row); i++)
            if (isfinite(line.values[i])) {
                ends[0] = fmin(ends[0], line.values[i]);
                ends[1] = fmax(ends[1], line.values[i]);
            }
    }
    free(line.values);
    return status;
}

static conv_status find_ends(side_input *file, const settings *request, double ends[2],
                             conv_error *error) {
    TRY(side_input_open(file, request->operands[0], request, request->context.memory, error));
    image_reader *reader = file->stream.reader;
    for (int place = 0; place < images_count_measurements(reader, INT32_MAX); place++) {
        TRY(reader_seek_image(reader, images_find_measurement(reader, place), error));
        for (bool found = true; found;) {
            TRY(side_input_describe(file, request, false, error));
            TRY(widen_by_page(file, ends, error));
            TRY(reader_next_page(reader, &found, error));
        }
    }
    return CONV_OK;
}

conv_status range_find(const settings *request, const image_page *page, double *range,
                       conv_error *error) {
    conv_type type = page->shape.type;
    *range = request->range;
    if (*range == 0 && (type == CONV_U8 || type == CONV_U16) &&
        !metadata_calibration_count(&page->metadata))
        *range = page->metadata.white_level ? page->metadata.white_level : type_full_scale(type);
    if (*range > 0)
        return CONV_OK;
    if (sink_is_stream(request->operands[0]))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s can be read only once, so give the range of its values as --range",
                    reader_name(request->operands[0]));
    side_input file = {0};
    double ends[] = {INFINITY, -INFINITY};
    conv_status status = find_ends(&file, request, ends, error);
    side_input_close(&file);
    bool is_unit = ends[0] >= 0 && ends[1] <= 1;
    *range = is_unit ? 1 : ends[1] > ends[0] ? ends[1] - ends[0] : fabs(ends[0]);
    return status;
}
