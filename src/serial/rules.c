#include "serial/rules.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/differences.h"

#define BLUR_SUM_MARGIN 2e-3

/* Where parts cancel to less than this share of their size, summing each alone loses too many
 * digits. */
#define DEEP_CANCELLATION 1e-6

double light_from_srgb(double value, double white) {
    double level = value / white;
    return white * (level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4));
}

double srgb_from_light(double light, double white) {
    double share = light / white;
    return white * (share <= 0.0031308 ? share * 12.92 : 1.055 * pow(share, 1 / 2.4) - 0.055);
}

void rules_weights(const rules *how, stretch some, double weights[CONV_MAX_TERMS][STRETCH]) {
    const conv_filter *filter = how->given->filter;
    const int *size = filter->size;
    if (filter->weights) {
        int64_t row = (some.member * size[AXIS_Z] + some.page) * size[AXIS_Y] + some.row;
        for (int i = 0; i < some.count; i++)
            weights[0][i] = held(how->given, filter->weights[row * size[AXIS_X] + some.first + i]);
        return;
    }
    for (int t = 0; t < how->parts; t++) {
        const term *part = &filter->terms[t];
        double y = part->lines[AXIS_Y][some.row], z = part->lines[AXIS_Z][some.page];
        for (int i = 0; i < some.count; i++)
            weights[t][i] = part->gain * (part->lines[AXIS_X][some.first + i] * y * z);
    }
    for (int t = 1; how->merges_parts && t < how->parts; t++)
        for (int i = 0; i < some.count; i++) {
            weights[0][i] += weights[t][i];
            weights[t][i] = 0;
        }
}

double rules_sample(const rules *how, const char *pixel, int64_t channel) {
    const stage *given = how->given;
    bool is_colour = channel != how->alpha_channel;
    double value = held(given, is_colour ? given->border_colour : given->border_alpha);
    if (pixel) {
        int64_t stride = how->in->samples.channel_stride;
        value = sample_load(pixel + channel * stride, given->in.type, 0);
        bool is_masked = given->in.alpha == CONV_ALPHA_MASK &&
                         sample_load(pixel + how->channels * stride, given->in.type, 0) == 0;
        if (is_masked || value == nodata_of(&given->in))
            return NAN;
    }
    if (!is_colour || given->in.white == 0)
        return value;
    return pixel && how->light ? how->light[(int)value] : light_from_srgb(value, given->in.white);
}

/* Returns the count of taps. */
static int64_t add_stretch(rules *how, stretch some, member_facts *facts) {
    double weights[CONV_MAX_TERMS][STRETCH] = {{0}}, sums[CONV_MAX_TERMS] = {0};
    int64_t taps = 0;
    rules_weights(how, some, weights);
    for (int i = 0; i < some.count; i++) {
        double weight = 0, size = 0;
        for (int t = 0; t < how->parts; t++) {
            weight += weights[t][i];
            size += fabs(weights[t][i]);
            sums[t] += weights[t][i];
            how->is_positive &= weights[t][i] >= 0;
            how->is_whole = how->is_whole && weights[t][i] == rint(weights[t][i]);
        }
        taps += weight != 0;
        facts->magnitude += how->given->filter->magnitude ? size : fabs(weight);
        facts->parts_magnitude += size;
    }
    for (int t = 0; t < how->parts; t++)
        facts->part_sums[t] += sums[t];
    return taps;
}

static bool has_whole_terms(const conv_filter *filter) {
    for (const term *part = filter->terms; part < filter->terms + filter->term_count; part++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            for (int i = 0; i < filter->size[axis]; i++)
                if (part->lines[axis][i] != rint(part->lines[axis][i]))
                    return false;
    return true;
}

/* Returns the count of taps. */
static int64_t study_member(rules *how, int64_t member) {
    const stage *given = how->given;
    const int *size = given->filter->size;
    member_facts *facts = &how->members[member];
    int64_t taps = 0;
    for (int page = 0; page < size[AXIS_Z]; page++)
        for (int row = 0; row < size[AXIS_Y]; row++)
            for (int first = 0; first < size[AXIS_X]; first += STRETCH) {
                int count = (int)min64(STRETCH, size[AXIS_X] - first);
                taps += add_stretch(how, (stretch){member, first, count, row, page}, facts);
            }
    for (int t = 0; t < how->parts; t++)
        facts->sum += facts->part_sums[t];
    facts->scale = held(given, given->normalize ? given->scale / facts->sum : given->scale);
    double sum = given->normalize ? 1 : facts->sum;
    how->keeps_level &=
        fabs(sum - 1) <= BLUR_SUM_MARGIN || fabs(given->scale * sum - 1) <= BLUR_SUM_MARGIN;
    return taps;
}

static double anchor_weight(const rules *how) {
    const int *anchor = how->given->filter->anchor;
    double weights[CONV_MAX_TERMS][STRETCH], weight = 0;
    rules_weights(how, (stretch){0, anchor[AXIS_X], 1, anchor[AXIS_Y], anchor[AXIS_Z]}, weights);
    for (int t = 0; t < how->parts; t++)
        weight += weights[t][0];
    return weight;
}

static void study_filter(rules *how) {
    const stage *given = how->given;
    const conv_filter *filter = given->filter;
    const member_facts *first = how->members;
    how->is_positive = how->keeps_level = !filter->magnitude;
    how->is_whole = filter->weights || has_whole_terms(filter);
    int64_t taps = 0;
    for (int64_t member = 0; member < filter->members; member++)
        taps += study_member(how, member);
    how->takes_differences =
        stage_keeps_digits(given) && filter_has_differences(filter, given->precise);
    how->is_blur = how->keeps_level && how->is_positive;

    const bool is_made_of_blurs = how->is_blur || filter->terms_are_blurs;
    const bool is_single = how->keeps_level && filter->members == 1;
    const bool is_nearly_blur =
        is_single && first->parts_magnitude <= (1 + BLUR_SUM_MARGIN) * first->sum;
    how->skips_missing = how->has_missing && given->missing != CONV_MISSING_SPREAD &&
                         (is_made_of_blurs || is_nearly_blur ||
                          (how->keeps_level && given->missing != CONV_MISSING_AUTO));
    /* One tap mixes nothing, so the colour under a clear pixel stays. */
    if (given->in.alpha == CONV_ALPHA_STRAIGHT && taps > filter->members) {
        how->fills_in_clear = !is_made_of_blurs && !how->skips_missing && is_single &&
                              first->sum > 0 &&
                              anchor_weight(how) >= first->sum * (1 - BLUR_SUM_MARGIN);
        how->weighs_by_alpha = is_made_of_blurs || how->fills_in_clear;
    }
    how->merges_parts = first->magnitude < DEEP_CANCELLATION * first->parts_magnitude &&
                        !how->skips_missing && !how->weighs_by_alpha;
}

static void survey_pixel(rules *how, const char *pixel) {
    for (int64_t channel = 0; channel < how->channels; channel++) {
        sample_facts *facts = channel == how->alpha_channel ? &how->alphas : &how->colours;
        double size = fabs(rules_sample(how, pixel, channel));
        if (!isfinite(size))
            continue;
        facts->largest = size > facts->largest ? size : facts->largest;
        facts->whole = facts->whole && size == rint(size);
    }
}

static void survey_input(rules *how) {
    const array *in = &how->in->samples;
    how->colours.whole = how->alphas.whole = true;
    if (how->given->border == CONV_BORDER_CONSTANT)
        survey_pixel(how, NULL);
    for (int64_t index = 0; index < array_pages(in); index++) {
        array page = array_page(in, index / in->depth, index % in->depth);
        for (int64_t y = 0; y < in->height; y++)
            for (int64_t x = 0; x < in->width; x++)
                survey_pixel(how, array_row(&page, y) + x * in->pixel_stride);
    }
}

conv_status rules_create(const stage *given, const window *in, conv_algorithm algorithm,
                         rules *result, conv_error *error) {
    const conv_filter *filter = given->filter;
    bool has_mask = given->in.alpha == CONV_ALPHA_MASK;
    bool has_alpha = !has_mask && given->in.alpha != CONV_ALPHA_NONE;
    int levels = given->in.white != 0 && given->in.type == CONV_U8 ? UINT8_MAX + 1 : 0;
    *result = (rules){.given = given,
                      .in = in,
                      .algorithm = algorithm,
                      .parts = filter->weights ? 1 : filter->term_count,
                      .members = calloc((size_t)filter->members, sizeof(member_facts)),
                      .channels = in->samples.channels - has_mask,
                      .alpha_channel = has_alpha ? in->samples.channels - 1 : -1,
                      .has_missing = has_mask || given->in.has_nodata,
                      .light = levels ? malloc((size_t)levels * sizeof(double)) : NULL};
    if (!result->members || (levels && !result->light)) {
        rules_release(result);
        return OUT_OF_MEMORY(error);
    }
    for (int level = 0; level < levels; level++)
        result->light[level] = light_from_srgb(level, given->in.white);
    study_filter(result);
    survey_input(result);
    return CONV_OK;
}

void rules_release(rules *result) {
    free(result->members);
    free(result->light);
}
