/* A stage: one filter of a plan, with all that the caller asked of it. It defines the result. */
#ifndef CONV_CORE_STAGE_H
#define CONV_CORE_STAGE_H

#include "core/box.h"
#include "filter/filter.h"

/* What the samples of a stage's input or output mean. */
typedef struct encoding {
    conv_type type;
    conv_alpha alpha;
    bool has_nodata; /* `nodata` is missing, and so is NaN, as it is beside a mask */
    double nodata;
    double white; /* unless 0, colour is sRGB, with this as its 1 */
} encoding;

static inline bool encoding_has_missing(const encoding *kind) {
    return kind->has_nodata || kind->alpha == CONV_ALPHA_MASK;
}

/* Each colour of an output is  encode(|scale * result| + bias),  where the result is the filter's
 * on the decoded input, divided by the sum of its weights if `normalize`. Decoding keeps white
 * where it is. Alpha and missing data follow docs/arithmetic.md. An output whose input has a mask
 * may do without that channel. */
typedef struct stage {
    const conv_filter *filter; /* anchored and flipped, but otherwise as it was given */
    conv_border border;
    conv_missing missing;
    double border_colour, border_alpha; /* of a constant border, as the input holds them */
    double scale, bias;
    bool normalize, absolute;
    bool precise;  /* float64 weights and sums; otherwise they, the scale and the bias are floats */
    bool is_rough; /* the bound by the whole image's largest sample is enough */
    encoding in, out;
    int64_t extent[FILTER_AXES];  /* of the whole input */
    int64_t skipped[FILTER_AXES]; /* results between two that are kept */
} stage;

/* Whether errors far below one unit of the samples would show in its output. */
static inline bool stage_keeps_digits(const stage *given) {
    return type_is_float(given->out.type) || (fabs(given->scale) > 1 && !given->normalize);
}

/* Under weights of both signs, a sample is missing where its valid taps add up to less than this
 * share of SUM|w|. */
#define LEAST_VALID_WEIGHT 1e-4

#endif
