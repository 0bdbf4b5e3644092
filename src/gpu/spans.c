#include "gpu/spans.h"

#include <stdlib.h>

#include "base/error.h"
#include "gpu/costs.h"

static tap_range span_of(const stencil *filter, size_t row) {
    tap_range found = {0, filter->width};
    int64_t start = (int64_t)row * filter->width;
    while (found.end > 0 && stencil_weight(filter, start + found.end - 1) == 0)
        found.end--;
    while (found.first < found.end && stencil_weight(filter, start + found.first) == 0)
        found.first++;
    return found;
}

conv_status gpu_spans_for(gpu_kernel *kernel, gpu_spans *spans, conv_error *error) {
    const problem *problem = kernel->problem;
    const stencil *filter = &problem->filter->trimmed;
    size_t rows = (size_t)(problem->filter->members * filter->depth * filter->height);
    size_t weight_bytes = rows * (size_t)filter->width * (size_t)gpu_real_bytes(problem);
    tap_range *table = malloc(rows * sizeof *table + weight_bytes);
    if (!table)
        return OUT_OF_MEMORY(error);
    for (size_t row = 0; row < rows; row++)
        table[row] = span_of(filter, row);
    memcpy(table + rows, gpu_weights(filter), weight_bytes);

    spans->layout = (stencil_frame){.width = filter->width,
                                    .height = filter->height,
                                    .depth = filter->depth,
                                    .anchor_x = filter->anchor_x,
                                    .anchor_y = filter->anchor_y,
                                    .anchor_z = filter->anchor_z,
                                    .rows = (int64_t)rows};
    conv_status status =
        gpu_table_for(kernel, table, rows * sizeof *table + weight_bytes, &spans->table, error);
    free(table);
    return status;
}

double gpu_spans_cost(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    double per_tap =
        problem->alpha == ALPHA_WEIGHTED ? GENERAL_WEIGHTED_TAP_COST : GENERAL_TAP_COST;
    return per_tap * (double)problem->filter->tap_count +
           GENERAL_ROW_COST * filter->height * filter->depth;
}
