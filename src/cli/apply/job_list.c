#include "cli/apply/job_list.h"

#include <stdlib.h>

#include "base/error.h"
#include "cli/apply/folder.h"
#include "cli/apply/overlap.h"
#include "cli/apply/paths.h"
#include "cli/messages.h"
#include "io/file/base_name.h"
#include "io/file/name_list.h"
#include "io/file/sink.h"

static conv_status add_job(job_list *list, const char *input, const char *output,
                           const image_format *format, conv_error *error) {
    if (list->count == list->capacity) {
        int capacity = 2 * list->capacity + 1;
        file_job *jobs = realloc(list->jobs, (size_t)capacity * sizeof *jobs);
        if (!jobs)
            return OUT_OF_MEMORY(error);
        list->jobs = jobs;
        list->capacity = capacity;
    }
    file_job *added = &list->jobs[list->count++];
    *added = (file_job){strdup(input), strdup(output), format};
    return added->input && added->output ? CONV_OK : OUT_OF_MEMORY(error);
}

/* The output keeps the input's name, with another extension if the format calls for one. */
static conv_status add_to_folder(void *user, const char *input, const char *name,
                                 conv_error *error) {
    job_list *list = user;
    if (!list->folder) /* a format that holds every value and image leaves none out of a mean */
        return add_job(list, input, "-", format_by_extension("fits"), error);
    if (strcmp(input, "-") == 0)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "standard input has no name to keep in a folder; filter it alone, with -o FILE");
    const image_format *format = list->format, *named = format_by_file_name(name);
    bool is_mosaic = path_names_mosaic(name);
    if (is_mosaic && !format)
        format = format_by_extension("tif");
    bool renames = format && format != named;
    int kept = (int)(renames && (named || is_mosaic) ? (size_t)(path_extension(name) - name)
                                                     : strlen(name));
    char *output;
    if (asprintf(&output, "%s%s%.*s%s%s", list->folder, path_joint(list->folder), kept, name,
                 renames ? "." : "", renames ? format->extensions[0] : "") < 0)
        return OUT_OF_MEMORY(error);
    conv_status status = add_job(list, input, output, format ? format : named, error);
    free(output);
    return status;
}

static conv_status add_input(job_list *list, const char *input, bool recursive, conv_error *error) {
    if (!path_has_kind(input, S_IFDIR))
        return add_to_folder(list, input, base_name(input), error);
    folder_search search = {input, list->folder, recursive, add_to_folder, list, 0};
    conv_status status = folder_find_images(&search, error);
    list->unreadable += search.unreadable;
    return status;
}

static conv_status add_listed(job_list *list, const settings *request, conv_error *error) {
    name_list names;
    conv_status status = name_list_read(request->list_file, &names, error);
    for (const char *name; status == CONV_OK && (name = name_list_next(&names));)
        status = add_input(list, strcmp(name, "-") == 0 ? "./-" : name, request->recursive, error);
    name_list_release(&names);
    return status;
}

static void release_job(file_job *file) {
    free(file->input);
    free(file->output);
}

static conv_status drop_repeats(job_list *list, conv_error *error) {
    int count = list->count;
    bool *is_repeat = calloc((size_t)count, sizeof *is_repeat);
    if (!is_repeat)
        return OUT_OF_MEMORY(error);
    conv_status status = overlap_check(list->jobs, count, is_repeat, error);
    list->count = 0;
    for (int i = 0; i < count; i++)
        if (is_repeat[i])
            release_job(&list->jobs[i]);
        else
            list->jobs[list->count++] = list->jobs[i];
    free(is_repeat);
    return status;
}

static conv_status add_only_job(job_list *list, const settings *request, conv_error *error) {
    const char *output = request->output;
    if (request->operand_count != 1 || request->list_file ||
        path_has_kind(request->operands[0], S_IFDIR))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "several inputs, a folder or --files-from need a folder to write to, but '%s' "
                    "is not one; end its name with a slash, as in -o filtered/%s",
                    output,
                    format_by_file_name(output) == format_by_file_name("map.tif")
                        ? ". To filter tiles as one map, join them with gdalbuildvrt first"
                        : "");
    if (request->recursive)
        return FAIL(error, CONV_ERROR_ARGUMENT, "-r is for folders, but '%s' is not one",
                    request->operands[0]);
    const image_format *format = list->format ? list->format : format_by_file_name(output);
    if (!format && !sink_is_stream(output))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s: the name does not tell a format that conv writes (%s); end it in one of "
                    "those, give --format, or end it with a slash for a folder" FORMAT_VIDEO_ADVICE,
                    output, format_list_built().text);
    return add_job(list, request->operands[0], output, format, error);
}

static conv_status find_format(const char *text, const image_format **format, conv_error *error) {
    *format = format_by_extension(text);
    if (!*format)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--format: '%s' is not a format that conv writes (%s)", text,
                    format_list_built().text);
    return format_check_built(*format, error);
}

conv_status job_list_make(const settings *request, job_list *list, conv_error *error) {
    *list = (job_list){0};
    if (request->format)
        TRY(find_format(request->format, &list->format, error));
    if (request->output && *path_joint(request->output) && !path_has_kind(request->output, S_IFDIR))
        return add_only_job(list, request, error);
    list->folder = request->output;
    for (int i = 0; i < request->operand_count; i++)
        TRY(add_input(list, request->operands[i], request->recursive, error));
    if (request->list_file)
        TRY(add_listed(list, request, error));
    if (list->count == 0)
        return FAIL(error, CONV_ERROR_DATA, "there are no images to filter");
    return list->folder ? drop_repeats(list, error) : CONV_OK;
}

void job_list_release(job_list *list) {
    for (int i = 0; i < list->count; i++)
        release_job(&list->jobs[i]);
    free(list->jobs);
    *list = (job_list){0};
}

bool job_is_in_place(const file_job *file) {
    return path_has_kind(file->output, S_IFREG) && path_has_kind(file->input, S_IFREG) &&
           strcmp(path_key_of(file->input).text, path_key_of(file->output).text) == 0;
}

conv_status job_list_make_folders(const job_list *list, conv_error *error) {
    for (int i = 0; list->folder && i < list->count; i++) {
        const char *output = list->jobs[i].output;
        if (i == 0 ||
            strncmp(output, list->jobs[i - 1].output, (size_t)(base_name(output) - output)) != 0)
            TRY(path_make_parents(output, error));
    }
    return CONV_OK;
}
