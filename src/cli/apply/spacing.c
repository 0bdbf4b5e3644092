#include "cli/apply/spacing.h"

#include "io/metadata/georeference.h"
#include "io/metadata/spacing.h"

static conv_spacing spacing_of_page(const open_job *job) {
    conv_spacing spacing = metadata_spacing(&reader_page(job->reader)->metadata);
    if (reader_contents(job->reader).stack.depth == 1)
        spacing_set(&spacing, AXIS_Z, 0, (measure){0});
    return spacing;
}

/* Ends the message for metres on a map in degrees with its pixels' size on the ground, in place of
 * an example. The radii of curvature are those of the WGS 84 ellipsoid. */
static void advise_on_ground(const open_job *job, conv_error *error) {
    const double equator = 6378137, eccentricity_squared = 0.00669438, radians = M_PI / 180;
    const image_page *page = reader_page(job->reader);
    const georeference *place = metadata_georeference(&page->metadata);
    char *example = strstr(error->message, ", as in --spacing");
    if (!place || !example || job->spacing.unit[AXIS_X] != CONV_UNIT_DEGREE ||
        job->spacing.unit[AXIS_Y] != CONV_UNIT_DEGREE || place->transform[4] != 0)
        return;
    double latitude = (place->transform[3] + place->transform[5] * (double)page->shape.height / 2) *
                      place->unit.size;
    double flattening = 1 - eccentricity_squared * pow(sin(latitude * radians), 2);
    double across = equator / sqrt(flattening) * radians;
    snprintf(example, sizeof error->message - (size_t)(example - error->message),
             ". In the map's middle, at latitude %.3g, that is --spacing %.1fm,%.1fm", latitude,
             job->spacing.step[AXIS_X] * across * cos(latitude * radians),
             job->spacing.step[AXIS_Y] * across * (1 - eccentricity_squared) / flattening);
}

static conv_status make_for_image(open_job *job, conv_error *error) {
    const job_setting *setting = job->setting;
    operation *op = &job->own_operation;
    spacing_leave(job);
    conv_status status = setting->make(setting->request, &job->spacing, op, error);
    if (status == CONV_ERROR_SPACING)
        advise_on_ground(job, error);
    TRY(status);
    if (*op->remarks.note)
        NOTE(job, NOTE_FILTER, "%s", op->remarks.note);
    return executor_load(job->executor, op, error);
}

conv_status spacing_follow(open_job *job, conv_error *error) {
    const job_setting *setting = job->setting;
    conv_spacing spacing = setting->request->spacing ? setting->spacing : spacing_of_page(job);
    /* A stack's description, which is on its first page, overrules the others' resolution. */
    const image_metadata *metadata = &reader_page(job->reader)->metadata;
    if (reader_page_in_frame(job->reader) > 0 && !metadata_georeference(metadata) &&
        (job->is_described || !spacing_is_known(&spacing)))
        return CONV_OK;
    job->is_described = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    bool is_served =
        !setting->make || (job->executor->operation && spacing_equal(&spacing, &job->spacing));
    job->spacing = spacing;
    if (!is_served)
        TRY(make_for_image(job, error));
    const operation *op = job->executor->operation;
    if (op->needs_same_spacing && !spacing_agrees(&op->remarks.spacing, &spacing))
        return FAIL(error, CONV_ERROR_DATA,
                    "its spacing is %s, but the PSF's is %s; measure or compute the PSF at the "
                    "image's spacing, or if the image's is wrong, give the right one as --spacing",
                    spacing_describe(&spacing).text, spacing_describe(&op->remarks.spacing).text);
    return CONV_OK;
}

void spacing_leave(open_job *job) {
    if (job->setting->make)
        executor_load(job->executor, NULL, NULL);
    operation_destroy(&job->own_operation);
}
