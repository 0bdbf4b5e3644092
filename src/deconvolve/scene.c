/* Points are rare and bright, so their samples are skewed. So are those of one bright object on a
 * dark ground. But its edges curve as much up as down, and points curve mostly down. */
#include "deconvolve/scene.h"

#include "base/numbers.h"
#include "core/border.h"
#include "deconvolve/spread.h"

/* Fields of points are over both. The samples' is about each patch's own mean. */
#define SKEWNESS_OF_SAMPLES 2.2
#define SKEWNESS_OF_CURVATURES 1.2

/* The sums of the powers 0 to 3. */
typedef struct moments {
    double sums[4];
} moments;

static void add_value(moments *self, double value, double weight) {
    for (int k = 0; k < COUNT_OF(self->sums) && !isnan(value); k++) {
        self->sums[k] += weight;
        weight *= value;
    }
}

/* For values whose mean is 0. */
static bool is_skewed(const moments *self, double least) {
    return self->sums[3] > least * self->sums[2] * sqrt(self->sums[2] / self->sums[0]);
}

/* Goes through the places of a patch. Start from FIRST_PLACE. */
#define FIRST_PLACE                                                                                \
    { -1, 0, 0 }
static bool next_place(const array *image, int64_t place[FILTER_AXES]) {
    for (int axis = 0; axis < FILTER_AXES; place[axis++] = 0)
        if (++place[axis] < image->size[axis])
            return true;
    return false;
}

static const char *address_of(const array *image, int64_t item, const int64_t place[FILTER_AXES]) {
    return array_row(image, place[AXIS_Y]) + item * image->item_stride +
           place[AXIS_Z] * image->page_stride + place[AXIS_X] * image->pixel_stride;
}

static double sample_at(const array *image, int64_t item, const int64_t place[FILTER_AXES]) {
    return sample_load(address_of(image, item, place), image->type, 0);
}

/* How far a sample stands above those that lie `apart` from it, along the PSF's axes. */
static double curvature_at(const array *image, int64_t item, const int64_t place[FILTER_AXES],
                           const conv_filter *psf, int64_t apart) {
    const char *centre = address_of(image, item, place);
    double sum = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int side = -1; side <= 1 && psf->size[axis] > 1; side += 2) {
            const int64_t other =
                border_fold(CONV_BORDER_REFLECT101, place[axis] + side * apart, image->size[axis]);
            sum +=
                sample_load(centre, image->type, 0) -
                sample_load(centre + (other - place[axis]) * image->strides[axis], image->type, 0);
        }
    return sum;
}

double scene_peak(const array *image, const patch *patches) {
    double peak = 0;
    for (int64_t item = 0; item < image->items; item++)
        for (int64_t at[] = FIRST_PLACE; patches[item].weight > 0 && next_place(image, at);) {
            const double sample = sample_at(image, item, at);
            peak = sample > peak ? sample : peak;
        }
    return peak > 0 ? peak : 1;
}

double scene_energy(const array *image, const patch *patches, double unit) {
    double energy = 0;
    for (int64_t item = 0; item < image->items; item++)
        for (int64_t row = 0; patches[item].weight > 0 && row < image->height * image->depth;
             row++) {
            const int64_t first[] = {0, row % image->height, row / image->height};
            const char *samples = address_of(image, item, first);
            for (int64_t x = 0; x < image->width; x++) {
                const double sample = sample_load(samples, image->type, x) * (1 / unit);
                energy += patches[item].weight * sample * sample;
            }
        }
    return energy;
}

bool scene_has_points(const array *image, const patch *patches, double unit,
                      const conv_filter *psf) {
    const double inverse = 1 / unit;
    const int64_t apart = llround(spread_of(psf).width);
    moments samples = {0}, curvatures = {0};
    for (int64_t item = 0; item < image->items; item++) {
        const double weight = patches[item].weight;
        moments own = {0};
        for (int64_t at[] = FIRST_PLACE; weight > 0 && next_place(image, at);)
            add_value(&own, inverse * sample_at(image, item, at), 1);
        const double mean = own.sums[1] / fmax(own.sums[0], 1);
        for (int64_t at[] = FIRST_PLACE; weight > 0 && next_place(image, at);)
            add_value(&samples, inverse * sample_at(image, item, at) - mean, weight);
    }
    if (!is_skewed(&samples, SKEWNESS_OF_SAMPLES))
        return false;
    for (int64_t item = 0; item < image->items; item++)
        for (int64_t at[] = FIRST_PLACE; patches[item].weight > 0 && next_place(image, at);)
            add_value(&curvatures, inverse * curvature_at(image, item, at, psf, apart),
                      patches[item].weight);
    return is_skewed(&curvatures, SKEWNESS_OF_CURVATURES);
}
