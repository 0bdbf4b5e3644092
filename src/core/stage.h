/* A stage: one filter of a plan, with all that the caller asked of it. It defines the result. */
#ifndef CONV_CORE_STAGE_H
#define CONV_CORE_STAGE_H

#include "core/array.h"
#include "filter/filter.h"

/* What the samples of a stage's input or output mean. */
typedef struct encoding {
    conv_type type;
    conv_alpha alpha;
    bool has_nodata; /* `nodata` is missing, and so is NaN, as it is beside a mask */
    double nodata;
    double white; /* unless 0, colour is sRGB, with this as its 1 */
} encoding;

/* Each colour of an output is  encode(|scale * result| + bias),  where the result is the filter's
 * on the decoded input, divided by the sum of its weights if `normalize`. Decoding keeps white
 * where it is. Alpha and missing data follow docs/arithmetic.md. An output whose input has a mask
 * may do without that channel. */
typedef struct stage {
    const conv_filter *filter; /* anchored and flipped, but otherwise as it was given */
    conv_border border;
    double border_colour, border_alpha; /* of a constant border, as the input holds them */
    conv_missing missing;
    double scale, bias;
    bool normalize, absolute;
    bool precise;  /* float64 weights and sums; otherwise they, the scale and the bias are floats */
    bool is_rough; /* the bound by the whole image's largest sample is enough */
    encoding in, out;
    int64_t extent[FILTER_AXES]; /* of the whole input */
} stage;

/* Part of a stage's input or output. `first` is its place in the input's x, y and z, and among the
 * items. Under a wrapping border, places outside the input stand for those at its other end. */
typedef struct window {
    array samples;
    int64_t first[AXES];
} window;

#endif
