/* Direct sums of 8-bit pixels in 16 bits, where that is exact. If each weight times the scale is a
 * small integer over one divisor, they stay in 16 bits up to the output. */
#include "cpu/variants/short.h"

#include "base/numbers.h"
#include "cpu/variants/direct.h"

enum { LARGEST_DIVISOR = 1 << 12 };

/* Weights and a scale that were meant as fractions are off by a rounding or two. */
#define FRACTION_TOLERANCE 0x1p-22

/* An odd divisor leaves no quotient nearer to a tie than 1 / (2 * divisor), and the rounded
 * reciprocal must not move one that far. */
static bool divides_exactly(int divisor, double largest_sum) {
    double error = fabs(short_reciprocal(divisor) * 0x1p-15 - 1.0 / divisor);
    return (divisor & (divisor - 1)) == 0 || (divisor % 2 && largest_sum * error < 0.49 / divisor);
}

/* With each of the filter's integers times `multiple`; infinite if one is then not a byte. */
static double largest_sum_of(const analysis *filter, double multiple) {
    double sums[2] = {0};
    for (int64_t k = 0; k < stencil_volume(&filter->trimmed); k++) {
        double weight = fabs(filter->integers[k] * multiple);
        if (weight > INT8_MAX)
            return INFINITY;
        sums[filter->integers[k] < 0] += weight * UINT8_MAX;
    }
    return fmax(sums[0], sums[1]);
}

int short_divisor(const problem *problem) {
    double unit = fabs(problem->filter->unit * problem->scale);
    if (unit * LARGEST_DIVISOR < 1 || problem->alpha != ALPHA_ABSENT ||
        (problem->out_type != CONV_U8 && problem->out_type != CONV_I16))
        return 0;
    int divisor = (int)fmax(rint(1 / unit), 1);
    double multiple = rint(unit * divisor), bias = problem->bias * divisor;
    if (fabs(unit * divisor - multiple) > FRACTION_TOLERANCE * multiple || bias != rint(bias))
        return 0;
    double largest_sum = largest_sum_of(problem->filter, multiple) + fabs(bias);
    return largest_sum <= INT16_MAX && divides_exactly(divisor, largest_sum) ? divisor : 0;
}

static void write_bytes(tap_list *list, int64_t member, const void *unused) {
    (void)unused;
    list->form = TAP_BYTES;
    list->divisor = short_divisor(list->problem);
    list->unit = list->divisor ? 1.0 / list->divisor : list->problem->filter->unit;
    list->fmas += list->divisor ? 0 : costs_of(list->simd)->widening_fmas;
    direct_write(list, member, list->divisor ? list->problem->scale : 1);
}

const char *short_refusal(const device *device, const problem *problem) {
    if (!level_takes(level_of(device), TAP_BYTES))
        return "the processor has no products of bytes";
    if (problem->in_type != CONV_U8 || problem->alpha == ALPHA_WEIGHTED)
        return "it takes only 8-bit samples";
    if (!problem->filter->integers || largest_sum_of(problem->filter, 1) > INT16_MAX)
        return "its sums are not exact in 16 bits";
    return NULL;
}

static const char *refusal(const device *device, const problem *problem, const operands *operands) {
    const char *why = short_refusal(device, problem);
    return why ? why : direct_refusal(device, problem, operands);
}

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    return direct_estimate((tap_source){device, problem, write_bytes, NULL}, operands);
}

static conv_status prepare(device *device, kernel *kernel, conv_error *error) {
    return taps_prepare((tap_source){device, kernel->problem, write_bytes, NULL}, 1,
                        &kernel->prepared, error);
}

const variant short_variant = {.name = "16-bit tiles",
                               .algorithm = CONV_ALGORITHM_DIRECT,
                               .serves = WITH_DEPTH | WITH_SIGNED,
                               .refusal = refusal,
                               .estimate = estimate,
                               .prepare = prepare,
                               .release = taps_release,
                               .method = &direct_method};
