#include "engine/plan_options.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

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
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (options->step[axis] < 0 || options->step[axis] > CONV_MAX_IMAGE_SIDE)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a step is from 1 to 2^24");
    if (options->border_value != 0 && options->border != CONV_BORDER_CONSTANT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "only a constant border takes a value");
    if (options->reproducible && options->algorithm > CONV_ALGORITHM_DIRECT)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "only the direct algorithm is reproducible, since the others reorder the sum");
    return CONV_OK;
}

static bool has_own_region(const conv_plan_options *options) {
    return options->region_width != 0;
}

/* The one that lies in the options comes last. */
static conv_region region_at(const conv_plan_options *options, int64_t index) {
    if (index < options->region_count)
        return options->regions[index];
    return (conv_region){options->region_x, options->region_y, options->region_width,
                         options->region_height};
}

static conv_status check_regions(const conv_plan_options *options, conv_error *error) {
    const int64_t most = INT64_C(1) << 60;
    if (options->region_count < 0 || options->region_count > CONV_MAX_REGIONS ||
        (options->region_count > 0 && !options->regions))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a plan takes a list of up to %d regions",
                    CONV_MAX_REGIONS);
    for (int64_t k = 0; k < options->region_count + has_own_region(options); k++) {
        conv_region region = region_at(options, k);
        if (region.width < 1 || region.height < 1 || region.width > most || region.height > most ||
            region.x < -most || region.x > most || region.y < -most || region.y > most)
            return FAIL(error, CONV_ERROR_ARGUMENT, "a region's sides are from 1 to 2^60");
        if (options->mode != CONV_MODE_SAME)
            return FAIL(
                error, CONV_ERROR_ARGUMENT,
                "a region keeps the image's size, so it cannot go with the mode valid or full");
        if (options->step[AXIS_X] > 1 || options->step[AXIS_Y] > 1 || options->step[AXIS_Z] > 1)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "a region keeps the image's size, so it cannot go with a step");
    }
    return CONV_OK;
}

static int by_left_edge(const void *a, const void *b) {
    const conv_region *one = a, *other = b;
    return (one->x > other->x) - (one->x < other->x);
}

conv_status plan_options_copy_regions(conv_plan_options *options, conv_error *error) {
    const int64_t count = options->region_count + has_own_region(options);
    conv_region *all = count ? malloc((size_t)count * sizeof *all) : NULL;
    for (int64_t k = 0; all && k < count; k++)
        all[k] = region_at(options, k);
    if (all)
        qsort(all, (size_t)count, sizeof *all, by_left_edge);
    options->regions = all;
    options->region_count = count;
    options->region_width = 0;
    return count && !all ? OUT_OF_MEMORY(error) : CONV_OK;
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
    TRY(check_regions(options, error));
    if (!filters && (options->anchor_x != -1 || options->anchor_y != -1 || options->anchor_z != -1))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "an anchor belongs to one filter, so it cannot go with a formula");
    if (!filters)
        return CONV_OK;
    return check_anchor(options, filters[0], count, error);
}
