#include "gpu/taps.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

conv_status gpu_taps_upload(gpu *card, const stencil *filter, gpu_taps *taps, conv_error *error) {
    tap *list = calloc((size_t)filter->width * (size_t)filter->height, sizeof *list);
    if (!list)
        return OUT_OF_MEMORY(error);
    int count = 0;
    for (int j = 0; j < filter->height; j++) {
        for (int i = 0; i < filter->width; i++) {
            float weight = filter->weights[j * filter->width + i];
            if (weight != 0)
                list[count++] = (tap){i - filter->anchor_x, j - filter->anchor_y, weight, false};
        }
        if (count > 0)
            list[count - 1].ends_row = true;
    }
    taps->list = (tap_list){count, filter->anchor_x, filter->width - 1 - filter->anchor_x,
                            filter->anchor_y, filter->height - 1 - filter->anchor_y};
    conv_status status =
        gpu_table(card, list, (size_t)max64(count, 1) * sizeof *list, &taps->buffer, error);
    free(list);
    return status;
}

conv_status gpu_taps_apply(gpu *card, const gpu_taps *taps, const gpu_band *rows,
                           conv_error *error) {
    int threads = gpu_ready_threads(card);
    gpu_tiling tiles = {card->ready[READY_GENERAL].functions[0], threads, GENERAL_ROWS, threads, 0};
    gpu_argument extras[] = {GPU_BUFFER_ARGUMENT(taps->buffer), GPU_ARGUMENT(taps->list)};
    return gpu_launch_tiles(card, &tiles, rows, extras, COUNT_OF(extras), error);
}

double gpu_tap_cost(const problem *task) {
    return task->alpha == ALPHA_WEIGHTED ? 100 : 16;
}
