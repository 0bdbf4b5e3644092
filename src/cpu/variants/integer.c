/* Direct sums of 8-bit pixels in integers, two products to a lane, with exact 32-bit sums. */
#include "cpu/variants/direct.h"

/* Integer sums are exact, so rounding the weights may take most of the error bound. */
#define ROUNDING_BUDGET (0.75 * ERROR_BOUND)

/* The most that rounding the weights to multiples of `unit` can move a sum of pixels up to 1. No
 * pixel is negative, so errors of opposite signs never add up. */
static double rounding_error(const stencil *filter, double unit) {
    double up = 0, down = 0;
    for (int64_t k = 0; k < stencil_volume(filter); k++) {
        double change = rint(filter->weights[k] / unit) * unit - filter->weights[k];
        *(change > 0 ? &up : &down) += fabs(change);
    }
    return fmax(up, down);
}

/* The unit in which the weights fit 16 bits and every sum 32, or 0 where none is exact enough. */
static float find_unit(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    double largest = 0, magnitude = analysis_magnitude(problem->filter);
    for (int64_t k = 0; k < stencil_volume(filter); k++)
        largest = fmax(largest, fabsf(filter->weights[k]));
    /* Rounding adds at most half to each integer. */
    double room = (double)(INT32_MAX / UINT8_MAX) - (double)problem->filter->tap_count / 2 - 1;
    float finest = (float)fmax(largest / INT16_MAX, magnitude / room);
    if (room <= 0 || !isnormal(finest))
        return 0;
    int exponent;
    frexpf(finest, &exponent);
    float power_of_two = ldexpf(1, exponent);
    if (rounding_error(filter, power_of_two) == 0)
        return power_of_two;
    /* Whole weights promise exact sums, and only 8 bits of output hide the rounding. */
    bool may_round = !problem->filter->whole && problem->out_type == CONV_U8;
    return may_round && rounding_error(filter, finest) <= ROUNDING_BUDGET * magnitude ? finest : 0;
}

static void write_words(tap_list *list, int64_t member, const void *unused) {
    (void)unused;
    list->form = TAP_WORDS;
    list->unit = find_unit(list->problem);
    direct_write(list, member, 1);
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    if (!level_takes(level_of(device), TAP_WORDS))
        return "the processor has no integer dot products";
    if (problem->in_type != CONV_U8 || problem->alpha == ALPHA_WEIGHTED)
        return "it takes only 8-bit samples";
    if (find_unit(problem) == 0)
        return "the weights do not fit in 16 bits";
    return direct_refusal(device, problem, operands);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    return direct_estimate((tap_source){device, problem, write_words, NULL}, operands);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    return taps_prepare((tap_source){device, kernel->problem, write_words, NULL}, 1,
                        &kernel->prepared, error);
}

const variant integer_variant = {.name = "integer tiles",
                                 .algorithm = CONV_ALGORITHM_DIRECT,
                                 .serves = WITH_DEPTH | WITH_SIGNED,
                                 .refusal = refusal,
                                 .estimate = estimate,
                                 .prepare = prepare,
                                 .release = taps_release,
                                 .method = &direct_method};
