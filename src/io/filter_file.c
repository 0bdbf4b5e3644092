#include "io/filter_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/text/scan.h"
#include "filter/text/text.h"
#include "io/file/bundled.h"
#include "io/filter_image.h"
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

static conv_status load_file(const char *path, bool may_be_bank, conv_filter **filter,
                             conv_error *error) {
    return image_file_recognized(path) ? filter_image_load(path, may_be_bank, filter, error)
                                       : load_text(path, filter, error);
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
    return load_file(path, false, filter, error);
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

static conv_status load(const char *argument, bool may_be_bank, conv_filter **filter,
                        conv_error *error) {
    *filter = NULL;
    if (*argument && argument[strspn(argument, "0123456789")] == '\0')
        return load_numbered(argument, filter, error);
    conv_status status = conv_filter_parse(argument, filter, error);
    if (status == CONV_ERROR_ARGUMENT && names_file(argument))
        return load_file(argument, may_be_bank, filter, error);
    return status;
}

conv_status filter_load(const char *argument, conv_filter **filter, conv_error *error) {
    return load(argument, false, filter, error);
}

conv_status filter_load_channels(const char *argument, conv_filter **filter, conv_error *error) {
    return load(argument, true, filter, error);
}
