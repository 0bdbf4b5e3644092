/* A camera records  gain * PSF + pedestal + noise,  and the bead lies where it happens to.
 *
 * A pedestal of a thirtieth of the peak can hold a hundred times the bead's light, which makes the
 * PSF a box and the result a smear. So the floor comes off first, and then the peak is put in
 * place. Each step needs evidence of its own, so that a PSF that is already right passes all
 * unchanged. */
#include "deconvolve/measured_psf.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "deconvolve/psf/denoise.h"
#include "deconvolve/psf/peak.h"

/* Of the positive weights' sum. Resampling leaves less ringing, and a sharpening filter has more.
 */
#define MOST_NEGATIVE 0.1

/* Whether more lies under zero than the floor and its noise explain. */
static bool is_signed(const conv_filter *psf, psf_floor floor) {
    double lowest = fmin(floor.pedestal, 0) - 5 * floor.noise, below = 0, above = 0;
    for (int64_t k = 0, volume = filter_volume(psf); k < volume; k++) {
        below += fmax(lowest - psf->weights[k], 0);
        above += fmax(psf->weights[k] - floor.pedestal, 0);
    }
    return below > MOST_NEGATIVE * above;
}

static conv_status place_peak(conv_filter *psf, bool is_measured, conv_error *error) {
    bool was_wrapped;
    TRY(psf_unwrap(psf, is_measured, &was_wrapped, error));
    if (was_wrapped)
        filter_add_note(psf, "moved its peak from the corners to the middle");
    int anchor[FILTER_AXES];
    if (!psf_find_anchor(psf, is_measured, anchor)) {
        if (is_measured)
            filter_add_note(psf, "found no single peak; if it shows several beads, crop it to one");
    } else if (memcmp(anchor, psf->anchor, sizeof anchor) != 0) {
        memcpy(psf->anchor, anchor, sizeof anchor);
        if (psf->size[AXIS_Z] > 1)
            filter_add_note(psf, "anchored it at its peak, %d,%d,%d", anchor[AXIS_X],
                            anchor[AXIS_Y], anchor[AXIS_Z]);
        else
            filter_add_note(psf, "anchored it at its peak, %d,%d", anchor[AXIS_X], anchor[AXIS_Y]);
    }
    return CONV_OK;
}

/* Notes each step on the filter. `unit` is what a weight of 1 stands for. */
static conv_status prepare(conv_filter *psf, double unit, bool keeps_anchor, conv_error *error) {
    psf_floor floor;
    TRY(psf_find_floor(psf, &floor, error));
    if (is_signed(psf, floor))
        return CONV_OK;
    if (floor.pedestal != 0)
        filter_add_note(psf, "took off a pedestal of %.4g", floor.pedestal * unit);
    bool zero_is_no_reading = fabs(floor.pedestal) > 3 * floor.noise; /* a rim, or a dead pixel */
    int64_t volume = filter_volume(psf);
    for (int64_t k = 0; k < volume; k++)
        if (psf->weights[k] != 0 || !zero_is_no_reading)
            psf->weights[k] -= floor.pedestal;
    if (floor.noise > 0) {
        TRY(psf_denoise(psf, floor, error));
        filter_add_note(psf, "clipped noise of %.2g", floor.noise * unit);
    } else if (floor.pedestal == 0 && !filter_is_positive(psf)) {
        filter_add_note(psf, "clipped its negative weights to 0");
    }
    for (int64_t k = 0; k < volume; k++)
        psf->weights[k] = fmax(psf->weights[k], 0);
    bool is_measured = floor.pedestal != 0 || floor.noise > 0;
    return keeps_anchor ? CONV_OK : place_peak(psf, is_measured, error);
}

conv_status psf_prepare(const conv_filter *measured, bool keeps_anchor, conv_filter **prepared,
                        char note[PSF_NOTE_SIZE], conv_error *error) {
    assert(measured->members == 1);
    *prepared = NULL;
    *note = '\0';
    if (measured->is_named || !measured->weights)
        return CONV_OK;
    int64_t volume = filter_volume(measured);
    double largest = 0;
    for (int64_t k = 0; k < volume; k++)
        largest = fmax(largest, fabs(measured->weights[k]));
    if (largest == 0)
        return CONV_OK;

    conv_filter *psf;
    TRY(filter_member(measured, 0, &psf, error));
    memcpy(psf->anchor, measured->anchor, sizeof psf->anchor);
    for (int64_t k = 0; k < volume; k++) /* so that no square overflows */
        psf->weights[k] /= largest;
    conv_status status = prepare(psf, largest, keeps_anchor, error);
    if (status != CONV_OK || !*psf->note) {
        conv_filter_destroy(psf);
        return status;
    }
    snprintf(note, PSF_NOTE_SIZE, "prepared the PSF: %.180s", psf->note);
    *psf->note = '\0';
    *prepared = psf;
    return CONV_OK;
}
