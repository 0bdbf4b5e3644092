/* A peak is judged by two regions: the core, above half of the brightest sample, and the body,
 * above a tenth of it. One stands out if
 *
 *   - the core fills its bounds, which several beads, a ring or a winding path do not;
 *   - the core is about as wide as it is high, which a line is not;
 *   - it is not flat, as a box, a disk or a streak is, unless it was measured;
 *   - and most of the PSF lies outside the body.
 *
 * Shifting a PSF moves the centres of both alike. In a lopsided one they part. */
#include "deconvolve/psf/peak.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/psf/samples.h"

#define CORE 0.5
#define BODY 0.1

enum { SHORTEST_SIDE = 7 }; /* in fewer samples, any one may be the brightest by chance */

#define MOST_BODY 0.6
#define LEAST_FILL 0.35
#define MOST_ASPECT 4.0
#define FLAT_BODY 0.6 /* its mean over the peak, which is 0.39 for a round Gaussian */

/* In samples. The middle of an even side lies half of one from the anchor. */
#define CENTRED 0.6

typedef struct region {
    double count, mean;
    double centre[FILTER_AXES]; /* by the square of the light above the region's level */
    double side[FILTER_AXES];   /* of a box with the same variance */
} region;

static region region_above(const conv_filter *psf, double level) {
    region found = {0};
    double light = 0, weight = 0, sums[FILTER_AXES] = {0}, squares[FILTER_AXES] = {0};
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++) {
        double excess = psf->weights[k] - level;
        if (excess <= 0)
            continue;
        found.count++;
        light += excess;
        weight += excess * excess;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            double place = psf_place(psf, k, axis);
            found.centre[axis] += excess * excess * place;
            sums[axis] += place;
            squares[axis] += place * place;
        }
    }
    found.mean = level + light / found.count;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        double mean = sums[axis] / found.count;
        found.centre[axis] /= weight;
        found.side[axis] = sqrt(12 * (squares[axis] / found.count - mean * mean) + 1);
    }
    return found;
}

static bool fills_bounds(const region *part) {
    return part->count >= LEAST_FILL * part->side[AXIS_X] * part->side[AXIS_Y] * part->side[AXIS_Z];
}

static bool stands_out(const conv_filter *psf, const region *core, const region *body) {
    int axes = (psf->size[AXIS_X] > 1) + (psf->size[AXIS_Y] > 1) + (psf->size[AXIS_Z] > 1);
    double width = core->side[AXIS_X], height = core->side[AXIS_Y];
    bool is_round = axes == 1 || fmax(width, height) <= MOST_ASPECT * fmin(width, height);
    return fills_bounds(core) && is_round && body->count < MOST_BODY * (double)filter_volume(psf);
}

bool psf_find_anchor(const conv_filter *psf, bool is_measured, int anchor[FILTER_AXES]) {
    int64_t peak = psf_brightest(psf);
    const int *size = psf->size;
    if (psf->weights[peak] == 0 ||
        max64(max64(size[AXIS_X], size[AXIS_Y]), size[AXIS_Z]) < SHORTEST_SIDE)
        return false;
    region core = region_above(psf, CORE * psf->weights[peak]);
    region body = region_above(psf, BODY * psf->weights[peak]);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        double shift = fabs(core.centre[axis] - psf->anchor[axis]);
        bool is_lopsided = !is_measured && fabs(body.centre[axis] - core.centre[axis]) > shift / 12;
        bool is_on_peak =
            psf_place(psf, peak, axis) == psf->anchor[axis] && (!is_measured || shift < 0.9);
        bool stays = shift <= CENTRED || is_lopsided || is_on_peak;
        anchor[axis] = stays ? psf->anchor[axis] : (int)lround(core.centre[axis]);
    }
    bool is_flat = body.count > 1 && body.mean > FLAT_BODY * psf->weights[peak];
    return stands_out(psf, &core, &body) && (is_measured || (fills_bounds(&body) && !is_flat));
}

/* Whether the line through the peak is lit at both ends, and dark half a side away from the peak.
 */
static bool is_split(const conv_filter *psf, int64_t peak, int axis) {
    int side = psf->size[axis], place = psf_place(psf, peak, axis);
    const double *weights = psf->weights;
    double dimmer_end = fmin(weights[psf_move(psf, peak, axis, -place)],
                             weights[psf_move(psf, peak, axis, -place - 1)]);
    return (4 * place < side || 4 * (side - 1 - place) < side) &&
           dimmer_end > (place == 0 ? 0.01 : BODY) * weights[peak] &&
           dimmer_end > 2 * weights[psf_move(psf, peak, axis, side / 2)];
}

/* Moves place 0 to the middle along the axes that are split, as NumPy's fftshift does. */
static void roll(const conv_filter *from, const bool *is_rolled, conv_filter *to) {
    for (int64_t k = 0, volume = filter_volume(from); k < volume; k++) {
        int64_t index = k;
        for (int axis = 0; axis < FILTER_AXES; axis++)
            index = is_rolled[axis] ? psf_move(from, index, axis, from->size[axis] / 2) : index;
        to->weights[index] = from->weights[k];
    }
}

conv_status psf_unwrap(conv_filter *psf, bool is_measured, bool *was_wrapped, conv_error *error) {
    int64_t peak = psf_brightest(psf);
    bool is_rolled[FILTER_AXES];
    *was_wrapped = false;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        is_rolled[axis] = is_split(psf, peak, axis);
        *was_wrapped |= is_rolled[axis];
    }
    if (!*was_wrapped)
        return CONV_OK;
    conv_filter *rolled;
    TRY(filter_member(psf, 0, &rolled, error));
    roll(psf, is_rolled, rolled);
    int anchor[FILTER_AXES];
    *was_wrapped = psf_find_anchor(rolled, is_measured, anchor);
    if (*was_wrapped)
        memcpy(psf->weights, rolled->weights, (size_t)filter_volume(psf) * sizeof(double));
    conv_filter_destroy(rolled);
    return CONV_OK;
}
