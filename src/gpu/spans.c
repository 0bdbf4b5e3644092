#include "gpu/spans.h"

#include <stdlib.h>

#include "base/error.h"
#include "gpu/costs.h"

static bool is_tap(const stencil *filter, bool precise, size_t index) {
    return precise ? filter->precise_weights[index] != 0 : filter->weights[index] != 0;
}

static tap_range span_of(const stencil *filter, bool precise, size_t row) {
    tap_range found = {0, filter->width};
    size_t start = row * (size_t)filter->width;
    while (found.end > 0 && !is_tap(filter, precise, start + (size_t)found.end - 1))
        found.end--;
    while (found.first < found.end && !is_tap(filter, precise, start + (size_t)found.first))
        found.first++;
    return found;
}

conv_status gpu_spans_for(gpu_kernel *kernel, gpu_spans *spans, conv_error *error) {
    const problem *problem = kernel->problem;
    const stencil *filter = &problem->filter->trimmed;
    bool precise = problem->in_type == CONV_F64;
    size_t rows = (size_t)(problem->filter->members * filter->depth * filter->height);
    size_t weight_bytes = rows * (size_t)filter->width * (precise ? sizeof(double) : sizeof(float));
    tap_range *table = malloc(rows * sizeof *table + weight_bytes);
    if (!table)
        return OUT_OF_MEMORY(error);
    for (size_t row = 0; row < rows; row++)
        table[row] = span_of(filter, precise, row);
    memcpy(table + rows, precise ? (void *)filter->precise_weights : filter->weights, weight_bytes);

    spans->layout = (stencil_frame){.width = filter->width,
                                    .height = filter->height,
                                    .depth = filter->depth,
                                    .anchor_x = filter->anchor_x,
                                    .anchor_y = filter->anchor_y,
                                    .anchor_z = filter->anchor_z,
                                    .rows = (int64_t)rows};
    memcpy(&spans->layout.precise_scale, &problem->scale, sizeof problem->scale);
    memcpy(&spans->layout.precise_bias, &problem->bias, sizeof problem->bias);
    conv_status status =
        gpu_table_for(kernel, table, rows * sizeof *table + weight_bytes, &spans->table, error);
    free(table);
    return status;
}

double gpu_spans_cost(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    double per_tap = problem->alpha == ALPHA_WEIGHTED ? GENERAL_WEIGHTED_TAP_COST
                     : problem->in_type == CONV_F64   ? GENERAL_DOUBLE_TAP_COST
                                                      : GENERAL_TAP_COST;
    return per_tap * (double)problem->filter->tap_count +
           GENERAL_ROW_COST * filter->height * filter->depth;
}
