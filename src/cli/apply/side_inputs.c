#include "cli/apply/side_inputs.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "cli/apply/samples.h"
#include "cli/apply/side_input.h"

static conv_status open_files(open_job *job, conv_error *error) {
    const operation *op = job->executor->operation;
    job->side_inputs = calloc((size_t)op->side_input_count, sizeof *job->side_inputs);
    if (!job->side_inputs)
        return OUT_OF_MEMORY(error);
    job->side_input_count = op->side_input_count;
    for (int i = 0; i < job->side_input_count; i++)
        TRY(side_input_open(&job->side_inputs[i], op->side_inputs[i], job->setting->request,
                            job->executor->file_memory, error));
    return CONV_OK;
}

static conv_status turn_file(const open_job *job, side_input *file, conv_error *error) {
    image_reader *reader = file->stream.reader;
    int own = images_count_measurements(reader, INT32_MAX);
    int wanted = images_count_measurements(job->reader, INT32_MAX);
    if (own > 1 && own != wanted)
        return BAD_FILE(error, "it has %d image%s to filter, but %s has %d", wanted,
                        wanted == 1 ? "" : "s", file->name, own);
    int place = own > 1 ? images_count_measurements(job->reader, job->current_image) : 0;
    TRY(reader_seek_image(reader, images_find_measurement(reader, place), error));
    if (reader_contents(reader).pages_differ)
        return BAD_FILE(error, "the pages of %s differ in size or type", file->name);
    return side_input_describe(file, job->setting->request, false, error);
}

/* An integer output gives up one of its values for missing samples only if there are any. */
static conv_status study_holes(open_job *job, side_input *file, conv_error *error) {
    const conv_array *stored = &file->stream.path.input.from;
    bool found = file->values.has_nodata;
    if (job->setting->request->type != TYPE_NOT_GIVEN && stored->has_nodata &&
        stored->alpha == CONV_ALPHA_NONE)
        TRY(samples_find_holes(file->stream.reader, stored, NULL, NULL, &found, error));
    job->side_input_traits.has_holes |= found;
    return CONV_OK;
}

conv_status side_inputs_turn(open_job *job, conv_error *error) {
    job->side_input_traits = (side_input_traits){0};
    if (job->executor->operation->side_input_count == 0)
        return CONV_OK;
    if (!job->side_inputs)
        TRY(open_files(job, error));
    for (int i = 0; i < job->side_input_count; i++) {
        side_input *file = &job->side_inputs[i];
        TRY(turn_file(job, file, error));
        TRY(study_holes(job, file, error));
        job->side_input_traits.is_wide |= type_is_wide(file->stream.stored.type);
        if (side_input_lies_elsewhere(file, job->reader))
            return BAD_FILE(error,
                            "%s has another place or pixel size; bring it onto the same grid "
                            "first, as gdalwarp does",
                            file->name);
    }
    return CONV_OK;
}

conv_status side_inputs_align(open_job *job, const conv_array *in, int *colours,
                              conv_error *error) {
    *colours = array_colours(in);
    for (int i = 0; i < job->side_input_count; i++) {
        TRY(side_input_align(&job->side_inputs[i], job->reader, in, error));
        *colours = (int)max64(*colours, job->side_inputs[i].values.channels);
    }
    return CONV_OK;
}

void side_inputs_join(open_job *job, volume *run) {
    for (int i = 0; i < job->side_input_count; i++)
        run->side_inputs[i] = side_input_source(&job->side_inputs[i], &run->in, run->first_page);
}

conv_status side_inputs_finish(const open_job *job, conv_error *error) {
    for (int i = 0; i < job->side_input_count; i++) {
        image_reader *reader = job->side_inputs[i].stream.reader;
        bool has_more = false;
        TRY(reader_contents(reader).pages > 1 ? reader_end_stack(reader, error)
                                              : reader_next_page(reader, &has_more, error));
        if (has_more)
            return BAD_FILE(error,
                            "%s: --with takes one picture or stack, but it has several frames",
                            job->side_inputs[i].name);
    }
    return CONV_OK;
}

int64_t side_inputs_memory(const open_job *job) {
    int64_t bytes = 0;
    for (int i = 0; i < job->side_input_count; i++)
        bytes += side_input_memory(&job->side_inputs[i]);
    return bytes;
}

bool side_inputs_have_failed(const open_job *job) {
    bool failed = false;
    for (int i = 0; i < job->side_input_count; i++)
        failed |= job->side_inputs[i].stream.read_failed;
    return failed;
}

void side_inputs_close(open_job *job) {
    for (int i = 0; i < job->side_input_count; i++)
        side_input_close(&job->side_inputs[i]);
    free(job->side_inputs);
}
