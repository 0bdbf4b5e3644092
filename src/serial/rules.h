/* What a stage's options and weights mean, worked out afresh for verification. */
#ifndef CONV_SERIAL_RULES_H
#define CONV_SERIAL_RULES_H

#include "base/precision.h"
#include "core/stage.h"

/* Rows of a filter are taken this many weights at a time. */
enum { STRETCH = 256 };

/* Some of one row of one member of a filter. */
typedef struct stretch {
    int64_t member;
    int first, count, row, page;
} stretch;

typedef struct member_facts {
    double sum, part_sums[CONV_MAX_TERMS];
    double magnitude, parts_magnitude; /* SUM|w|; and the same before any parts cancel */
    double scale;                      /* after normalising */
} member_facts;

/* Of the valid, finite samples of the colours or of alpha, after decoding. */
typedef struct sample_facts {
    double largest;
    bool whole;
} sample_facts;

typedef struct rules {
    const stage *given;
    const window *in;
    conv_algorithm algorithm;

    int parts; /* the filter's terms; or 1, its weights */
    member_facts *members;
    bool is_positive, is_whole, keeps_level, is_blur;
    bool takes_differences; /* so a sample that is not finite may spread to its neighbours */
    bool merges_parts;      /* rules_weights() adds them up into the first */

    int64_t channels;      /* without a mask */
    int64_t alpha_channel; /* or -1 */
    bool has_missing, skips_missing, weighs_by_alpha;
    bool fills_in_clear; /* a sharpening filter takes the pixel's own colour for what is clear */
    double *light;       /* the decoded value of each 8-bit sRGB level, or NULL */
    sample_facts colours, alphas;
} rules;

conv_status rules_create(const stage *given, const window *in, conv_algorithm algorithm,
                         rules *result, conv_error *error);
void rules_release(rules *result);

/* A number as the stage's arithmetic holds it. */
static inline double held(const stage *given, double value) {
    return as_held(value, given->precise);
}

/* An encoding's nodata as its type holds it. Without one, NaN, which equals nothing. */
static inline double nodata_of(const encoding *kind) {
    return kind->has_nodata ? type_round_float(kind->type, kind->nodata) : NAN;
}

/* The weights of each part. */
void rules_weights(const rules *how, stretch some, double weights[CONV_MAX_TERMS][STRETCH]);

/* One sample, decoded, or NaN if it is missing. A `pixel` of NULL lies in a constant border. */
double rules_sample(const rules *how, const char *pixel, int64_t channel);

double light_from_srgb(double value, double white);
double srgb_from_light(double light, double white);

#endif
