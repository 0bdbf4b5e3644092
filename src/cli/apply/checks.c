#include "cli/apply/checks.h"

#include <inttypes.h>

conv_status job_check_format(const settings *request, const image_format *format,
                             conv_error *error) {
    if (request->quality && !format->has_quality)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--quality is for JPEG and WebP, but the output is %s; see --format",
                    format->name);
    if (request->effort && format != format_by_extension("png") &&
        format != format_by_extension("tif"))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--compression is for PNG and TIFF, but the output is %s; see --format",
                    format->name);
    return CONV_OK;
}

conv_status check_options_apply(const open_job *job, const conv_array *in, conv_error *error) {
    const settings *request = job->setting->request;
    const image_format *format = reader_format(job->reader);
    const char *idle = NULL;
    if (request->plan.missing && !in->has_nodata && in->alpha != CONV_ALPHA_MASK)
        idle = "--missing has no effect, since the file declares no missing samples; name them, as "
               "in --nodata nan or --nodata 0";
    else if (request->axes && format != format_by_extension("npy"))
        idle = "--axes is for .npy arrays; other formats name their own axes";
    else if (request->image && !(format->holds & HOLDS_IMAGES))
        idle = "--image is for FITS files; all the pages of other formats are filtered";
    if (idle && job->setting->is_only_job && job->choice.count == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s", idle);
    if (idle)
        NOTE(job, NOTE_IDLE_OPTION, "%s", idle);
    return CONV_OK;
}

conv_status check_depth(const open_job *job, int64_t depth, conv_error *error) {
    int64_t pages = reader_contents(job->reader).pages;
    if (depth == 1 && job->executor->operation->size[AXIS_Z] == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "it has no slices along Z for --step to pass over; give only X,Y");
    if (pages == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a 3-D filter needs a stack of pages, but this is a single picture; use a 2-D "
                    "filter%s",
                    reader_format(job->reader) == format_by_extension("npy")
                        ? ", or --axes ZYX if its last axis is not channels"
                    : job->choice.count > 1 ? ", or --image to take only a cube"
                                            : "");
    if (depth == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a 3-D filter runs along Z, but the file says that its %" PRId64
                    " pages are channels or time points; use a 2-D filter, or relabel the axes",
                    pages);
    return CONV_OK;
}
