#include "cli/apply/samples.h"

#include <stdlib.h>

#include "core/image.h"

/* A 64-bit type's highest value is nearest to the double just past `highest`. */
static bool can_occur(conv_type type, double value) {
    if (type_is_float(type))
        return type == CONV_F64 || !isfinite(value) || isfinite((float)value);
    return value == rint(value) && value >= facts_of(type)->lowest &&
           value <= nextafter(facts_of(type)->highest, INFINITY);
}

static conv_status choose_nodata(const nodata_choice *wanted, const image_metadata *metadata,
                                 conv_array *in, conv_error *error) {
    if (wanted->source == NODATA_GIVEN && !can_occur(in->type, wanted->value))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--nodata %.17g would match nothing: %s samples cannot hold that value",
                    wanted->value, type_name(in->type));
    in->nodata = wanted->source == NODATA_GIVEN ? wanted->value : metadata->nodata;
    /* Files do declare -9999 for bytes, which GDAL takes for no nodata at all. */
    in->has_nodata =
        wanted->source == NODATA_GIVEN || (wanted->source == NODATA_DECLARED &&
                                           metadata->has_nodata && can_occur(in->type, in->nodata));
    if (wanted->source == NODATA_NONE && in->alpha == CONV_ALPHA_MASK) {
        in->alpha = CONV_ALPHA_NONE;
        in->channels--;
    }
    return CONV_OK;
}

static conv_status check_linear(const image_page *page, conv_error *error) {
    int white = page->metadata.white_level;
    if (page->metadata.colours == CMYK)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--linear is for sRGB, but the image is CMYK");
    if (white && white != type_full_scale(page->shape.type))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--linear needs white at %.0f, but the image has it at %d; first stretch it "
                    "with --scale, into a .png",
                    type_full_scale(page->shape.type), white);
    return CONV_OK;
}

conv_status samples_describe_input(const settings *request, const image_page *page, conv_array *in,
                                   conv_error *error) {
    const conv_image *shape = &page->shape;
    bool ignores_alpha = request->alpha == ALPHA_IGNORED && shape->alpha != CONV_ALPHA_MASK;
    *in = (conv_array){.size = sizeof *in,
                       .type = shape->type,
                       .alpha = ignores_alpha ? CONV_ALPHA_NONE : shape->alpha,
                       .items = 1,
                       .depth = 1,
                       .height = shape->height,
                       .width = shape->width,
                       .channels = shape->channels};
    if (request->plan.linear)
        TRY(check_linear(page, error));
    return choose_nodata(&request->nodata, &page->metadata, in, error);
}

static conv_type default_type(conv_type in, const image_format *format, bool prefers_floats) {
    bool stays = in == CONV_F64 ? format_holds_type(format, in)
                                : !prefers_floats && (in == CONV_U8 || in == CONV_U16);
    return stays || !format_holds_type(format, CONV_F32) ? in : CONV_F32;
}

conv_array samples_describe_output(const settings *request, const conv_array *in,
                                   const image_format *format, bool prefers_floats) {
    conv_array out = *in;
    if (request->type == TYPE_NOT_GIVEN)
        out.type = default_type(in->type, format, prefers_floats);
    else if (request->type != TYPE_SAME)
        out.type = (conv_type)request->type;
    /* The file must declare the value that its samples will have. */
    if (out.type != in->type && type_is_float(out.type) && isfinite((float)in->nodata) &&
        (out.type == CONV_F32 || in->type == CONV_F32))
        out.nodata = (float)in->nodata;
    return out;
}

void samples_label_output(const conv_array *out, image_page *page) {
    conv_image *shape = &page->shape;
    if (out->type != shape->type)
        page->metadata.white_level = 0;
    *shape =
        (conv_image){.width = out->width,
                     .height = out->height,
                     .channels = (int)out->channels,
                     .type = out->type,
                     .alpha = out->channels < shape->channels ? CONV_ALPHA_NONE : shape->alpha};
    page->metadata.has_nodata = out->has_nodata;
    page->metadata.nodata = out->nodata;
}

conv_status samples_read(image_reader *reader, const conv_image *stored, int64_t page, int64_t y,
                         const conv_image *rows, conv_error *error) {
    conv_image whole = *rows;
    whole.alpha = stored->alpha;
    if (rows->channels == stored->channels)
        return reader_read_page(reader, page, y, &whole, error);

    whole.channels = stored->channels;
    whole.height = 1;
    TRY(image_allocate(&whole, error));
    int64_t size = type_size(rows->type), kept = rows->channels * size;
    conv_status status = CONV_OK;
    for (int64_t row = 0; row < rows->height && status == CONV_OK; row++) {
        status = reader_read_page(reader, page, y + row, &whole, error);
        for (int64_t x = 0; x < rows->width; x++)
            memcpy((char *)image_row(rows, row) + x * kept, (char *)whole.data + x * (kept + size),
                   (size_t)kept);
    }
    free(whole.data);
    return status;
}

bool samples_fit_floats(const conv_array *in, const conv_image *rows) {
    int colours = rows->channels - (in->alpha != CONV_ALPHA_NONE);
    for (int64_t y = 0; y < rows->height; y++)
        for (int64_t first = 0; first < image_row_samples(rows); first += rows->channels)
            for (int c = 0; c < colours; c++) {
                double value = sample_load(image_row(rows, y), rows->type, first + c);
                if ((float)value != value && !isnan(value) &&
                    !(in->has_nodata && value == in->nodata))
                    return false;
            }
    return true;
}
