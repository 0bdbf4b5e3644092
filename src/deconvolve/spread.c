#include "deconvolve/spread.h"

#include <math.h>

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
