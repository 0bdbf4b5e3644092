/* Designs kernels/blocked.cl with kernels/packed_taps.h. */
#include "base/numbers.h"
#include "gpu/sources.h"
#include "gpu/variants/blocks.h"

enum { FIRST_DOT_PRODUCT_ARCHITECTURE = 61, TAPS_PER_PRODUCT = 4 };

static bool fit_bytes(const analysis *filter) {
    bool is_signed = filter->negative_sum < 0;
    for (int k = 0; filter->integers && k < filter->trimmed.width * filter->trimmed.height; k++)
        if (filter->integers[k] < INT8_MIN ||
            filter->integers[k] > (is_signed ? INT8_MAX : UINT8_MAX))
            return false;
    return filter->integers != NULL;
}

static design design_packed(const gpu *card, const problem *task) {
    const analysis *filter = task->filter;
    const stencil *taps = &filter->trimmed;
    if (task->in_type != CONV_U8 || task->alpha == ALPHA_WEIGHTED || !fit_bytes(filter) ||
        !design_can_use_unit(task, filter->unit))
        return REFUSED("the samples or the weights do not fit 8 bits");
    design made = {.steps = {.files = {runs_source, packed_taps_source, blocked_source},
                             .lists = {{"MULTIPLES", taps->width * taps->height,
                                        .integers = filter->integers}}},
                   .unit = filter->unit};
    recipe_define(&made.steps, "SIGNED_WEIGHTS", filter->negative_sum < 0);
    int products = (int)divide_up(taps->width, TAPS_PER_PRODUCT) * taps->height;
    /* NVIDIA's instruction runs at half rate; elsewhere it is spelt out. */
    double product_cost = card->architecture >= FIRST_DOT_PRODUCT_ARCHITECTURE ? 2 : 12;
    return design_blocks(made, card, PACKED, task, products, product_cost);
}

SPECIAL_VARIANT(gpu_packed, "packed", CONV_ALGORITHM_DIRECT, design_packed);
