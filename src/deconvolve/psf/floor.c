/* The rim of a PSF is no guide to its floor, since a widefield PSF's haze runs out through the top
 * and bottom of any stack. The darkest tenth is, if samples are ranked by their surroundings.
 * Ranked by themselves, or by the nearest ones, which may share their noise, they would be its low
 * side.
 *
 * A PSF's own tail goes on falling to the last, so that its darkest tenth is much darker than its
 * darkest third. A pedestal is flat. */
#include "deconvolve/psf/floor.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/psf/samples.h"

enum { FEWEST_SAMPLES = 65, CLOSE_RADIUS = 1, WIDE_RADIUS = 3, QUANTILE_SAMPLES = 4096 };

#define DARKEST 0.1
#define DARK 0.3

/* A flat floor varies by at most these shares of its level, and of the peak's height above it. */
#define FLAT_TO_LEVEL 0.22
#define FLAT_TO_PEAK 0.02

/* A floor with less than this share of the light does no harm. */
#define HARMLESS 0.01

/* Of a float, beside the largest weight, which is 1. */
#define ROUNDING 1e-7

/* In standard deviations. */
#define OUTLYING 5.0
#define STANDS_OUT 7.0
#define LOW_FLOOR_PEAK 14.0 /* over a floor that is lost in its noise, as spiky weights are too */

/* The mean of a box round each weight. The caller frees them, also after a failure. */
static conv_status box_means(const conv_filter *psf, int radius, double **means,
                             conv_error *error) {
    size_t bytes = (size_t)filter_volume(psf) * sizeof(double);
    *means = malloc(bytes);
    if (!*means)
        return OUT_OF_MEMORY(error);
    return psf_average_boxes(psf, radius, memcpy(*means, psf->weights, bytes), error);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of many values, it looks at some that the golden ratio scatters, in step with no row or page. */
static double quantile(const double *values, int64_t volume, double share) {
    double some[QUANTILE_SAMPLES];
    int count = (int)min64(volume, QUANTILE_SAMPLES);
    for (int i = 0; i < count; i++)
        some[i] =
            values[count == volume ? i
                                   : (int64_t)(fmod(i * 0.6180339887498949, 1) * (double)volume)];
    qsort(some, (size_t)count, sizeof *some, compare_doubles);
    return some[(int)(share * count)];
}

/* Turns the means of the wide boxes into those of the rings beyond the close ones. A small bead
 * lies inside a dark ring, so a close box that is plainly lit counts after all. */
static void rank_by_rings(const conv_filter *psf, const double *close, double *wide) {
    int64_t volume = filter_volume(psf);
    double inside = psf_box_count(psf, CLOSE_RADIUS),
           ring = psf_box_count(psf, WIDE_RADIUS) - inside;
    assert(ring > 0);
    double plainly_lit = (close[psf_brightest(psf)] - quantile(close, volume, DARK)) / 4;
    for (int64_t k = 0; k < volume; k++)
        wide[k] =
            fmax(wide[k] + (wide[k] - close[k]) * inside / ring, close[k] - fmax(plainly_lit, 0));
}

/* The weights whose rank is at most `limit`. */
typedef struct dark_part {
    double limit, count, mean, deviation;
    double negatives; /* as a share of the count */
} dark_part;

/* Hot and dead pixels drop out in the later rounds. Among n samples, none can lie more than sqrt(n)
 * deviations out. */
static dark_part measure_darkest(const conv_filter *psf, const double *ranks, double share) {
    int64_t volume = filter_volume(psf);
    dark_part part = {.limit = quantile(ranks, volume, share), .deviation = INFINITY};
    for (int round = 0; round < 4 && part.deviation > 0; round++) {
        double outlying =
            fmin(OUTLYING, 0.8 * sqrt(share * (double)volume)) * part.deviation + ROUNDING;
        double count = 0, sum = 0, squares = 0, negatives = 0;
        for (int64_t k = 0; k < volume; k++) {
            double excess = psf->weights[k] - part.mean;
            if (ranks[k] > part.limit || fabs(excess) > outlying)
                continue;
            count++;
            sum += excess;
            squares += excess * excess;
            negatives += psf->weights[k] < 0;
        }
        double variance = (squares - sum * sum / count) / fmax(count - 1, 1);
        part = (dark_part){part.limit, count, part.mean + sum / count, sqrt(fmax(variance, 0)),
                           negatives / count};
    }
    return part;
}

/* Faint rings vary from sample to sample as noise does, but are the same in a mirror through the
 * peak, or half a sample beside it. So the noise is no more than the least such difference. */
static double measure_noise(const conv_filter *psf, const double *ranks, dark_part darkest) {
    int64_t volume = filter_volume(psf), peak = psf_brightest(psf);
    double noise = darkest.deviation;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        for (int offset = -1; psf->size[axis] > 2 && offset <= 1; offset++) {
            int twice_mirror = 2 * psf_place(psf, peak, axis) + offset;
            double squares = 0;
            for (int64_t k = 0; k < volume; k++) {
                if (ranks[k] > darkest.limit)
                    continue;
                int64_t twin = psf_move(psf, k, axis, twice_mirror - 2 * psf_place(psf, k, axis));
                squares += pow(psf->weights[k] - psf->weights[twin], 2);
            }
            noise = fmin(noise, sqrt(squares / darkest.count / 2));
        }
    return noise < 0.1 * darkest.deviation ? 0 : darkest.deviation;
}

/* Whether some box is brighter than chance would make one, by the noise and by most boxes' spread.
 * Weights that are all noise have no floor. */
static bool has_light(const conv_filter *psf, const double *close, dark_part dark) {
    int64_t volume = filter_volume(psf);
    double spread = quantile(close, volume, 1 - DARK) - quantile(close, volume, DARKEST);
    double chance =
        fmax(STANDS_OUT * dark.deviation / sqrt(psf_box_count(psf, CLOSE_RADIUS)), 3 * spread) +
        ROUNDING;
    for (int64_t k = 0; k < volume; k++)
        if (close[k] > dark.mean + chance)
            return true;
    return false;
}

static double lowest_weight(const conv_filter *psf) {
    double lowest = INFINITY;
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++)
        lowest = fmin(lowest, psf->weights[k]);
    return lowest;
}

static psf_floor judge_floor(const conv_filter *psf, const double *close, const double *ranks) {
    dark_part darkest = measure_darkest(psf, ranks, DARKEST),
              dark = measure_darkest(psf, ranks, DARK);
    if (!has_light(psf, close, dark))
        return (psf_floor){0};
    double level = darkest.mean, height = psf->weights[psf_brightest(psf)] - level;
    double noise = measure_noise(psf, ranks, darkest), uncertainty = noise / sqrt(darkest.count);
    double slack = fmin(FLAT_TO_LEVEL * fabs(level), FLAT_TO_PEAK * height),
           rise = dark.mean - level;
    bool is_flat =
        rise <= slack + 3 * uncertainty && (noise > 0 || lowest_weight(psf) >= level - slack);
    double harmless = HARMLESS * fabs(filter_sum(psf, 0)) / (double)filter_volume(psf);
    bool is_plain = fabs(level) > 3 * noise || height > LOW_FLOOR_PEAK * noise;
    if (is_flat && is_plain && fabs(level) > fmax(harmless, 3 * uncertainty))
        return (psf_floor){level, noise, uncertainty};
    bool is_noise_round_zero = darkest.negatives > 0.1 && noise > harmless;
    return is_noise_round_zero ? (psf_floor){0, noise, uncertainty} : (psf_floor){0};
}

static conv_status measure_floor(const conv_filter *psf, psf_floor *floor, conv_error *error) {
    if (filter_volume(psf) < FEWEST_SAMPLES)
        return CONV_OK;
    double *close = NULL, *ranks = NULL;
    conv_status status = box_means(psf, CLOSE_RADIUS, &close, error);
    if (status == CONV_OK)
        status = box_means(psf, WIDE_RADIUS, &ranks, error);
    if (status == CONV_OK) {
        rank_by_rings(psf, close, ranks);
        *floor = judge_floor(psf, close, ranks);
    }
    free(close);
    free(ranks);
    return status;
}

/* Padding or shifting a picture leaves a rim of zeros, which is no part of its floor. */
conv_status psf_find_floor(const conv_filter *psf, psf_floor *floor, conv_error *error) {
    *floor = (psf_floor){0};
    conv_filter *picture;
    TRY(psf_trim(psf, &picture, error));
    conv_status status = measure_floor(picture, floor, error);
    if (filter_volume(picture) < filter_volume(psf) && floor->pedestal > 0 &&
        floor->pedestal < 3 * floor->noise)
        *floor = (psf_floor){0}; /* then those zeros are the floor */
    conv_filter_destroy(picture);
    return status;
}
