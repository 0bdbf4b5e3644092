/* After JPEG or resampling, a sample shares its noise with its neighbours. A fit that follows their
 * noise then predicts it better and better, and would never stop. So a hole is five samples wide,
 * and only its middle is scored:
 *
 *     . . . . .
 *     . x x x .
 *     . x x x .
 *     . x x x .
 *     . . . . .
 *
 * That would hide a whole star, and all that a narrow PSF spreads. Those get smaller holes. */
#include "deconvolve/holes.h"

#include <stdlib.h>

#include "base/error.h"
#include "deconvolve/scene.h"
#include "deconvolve/spread.h"

enum { WIDE_SIDE = 5, SMALL_SIDE = 3, SHORTEST_HOLED_AXIS = 8 };

/* The widths of a PSF from which those two sides serve. */
#define WIDE_PSF 2.2
#define SMALL_PSF 1.7

static char *row_of(const array *view, int64_t z, int64_t y) {
    return array_row(view, y) + z * view->page_stride;
}

/* Holes take about a fifth of the samples. Along an axis that has no room for them, or that the PSF
 * does not span, they go through every place. */
static void lay_out(holes *self, const conv_filter *psf, const array *image) {
    const double width = spread_of(psf).width;
    const int64_t side = width >= WIDE_PSF && !self->has_points ? WIDE_SIDE
                         : width >= SMALL_PSF                   ? SMALL_SIDE
                                                                : 1;
    bool is_holed[FILTER_AXES];
    int rank = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        rank += is_holed[axis] = psf->size[axis] > 1 && image->size[axis] >= SHORTEST_HOLED_AXIS;
    const int64_t period = rank == 1 ? 5 * side : rank == 2 ? 2 * side + 1 : side + 3;
    self->rim = side == WIDE_SIDE;
    self->are_wider_than_psf = (double)side > width + 0.5;
    self->count = rank > 0 ? image->items : 0;
    self->samples_each = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t extent = image->size[axis], count = (extent - 2 - side) / period + 1;
        self->along[axis] = is_holed[axis]
                                ? (struct hole_axis){(extent - (count - 1) * period - side) / 2,
                                                     period, count, side}
                                : (struct hole_axis){0, 1, extent, 1};
        self->count *= self->along[axis].count;
        self->samples_each *= is_holed[axis] ? side - 2 * self->rim : 1;
    }
}

/* Without a rim of that width. */
static array hole_in(const holes *self, array view, int64_t index, int64_t rim) {
    for (int axis = 0; axis < FILTER_AXES; index /= self->along[axis++].count) {
        const struct hole_axis *along = &self->along[axis];
        const int64_t skipped = along->side > 1 ? rim : 0;
        array_narrow(&view, axis, along->first + index % along->count * along->period + skipped,
                     along->side - 2 * skipped);
    }
    return array_slice(view, AXIS_ITEM, index, 1);
}

static void read_hole(const array *hole, double *samples) {
    for (int64_t z = 0; z < hole->depth; z++)
        for (int64_t y = 0; y < hole->height; y++)
            for (int64_t x = 0; x < hole->width; x++)
                *samples++ = sample_load(row_of(hole, z, y), hole->type, x);
}

conv_status holes_cut(holes *self, const conv_filter *psf, const array *image, const patch *patches,
                      conv_error *error) {
    *self = (holes){.patches = patches};
    self->unit = scene_peak(image, patches);
    self->has_points = scene_has_points(image, patches, self->unit, psf);
    lay_out(self, psf, image);
    self->kept = malloc((size_t)(self->count * self->samples_each + 1) * sizeof *self->kept);
    if (!self->kept)
        return OUT_OF_MEMORY(error);
    for (int64_t index = 0; index < self->count; index++) {
        const array middle = hole_in(self, *image, index, self->rim);
        const array hole = hole_in(self, *image, index, 0);
        read_hole(&middle, self->kept + index * self->samples_each);
        for (int64_t z = 0; z < hole.depth; z++)
            for (int64_t y = 0; y < hole.height; y++)
                for (int64_t x = 0; x < hole.width; x++)
                    sample_store(row_of(&hole, z, y), hole.type, x, NAN);
    }
    return CONV_OK;
}

void holes_release(holes *self) {
    free(self->kept);
}

void holes_score(const holes *self, const array *predicted, double background, double *errors) {
    const double inverse = 1 / self->unit, *kept = self->kept;
    for (int64_t index = 0; index < self->count; index++) {
        const array middle = hole_in(self, *predicted, index, self->rim);
        const double weight = self->patches[index / (self->count / predicted->items)].weight;
        double samples[SMALL_SIDE * SMALL_SIDE * SMALL_SIDE] = {0}, sum = 0;
        read_hole(&middle, samples);
        for (int64_t k = 0; k < self->samples_each; k++, kept++) {
            const double miss = (samples[k] + background - *kept) * inverse;
            sum += isnan(miss) ? 0 : miss * miss;
        }
        errors[index] = weight > 0 ? weight * sum : 0;
    }
}
