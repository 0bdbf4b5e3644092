#include "cli/chain.h"

#include "base/error.h"
#include "base/numbers.h"

/* Of the 16 MB that the process may take beyond its cap. */
#define UNCOUNTED_BYTES (4 * MIB)

int64_t chain_memory(const settings *request) {
    return request->context.memory ? request->context.memory + UNCOUNTED_BYTES : 0;
}

conv_status chain_spacing(const settings *request, conv_spacing *spacing, conv_error *error) {
    *spacing = (conv_spacing){0};
    conv_status status =
        request->spacing ? conv_spacing_parse(request->spacing, spacing, error) : CONV_OK;
    if (status != CONV_OK)
        error_prefix(error, "--spacing");
    return status;
}

conv_status chain_load(const filter_names *names, filter_options options, filter_chain *chain,
                       conv_error *error) {
    *chain = (filter_chain){.size = {1, 1, 1}};
    options.remarks = &chain->remarks;
    for (int i = 0; i < names->count; i++) {
        conv_filter *filter;
        TRY(filter_load_with(names->names[i], options, &filter, error));
        chain->filters[chain->count++] = filter;
        conv_filter_info *info = &chain->infos[i];
        conv_filter_describe(filter, info);
        chain->size[AXIS_X] += info->width - 1;
        chain->size[AXIS_Y] += info->height - 1;
        chain->size[AXIS_Z] += info->depth - 1;
        if (options.memory)
            options.memory = max64(options.memory - info->bytes, 1);
    }
    return CONV_OK;
}

void chain_release(filter_chain *chain) {
    while (chain->count > 0)
        conv_filter_destroy((conv_filter *)chain->filters[--chain->count]);
}
