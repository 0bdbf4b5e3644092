/* A sample x stands for s x + o, and the operation F is asked to store its results as k F + b.
 *
 * Where F follows offsets, F(s x + o) = s F(x) + gain o. So it runs on the samples as they are, and
 * the output declares the scale s / k and the offset gain o - b s / k. Any other F is handed the
 * values as floats, and its results are brought to that same calibration afterwards. */
#include "cli/apply/values.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/apply/samples.h"
#include "io/writer.h"

typedef enum storage {
    STORE_SAMPLES,       /* under the calibration above */
    STORE_VALUES,        /* F of the values themselves */
    STORE_ENCODED_VALUES /* k F + b of them, as for a file with no calibration */
} storage;

static calibration compose(calibration outer, calibration inner) {
    return (calibration){outer.scale * inner.scale, outer.scale * inner.offset + outer.offset};
}

static calibration invert(calibration map) {
    return (calibration){1 / map.scale, -map.offset / map.scale};
}

static conv_array as_floats(conv_array array, bool is_precise) {
    array.type = is_precise ? CONV_F64 : CONV_F32;
    array.nodata = NAN;
    return array;
}

conv_status value_path_copy(value_path *path, const image_page *page, const conv_array *samples,
                            conv_error *error) {
    value_path_release(path);
    size_t colours = (size_t)array_colours(samples);
    calibration *maps = malloc(2 * colours * sizeof *maps);
    if (!maps)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < 2 * colours; i++)
        maps[i] = UNCALIBRATED;
    *path = (value_path){.input = {*samples, *samples, maps},
                         .output = {*samples, *samples, maps + colours},
                         .encoding = UNCALIBRATED,
                         .scale = 1};
    path->input.from.channels = page->shape.channels;
    return CONV_OK;
}

void value_path_release(value_path *path) {
    free(path->input.maps);
    *path = (value_path){0};
}

/* Has the input's recoding give values. */
static void decode_input(value_path *path, const image_page *page, bool is_precise) {
    for (int c = 0; c < array_colours(&path->input.to); c++)
        path->input.maps[c] = metadata_calibration(&page->metadata, c);
    path->input.to = as_floats(path->input.to, is_precise);
}

conv_status value_path_widen(value_path *path, conv_type type, image_page *page,
                             conv_error *error) {
    decode_input(path, page, true);
    path->input.to.has_nodata = false;
    path->output.from = path->output.to = path->input.to;
    path->output.to.type = type;
    return metadata_calibrate(&page->metadata, NULL, 0, error);
}

static bool is_wide(const value_path *path) {
    return type_is_wide(path->input.to.type) || type_is_wide(path->output.to.type);
}

static bool has_offset(const image_metadata *metadata) {
    for (int c = 0; c < metadata_calibration_count(metadata); c++)
        if (metadata_calibration(metadata, c).offset != 0)
            return true;
    return false;
}

/* An offset can be far larger than the differences between values. */
static bool needs_doubles(const value_path *path, const image_page *page) {
    return has_offset(&page->metadata) || is_wide(path);
}

void value_path_decode(value_path *path, const image_page *page) {
    conv_array *values = &path->input.to;
    bool is_masked = values->alpha == CONV_ALPHA_MASK;
    values->channels = array_colours(values);
    values->alpha = CONV_ALPHA_NONE;
    values->has_nodata |= is_masked;
    if (is_masked || metadata_calibration_count(&page->metadata))
        decode_input(path, page, needs_doubles(path, page));
}

/* What F of the samples stands for. A rectified result starts at 0, unless all values lie above. */
static calibration filtered_calibration(const value_request *request, calibration in) {
    const operation_response *response = &request->operation->response;
    calibration out = {in.scale, in.offset * response->gain};
    if (response->is_rectified)
        out = (calibration){fabs(in.scale), in.scale > 0 && in.offset > 0 ? fabs(out.offset) : 0};
    return compose((calibration){request->factor, 0}, out);
}

/* And what k F + b of them does. */
static calibration stored_calibration(const value_path *path, const value_request *request,
                                      calibration in) {
    return compose(filtered_calibration(request, in), invert(path->encoding));
}

/* Gives a page the calibration that its filtered samples would have. */
static conv_status calibrate_results(const value_path *path, const value_request *request,
                                     image_metadata *metadata, conv_error *error) {
    int colours = array_colours(&path->output.to);
    calibration *results = malloc((size_t)colours * sizeof *results);
    if (!results)
        return OUT_OF_MEMORY(error);
    for (int c = 0; c < colours; c++)
        results[c] = stored_calibration(path, request, metadata_calibration(metadata, c));
    conv_status status = metadata_calibrate(metadata, results, colours, error);
    free(results);
    return status;
}

static conv_status can_declare(const value_path *path, const value_request *request,
                               const image_page *page, bool *is_declared, conv_error *error) {
    image_page output = {.shape = page->shape};
    conv_status status = metadata_copy(&page->metadata, ALL_KINDS, &output.metadata, error);
    if (status == CONV_OK)
        status = calibrate_results(path, request, &output.metadata, error);
    samples_label_output(&path->output.to, &output);
    *is_declared =
        status == CONV_OK && (!metadata_calibration_count(&output.metadata) ||
                              writer_declares_calibration(request->format, request->path, &output));
    metadata_release(&output.metadata);
    return status;
}

/* For a calibrated page whose output cannot declare a calibration. May change the output's type. */
static storage choose_undeclared(value_path *path, const value_request *request,
                                 const image_page *page) {
    const image_format *format = request->format;
    conv_array *out = &path->output.to;
    bool is_encoded = !same_calibration(path->encoding, UNCALIBRATED);
    bool holds_floats = format_holds_type(format, CONV_F32);
    if (request->options->type == TYPE_NOT_GIVEN && holds_floats)
        out->type = type_is_wide(path->input.from.type) && format_holds_type(format, CONV_F64)
                        ? CONV_F64
                        : CONV_F32;
    if (type_is_float(out->type)) {
        out->nodata = NAN;
        if (is_encoded)
            snprintf(path->note, sizeof path->note,
                     "--scale and --bias have no effect: they choose how calibrated values are "
                     "stored, and this output holds the values themselves");
        return STORE_VALUES;
    }
    /* Samples that a picture could have are more use as they are than as rounded values. */
    conv_type in = path->input.from.type;
    bool keeps_samples =
        (in == CONV_U8 || in == CONV_U16) && (is_encoded || (!holds_floats && out->type == in));
    calibration samples =
        stored_calibration(path, request, metadata_calibration(&page->metadata, 0));
    calibration meaning = keeps_samples ? samples : invert(path->encoding);
    path->loses_meaning = keeps_samples || is_encoded || samples.scale != rint(samples.scale);
    if (keeps_samples || is_encoded)
        snprintf(path->note, sizeof path->note,
                 "%s cannot hold the calibration: a sample x of %sthe output stands for %.9g * x + "
                 "%.9g; a .tif with --type f32 holds the values",
                 format->name, array_colours(out) > 1 ? "the first channel of " : "", meaning.scale,
                 meaning.offset + 0.0);
    else if (path->loses_meaning)
        snprintf(path->note, sizeof path->note,
                 "%s cannot hold the calibration, so the values are rounded to whole numbers; a "
                 ".tif with --type f32 holds them",
                 format->name);
    return keeps_samples ? STORE_SAMPLES : STORE_ENCODED_VALUES;
}

/* From what the operation gives, when it encodes nothing, to what is stored. */
static calibration output_map(const value_path *path, const value_request *request, storage stored,
                              bool takes_values, calibration in) {
    if (stored == STORE_SAMPLES && !takes_values)
        return path->encoding;
    calibration values =
        takes_values ? (calibration){request->factor, 0} : filtered_calibration(request, in);
    return stored == STORE_SAMPLES  ? compose(invert(stored_calibration(path, request, in)), values)
           : stored == STORE_VALUES ? values
                                    : compose(path->encoding, values);
}

/* Leaves the output's maps to the operation if it can do them, or else has it give floats. */
static void share_encoding(value_path *path, const operation *op, bool has_holes) {
    recoding *output = &path->output;
    bool is_encoding = op->encodes, is_identity = true;
    for (int c = 0; c < array_colours(&output->to); c++) {
        is_encoding &= same_calibration(output->maps[c], path->encoding);
        is_identity &= same_calibration(output->maps[c], UNCALIBRATED);
    }
    bool loses_holes = has_holes && !output->to.has_nodata && !type_is_float(output->to.type);
    output->from = output->to;
    if (is_encoding && !loses_holes) {
        for (int c = 0; c < array_colours(&output->to); c++)
            output->maps[c] = UNCALIBRATED;
        return;
    }
    path->encoding = UNCALIBRATED;
    if (!is_identity || loses_holes) {
        output->from = as_floats(output->to, is_wide(path));
        output->from.has_nodata = has_holes;
    }
}

/* A formula takes the values, and its results stand for themselves. Any of them may equal the
 * input's nodata value, so the output gets one of its own. */
static conv_status derive_values(value_path *path, const value_request *request, image_page *page,
                                 conv_error *error) {
    conv_array results = path->input.to;
    results.channels += request->colours - array_colours(&results);
    results.has_nodata |= request->side_inputs.has_holes;
    results.nodata = NAN;
    settings options = {.type = request->options->type};
    if (options.type == TYPE_NOT_GIVEN && format_holds_type(request->format, CONV_F64) &&
        (type_is_wide(results.type) || request->side_inputs.is_wide))
        options.type = CONV_F64;
    path->output.to = samples_describe_output(&options, &results, request->format, true);
    path->scale = path->encoding.scale;
    size_t colours = (size_t)array_colours(&path->input.to);
    calibration *maps =
        realloc(path->input.maps, (colours + (size_t)request->colours) * sizeof *maps);
    if (!maps)
        return OUT_OF_MEMORY(error);
    path->input.maps = maps;
    path->output.maps = maps + colours;
    for (int c = 0; c < request->colours; c++)
        path->output.maps[c] = path->encoding;
    if (metadata_calibration_count(&page->metadata))
        decode_input(path, page, needs_doubles(path, page));
    share_encoding(path, request->operation, results.has_nodata);
    return metadata_calibrate(&page->metadata, NULL, 0, error);
}

conv_status value_path_filter(value_path *path, const value_request *request, image_page *page,
                              conv_error *error) {
    const operation *op = request->operation;
    image_metadata *metadata = &page->metadata;
    bool is_calibrated = metadata_calibration_count(metadata) > 0;
    bool takes_values = is_calibrated && !op->response.follows_offsets;
    /* Such results leave the range that the input's calibration spans. */
    bool outgrows_type = (takes_values && has_offset(metadata)) || request->factor != 1;
    path->output.to = samples_describe_output(request->options, &path->input.to, request->format,
                                              op->prefers_floats || outgrows_type);
    path->encoding = op->encodes ? op->encoding : UNCALIBRATED;
    path->encoding.scale *= samples_white_scale(request->options, page, request->format);

    bool stores_as_input = is_calibrated && request->options->type == TYPE_SAME &&
                           request->colours == array_colours(&path->input.to);
    if (op->response.changes_unit && !stores_as_input)
        return derive_values(path, request, page, error);

    bool is_declared = false;
    if (is_calibrated)
        TRY(can_declare(path, request, page, &is_declared, error));
    storage stored = is_declared     ? STORE_SAMPLES
                     : is_calibrated ? choose_undeclared(path, request, page)
                                     : STORE_ENCODED_VALUES;
    path->scale = request->factor * (stored == STORE_ENCODED_VALUES ? path->encoding.scale : 1);
    if (takes_values)
        decode_input(path, page, needs_doubles(path, page));

    for (int c = 0; c < array_colours(&path->output.to); c++)
        path->output.maps[c] =
            output_map(path, request, stored, takes_values, metadata_calibration(metadata, c));
    TRY(is_declared ? calibrate_results(path, request, metadata, error)
                    : metadata_calibrate(metadata, NULL, 0, error));
    share_encoding(path, op, path->input.to.has_nodata);
    return CONV_OK;
}
