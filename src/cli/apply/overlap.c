#include "cli/apply/overlap.h"

#include <stdlib.h>

#include "base/error.h"
#include "cli/apply/paths.h"

typedef struct keyed_job {
    const file_job *file;
    char *input, *output; /* their path keys */
    bool writes_through_link;
} keyed_job;

static int compare_with_output(const void *key, const void *element) {
    return strcmp(key, ((const keyed_job *)element)->output);
}

/* A file's own name comes before a link's, whose extension may stand for another format. */
static int compare_jobs(const void *a, const void *b) {
    const keyed_job *first = a, *second = b;
    int order = compare_with_output(first->output, second);
    if (order == 0)
        order = first->writes_through_link - second->writes_through_link;
    return order ? order : (int)(first->file - second->file);
}

static bool is_same_job(const keyed_job *a, const keyed_job *b) {
    return strcmp(a->input, b->input) == 0 && strcmp(a->output, b->output) == 0;
}

static conv_status check_sorted(const keyed_job *sorted, int count, conv_error *error) {
    for (const keyed_job *each = sorted; each < sorted + count; each++) {
        const keyed_job *writer =
            bsearch(each->input, sorted, (size_t)count, sizeof *sorted, compare_with_output);
        if (writer && !is_same_job(writer, each))
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the results would replace the inputs: that of %s goes to %s, which is to "
                        "be filtered too. Choose another output folder; or if an earlier run made "
                        "that file, name only the originals and add --skip-existing",
                        writer->file->input, each->file->input);
        if (each > sorted && strcmp(each[-1].output, each->output) == 0 &&
            !is_same_job(each - 1, each))
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "%s and %s would both be written to %s; rename one, or filter them into "
                        "separate folders",
                        each[-1].file->input, each->file->input, each[-1].file->output);
    }
    return CONV_OK;
}

/* Any file that is filtered in place may be one of a mosaic's tiles. */
static conv_status check_mosaics(const keyed_job *jobs, int count, conv_error *error) {
    const char *mosaic = NULL, *replaced = NULL;
    for (const keyed_job *each = jobs; each < jobs + count; each++) {
        if (path_names_mosaic(each->file->input))
            mosaic = each->file->input;
        else if (strcmp(each->input, each->output) == 0)
            replaced = each->file->input;
    }
    if (mosaic && replaced)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "%s may draw on %s, which is to be filtered in place; filter the mosaic "
                    "first, by itself, or choose another output folder",
                    mosaic, replaced);
    return CONV_OK;
}

static conv_status make_keys(const file_job *jobs, int count, keyed_job *keyed, conv_error *error) {
    for (int i = 0; i < count; i++) {
        keyed[i] =
            (keyed_job){&jobs[i], strdup(path_key_of(jobs[i].input).text),
                        strdup(path_key_of(jobs[i].output).text), path_is_link(jobs[i].output)};
        if (!keyed[i].input || !keyed[i].output)
            return OUT_OF_MEMORY(error);
    }
    return CONV_OK;
}

conv_status overlap_check(const file_job *jobs, int count, bool *is_repeat, conv_error *error) {
    keyed_job *keyed = calloc((size_t)count, sizeof *keyed);
    if (!keyed)
        return OUT_OF_MEMORY(error);
    conv_status status = make_keys(jobs, count, keyed, error);
    if (status == CONV_OK)
        status = check_mosaics(keyed, count, error);
    if (status == CONV_OK) {
        qsort(keyed, (size_t)count, sizeof *keyed, compare_jobs);
        status = check_sorted(keyed, count, error);
    }
    for (int i = 1; status == CONV_OK && i < count; i++)
        is_repeat[keyed[i].file - jobs] = strcmp(keyed[i - 1].output, keyed[i].output) == 0;
    for (int i = 0; i < count; i++) {
        free(keyed[i].input);
        free(keyed[i].output);
    }
    free(keyed);
    return status;
}
