/* Seeded random bands for a trial. */
#ifndef CONV_TESTS_TRIAL_BANDS_H
#define CONV_TESTS_TRIAL_BANDS_H

#include "guarded.h"
#include "trial.h"

typedef enum band_size {
    ORDINARY,
    TINY,     /* often smaller than the filter */
    SPACIOUS, /* aligned, and so large that tiles lie well inside it */
    BAND_SIZES
} band_size;

/* The arrays of `operands` are the views of the two blocks. */
typedef struct trial_band {
    operands operands;
    guarded in, out;
} trial_band;

/* A band without samples, of at most about so many. Its memory is left for the caller to set. */
operands band_draw_shape(trial *test, band_size size, int64_t most_samples);

/* Gives a shape its input, and an output of guard bytes. */
trial_band band_fill(trial *test, operands shape, bool aligned);
void band_release(trial_band *filled);

#endif
