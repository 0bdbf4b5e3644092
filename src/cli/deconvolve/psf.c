#include "cli/deconvolve/psf.h"

#include <math.h>
#include <stdlib.h>

#include "base/axes.h"
#include "base/error.h"
#include "cli/messages.h"

/* A peak is far from the anchor past this share of the PSF's side, and past one sample. */
#define FAR_SHARE 0.1

/* A flat top's peak is its weight nearest to the anchor. */
static void note_far_peak(const conv_array *drawn, const int anchor[FILTER_AXES]) {
    const int64_t size[] = {drawn->width, drawn->height, drawn->depth};
    const double *weights = drawn->data;
    int peak[FILTER_AXES] = {0};
    double largest = 0, nearest = 0;
    for (int64_t k = 0; k < size[AXIS_X] * size[AXIS_Y] * size[AXIS_Z]; k++) {
        int place[FILTER_AXES];
        double distance = 0;
        for (int64_t axis = 0, rest = k; axis < FILTER_AXES; rest /= size[axis++]) {
            place[axis] = (int)(rest % size[axis]);
            int away = abs(place[axis] - (anchor[axis] < 0 ? (int)size[axis] / 2 : anchor[axis]));
            distance = fmax(distance, away / fmax(FAR_SHARE * (double)size[axis], 1));
        }
        if (weights[k] > largest || (weights[k] == largest && distance < nearest)) {
            largest = weights[k];
            nearest = distance;
            memcpy(peak, place, sizeof peak);
        }
    }
    if (nearest > 1)
        print_note("the PSF's peak is far from its anchor, so the result is shifted; "
                   "--anchor %d,%d,%d keeps it in place",
                   peak[AXIS_X], peak[AXIS_Y], peak[AXIS_Z]);
}

static conv_status split_channels(psf *psf, conv_array drawn, conv_error *error) {
    psf->of_channel = calloc((size_t)drawn.items, sizeof(conv_filter *));
    if (!psf->of_channel)
        return OUT_OF_MEMORY(error);
    const int64_t volume = drawn.width * drawn.height * drawn.depth;
    conv_array one = {sizeof one,  drawn.data,   CONV_F64,    .items = 1,
                      drawn.depth, drawn.height, drawn.width, 1};
    for (int64_t k = 0; k < drawn.items; k++, one.data = (double *)one.data + volume)
        TRY(conv_filter_from_array(&one, &psf->of_channel[k], error));
    return CONV_OK;
}

conv_status psf_study(psf *psf, const int anchor[FILTER_AXES], conv_error *error) {
    conv_filter_info info;
    conv_filter_describe(psf->whole, &info);
    conv_array drawn = {.size = sizeof drawn};
    TRY(conv_filter_draw(psf->whole, &drawn, error));
    psf->channels = drawn.items;
    /* A filter with no weights of its own is a named one, and those are centred. */
    if (info.bytes == 0)
        return CONV_OK;
    drawn.data =
        malloc((size_t)(drawn.items * drawn.depth * drawn.height * drawn.width) * sizeof(double));
    conv_status status =
        drawn.data ? conv_filter_draw(psf->whole, &drawn, error) : OUT_OF_MEMORY(error);
    if (status == CONV_OK)
        note_far_peak(&drawn, anchor);
    if (status == CONV_OK && drawn.items > 1)
        status = split_channels(psf, drawn, error);
    free(drawn.data);
    return status;
}

void psf_release(psf *psf) {
    for (int64_t k = 0; psf->of_channel && k < psf->channels; k++)
        conv_filter_destroy(psf->of_channel[k]);
    free(psf->of_channel);
    conv_filter_destroy(psf->whole);
}
