#include "deconvolve/psf/samples.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

int64_t psf_brightest(const conv_filter *psf) {
    int64_t brightest = 0;
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++)
        brightest = psf->weights[k] > psf->weights[brightest] ? k : brightest;
    return brightest;
}

conv_status psf_trim(const conv_filter *psf, conv_filter **trimmed, conv_error *error) {
    int64_t first[FILTER_AXES] = {INT32_MAX, INT32_MAX, INT32_MAX}, end[FILTER_AXES] = {0};
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++)
        for (int axis = 0; psf->weights[k] != 0 && axis < FILTER_AXES; axis++) {
            int place = psf_place(psf, k, axis);
            first[axis] = min64(first[axis], place);
            end[axis] = max64(end[axis], place + 1);
        }
    int64_t width = end[AXIS_X] - first[AXIS_X];
    TRY(filter_allocate(width, end[AXIS_Y] - first[AXIS_Y], end[AXIS_Z] - first[AXIS_Z], 1, trimmed,
                        error));
    double *row = (*trimmed)->weights;
    for (int64_t z = first[AXIS_Z]; z < end[AXIS_Z]; z++)
        for (int64_t y = first[AXIS_Y]; y < end[AXIS_Y]; y++, row += width)
            memcpy(row,
                   psf->weights + (z * psf->size[AXIS_Y] + y) * psf->size[AXIS_X] + first[AXIS_X],
                   (size_t)width * sizeof *row);
    return CONV_OK;
}

static int radius_along(const conv_filter *psf, int axis, int radius) {
    return (int)min64(radius, (psf->size[axis] - 1) / 2);
}

int psf_box_count(const conv_filter *psf, int radius) {
    int count = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        count *= 2 * radius_along(psf, axis, radius) + 1;
    return count;
}

static void average_line(double *line, int64_t stride, int side, int radius, double *copy) {
    for (int i = 0; i < side; i++)
        copy[i] = line[i * stride];
    double sum = 0;
    for (int i = -radius; i <= radius; i++)
        sum += copy[(i + side) % side];
    for (int i = 0; i < side; i++) {
        line[i * stride] = sum / (2 * radius + 1);
        sum += copy[(i + radius + 1) % side] - copy[(i - radius + side) % side];
    }
}

conv_status psf_average_boxes(const conv_filter *psf, int radius, double *values,
                              conv_error *error) {
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int side = psf->size[axis], reach = radius_along(psf, axis, radius);
        int64_t stride = psf_stride(psf, axis), lines = filter_volume(psf) / side;
        double *copy = calloc((size_t)side, sizeof *copy);
        if (!copy)
            return OUT_OF_MEMORY(error);
        for (int64_t n = 0; reach > 0 && n < lines; n++)
            average_line(values + n / stride * stride * side + n % stride, stride, side, reach,
                         copy);
        free(copy);
    }
    return CONV_OK;
}
