#include "cli/course/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/messages.h"
#include "core/image.h"
#include "io/file/bundled.h"
#include "io/filter_file.h"

/* The course's functions index pixels with an int, and their kernel reads a little past them. */
#define MOST_PIXELS (INT64_C(1) << 30)

static conv_status load_filter(course_job *job, conv_error *error) {
    TRY(filter_load(job->filter_name, &job->filter, error));
    conv_filter_info info;
    conv_filter_describe(job->filter, &info);
    if (info.is_formula)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the course run needs weights, but '%s' is a formula; use `conv apply`",
                    job->filter_name);
    int height;
    const float *weights = conv_filter_weights(job->filter, &job->filter_width, &height);
    if (job->filter_width != height)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the course run needs a square filter, but '%s' is %dx%d; `conv apply` takes "
                    "any shape",
                    job->filter_name, job->filter_width, height);
    size_t bytes = (size_t)height * (size_t)height * sizeof(float);
    job->weights = malloc(bytes);
    if (!job->weights)
        return OUT_OF_MEMORY(error);
    memcpy(job->weights, weights, bytes);
    return CONV_OK;
}

/* Integer colours give whole grays, so that integer filters stay exact. */
static float gray_at(const conv_image *image, size_t pixel) {
    static const double bt601[] = {0.299, 0.587, 0.114};
    int64_t first = (int64_t)pixel * image->channels;
    if (image->channels < 3)
        return sample_load(image->data, image->type, first);
    double gray = 0;
    for (int channel = 0; channel < 3; channel++)
        gray += bt601[channel] * sample_load(image->data, image->type, first + channel);
    return (float)(image->type == CONV_F32 ? gray : rint(gray));
}

static conv_status take_image(course_job *job, const conv_image *image, conv_error *error) {
    if (image->width * image->height > MOST_PIXELS)
        return FAIL(error, CONV_ERROR_DATA,
                    "%s: the course run takes up to 2^30 pixels; `conv apply` takes more",
                    job->image_path);
    job->width = (int)image->width;
    job->height = (int)image->height;
    job->pixels = (size_t)(image->width * image->height);
    job->input = malloc(job->pixels * sizeof(float));
    job->output = malloc(job->pixels * sizeof(float));
    job->reference = malloc(job->pixels * sizeof(float));
    if (!job->input || !job->output || !job->reference)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < job->pixels; i++)
        job->input[i] = gray_at(image, i);
    if (image->channels >= 3)
        print_note("%s is in colour; the course run filters its BT.601 gray%s", job->image_path,
                   image->channels == 4 ? ", without alpha" : "");
    if (image->channels == 2)
        print_note("%s has alpha; the course run filters its gray alone", job->image_path);
    return CONV_OK;
}

static conv_status load_image(course_job *job, const char *name, conv_error *error) {
    if (strcmp(name, COURSE_IMAGE) != 0 || !bundled_find("images", name, job->image_path))
        snprintf(job->image_path, sizeof job->image_path, "%s", name);
    loaded_image image;
    TRY(image_file_load(job->image_path, CONV_MAX_IMAGE_SIDE, &image, error));
    job->resolution = image.metadata.resolution;
    conv_status status = take_image(job, &image.pixels, error);
    image_file_release(&image);
    return status;
}

conv_status course_job_load(const char *filter_name, const char *image_name, course_job *job,
                            conv_error *error) {
    *job = (course_job){.filter_name = filter_name};
    TRY(load_filter(job, error));
    return load_image(job, image_name, error);
}

void course_job_release(course_job *job) {
    conv_filter_destroy(job->filter);
    free(job->weights);
    free(job->input);
    free(job->output);
    free(job->reference);
}

conv_status course_job_save(const course_job *job, const float *result, const char *path,
                            conv_error *error) {
    conv_image image = {.width = job->width, .height = job->height, .channels = 1, .type = CONV_U8};
    TRY(image_allocate(&image, error));
    uint8_t *levels = image.data;
    for (size_t i = 0; i < job->pixels; i++)
        levels[i] = isfinite(result[i]) ? (uint8_t)(int)fmodf(result[i], 256) : 0;
    conv_status status =
        image_file_save(path, &image, &(image_metadata){.resolution = job->resolution}, error);
    free(image.data);
    return status;
}

bool course_job_wraps(const course_job *job) {
    for (size_t i = 0; i < job->pixels; i++)
        if (job->reference[i] <= -1 || job->reference[i] >= 256)
            return true;
    return false;
}
