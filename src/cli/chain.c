#include "cli/chain.h"

#include "base/error.h"
#include "filter/filter.h"
#include "io/filter_file.h"

conv_status chain_load(const filter_names *names, filter_chain *chain, conv_error *error) {
    *chain = (filter_chain){.size = {1, 1, 1}};
    while (chain->count < names->count) {
        conv_filter *filter;
        TRY(filter_load(names->names[chain->count], &filter, error));
        chain->filters[chain->count++] = filter;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            chain->size[axis] += filter->size[axis] - 1;
    }
    return CONV_OK;
}

void chain_release(filter_chain *chain) {
    while (chain->count > 0)
        conv_filter_destroy((conv_filter *)chain->filters[--chain->count]);
}
