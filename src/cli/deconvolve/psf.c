#include "cli/deconvolve/psf.h"

#include <stdlib.h>

#include "base/error.h"
#include "io/metadata/spacing.h"

/* The new entries are empty. */
static conv_status lengthen(psf_list *list, int64_t added, conv_error *error) {
    channel_psf *longer = realloc(list->each, (size_t)(list->count + added) * sizeof *longer);
    if (!longer)
        return OUT_OF_MEMORY(error);
    memset(longer + list->count, 0, (size_t)added * sizeof *longer);
    list->each = longer;
    list->count += added;
    return CONV_OK;
}

/* Replaces the last one, if it is a bank, with its members. */
static conv_status split_last(psf_list *list, conv_error *error) {
    const int64_t first = list->count - 1;
    conv_array drawn = {.size = sizeof drawn};
    TRY(conv_filter_draw(list->each[first].filter, &drawn, error));
    if (drawn.items == 1)
        return CONV_OK;
    TRY(lengthen(list, drawn.items - 1, error));
    const int64_t volume = drawn.width * drawn.height * drawn.depth;
    double *weights = drawn.data = malloc((size_t)(drawn.items * volume) * sizeof *weights);
    conv_status status =
        weights ? conv_filter_draw(list->each[first].filter, &drawn, error) : OUT_OF_MEMORY(error);
    conv_filter_destroy(list->each[first].filter);
    list->each[first].filter = NULL;
    for (int64_t k = 0; k < drawn.items && status == CONV_OK; k++) {
        const conv_array one = {sizeof one,  weights + k * volume, CONV_F64,    .items = 1,
                                drawn.depth, drawn.height,         drawn.width, 1};
        status = conv_filter_from_array(&one, &list->each[first + k].filter, error);
    }
    free(weights);
    return status;
}

static bool is_from_optics(const char *name) {
    return strstr(name, "widefield:") == name || strstr(name, "confocal:") == name;
}

conv_status psf_list_load(psf_list *list, const filter_names *names, filter_options loading,
                          conv_error *error) {
    for (int k = 0; k < names->count; k++) {
        const conv_spacing before = loading.remarks->spacing;
        TRY(lengthen(list, 1, error));
        TRY(filter_load_with(names->names[k], loading, &list->each[list->count - 1].filter, error));
        if (!spacing_agrees(&before, &loading.remarks->spacing))
            return FAIL(error, CONV_ERROR_DATA, "one PSF's spacing is %s, but another's is %s",
                        spacing_describe(&before).text,
                        spacing_describe(&loading.remarks->spacing).text);
        conv_filter_info info;
        conv_filter_describe(list->each[list->count - 1].filter, &info);
        list->lacks_depth |= info.rank < 3 && is_from_optics(names->names[k]);
        TRY(split_last(list, error));
    }
    return CONV_OK;
}

void psf_list_release(psf_list *list) {
    for (int64_t k = 0; k < list->count; k++)
        conv_filter_destroy(list->each[k].filter);
    free(list->each);
}
