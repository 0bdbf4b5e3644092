#include "engine/plan_options.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "engine/options.h"

void conv_plan_options_init(conv_plan_options *options, size_t size) {
    conv_plan_options defaults = conv_plan_defaults();
    options_give(&defaults, sizeof defaults, options, size);
}

static conv_status check_choices(const conv_plan_options *options, conv_error *error) {
    if ((unsigned)options->border > CONV_BORDER_WRAP)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown border %d", (int)options->border);
    if ((unsigned)options->algorithm > CONV_ALGORITHM_TENSOR)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown algorithm %d", (int)options->algorithm);
    if ((unsigned)options->verify > CONV_VERIFY_ALL)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown verification %d", (int)options->verify);
    if ((unsigned)options->mode > CONV_MODE_FULL)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown mode %d", (int)options->mode);
    if ((unsigned)options->missing > CONV_MISSING_SPREAD)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown rule %d for missing data",
                    (int)options->missing);
    if (!(fabs(options->scale) <= FLT_MAX && fabs(options->bias) <= FLT_MAX))
        return FAIL(error, CONV_ERROR_ARGUMENT, "the scale and the bias must fit in a float");
    if (options->border_value != 0 && options->border != CONV_BORDER_CONSTANT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "only a constant border takes a value");
    if (options->reproducible && options->algorithm > CONV_ALGORITHM_DIRECT)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "only the direct algorithm is reproducible, since the others reorder the sum");
    return CONV_OK;
}

static conv_status check_region(const conv_plan_options *options, conv_error *error) {
    const int64_t numbers[] = {options->region_x, options->region_y, options->region_width - 1,
                               options->region_height - 1};
    for (int k = 0; options->region_width != 0 && k < 4; k++)
        if (numbers[k] < 0 || numbers[k] >= CONV_MAX_IMAGE_SIDE)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "a region starts at 0,0 or beyond, and its sides are from 1 to %" PRId64,
                        CONV_MAX_IMAGE_SIDE);
    if (options->region_width != 0 && options->mode != CONV_MODE_SAME)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a region keeps the image's size, so it cannot go with the mode valid or full");
    return CONV_OK;
}

static conv_status check_anchor(const conv_plan_options *options, const conv_filter *filter,
                                int count, conv_error *error) {
    const int anchor[] = {options->anchor_x, options->anchor_y, options->anchor_z};
    const int *size = filter->size;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        if (anchor[axis] != -1 && count > 1)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "an anchor belongs to one filter, so it cannot go with a chain");
        if (anchor[axis] >= -1 && anchor[axis] < size[axis])
            continue;
        if (axis == AXIS_Z)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the anchor's z of %d is outside the filter, whose depth is %d",
                        anchor[axis], size[axis]);
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the anchor %d,%d is outside the %dx%d filter; it runs from 0,0 to %d,%d",
                    anchor[0], anchor[1], size[0], size[1], size[0] - 1, size[1] - 1);
    }
    return CONV_OK;
}

conv_status plan_options_take(const conv_plan_options *given, const conv_filter *const *filters,
                              int count, conv_plan_options *options, conv_error *error) {
    *options = conv_plan_defaults();
    TRY(options_take(options, sizeof *options, given, error));
    TRY(check_choices(options, error));
    TRY(check_region(options, error));
    return check_anchor(options, filters[0], count, error);
}
