/* Designs kernels/blocked.cl with kernels/float_taps.h. */
#include "gpu/sources.h"
#include "gpu/variants/blocks.h"

static design design_blocked(const gpu *card, const problem *task) {
    const stencil *filter = &task->filter->trimmed;
    design made = {.steps = {.files = {runs_source, float_taps_source, blocked_source},
                             .lists = {{"WEIGHTS", filter->width * filter->height,
                                        .values = filter->weights}}}};
    return design_blocks(made, card, BLOCKED, task, (int)task->filter->tap_count, 1);
}

SPECIAL_VARIANT(gpu_blocked, "blocked", CONV_ALGORITHM_DIRECT, design_blocked);
