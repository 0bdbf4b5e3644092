#include "io/filter_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/numbers.h"
#include "io/file/bundled.h"
#include "io/filter_image.h"
#include "io/image_file.h"

#define LARGEST_FILE (64 * MIB)

static conv_status check_size(int64_t size, int64_t memory, conv_error *error) {
    if (size > LARGEST_FILE)
        return FAIL(error, CONV_ERROR_DATA, "a filter file may not be over 64 MiB");
    if (memory && size > memory)
        return FAIL(error, CONV_ERROR_MEMORY, "the memory cap is smaller than this file; raise it");
    return CONV_OK;
}

/* Only the pages that are filled cost memory, and a pipe does not tell its size. */
static conv_status read_all(FILE *file, int64_t memory, char **bytes, size_t *length,
                            conv_error *error) {
    struct stat status = {0};
    fstat(fileno(file), &status);
    TRY(check_size(status.st_size, memory, error));
    int64_t most = memory ? min64(memory, LARGEST_FILE) : LARGEST_FILE;
    size_t capacity = (size_t)(status.st_size > 0 ? status.st_size : most) + 1;
    *bytes = malloc(capacity);
    if (!*bytes)
        return OUT_OF_MEMORY(error);
    *length = fread(*bytes, 1, capacity, file);
    if (ferror(file))
        return FAIL(error, CONV_ERROR_DATA, "cannot read the filter: %s", strerror(errno));
    return check_size((int64_t)*length, memory, error);
}

static conv_status load_text(const char *path, int64_t memory, conv_filter **filter,
                             conv_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(error, CONV_ERROR_DATA, "%s: cannot open the filter: %s", path,
                    strerror(errno));
    char *bytes = NULL;
    size_t length;
    conv_status status = read_all(file, memory, &bytes, &length, error);
    fclose(file);
    if (status == CONV_OK)
        status = conv_filter_from_text(bytes, length, true, NULL, memory, filter, error);
    free(bytes);
    if (status != CONV_OK)
        error_prefix(error, "%s", path);
    return status;
}

static conv_status load_file(const char *path, filter_options options, conv_filter **filter,
                             conv_error *error) {
    return image_file_recognized(path) ? filter_image_load(path, options, filter, error)
                                       : load_text(path, options.memory, filter, error);
}

static conv_status load_numbered(const char *number, filter_options options, conv_filter **filter,
                                 conv_error *error) {
    while (number[0] == '0' && number[1])
        number++;
    char name[NAME_MAX + 1], path[PATH_MAX];
    snprintf(name, sizeof name, "filter%s.csv", number);
    if (!bundled_find("filters", name, path))
        return FAIL(error, CONV_ERROR_DATA,
                    "%s: no such file in the working directory or among the bundled filters, "
                    "which are 1, 2 and 3",
                    name);
    return load_file(path, options, filter, error);
}

/* Whether a file was meant, so that a missing one is reported as such. */
static bool names_file(const char *argument) {
    struct stat status;
    if (stat(argument, &status) == 0 && !S_ISDIR(status.st_mode))
        return true;
    const char *dot = strrchr(argument, '.');
    if (dot && isalpha((unsigned char)dot[1]) && isalpha((unsigned char)dot[2]))
        return true;
    const char *slash = strrchr(argument, '/');
    return slash && !isdigit((unsigned char)slash[1]);
}

static conv_status load(const char *argument, filter_options options, conv_filter **filter,
                        conv_error *error) {
    if (*argument && argument[strspn(argument, "0123456789")] == '\0')
        return load_numbered(argument, options, filter, error);
    conv_status status = conv_filter_from_text(argument, strlen(argument), false, options.spacing,
                                               options.memory, filter, error);
    if (status == CONV_ERROR_ARGUMENT && names_file(argument))
        return load_file(argument, options, filter, error);
    return status;
}

conv_status filter_load_with(const char *argument, filter_options options, conv_filter **filter,
                             conv_error *error) {
    *filter = NULL;
    filter_remarks unheard = {0};
    if (!options.remarks)
        options.remarks = &unheard;
    TRY(load(argument, options, filter, error));
    conv_filter_info info;
    conv_filter_describe(*filter, &info);
    if (info.note && !*options.remarks->note)
        snprintf(options.remarks->note, sizeof options.remarks->note, "filter '%.60s': %s",
                 argument, info.note);
    return CONV_OK;
}

conv_status filter_load(const char *argument, conv_filter **filter, conv_error *error) {
    return filter_load_with(argument, (filter_options){0}, filter, error);
}
