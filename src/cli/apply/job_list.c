#include "cli/apply/job_list.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli/messages.h"
#include "io/file/name_list.h"
#include "io/file/sink.h"
#include "io/image_file.h"

static bool has_kind(const char *path, mode_t kind) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

static bool ends_in_slash(const char *path) {
    return *path && path[strlen(path) - 1] == '/';
}

static conv_status add_job(job_list *list, const char *input, const char *output,
                           const image_format *format, conv_error *error) {
    if (list->count == list->capacity) {
        int capacity = 2 * list->capacity + 1;
        job *jobs = reallocarray(list->jobs, (size_t)capacity, sizeof *jobs);
        if (!jobs)
            return OUT_OF_MEMORY(error);
        list->jobs = jobs;
        list->capacity = capacity;
    }
    job *added = &list->jobs[list->count++];
    *added = (job){strdup(input), strdup(output), format};
    return added->input && added->output ? CONV_OK : OUT_OF_MEMORY(error);
}

/* The output keeps the input's name, with another extension if the format calls for one. */
static conv_status add_to_folder(job_list *list, const char *input, const image_format *format,
                                 conv_error *error) {
    if (strcmp(input, "-") == 0)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "standard input has no name to keep in a folder; filter it alone, with -o FILE");
    const char *name = basename(input);
    const image_format *named = format_by_file_name(name);
    bool renames = format && format != named;
    int kept = (int)(renames && named ? (size_t)(path_extension(name) - name) : strlen(name));
    char *output;
    if (asprintf(&output, "%s%s%.*s%s%s", list->folder, ends_in_slash(list->folder) ? "" : "/",
                 kept, name, renames ? "." : "", renames ? format->extensions[0] : "") < 0)
        return OUT_OF_MEMORY(error);
    conv_status status = add_job(list, input, output, format ? format : named, error);
    free(output);
    return status;
}

/* An unknown extension outweighs the content: a camera's raw file starts as a TIFF does. */
static bool is_meant_as_image(const char *path) {
    return *path_extension(path) ? format_by_file_name(path) != NULL : image_file_recognized(path);
}

static conv_status add_entries(job_list *list, const char *folder, struct dirent **entries,
                               int count, const image_format *format, conv_error *error) {
    int others = 0, before = list->count;
    const char *first_other = NULL;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s%s%s", folder, ends_in_slash(folder) ? "" : "/",
                 entries[i]->d_name);
        if (entries[i]->d_name[0] == '.' || has_kind(path, S_IFDIR))
            continue;
        if (is_meant_as_image(path) && !sink_is_stream(path))
            TRY(add_to_folder(list, path, format, error));
        else if (others++ == 0)
            first_other = entries[i]->d_name;
    }
    if (others > 0)
        print_note("%s: leaving out %d file%s not named as an image that conv reads, such as %s",
                   folder, others, others == 1 ? "" : "s", first_other);
    else if (list->count == before)
        print_note("%s: the folder has no images; subfolders are not searched", folder);
    return CONV_OK;
}

static conv_status add_input(job_list *list, const char *input, const image_format *format,
                             conv_error *error) {
    if (!has_kind(input, S_IFDIR))
        return add_to_folder(list, input, format, error);
    struct dirent **entries;
    int count = scandir(input, &entries, NULL, versionsort);
    if (count < 0)
        return FAIL(error, CONV_ERROR_DATA, "%s: cannot read the folder: %s", input,
                    strerror(errno));
    conv_status status = add_entries(list, input, entries, count, format, error);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return status;
}

static conv_status add_listed(job_list *list, const job_request *request, conv_error *error) {
    name_list names;
    conv_status status = name_list_read(request->list_file, &names, error);
    for (const char *name; status == CONV_OK && (name = name_list_next(&names));)
        status = add_input(list, strcmp(name, "-") == 0 ? "./-" : name, request->format, error);
    name_list_release(&names);
    return status;
}

static int compare_outputs(const void *a, const void *b) {
    return strcmp(((const job *)a)->output, ((const job *)b)->output);
}

static conv_status refuse_clashes(const job_list *list, conv_error *error) {
    job *sorted = calloc((size_t)list->count, sizeof *sorted);
    if (!sorted)
        return OUT_OF_MEMORY(error);
    memcpy(sorted, list->jobs, (size_t)list->count * sizeof *sorted);
    qsort(sorted, (size_t)list->count, sizeof *sorted, compare_outputs);
    conv_status status = CONV_OK;
    for (int i = 1; i < list->count && status == CONV_OK; i++)
        if (compare_outputs(&sorted[i - 1], &sorted[i]) == 0)
            status = FAIL(error, CONV_ERROR_ARGUMENT,
                          "%s and %s would both be written to %s; rename one, or filter them into "
                          "separate folders",
                          sorted[i - 1].input, sorted[i].input, sorted[i].output);
    free(sorted);
    return status;
}

static conv_status add_only_job(job_list *list, const job_request *request, conv_error *error) {
    const char *output = request->output;
    if (request->input_count != 1 || request->list_file || has_kind(request->inputs[0], S_IFDIR))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "several inputs, a folder or --files-from need a folder to write to, but '%s' "
                    "is not one; end its name with a slash, as in -o filtered/",
                    output);
    const image_format *format = request->format ? request->format : format_by_file_name(output);
    if (!format && !sink_is_stream(output))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s: the name does not tell a format that conv writes (%s); end it in one of "
                    "those, give --format, or end it with a slash for a folder",
                    output, format_list_built().text);
    return add_job(list, request->inputs[0], output, format, error);
}

conv_status job_list_make(const job_request *request, job_list *list, conv_error *error) {
    *list = (job_list){0};
    if (!ends_in_slash(request->output) && !has_kind(request->output, S_IFDIR))
        return add_only_job(list, request, error);
    list->folder = request->output;
    for (int i = 0; i < request->input_count; i++)
        TRY(add_input(list, request->inputs[i], request->format, error));
    if (request->list_file)
        TRY(add_listed(list, request, error));
    if (list->count == 0)
        return FAIL(error, CONV_ERROR_DATA, "there are no images to filter");
    return refuse_clashes(list, error);
}

static void release_job(job *file) {
    free(file->input);
    free(file->output);
}

void job_list_release(job_list *list) {
    for (int i = 0; i < list->count; i++)
        release_job(&list->jobs[i]);
    free(list->jobs);
    *list = (job_list){0};
}

int job_list_drop_finished(job_list *list) {
    int before = list->count;
    list->count = 0;
    for (int i = 0; i < before; i++)
        if (has_kind(list->jobs[i].output, S_IFREG))
            release_job(&list->jobs[i]);
        else
            list->jobs[list->count++] = list->jobs[i];
    return before - list->count;
}

conv_status job_list_make_folder(const job_list *list, conv_error *error) {
    if (!list->folder)
        return CONV_OK;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", list->folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int cause = mkdir(path, ACCESSPERMS) == 0 ? 0 : errno;
        if (cause && !has_kind(path, S_IFDIR))
            return FAIL(error, CONV_ERROR_DATA, "%s: cannot create the folder: %s", path,
                        strerror(cause));
        *slash = '/';
    }
    return CONV_OK;
}
