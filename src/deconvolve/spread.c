#include "deconvolve/spread.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"

/* A wing's planes have under this share of the brightest one's light, and together under that share
 * of all of it. */
#define FAINT_PLANE 0.005
#define FAINT_WING 0.02

/* The PSF's light in one plane across an axis. */
static double light_at(const conv_filter *psf, int axis, int place) {
    double light = 0;
    for (int k = 0; k < psf->term_count && !psf->weights; k++) {
        double product = psf->terms[k].gain * psf->terms[k].lines[axis][place];
        for (int other = 0; other < FILTER_AXES; other++) {
            double sum = 0;
            for (int i = 0; i < psf->size[other]; i++)
                sum += psf->terms[k].lines[other][i];
            product *= other == axis ? 1 : sum;
        }
        light += product;
    }
    int64_t run = 1;
    for (int inner = 0; inner < axis; inner++)
        run *= psf->size[inner];
    for (int64_t first = place * run; psf->weights && first < filter_volume(psf);
         first += run * psf->size[axis])
        for (int64_t k = first; k < first + run; k++)
            light += psf->weights[k];
    return light;
}

/* How many planes make a wing, from one end inwards. */
static int wing_length(const conv_filter *psf, int axis, int end, int step) {
    double brightest = 0, sum = 0, wing = 0;
    for (int place = 0; place < psf->size[axis]; place++) {
        const double light = light_at(psf, axis, place);
        brightest = fmax(brightest, light);
        sum += light;
    }
    for (int length = 0;; length++) {
        const double light = light_at(psf, axis, end + step * length);
        if (light >= FAINT_PLANE * brightest || (wing += light) >= FAINT_WING * sum)
            return length;
    }
}

/* It keeps one faint plane at each end, so an axis that the PSF spans stays so. */
conv_status spread_core(const conv_filter *psf, conv_filter **core, conv_error *error) {
    place_range kept[FILTER_AXES];
    int64_t volume = 1;
    *core = NULL;
    for (int axis = 0; axis < FILTER_AXES && psf->weights; axis++) {
        const int last = psf->size[axis] - 1;
        const int first = (int)max64(wing_length(psf, axis, 0, 1) - 1, 0);
        const int after = (int)max64(wing_length(psf, axis, last, -1) - 1, 0);
        kept[axis] = (place_range){first, last + 1 - first - after};
        volume *= kept[axis].count;
    }
    return psf->weights && 2 * volume <= filter_volume(psf) ? filter_crop(psf, kept, core, error)
                                                            : CONV_OK;
}

spread spread_of(const conv_filter *psf) {
    spread widest = {1, 0};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        double sum = 0, most = 0, first = 0, second = 0;
        for (int place = 0; place < psf->size[axis]; place++) {
            const double light = light_at(psf, axis, place);
            sum += light;
            first += light * place;
            second += light * place * place;
            most = fmax(most, light);
        }
        if (sum / most > widest.width)
            widest = (spread){sum / most, sqrt(fmax(second / sum - first / sum * first / sum, 0))};
    }
    return widest;
}
