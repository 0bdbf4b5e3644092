/* Clipping noise of deviation s at 0 leaves 0.4 s in every sample, which is a pedestal again.
 * Cutting off all under a threshold loses the haze, which is most of a widefield PSF's light. So
 * light is taken wherever it stands out of the noise; what is left is averaged over a box, in which
 * fainter light stands out; and so on, with wider boxes. Averaging keeps the sum, so haze keeps its
 * weight. */
#include "deconvolve/psf/denoise.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "deconvolve/psf/samples.h"

enum { WIDEST_RADIUS = 8 };

/* In standard deviations. What chance lets through is fainter after averaging, so more may pass. */
#define SAMPLE_STANDS_OUT 4.0
#define MEAN_STANDS_OUT 3.0

/* A sample that is this many times as bright as any neighbour was not lit through the optics. */
#define HOT 1.5

static double brightest_neighbour(const conv_filter *psf, int64_t index) {
    double brightest = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int step = -1; psf->size[axis] > 1 && step <= 1; step += 2)
            brightest = fmax(brightest, psf->weights[psf_move(psf, index, axis, step)]);
    return brightest;
}

/* A coarsely sampled bead is as sharp as a hot pixel. But it is the brightest pair of neighbours,
 * or else there is no bright pair at all. */
static void mend_hot_pixels(conv_filter *psf, double noise) {
    int64_t volume = filter_volume(psf);
    double lit = SAMPLE_STANDS_OUT * noise, pair = 0;
    for (int64_t k = 0; k < volume; k++)
        if (psf->weights[k] > fmax(pair, lit))
            pair = fmax(pair, fmin(psf->weights[k], brightest_neighbour(psf, k)));
    for (int64_t k = 0; pair > 2 * lit && k < volume; k++) {
        double beside = psf->weights[k] > lit ? brightest_neighbour(psf, k) : pair;
        if (beside < pair && psf->weights[k] > lit + HOT * beside)
            psf->weights[k] = beside;
    }
}

/* Light is positive, so the negative side shows the noise, even what neighbours share. */
static double noise_below_zero(const double *values, int64_t volume) {
    double squares = 0, count = 0;
    for (int64_t k = 0; k < volume; k++) {
        squares += values[k] < 0 ? values[k] * values[k] : 0;
        count += values[k] < 0;
    }
    return sqrt(squares / fmax(count, 1));
}

static void take_light(double *rest, double threshold, conv_filter *psf) {
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++)
        if (rest[k] > threshold) {
            psf->weights[k] += rest[k];
            rest[k] = 0;
        }
}

/* Beside a sample that stands out there is light too, which averaging would scatter. */
static void take_fringe(double *rest, double threshold, conv_filter *psf) {
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++)
        for (int face = 0; psf->weights[k] > threshold && face < 2 * FILTER_AXES; face++) {
            int64_t beside = psf_move(psf, k, face / 2, face % 2 ? 1 : -1);
            psf->weights[beside] += fmax(rest[beside], 0);
            rest[beside] = fmin(rest[beside], 0);
        }
}

conv_status psf_denoise(conv_filter *psf, psf_floor floor, conv_error *error) {
    int64_t volume = filter_volume(psf);
    size_t bytes = (size_t)volume * sizeof(double);
    double *rest = malloc(bytes);
    if (!rest)
        return OUT_OF_MEMORY(error);
    mend_hot_pixels(psf, floor.noise);
    memcpy(rest, psf->weights, bytes);
    memset(psf->weights, 0, bytes);
    take_light(rest, SAMPLE_STANDS_OUT * floor.noise, psf);
    take_fringe(rest, SAMPLE_STANDS_OUT * floor.noise, psf);
    conv_status status = CONV_OK;
    for (int radius = 1; status == CONV_OK && radius <= WIDEST_RADIUS; radius *= 2) {
        status = psf_average_boxes(psf, radius, rest, error);
        double noise = fmax(noise_below_zero(rest, volume), floor.uncertainty);
        take_light(rest, MEAN_STANDS_OUT * noise, psf);
    }
    free(rest);
    return status;
}
