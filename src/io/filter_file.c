#include "io/filter_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"
#include "filter/text/scan.h"
#include "filter/text/text.h"
#include "io/file/bundled.h"
#include "io/image_file.h"

#define LARGEST_FILE (64 * MIB)

static conv_status refuse_size(conv_error *error) {
    return FAIL(error, CONV_ERROR_DATA, "a filter file may not be over 64 MiB");
}

/* Only the pages that are filled cost memory, and a pipe does not tell its size. */
static conv_status read_all(FILE *file, char **bytes, size_t *length, conv_error *error) {
    struct stat status = {0};
    if (fstat(fileno(file), &status) == 0 && status.st_size > LARGEST_FILE)
        return refuse_size(error);
    size_t capacity = (size_t)(status.st_size > 0 ? status.st_size : LARGEST_FILE) + 1;
    *bytes = malloc(capacity);
    if (!*bytes)
        return OUT_OF_MEMORY(error);
    *length = fread(*bytes, 1, capacity, file);
    if (ferror(file))
        return FAIL(error, CONV_ERROR_DATA, "cannot read the filter: %s", strerror(errno));
    return *length > LARGEST_FILE ? refuse_size(error) : CONV_OK;
}

static conv_status load_text(const char *path, conv_filter **filter, conv_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(error, CONV_ERROR_DATA, "%s: cannot open the filter: %s", path,
                    strerror(errno));
    char *bytes = NULL;
    size_t length;
    conv_status status = read_all(file, &bytes, &length, error);
    fclose(file);
    if (status == CONV_OK)
        status = filter_from_text(bytes, length, FILTER_TEXT_FILE, filter, error);
    free(bytes);
    if (status != CONV_OK)
        error_prefix(error, "%s", path);
    return status;
}

/* A gray picture that was saved as opaque colour has the same weights. */
static conv_status take_weights(const conv_image *image, float *weights, conv_error *error) {
    int colours = image->channels < 3 ? 1 : 3;
    for (int64_t pixel = 0; pixel < image->width * image->height; pixel++) {
        int64_t first = pixel * image->channels;
        weights[pixel] = sample_load(image->data, image->type, first);
        for (int channel = 1; channel < image->channels; channel++) {
            float sample = sample_load(image->data, image->type, first + channel);
            if (sample != (channel < colours ? weights[pixel] : type_full_scale(image->type)))
                return FAIL(error, CONV_ERROR_DATA,
                            "a filter must be a gray image, but this one has %s; save it as gray",
                            channel < colours ? "colour" : "transparency");
        }
    }
    return CONV_OK;
}

static conv_status filter_from_image(const conv_image *image, conv_filter **filter,
                                     conv_error *error) {
    float *weights = malloc((size_t)(image->width * image->height) * sizeof *weights);
    if (!weights)
        return OUT_OF_MEMORY(error);
    conv_status status = take_weights(image, weights, error);
    if (status == CONV_OK)
        status = conv_filter_create((int)image->width, (int)image->height, weights, filter, error);
    free(weights);
    return status == CONV_ERROR_ARGUMENT ? CONV_ERROR_DATA : status;
}

static conv_status load_image(const char *path, conv_filter **filter, conv_error *error) {
    loaded_image image;
    TRY(image_file_load(path, CONV_MAX_FILTER_SIDE, &image, error));
    conv_status status = filter_from_image(&image.pixels, filter, error);
    image_file_release(&image);
    if (status != CONV_OK)
        error_prefix(error, "%s", path);
    return status;
}

static conv_status load_file(const char *path, conv_filter **filter, conv_error *error) {
    return (image_file_recognized(path) ? load_image : load_text)(path, filter, error);
}

static conv_status load_numbered(const char *number, conv_filter **filter, conv_error *error) {
    while (number[0] == '0' && number[1])
        number++;
    char name[NAME_MAX + 1], path[PATH_MAX];
    snprintf(name, sizeof name, "filter%s.csv", number);
    if (!bundled_find("filters", name, path))
        return FAIL(error, CONV_ERROR_DATA,
                    "%s: no such file in the working directory or among the bundled filters, "
                    "which are 1, 2 and 3",
                    name);
    return load_file(path, filter, error);
}

/* Whether a file was meant, so that a missing one is reported as such. */
static bool names_file(const char *argument) {
    struct stat status;
    if (stat(argument, &status) == 0 && !S_ISDIR(status.st_mode))
        return true;
    const char *dot = strrchr(argument, '.');
    if (dot && is_letter(dot[1]) && is_letter(dot[2]))
        return true;
    const char *slash = strrchr(argument, '/');
    return slash && !is_digit(slash[1]);
}

conv_status filter_load(const char *argument, conv_filter **filter, conv_error *error) {
    *filter = NULL;
    if (*argument && argument[strspn(argument, "0123456789")] == '\0')
        return load_numbered(argument, filter, error);
    conv_status status = conv_filter_parse(argument, filter, error);
    if (status == CONV_ERROR_ARGUMENT && names_file(argument))
        return load_file(argument, filter, error);
    return status;
}
