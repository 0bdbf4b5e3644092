#include "serial/neighbourhood.h"

#include <float.h>

#include "base/numbers.h"
#include "core/border.h"

/* From the window, which need not hold what only weights of zero reach. */
enum { ABSENT = -2 };

/* The place in the window that stands for one in the whole input; or OUTSIDE, or ABSENT. */
static int64_t window_place(const rules *how, int axis, int64_t place) {
    int64_t first = how->in->first[axis], size = how->in->samples.size[axis];
    if (place >= first && place < first + size)
        return place - first;
    int64_t extent = how->given->extent[axis];
    if (how->given->border == CONV_BORDER_WRAP)
        place = first + border_fold(CONV_BORDER_WRAP, place - first, extent);
    else if ((place = border_fold(how->given->border, place, extent)) == OUTSIDE)
        return OUTSIDE;
    return place >= first && place < first + size ? place - first : ABSENT;
}

/* Reads `count` samples along x. */
static void read_samples(const rules *how, const int64_t from[AXES], int count, double *samples) {
    const array *in = &how->in->samples;
    int64_t y = window_place(how, AXIS_Y, from[AXIS_Y]),
            z = window_place(how, AXIS_Z, from[AXIS_Z]);
    int64_t row = y * in->stride + z * in->page_stride + from[AXIS_ITEM] * in->item_stride;
    for (int i = 0; i < count; i++) {
        int64_t x = window_place(how, AXIS_X, from[AXIS_X] + i);
        if (x == OUTSIDE || y == OUTSIDE || z == OUTSIDE)
            samples[i] = rules_sample(how, NULL, from[AXIS_CHANNEL]);
        else if (x == ABSENT || y == ABSENT || z == ABSENT)
            samples[i] = NAN;
        else
            samples[i] =
                rules_sample(how, (char *)in->base + (in->offset + row + x * in->pixel_stride),
                             from[AXIS_CHANNEL]);
    }
}

/* A weight of zero is no tap, whatever lies under it. */
static long double dot(const double *weights, const double *values, int count, bool precise) {
    long double precise_sum = 0;
    double sum = 0;
    for (int i = 0; i < count; i++)
        if (weights[i] != 0 && precise)
            precise_sum += (long double)weights[i] * values[i];
        else if (weights[i] != 0)
            sum += weights[i] * values[i];
    return precise ? precise_sum : sum;
}

/* Whether terms have a tap here that their sum lacks. A NaN under it may or may not spread. */
static bool is_doubtful_tap(const rules *how, double weights[CONV_MAX_TERMS][STRETCH], int i) {
    double weight = 0, size = 0;
    for (int t = 0; t < how->parts; t++) {
        weight += weights[t][i];
        size += fabs(weights[t][i]);
    }
    bool cancels = !how->given->filter->magnitude && fabs(weight) <= 1e-14 * size;
    return size != 0 && (cancels || (!how->given->precise && size < FLT_MIN));
}

/* The usual stretch, several times as fast: it lies inside the window, and its samples are finite
 * and mean just what they hold. Returns false, with nothing added, for any other. */
static bool gather_plainly(const rules *how, const int64_t from[AXES], int count,
                           double weights[CONV_MAX_TERMS][STRETCH], neighbourhood *found) {
    const array *in = &how->in->samples;
    int64_t x = from[AXIS_X] - how->in->first[AXIS_X], y = window_place(how, AXIS_Y, from[AXIS_Y]);
    int64_t z = window_place(how, AXIS_Z, from[AXIS_Z]);
    if (x < 0 || x + count > in->width || y < 0 || z < 0 || how->has_missing ||
        how->given->in.white != 0 || how->given->precise || is_weighed(how, from[AXIS_CHANNEL]))
        return false;
    const char *first = array_row(in, y) + x * in->pixel_stride + z * in->page_stride +
                        from[AXIS_CHANNEL] * in->channel_stride + from[AXIS_ITEM] * in->item_stride;
    double sums[CONV_MAX_TERMS], lowest = 0, highest = 0;
    for (int t = 0; t < how->parts; t++) {
        double sum = 0;
        for (int i = 0; i < count; i++) {
            double sample = sample_load(first + i * in->pixel_stride, in->type, 0);
            sum += weights[t][i] * sample;
            lowest = sample < lowest ? sample : lowest;
            highest = sample > highest ? sample : highest;
        }
        if (!isfinite(sums[t] = sum))
            return false;
    }
    for (int t = 0; t < how->parts; t++)
        found->sums[t] += sums[t];
    highest = -lowest > highest ? -lowest : highest;
    found->largest = highest > found->largest ? highest : found->largest;
    found->largest_share = 1;
    found->has_negative |= lowest < 0;
    return true;
}

static void gather_stretch(const rules *how, const int64_t place[AXES], stretch some,
                           neighbourhood *found) {
    const int *anchor = how->given->filter->anchor;
    int64_t from[AXES] = {
        place[AXIS_X] + some.first - anchor[AXIS_X], place[AXIS_Y] + some.row - anchor[AXIS_Y],
        place[AXIS_Z] + some.page - anchor[AXIS_Z], place[AXIS_CHANNEL], place[AXIS_ITEM]};
    double weights[CONV_MAX_TERMS][STRETCH], samples[STRETCH], shares[STRETCH];
    bool weighed = is_weighed(how, place[AXIS_CHANNEL]);
    rules_weights(how, some, weights);
    if (gather_plainly(how, from, some.count, weights, found))
        return;
    read_samples(how, from, some.count, samples);
    from[AXIS_CHANNEL] = how->alpha_channel;
    if (weighed)
        read_samples(how, from, some.count, shares);
    for (int i = 0; i < some.count; i++) {
        double sample = samples[i], share = weighed ? shares[i] : 1;
        if (how->skips_missing && isnan(sample))
            sample = share = 0;
        if (how->skips_missing && isnan(share))
            share = 0;
        if (isfinite(sample) && fabs(sample) > found->largest)
            found->largest = fabs(sample);
        if (isfinite(share) && share > found->largest_share)
            found->largest_share = share;
        found->has_negative |= sample < 0;
        found->has_infinity |= isinf(sample) || isinf(share);
        found->is_undefined |= share < 0;
        shares[i] = share;
        samples[i] = share * sample;
        if (!isfinite(samples[i]))
            found->is_undefined |= is_doubtful_tap(how, weights, i);
        found->may_spread |=
            how->takes_differences && (how->has_missing ? isinf(sample) : !isfinite(sample));
    }
    for (int t = 0; t < how->parts; t++) {
        found->sums[t] += dot(weights[t], samples, some.count, how->given->precise);
        if (weighed || how->skips_missing)
            found->shares[t] += dot(weights[t], shares, some.count, how->given->precise);
    }
}

neighbourhood neighbourhood_at(const rules *how, const int64_t place[AXES], int64_t member) {
    const int *size = how->given->filter->size;
    neighbourhood found = {0};
    for (int page = 0; page < size[AXIS_Z]; page++)
        for (int row = 0; row < size[AXIS_Y]; row++)
            for (int first = 0; first < size[AXIS_X]; first += STRETCH) {
                int count = (int)min64(STRETCH, size[AXIS_X] - first);
                gather_stretch(how, place, (stretch){member, first, count, row, page}, &found);
            }
    return found;
}

double sample_under(const rules *how, const int64_t place[AXES]) {
    double sample;
    read_samples(how, place, 1, &sample);
    return sample;
}
