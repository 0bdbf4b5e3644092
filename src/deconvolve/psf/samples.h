/* A PSF's weights as a small volume. It wraps round, since its peak may lie in the corners. */
#ifndef CONV_DECONVOLVE_PSF_SAMPLES_H
#define CONV_DECONVOLVE_PSF_SAMPLES_H

#include "filter/filter.h"

/* From one sample to the next along an axis. */
static inline int64_t psf_stride(const conv_filter *psf, int axis) {
    return (int64_t)(axis > AXIS_X ? psf->size[AXIS_X] : 1) *
           (axis > AXIS_Y ? psf->size[AXIS_Y] : 1);
}

static inline int psf_place(const conv_filter *psf, int64_t index, int axis) {
    return (int)(index / psf_stride(psf, axis) % psf->size[axis]);
}

static inline int64_t psf_move(const conv_filter *psf, int64_t index, int axis, int by) {
    int side = psf->size[axis], place = psf_place(psf, index, axis);
    return index + (((place + by) % side + side) % side - place) * psf_stride(psf, axis);
}

int64_t psf_brightest(const conv_filter *psf);

/* A copy without the rim of zeros. Some weight is not 0. */
conv_status psf_trim(const conv_filter *psf, conv_filter **trimmed, conv_error *error);

/* The samples within `radius` of one along every axis, or of as wide a box as fits. */
int psf_box_count(const conv_filter *psf, int radius);

/* Replaces each of `values`, which are laid out as the PSF is, by the mean of that box round it. */
conv_status psf_average_boxes(const conv_filter *psf, int radius, double *values,
                              conv_error *error);

#endif
