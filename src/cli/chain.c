#include "cli/chain.h"

#include "base/error.h"
#include "base/numbers.h"
#include "cli/messages.h"
#include "io/filter_file.h"

/* Of the 16 MB that the process may take beyond its cap. */
#define UNCOUNTED_BYTES (4 * MIB)

int64_t chain_memory(const settings *request) {
    return request->context.memory ? request->context.memory + UNCOUNTED_BYTES : 0;
}

conv_status chain_load(const filter_names *names, int64_t memory, filter_chain *chain,
                       conv_error *error) {
    *chain = (filter_chain){.size = {1, 1, 1}};
    for (int i = 0; i < names->count; i++) {
        conv_filter *filter;
        TRY(filter_load_with(names->names[i], (filter_options){.memory = memory}, &filter, error));
        chain->filters[chain->count++] = filter;
        conv_filter_info *info = &chain->infos[i];
        conv_filter_describe(filter, info);
        chain->size[AXIS_X] += info->width - 1;
        chain->size[AXIS_Y] += info->height - 1;
        chain->size[AXIS_Z] += info->depth - 1;
        if (info->note)
            print_note("filter '%s': %s", names->names[i], info->note);
        if (memory)
            memory = max64(memory - info->bytes, 1);
    }
    return CONV_OK;
}

void chain_release(filter_chain *chain) {
    while (chain->count > 0)
        conv_filter_destroy((conv_filter *)chain->filters[--chain->count]);
}
