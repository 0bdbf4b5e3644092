/* Written to be read. Every operation rounds once, to the problem's precision: none is fused. */
#include "serial/reference.h"

#include <math.h>

#include "core/border.h"

/* An output pixel: the input's place under it, and its member of a bank. */
typedef struct site {
    int64_t x, y, z, item, member;
} site;

/* A double has over twice a float's digits, so an operation on floats that is done in doubles and
 * then rounded gives float32's own result. */
static double rounded(const problem *problem, double value) {
    return problem->in_type == CONV_F64 ? value : (float)value;
}

static bool is_alpha(const problem *problem, int channel) {
    return problem->alpha != ALPHA_ABSENT && channel == problem->channels - 1;
}

/* NULL in a constant border. */
static const void *input_row(const problem *problem, const array *in, int64_t y, int64_t z,
                             int64_t item) {
    y = border_fold(problem->border, y, in->height);
    z = border_fold(problem->border, z, in->depth);
    if (y == OUTSIDE || z == OUTSIDE)
        return NULL;
    return array_row(in, y) + z * in->page_stride + item * in->item_stride;
}

static double input_at(const problem *problem, const array *in, const void *row, int64_t x,
                       int channel) {
    x = border_fold(problem->border, x, in->width);
    if (!row || x == OUTSIDE)
        return 0;
    double value = sample_load(row, in->type, x * in->channels + channel);
    if (problem->alpha == ALPHA_WEIGHTED && !is_alpha(problem, channel))
        return rounded(problem, value * sample_load(row, in->type, (x + 1) * in->channels - 1));
    return value;
}

/* Each filter row and page has its own sum: one running float over 127x127 taps drifts past the
 * bound. */
static double weighted_sum(const problem *problem, const array *in, site at, int channel) {
    const stencil *filter = &problem->filter->trimmed;
    int64_t next = at.member * stencil_volume(filter);
    double sum = 0;
    for (int k = 0; k < filter->depth; k++) {
        double page_sum = 0;
        for (int j = 0; j < filter->height; j++) {
            const void *row = input_row(problem, in, at.y + j - filter->anchor_y,
                                        at.z + k - filter->anchor_z, at.item);
            double row_sum = 0;
            for (int i = 0; i < filter->width; i++) {
                double weight = stencil_weight(filter, next++);
                if (weight == 0)
                    continue;
                double sample = input_at(problem, in, row, at.x + i - filter->anchor_x, channel);
                row_sum = rounded(problem, row_sum + rounded(problem, weight * sample));
            }
            page_sum = rounded(problem, page_sum + row_sum);
        }
        sum = rounded(problem, sum + page_sum);
    }
    return sum;
}

static double finish_colour(const problem *problem, double sum, double alpha_sum) {
    if (problem->alpha == ALPHA_WEIGHTED)
        sum = alpha_sum != 0 ? rounded(problem, sum / alpha_sum) : 0;
    double value = rounded(problem, problem->scale * sum);
    return rounded(problem, (problem->absolute ? fabs(value) : value) + problem->bias);
}

static float finish_alpha(const problem *problem, float alpha_sum) {
    float opaque = (float)type_full_scale(problem->out_type);
    float alpha = problem->alpha_gain * alpha_sum;
    if (problem->alpha != ALPHA_KEPT && fabsf(alpha - opaque) <= OPAQUE_MARGIN * opaque)
        return opaque;
    return alpha;
}

/* Returns whether the value had to be clamped. Processors disagree on a NaN's bits, so one NaN
 * stands for all; in an integer it is 0. */
static bool store(void *pixel, conv_type type, int channel, double value) {
    if (type_is_float(type)) {
        sample_store(pixel, type, channel, isnan(value) ? NAN : value);
        return false;
    }
    double whole = rint(value);
    double clamped =
        isnan(whole) ? 0 : fmin(fmax(whole, facts_of(type)->lowest), type_full_scale(type));
    sample_store(pixel, type, channel, clamped);
    return clamped != whole;
}

static int filter_pixel(const problem *problem, const array *in, site at, void *pixel) {
    int colours = problem->channels;
    double alpha_sum = 0;
    if (problem->alpha != ALPHA_ABSENT) {
        colours--;
        alpha_sum =
            problem->alpha == ALPHA_KEPT
                ? input_at(problem, in, input_row(problem, in, at.y, at.z, at.item), at.x, colours)
                : weighted_sum(problem, in, at, colours);
        store(pixel, problem->out_type, colours, finish_alpha(problem, (float)alpha_sum));
    }
    int clamped = 0;
    for (int channel = 0; channel < colours; channel++) {
        double value = finish_colour(problem, weighted_sum(problem, in, at, channel), alpha_sum);
        clamped += store(pixel, problem->out_type, channel, value);
    }
    return clamped;
}

int64_t reference_filter(const problem *problem, const operands *operands) {
    int64_t clamped = 0, pixel_bytes = (int64_t)problem->channels * type_size(problem->out_type);
    for (int64_t item = 0; item < operands->out.items; item++)
        for (int64_t z = 0; z < operands->out.depth; z++) {
            array page = array_page(&operands->out, item, z);
            for (int64_t y = 0; y < page.height; y++)
                for (int64_t x = 0; x < page.width; x++) {
                    site at = {operands->left + x, operands->top + y, operands->front + z, item,
                               operands_member(operands, item)};
                    clamped += filter_pixel(problem, &operands->in, at,
                                            array_row(&page, y) + x * pixel_bytes);
                }
        }
    return clamped;
}
