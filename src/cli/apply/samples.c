#include "cli/apply/samples.h"

#include <stdlib.h>

#include "cli/apply/recode.h"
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
    if (metadata_calibration_count(&page->metadata))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--linear is for sRGB, but the image holds calibrated measurements");
    if (white && white != type_full_scale(page->shape.type))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--linear needs white at %.0f, but the image has it at %d; first stretch it "
                    "with --scale, into a .png",
                    type_full_scale(page->shape.type), white);
    return CONV_OK;
}

conv_array samples_as_stored(const image_page *page) {
    const conv_image *shape = &page->shape;
    return (conv_array){.size = sizeof(conv_array),
                        .type = shape->type,
                        .alpha = shape->alpha,
                        .has_nodata = page->metadata.has_nodata,
                        .nodata = page->metadata.nodata,
                        .items = 1,
                        .depth = 1,
                        .height = shape->height,
                        .width = shape->width,
                        .channels = shape->channels};
}

conv_status samples_describe_input(const settings *request, const image_page *page, conv_array *in,
                                   conv_error *error) {
    *in = samples_as_stored(page);
    if (request->alpha == ALPHA_IGNORED && in->alpha != CONV_ALPHA_MASK)
        in->alpha = CONV_ALPHA_NONE;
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
    /* Integers have no NaN, so unless it was asked for, the value farthest from 0 stands in. */
    if (out.has_nodata && isnan(out.nodata) && !type_is_float(out.type) &&
        request->nodata.source != NODATA_GIVEN) {
        const type_facts *facts = facts_of(out.type);
        out.has_nodata = format->holds & HOLDS_NODATA;
        out.nodata = facts->lowest < 0 ? facts->lowest : facts->highest;
    }
    return out;
}

double samples_white_scale(const settings *request, const image_page *page,
                           const image_format *format) {
    conv_type from = page->shape.type;
    bool changes_depth = (from == CONV_U8 && request->type == CONV_U16) ||
                         (from == CONV_U16 && request->type == CONV_U8);
    if (!changes_depth || !format->is_picture || request->scale_was_given)
        return 1;
    int white = page->metadata.white_level;
    return type_full_scale((conv_type)request->type) / (white ? white : type_full_scale(from));
}

void samples_label_output(const conv_array *out, image_page *page) {
    conv_image *shape = &page->shape;
    if (out->type != shape->type)
        page->metadata.white_level = 0;
    *shape = (conv_image){.width = out->width,
                          .height = out->height,
                          .channels = (int)out->channels,
                          .type = out->type,
                          .alpha = out->channels != shape->channels ? out->alpha : shape->alpha};
    page->metadata.has_nodata = out->has_nodata;
    page->metadata.nodata = out->nodata;
}

static bool is_missing(const conv_array *in, double sample) {
    return isnan(sample) || (in->has_nodata && sample == in->nodata) ||
           (in->has_nodata && in->type == CONV_F32 && sample == (float)in->nodata);
}

bool samples_fit_floats(const conv_array *in, const conv_image *rows) {
    for (int64_t y = 0; y < rows->height; y++)
        for (int64_t first = 0; first < image_row_samples(rows); first += rows->channels)
            for (int c = 0; c < array_colours(in); c++) {
                double value = sample_load(image_row(rows, y), rows->type, first + c);
                if ((float)value != value && !is_missing(in, value))
                    return false;
            }
    return true;
}

bool samples_look_black(const conv_array *out, const conv_image *rows) {
    enum { LARGEST_RATIO = 7 };
    for (int64_t y = 0; y < rows->height; y++)
        for (int64_t i = 0; i < image_row_samples(rows); i++)
            if (i % rows->channels < array_colours(out) &&
                sample_load(image_row(rows, y), rows->type, i) > LARGEST_RATIO)
                return false;
    return true;
}

static bool mark_holes(const conv_array *in, const conv_image *row, uint8_t *holes) {
    bool has_any = false;
    for (int64_t x = 0; x < row->width; x++) {
        holes[x] = false;
        for (int c = 0; c < array_colours(in); c++)
            holes[x] |= is_missing(in, sample_load(row->data, row->type, x * row->channels + c));
        has_any |= holes[x];
    }
    return has_any;
}

conv_status samples_find_holes(image_reader *reader, const conv_array *in, holes_fn *visit,
                               void *user, bool *found, conv_error *error) {
    *found = false;
    conv_image row = reader_page(reader)->shape;
    row.height = 1;
    TRY(image_allocate(&row, error));
    uint8_t *holes = malloc((size_t)row.width);
    conv_status status = holes ? CONV_OK : OUT_OF_MEMORY(error);
    int64_t rows = reader_contents(reader).pages * in->height;
    for (int64_t i = 0; i < rows && status == CONV_OK && (visit || !*found); i++) {
        int64_t page = i / in->height, y = i % in->height;
        status = reader_read_page(reader, page, y, &row, error);
        if (status != CONV_OK || !mark_holes(in, &row, holes))
            continue;
        *found = true;
        status = visit ? visit(user, page, y, holes, error) : CONV_OK;
    }
    free(holes);
    free(row.data);
    return status;
}
