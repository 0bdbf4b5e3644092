/* Seeded samples that try the arithmetic's promises. */
#ifndef CONV_TESTS_TRIAL_SAMPLES_H
#define CONV_TESTS_TRIAL_SAMPLES_H

#include "core/array.h"

typedef enum last_channel {
    COLOUR,
    ALPHA,
    SHARE /* from 0 to 1, and already multiplied into the colours, which are finite */
} last_channel;

/* Fills packed rows with a background, and perhaps a foreground: points, stripes or a region.
 * Floats have magnitudes from 1e-30 to 1e30, with one sign or both, and a foreground may be NaN or
 * infinite.
 */
void draw_samples(uint64_t *random, const array *view, last_channel last);

#endif
